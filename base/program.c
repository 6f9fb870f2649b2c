#include "base/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char **environment_with(arena *memory, const char *variable)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    const char **list = ARENA_NEW(memory, const char *, count + 2);
    for (size_t i = 0; list && i < count; i++)
        if (!variable || strncmp(environ[i], variable, strcspn(variable, "=") + 1) != 0)
            list[kept++] = environ[i];
    if (list)
        list[kept] = variable;
    return list;
}

/* The child gets default signal handling, whatever this process ignores or blocks. Returns an errno. */
static int spawn(const char *const *arguments, const char *const *environment, int output, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(child, arguments[0], &files, &attributes, (char *const *)arguments,
                            (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static void collect(pid_t child, int input, text *output)
{
    char chunk[4096];
    for (ssize_t length; (length = read(input, chunk, sizeof chunk)) > 0 || (length < 0 && errno == EINTR);)
        text_append(output, chunk, length > 0 ? (size_t)length : 0);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        ;
}

ktune_status program_run(const char *const *arguments, const char *variable, text *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot run %s: %s", arguments[0], strerror(errno));
    arena memory = {0};
    pid_t child = 0;
    const char **environment = environment_with(&memory, variable);
    int error = environment ? spawn(arguments, environment, ends[1], &child) : ENOMEM;
    close(ends[1]);
    if (!error)
        collect(child, ends[0], output);
    close(ends[0]);
    arena_free(&memory);
    return error ? FAIL(KTUNE_IO_FAILED, "cannot run %s: %s", arguments[0], strerror(error))
                 : text_status(output);
}

/* The loader notes a library's folder as it loads it, so a later change of the working folder does no harm.
 */
bool program_own_folder(char folder[PATH_MAX])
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
