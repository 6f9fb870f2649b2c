/* A folder of compiled kernels, which any number of processes on any number of hosts may share. It takes no
 * lock: an entry appears whole or not at all, and one that is damaged counts as absent. */
#ifndef DEVICE_BINARY_CACHE_H
#define DEVICE_BINARY_CACHE_H

#include "base/hash.h"
#include "device/compiler.h"

/* What a compiler made of one request. */
typedef struct cache_entry {
    ktune_status status; /* KTUNE_OK, KTUNE_COMPILE_FAILED or KTUNE_OUT_OF_RESOURCES */
    text *contents;      /* the binary, or the message of a failure */
    kernel_usage *used;
    compile_report *report;
} cache_entry;

/* Appends `given`, else KTUNE_CACHE, else the folder in the user's cache. Nothing stands for no cache. */
void binary_cache_choose_folder(const char *given, text *folder);

/* `compiler` is the version of the one that was asked; NULL takes the newest entry of any. Replaces what
 * `entry` points to if there is one. */
bool binary_cache_read(const char *folder, hash key, const char *compiler, cache_entry *entry);
/* Also removes the entries that were used longest ago, once all take more than KTUNE_CACHE_SIZE. */
ktune_status binary_cache_write(const char *folder, hash key, const char *compiler, const cache_entry *entry);

/* Writes an empty entry. As long as it lasts, so does every entry that has been used since. */
ktune_status binary_cache_set_mark(const char *folder, hash mark);
/* Whether it was still there. */
bool binary_cache_remove_mark(const char *folder, hash mark);

#endif
