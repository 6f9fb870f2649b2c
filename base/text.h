/* A growing string or byte buffer. A failed allocation is remembered, so check once, at the end. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>

#include "base/arena.h"

/* All zeros is empty. */
typedef struct text {
    char *data;
    size_t length, capacity;
    bool failed;
} text;

void text_append(text *out, const void *data, size_t length);
void text_add(text *out, const char *string);
void text_format(text *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds `separator` first, unless the text is empty. */
void text_join(text *out, const char *separator, const char *string);
/* Makes the text `length` bytes longer, and returns the new bytes or NULL. */
char *text_extend(text *out, size_t length);
void text_truncate(text *out, size_t length);

const char *text_string(const text *out); /* never NULL, and always terminated */
ktune_status text_status(const text *out);
/* Moves the text into an arena and frees it. NULL if any allocation failed. */
char *text_keep(text *out, arena *memory);
void text_free(text *out);

#endif
