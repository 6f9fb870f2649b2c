/* Identifiers, and "did you mean" for a name that is not known. */
#ifndef BASE_NAME_H
#define BASE_NAME_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

static inline bool name_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether `c` may appear in a C identifier. Unlike isalnum, it ignores the locale. */
static inline bool name_is_part(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || name_is_digit(c);
}

/* The length in bytes of the letters, digits and _ that `string` starts with. Letters of the common scripts
 * count, but combining accents do not, so that a name has one spelling. */
size_t name_length(const char *string);
bool name_is_identifier(const char *name);
/* Inline, since the readers of sources call it with a literal for each character. */
static inline bool name_starts_with(const char *name, const char *prefix)
{
    while (*prefix && *name == *prefix) {
        name++;
        prefix++;
    }
    return !*prefix;
}

bool name_ends_with(const char *name, const char *suffix);
bool name_is_among(const char *name, const char *const *names, size_t count);

/* Set `typed`, offer each known name, and then append the outcome to the error message. */
typedef struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
} suggestion;

void suggestion_offer(suggestion *state, const char *known);
/* Appends "; did you mean 'x'?" if a name was close, and says whether it did. */
bool suggestion_append(const suggestion *state);

/* Finds `typed` in a NULL-terminated list. Else `index` stays as it is. */
bool name_find(const char *typed, const char *const *known, int *index);
/* Likewise, or fails with `status` and "unknown WHAT 'typed'". */
ktune_status name_choose(const char *typed, const char *const *known, const char *what, ktune_status status,
                         int *index);

#endif
