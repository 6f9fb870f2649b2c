/* Memory that other processes can map, through its descriptor. */
#ifndef BASE_SHARED_MEMORY_H
#define BASE_SHARED_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* All zeros is none. */
typedef struct shared_memory {
    char *data;
    size_t bytes;
    int descriptor; /* -1 for a mapping that owns none */
} shared_memory;

/* It counts as a file, so a limit on the size of files applies to it. */
bool shared_memory_is_allowed(size_t bytes);
/* An empty one that is not mapped; -1, with errno set, if there can be none. */
int shared_memory_open(void);
/* Zeroed. */
ktune_status shared_memory_create(size_t bytes, shared_memory *result);
/* `offset` is a multiple of the page size. The descriptor stays the caller's. */
ktune_status shared_memory_map(int descriptor, size_t offset, size_t bytes, bool writable,
                               shared_memory *result);
void shared_memory_free(shared_memory *block);

#endif
