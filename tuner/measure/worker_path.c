#include "tuner/measure/worker_path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/worker_folders.h"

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
    if (!program_own_folder(own))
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
