#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"

enum { MAX_PIPE_BYTES = 64 << 20, WRITER_WAIT_MS = 500 };

static ktune_status reject_size(const char *path, size_t limit)
{
    return FAIL(KTUNE_INVALID_INPUT, "%s is larger than the limit of %s bytes", path,
                number_grouped((double)limit).text);
}

static ktune_status read_to_end(int file, const char *path, size_t limit, text *out)
{
    for (size_t total = 0;;) {
        char chunk[16384];
        ssize_t length = read(file, chunk, sizeof chunk);
        if (length == 0)
            return KTUNE_OK;
        if (length < 0 && errno == EINTR)
            continue;
        if (length < 0)
            return FAIL(errno == EISDIR ? KTUNE_INVALID_INPUT : KTUNE_IO_FAILED, "cannot read %s: %s", path,
                        strerror(errno));
        if ((total += (size_t)length) > limit)
            return reject_size(path, limit);
        text_append(out, chunk, (size_t)length);
        TRY(text_status(out));
    }
}

/* A pipe without a writer reads as empty, so wait briefly for a writer that is still starting. */
static ktune_status read_pipe(int file, const char *path, size_t limit, text *out)
{
    size_t before = out->length;
    bool ready = poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, WRITER_WAIT_MS) > 0;
    TRY(read_to_end(file, path, MINIMUM(limit, MAX_PIPE_BYTES), out));
    return ready || out->length > before
               ? KTUNE_OK
               : FAIL(KTUNE_INVALID_INPUT, "%s is a pipe that nothing writes to", path);
}

static ktune_status read_by_kind(int file, const char *path, size_t limit, text *out)
{
    struct stat info;
    if (fstat(file, &info) != 0 || fcntl(file, F_SETFL, 0) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
    if (S_ISFIFO(info.st_mode))
        return read_pipe(file, path, limit, out);
    /* /dev/null is an empty file, and /dev/zero has no end. */
    if ((S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode)) && !isatty(file))
        return read_to_end(file, path, 0, out) ? FAIL(KTUNE_INVALID_INPUT, "%s is a device, not a file", path)
                                               : KTUNE_OK;
    if (S_ISREG(info.st_mode) && (uint64_t)info.st_size > limit)
        return reject_size(path, limit);
    return read_to_end(file, path, limit, out);
}

ktune_status file_read(const char *path, size_t limit, text *out)
{
    /* Opening a pipe would otherwise wait for a writer for ever. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        ktune_status status = errno == ENOENT || errno == ENOTDIR ? KTUNE_NOT_FOUND : KTUNE_IO_FAILED;
        return FAIL(status, "cannot read %s: %s", path, strerror(errno));
    }
    ktune_status status = read_by_kind(file, path, limit, out);
    close(file);
    return status;
}

size_t file_length(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
}

ktune_status file_read_exactly(const char *path, char *data, size_t length)
{
    FILE *file = fopen(path, "rbe");
    bool is_whole = file && fread(data, 1, length, file) == length && fgetc(file) == EOF;
    ktune_status status = is_whole ? KTUNE_OK
                                   : FAIL(KTUNE_IO_FAILED, "cannot read %s: %s", path,
                                          !file || ferror(file) ? strerror(errno) : "it is being written");
    if (file)
        fclose(file);
    return status;
}

static bool write_all(int file, const char *data, size_t length)
{
    while (length) {
        ssize_t written = write(file, data, length);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            data += written;
            length -= (size_t)written;
        }
    }
    return true;
}

static ktune_status write_and_rename(const char *temporary, const char *path, const void *data, size_t length,
                                     bool syncs)
{
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return FAIL(KTUNE_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
    ktune_status status = KTUNE_OK;
    if (!write_all(file, data, length) || (syncs && fsync(file) != 0) || rename(temporary, path) != 0) {
        status = FAIL(KTUNE_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
        unlink(temporary);
    }
    close(file);
    return status;
}

static ktune_status replace(const char *path, const void *data, size_t length, bool syncs)
{
    static atomic_uint serial;
    text temporary = {0};
    text_format(&temporary, "%s.%ld-%u-%lld.tmp", path, (long)getpid(), atomic_fetch_add(&serial, 1),
                (long long)clock_date());
    ktune_status status =
        temporary.failed ? FAIL_MEMORY() : write_and_rename(temporary.data, path, data, length, syncs);
    text_free(&temporary);
    return status;
}

ktune_status file_replace(const char *path, const void *data, size_t length)
{
    return replace(path, data, length, true);
}

ktune_status file_replace_unsynced(const char *path, const void *data, size_t length)
{
    return replace(path, data, length, false);
}

bool file_exists(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
}

bool file_is_same(const char *left, const char *right)
{
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

ktune_status file_make_parents(const char *path)
{
    text folder = {0};
    text_add(&folder, path);
    ktune_status status = text_status(&folder);
    for (size_t i = 1; !status && i < folder.length; i++) {
        if (folder.data[i] != '/')
            continue;
        folder.data[i] = '\0';
        if (access(folder.data, F_OK) != 0 && mkdir(folder.data, 0777) != 0 && errno != EEXIST)
            status = FAIL(KTUNE_IO_FAILED, "cannot create the folder %s: %s", folder.data, strerror(errno));
        folder.data[i] = '/';
    }
    text_free(&folder);
    return status;
}

const char *file_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *file_beside(arena *memory, const char *neighbour, const char *path)
{
    int folder = path[0] == '/' ? 0 : (int)(file_base_name(neighbour) - neighbour);
    return arena_format(memory, "%.*s%s", folder, neighbour, path);
}

char *file_absolute(arena *memory, const char *path)
{
    char folder[4096];
    bool relative = path[0] != '/' && getcwd(folder, sizeof folder);
    return relative ? arena_format(memory, "%s/%s", folder, path) : arena_string(memory, path);
}

bool file_user_path(const char *variable, const char *fallback, const char *name, text *out)
{
    const char *folder = getenv(variable), *home = getenv("HOME");
    if (folder && folder[0] == '/')
        text_format(out, "%s/ktune/%s", folder, name);
    else if (home && *home)
        text_format(out, "%s/%s/ktune/%s", home, fallback, name);
    else
        return false;
    return true;
}
