/* For LD_PRELOAD: makes the folder FAKE_NETWORK look like a network file system. A lock there aborts.
 *
 *     FAKE_NETWORK_TYPE=0x6969   what statfs reports; NFS by default
 *     FAKE_NETWORK_STALE=N       the first N reads beyond a file's header fail with ESTALE
 *     FAKE_NETWORK_GATE=FILE     renaming a snapshot creates FILE.reached, and then waits for FILE */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static bool is_on_network(const char *path)
{
    char real[PATH_MAX];
    const char *folder = getenv("FAKE_NETWORK");
    return folder && realpath(path, real) && strncmp(real, folder, strlen(folder)) == 0;
}

static bool file_is_on_network(int file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return is_on_network(path);
}

static long setting(const char *name, long fallback)
{
    const char *typed = getenv(name);
    return typed ? strtol(typed, NULL, 0) : fallback;
}

static void refuse_lock(int file)
{
    if (file_is_on_network(file)) {
        fputs("a lock on the network file system\n", stderr);
        abort();
    }
}

int statfs64(const char *path, struct statfs64 *info)
{
    int result = NEXT(statfs64)(path, info);
    if (result == 0 && is_on_network(path))
        info->f_type = setting("FAKE_NETWORK_TYPE", 0x6969);
    return result;
}

int fcntl64(int file, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW)
        refuse_lock(file);
    return NEXT(fcntl64)(file, command, argument);
}

int flock(int file, int operation)
{
    refuse_lock(file);
    return NEXT(flock)(file, operation);
}

ssize_t pread64(int file, void *buffer, size_t length, off64_t offset)
{
    static long failed;
    if (offset > 100 && failed < setting("FAKE_NETWORK_STALE", 0) && file_is_on_network(file)) {
        failed++;
        errno = ESTALE;
        return -1;
    }
    return NEXT(pread64)(file, buffer, length, offset);
}

int rename(const char *from, const char *to)
{
    const char *gate = getenv("FAKE_NETWORK_GATE");
    if (gate && strstr(to, "snapshot.db")) {
        char reached[PATH_MAX];
        snprintf(reached, sizeof reached, "%s.reached", gate);
        close(creat(reached, 0600));
        while (access(gate, F_OK) != 0)
            usleep(2000);
    }
    return NEXT(rename)(from, to);
}
