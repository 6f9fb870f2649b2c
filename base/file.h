/* Whole files and the folders that hold them. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/text.h"

/* Appends the file to `out`. KTUNE_NOT_FOUND if there is none; rejects one above `limit` bytes, a
 * device, and a pipe without a writer. */
ktune_status file_read(const char *path, size_t limit, text *out);
/* Of a regular file; else 0. */
size_t file_length(const char *path);
/* Fails unless the file has that many bytes. */
ktune_status file_read_exactly(const char *path, char *data, size_t length);
/* Atomic: readers see the old file or the new one, never a part. */
ktune_status file_replace(const char *path, const void *data, size_t length);
/* Likewise, but it does not wait for the disk, so after a power cut the file may be damaged. */
ktune_status file_replace_unsynced(const char *path, const void *data, size_t length);
bool file_exists(const char *path); /* and is not a folder */
/* Whether both exist and are one file or folder, by whatever links. */
bool file_is_same(const char *left, const char *right);
/* Creates the folders that lead to `path`. */
ktune_status file_make_parents(const char *path);

const char *file_base_name(const char *path);
/* Resolves `path` relative to the folder of the file `neighbour`. */
char *file_beside(arena *memory, const char *neighbour, const char *path);
/* Resolves `path` relative to the working directory. */
char *file_absolute(arena *memory, const char *path);
/* Appends $variable/ktune/name, or $HOME/fallback/ktune/name. False when neither is set. */
bool file_user_path(const char *variable, const char *fallback, const char *name, text *out);

#endif
