/* For LD_PRELOAD: makes the folder SMALL_DISK act as a disk of SMALL_DISK_BYTES, with no need to mount one.
 * A write that would take the sizes of its files beyond that is cut short, and the next fails with ENOSPC. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static _Thread_local off64_t used_bytes;

static int add_size(const char *path, const struct stat *info, int type)
{
    (void)path;
    used_bytes += type == FTW_F ? info->st_size : 0;
    return 0;
}

/* How many of `length` bytes at `offset` fit. A negative offset stands for the file's position. */
static size_t bytes_that_fit(int file, off64_t offset, size_t length)
{
    const char *folder = getenv("SMALL_DISK"), *capacity = getenv("SMALL_DISK_BYTES");
    char link[64], path[PATH_MAX] = "";
    struct stat info;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (!folder || !capacity || readlink(link, path, sizeof path - 1) < 0 ||
        strncmp(path, folder, strlen(folder)) != 0 || fstat(file, &info) != 0)
        return length;
    used_bytes = 0;
    ftw(folder, add_size, 8);
    off64_t unused = strtoll(capacity, NULL, 10) - used_bytes;
    off64_t start = offset < 0 ? lseek64(file, 0, SEEK_CUR) : offset;
    off64_t room = info.st_size + (unused > 0 ? unused : 0) - start;
    if (room <= 0)
        return 0;
    return (size_t)room < length ? (size_t)room : length;
}

static ssize_t fail_with_no_space(void)
{
    errno = ENOSPC;
    return -1;
}

ssize_t write(int file, const void *data, size_t length)
{
    size_t fit = bytes_that_fit(file, -1, length);
    return length && !fit ? fail_with_no_space() : NEXT(write)(file, data, fit);
}

ssize_t pwrite64(int file, const void *data, size_t length, off64_t offset)
{
    size_t fit = bytes_that_fit(file, offset, length);
    return length && !fit ? fail_with_no_space() : NEXT(pwrite64)(file, data, fit, offset);
}

ssize_t pwrite(int file, const void *data, size_t length, off_t offset)
{
    return pwrite64(file, data, length, offset);
}

/* From version 16 on, PostgreSQL extends a table with the next two as well. */
ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset)
{
    size_t length = 0;
    for (int i = 0; i < count; i++)
        length += parts[i].iov_len;
    bool fits = bytes_that_fit(file, offset, length) == length;
    return fits ? NEXT(pwritev)(file, parts, count, offset) : fail_with_no_space();
}

int posix_fallocate(int file, off_t offset, off_t length)
{
    bool fits = bytes_that_fit(file, offset, (size_t)length) == (size_t)length;
    return fits ? NEXT(posix_fallocate)(file, offset, length) : ENOSPC;
}
