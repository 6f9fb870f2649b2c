#include "base/name.h"

#include <string.h>

#include "base/array.h"
#include "base/utf8.h"

enum { LONGEST = 64 };

/* C11 allows all of these in identifiers. */
static bool is_letter(uint32_t code)
{
    static const uint32_t ranges[][2] = {
        {0xc0, 0xd6},     {0xd8, 0xf6},     {0xf8, 0x24f},    {0x1e00, 0x1eff}, /* Latin */
        {0x388, 0x38a},   {0x38e, 0x3a1},   {0x3a3, 0x3f5},   {0x400, 0x481},   /* Greek, Cyrillic */
        {0x3041, 0x3096}, {0x30a1, 0x30fa}, {0x30fc, 0x30fc},                   /* kana */
        {0x4e00, 0x9fa5}, {0xac00, 0xd7a3},                                     /* Han, Hangul */
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

size_t name_length(const char *string)
{
    for (const char *at = string;;) {
        uint32_t code = 0;
        size_t length = utf8_read(at, &code);
        if (!length || !(length == 1 ? name_is_part(*at) : is_letter(code)))
            return (size_t)(at - string);
        at += length;
    }
}

bool name_is_identifier(const char *name)
{
    return *name && !name_is_digit(*name) && !name[name_length(name)];
}

bool name_ends_with(const char *name, const char *suffix)
{
    size_t length = strlen(name), tail = strlen(suffix);
    return length >= tail && strcmp(name + length - tail, suffix) == 0;
}

static bool same_letter(char a, char b)
{
    return a == b || ((a ^ b) == 0x20 && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
    unsigned char cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = MINIMUM(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MINIMUM(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MINIMUM(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[rows][columns];
}

void suggestion_offer(suggestion *state, const char *known)
{
    size_t distance = edit_distance(state->typed, known), length = strlen(state->typed);
    bool close = distance <= (length + 1) / 3 || (length >= 3 && name_starts_with(known, state->typed));
    if (close && (!state->best || distance < state->distance)) {
        state->best = known;
        state->distance = distance;
    }
}

bool suggestion_append(const suggestion *state)
{
    if (state->best)
        error_append("; did you mean '%s'?", state->best);
    return state->best != NULL;
}

bool name_is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool name_find(const char *typed, const char *const *known, int *index)
{
    for (int i = 0; known[i]; i++) {
        if (strcmp(typed, known[i]) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

ktune_status name_choose(const char *typed, const char *const *known, const char *what, ktune_status status,
                         int *index)
{
    if (name_find(typed, known, index))
        return KTUNE_OK;
    suggestion nearest = {.typed = typed};
    for (int i = 0; known[i]; i++)
        suggestion_offer(&nearest, known[i]);
    error_set("unknown %s '%s'", what, typed);
    if (!known[0])
        error_append("; there are none");
    else if (!suggestion_append(&nearest))
        for (int i = 0; known[i]; i++)
            error_append("%s%s", i ? ", " : "; the choices are ", known[i]);
    return status;
}
