#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_write(const logger *log, ktune_log_level level, const char *format, ...)
{
    if (!log || !log->write)
        return;
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log->write(log->context, level, message);
}
