#include "db/store/home.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/mount.h"

/* Names tried in each place, since another user may have taken the first. */
enum { FOLDER_NAMES = 4 };

/* On the file server the folder is local, so only the existence of the remote shows that it is shared. If the
 * database is a symbolic link, the user has chosen a disk for it. */
static bool is_shared(const char *database, const char *remote)
{
    struct stat file;
    bool is_link = lstat(database, &file) == 0 && S_ISLNK(file.st_mode);
    return (!is_link && access(remote, F_OK) == 0) || mount_network_name(database);
}

ktune_status home_find(arena *memory, home *result)
{
    *result = (home){0};
    text path = {0};
    if (!file_user_path("XDG_DATA_HOME", ".local/share", "ktune.db", &path))
        return FAIL(KTUNE_NOT_FOUND,
                    "there is no place for the database: set KTUNE_DB, XDG_DATA_HOME or HOME");
    result->database = text_keep(&path, memory);
    const char *remote = result->database ? file_beside(memory, result->database, "shared/") : NULL;
    if (!remote)
        return KTUNE_NO_MEMORY;
    if (!is_shared(result->database, remote))
        return KTUNE_OK;
    result->remote = remote;
    return (result->snapshot = arena_format(memory, "%s" HOME_SNAPSHOT, remote)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* Where others may write, only the sticky bit keeps them from swapping a folder after it has been checked. */
static bool is_safe_place(const char *place)
{
    struct stat file;
    return place && *place == '/' && stat(place, &file) == 0 &&
           (file.st_uid == 0 || file.st_uid == geteuid()) &&
           (!(file.st_mode & (S_IWGRP | S_IWOTH)) || file.st_mode & S_ISVTX) && !mount_network_name(place);
}

static bool claim_folder(const char *folder)
{
    struct stat file;
    mkdir(folder, S_IRWXU);
    return lstat(folder, &file) == 0 && S_ISDIR(file.st_mode) && file.st_uid == geteuid() &&
           (file.st_mode & ACCESSPERMS) == S_IRWXU && access(folder, W_OK) == 0;
}

ktune_status home_local_database(const home *shared, arena *memory, const char **path)
{
    const char *places[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    /* One user may have several homes, whose results must not mix. */
    hash name = hash_of_string(shared->remote);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        for (int attempt = 0; attempt < FOLDER_NAMES && is_safe_place(places[i]); attempt++) {
            const char *folder =
                arena_format(memory, "%s/ktune-%lu.%d", places[i], (unsigned long)geteuid(), attempt);
            if (!folder)
                return KTUNE_NO_MEMORY;
            if (claim_folder(folder))
                return (*path = arena_format(memory, "%s/%s.db", folder, hash_hex(name).text))
                           ? KTUNE_OK
                           : KTUNE_NO_MEMORY;
        }
    }
    return FAIL(
        KTUNE_IO_FAILED,
        "%s is shared between nodes, and this one has no private local folder to work in; set TMPDIR to one",
        shared->remote);
}
