/* The files of one template, each read once. Every later use sees the same bytes, in this process and in
 * those that receive a packed copy, whatever happens on disk meanwhile. */
#ifndef KERNELS_DATA_FILE_SET_H
#define KERNELS_DATA_FILE_SET_H

#include "base/array.h"
#include "base/shared_memory.h"
#include "base/text.h"

/* Paths under this folder name the files that are compiled into the library. */
#define BUILTIN_FOLDER "<built-in>/"

typedef struct stored_file {
    const char *path;
    const char *data; /* followed by a zero byte */
    size_t length;
} stored_file;

extern const stored_file builtin_files[]; /* generated from kernels/library/; the last has no path */

enum { FILE_SET_LARGE_BYTES = 1 << 20 }; /* from here on, data is kept where other processes can map it */

typedef struct file_block {
    shared_memory memory;
    bool is_borrowed;
} file_block;

/* All zeros is empty, and reads from disk. */
typedef struct file_set {
    arena memory;
    ARRAY(stored_file) files;
    ARRAY(file_block) blocks; /* that hold large files */
    bool sealed;              /* files that are not in the set are not read from disk */
} file_set;

/* Text is normalised to UTF-8 with line feeds. KTUNE_NOT_FOUND where there is no such file. */
ktune_status file_set_text(file_set *set, const char *path, stored_file *result);
ktune_status file_set_data(file_set *set, const char *path, stored_file *result);
ktune_status file_set_add(file_set *set, const char *path, const void *data, size_t length);
/* Adds a data file whose bytes the caller then writes. */
ktune_status file_set_add_room(file_set *set, const char *path, size_t length, char **room);
/* Adds a file that another process has in shared memory. The descriptor stays the caller's. */
ktune_status file_set_add_mapped(file_set *set, const char *path, int descriptor, size_t length);
/* Lets the set find the descriptors of files that it has from `owner`, which must outlive it. */
ktune_status file_set_borrow_blocks(file_set *set, const file_set *owner);
/* Of the shared memory that holds the file and its zero byte; -1 if it is in none. */
int file_set_descriptor(const file_set *set, const stored_file *file);
void file_set_free(file_set *set);

/* Queued jobs are stored in this form, so a change to it needs a new JOB_FORMAT. */
void file_set_pack(const file_set *set, text *out);
/* Adds the files, and seals the set. */
ktune_status file_set_unpack(file_set *set, const char *packed, size_t length);

/* The text of one of `builtin_files`, which must exist. */
const char *file_set_builtin(const char *path);

#endif
