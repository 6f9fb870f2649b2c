#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

char *text_extend(text *out, size_t length)
{
    size_t needed = out->length + length + 1;
    if (!out->failed && needed > out->capacity)
        out->failed = array_grow(&out->data, &out->capacity, needed + 56, 1) != KTUNE_OK;
    if (out->failed)
        return NULL;
    out->length += length;
    out->data[out->length] = '\0';
    return out->data + out->length - length;
}

void text_append(text *out, const void *data, size_t length)
{
    char *room = text_extend(out, length);
    if (room && length)
        memcpy(room, data, length);
}

void text_add(text *out, const char *string)
{
    text_append(out, string, strlen(string));
}

void text_format(text *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = text_extend(out, length);
    if (room) {
        va_start(arguments, format);
        vsnprintf(room, length + 1, format, arguments);
        va_end(arguments);
    }
}

void text_join(text *out, const char *separator, const char *string)
{
    if (out->length)
        text_add(out, separator);
    text_add(out, string);
}

void text_truncate(text *out, size_t length)
{
    if (length < out->length) {
        out->length = length;
        out->data[length] = '\0';
    }
}

const char *text_string(const text *out)
{
    return out->data ? out->data : "";
}

ktune_status text_status(const text *out)
{
    return out->failed ? FAIL_MEMORY() : KTUNE_OK;
}

char *text_keep(text *out, arena *memory)
{
    char *kept = text_status(out) ? NULL : arena_copy(memory, out->data, out->length);
    text_free(out);
    return kept;
}

void text_free(text *out)
{
    free(out->data);
    *out = (text){0};
}
