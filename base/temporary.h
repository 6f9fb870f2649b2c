/* A private folder under TMPDIR. One that a killed process left is removed when the next is made. */
#ifndef BASE_TEMPORARY_H
#define BASE_TEMPORARY_H

#include "base/arena.h"

/* All zeros is none. */
typedef struct temporary_folder {
    char *path; /* absolute */
    int lock;
} temporary_folder;

ktune_status temporary_open(arena *memory, temporary_folder *result);
/* Writes a file, and the folders that lead to it. `path` gets its whole path, in `memory`. */
ktune_status temporary_write(const temporary_folder *folder, arena *memory, const char *name,
                             const char *content, const char **path);
/* Removes the folder with all in it. */
void temporary_close(temporary_folder *folder);

#endif
