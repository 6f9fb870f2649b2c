#include "base/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/name.h"

#define PREFIX "ktune-compile-"

enum { SECONDS_TO_LOCK = 60 }; /* a younger folder's owner may not have locked it yet */

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

static void remove_folder(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *path)
{
    struct stat info;
    int folder = open_folder(path);
    if (folder < 0)
        return;
    if (fstat(folder, &info) == 0 && info.st_uid == geteuid() &&
        time(NULL) - info.st_mtime > SECONDS_TO_LOCK && flock(folder, LOCK_EX | LOCK_NB) == 0)
        remove_folder(path);
    close(folder);
}

static void remove_abandoned(arena *memory, const char *parent)
{
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *path = name_starts_with(entry->d_name, PREFIX)
                               ? arena_format(memory, "%s/%s", parent, entry->d_name)
                               : NULL;
        if (path)
            remove_if_abandoned(path);
    }
    closedir(listing);
}

ktune_status temporary_open(arena *memory, temporary_folder *result)
{
    const char *chosen = getenv("TMPDIR");
    const char *parent = file_absolute(memory, chosen && *chosen ? chosen : "/tmp");
    char *path = parent ? arena_format(memory, "%s/" PREFIX "XXXXXX", parent) : NULL;
    if (!path)
        return KTUNE_NO_MEMORY;
    remove_abandoned(memory, parent);
    if (!mkdtemp(path))
        return FAIL(KTUNE_IO_FAILED, "cannot create a folder in %s: %s; TMPDIR can name another place",
                    parent, strerror(errno));
    *result = (temporary_folder){path, open_folder(path)};
    flock(result->lock, LOCK_SH);
    return KTUNE_OK;
}

ktune_status temporary_write(const temporary_folder *folder, arena *memory, const char *name,
                             const char *content, const char **path)
{
    if (!(*path = arena_format(memory, "%s/%s", folder->path, name)))
        return KTUNE_NO_MEMORY;
    TRY(strchr(name, '/') ? file_make_parents(*path) : KTUNE_OK);
    FILE *file = fopen(*path, "we");
    bool written = file && fputs(content, file) >= 0;
    if (!file || fclose(file) != 0 || !written)
        return FAIL(KTUNE_IO_FAILED, "cannot write %s: %s", *path, strerror(errno));
    return KTUNE_OK;
}

void temporary_close(temporary_folder *folder)
{
    if (!folder->path)
        return;
    remove_folder(folder->path);
    close(folder->lock);
    folder->path = NULL;
}
