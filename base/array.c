#include "base/array.h"

#include <stdlib.h>
#include <string.h>

ktune_status array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t wanted = MAXIMUM(needed, *capacity * 2 + 8);
    void *storage = NULL;
    memcpy(&storage, items, sizeof storage);
    size_t bytes = 0;
    if (__builtin_mul_overflow(wanted, item_size, &bytes))
        return FAIL_MEMORY();
    storage = realloc(storage, MAXIMUM(bytes, 1));
    if (!storage)
        return FAIL_MEMORY();
    memcpy(items, &storage, sizeof storage);
    *capacity = wanted;
    return KTUNE_OK;
}

void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
