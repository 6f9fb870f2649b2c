#include "tuner/measure/worker_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/worker_folders.h"

/* The loader notes a library's folder as it loads it, so a later change of the working folder does no harm.
 */
static bool find_own_folder(char folder[PATH_MAX])
{
    static const char marker = 0;
    Dl_info symbol;
    struct link_map *object = NULL;
    if (dladdr1(&marker, &symbol, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
        return dlinfo(object, RTLD_DI_ORIGIN, folder) == 0;
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - 1);
    char *slash = length > 0 ? memrchr(folder, '/', (size_t)length) : NULL;
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static ktune_status take_named(const char *named, text *path)
{
    if (access(named, X_OK) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot run %s as " WORKER_PROGRAM ": %s", named, strerror(errno));
    text_add(path, named);
    return text_status(path);
}

ktune_status worker_path_find(const char *given, text *path)
{
    const char *named = given && *given ? given : getenv("KTUNE_WORKER");
    if (named && *named)
        return take_named(named, path);
    char own[PATH_MAX];
    if (!find_own_folder(own))
        strcpy(own, WORKER_INSTALLED_FOLDER);
    const char *folders[][2] = {
        {own, ""}, {own, "/" WORKER_FOLDER_FROM_PROGRAMS}, {WORKER_INSTALLED_FOLDER, ""}};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        text_truncate(path, 0);
        text_format(path, "%s%s/" WORKER_PROGRAM, folders[i][0], folders[i][1]);
        TRY(text_status(path));
        if (file_exists(path->data))
            return KTUNE_OK;
    }
    return FAIL(KTUNE_IO_FAILED,
                "kernels run in the program " WORKER_PROGRAM
                ", which is not in %s; put it there, or set KTUNE_WORKER to its path",
                own);
}
