/* Growable arrays. All zeros is empty; the owner frees `items`. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stddef.h>

#include "base/error.h"

#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

/* `items` is the address of the array's pointer. A failure leaves the array as it was. */
ktune_status array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

#define ARRAY_RESERVE(array, needed)                                                                         \
    ((array)->items && (needed) <= (array)->capacity                                                         \
         ? KTUNE_OK                                                                                          \
         : array_grow(&(array)->items, &(array)->capacity, needed, sizeof *(array)->items))

/* Appends a value, and yields a status. */
#define ARRAY_PUSH(array, ...)                                                                               \
    (ARRAY_RESERVE(array, (array)->count + 1) != KTUNE_OK                                                    \
         ? KTUNE_NO_MEMORY                                                                                   \
         : ((array)->items[(array)->count++] = (__VA_ARGS__), KTUNE_OK))

/* qsort that accepts an empty array without storage. */
void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));

#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

#endif
