#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void log_write(const logger *log, ktune_log_level level, const char *format, ...)
{
    if (!log || !log->write)
        return;
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    log->write(log->context, level, message);
    free(message);
}
