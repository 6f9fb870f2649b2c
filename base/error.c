#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_CAPACITY];

/* Formats into a copy, because the arguments may point into the present message. */
PRINTF_LIKE(2, 0)
static void compose(const char *before, const char *format, va_list arguments, const char *after)
{
    char copy[ERROR_CAPACITY];
    snprintf(copy, sizeof copy, "%s", before);
    size_t length = strlen(copy);
    vsnprintf(copy + length, sizeof copy - length, format, arguments);
    length = strlen(copy);
    snprintf(copy + length, sizeof copy - length, "%s", after);
    memcpy(message, copy, strlen(copy) + 1);
}

void error_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose("", format, arguments, "");
    va_end(arguments);
}

void error_prefix(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose("", format, arguments, message);
    va_end(arguments);
}

void error_append(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(message, format, arguments, "");
    va_end(arguments);
}

const char *error_message(void)
{
    return message;
}
