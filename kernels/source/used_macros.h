/* Which macros can change what a source compiles to. A macro cannot if it stands only in comments, in
 * branches that are not taken, or in conditions whose outcome is known. Where in doubt, it can. */
#ifndef KERNELS_SOURCE_USED_MACROS_H
#define KERNELS_SOURCE_USED_MACROS_H

#include <stdbool.h>

#include "base/error.h"
#include "base/hash.h"

typedef struct macro_state {
    const char *name;
    /* It is `number` throughout the texts, or undefined throughout. An #undef in them does not count. */
    bool is_known, is_defined;
    int64_t number;
    bool is_used; /* the result; set it beforehand for one that is used elsewhere */
} macro_state;

/* Adds to `branches` the outcome of each condition that it settles. Two configurations compile to the same
 * code if those, and the values of the macros that are used, are equal. */
ktune_status used_macros_find(const char *const *texts, size_t text_count, macro_state *macros,
                              size_t macro_count, hash *branches);

#endif
