/* Memory that is freed all at once. Not thread-safe. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

/* All zeros is an empty arena. */
typedef struct arena {
    struct arena_block *newest;
    size_t bytes; /* allocated so far */
} arena;

/* These return zeroed, aligned memory; or NULL, with the error message set. */
void *arena_array(arena *memory, size_t count, size_t size);
void *arena_copy(arena *memory, const void *data, size_t bytes); /* followed by a zero byte */
char *arena_string(arena *memory, const char *string);
char *arena_format(arena *memory, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_format_list(arena *memory, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#define ARENA_NEW(memory, type, count) ((type *)arena_array(memory, count, sizeof(type)))

/* Releases every allocation, and keeps one block for reuse. */
void arena_reset(arena *memory);
void arena_free(arena *memory);

#endif
