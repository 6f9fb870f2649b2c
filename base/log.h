/* Messages for the user that are not failures. Nothing below cli/ prints. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

/* All zeros discards every message. */
typedef struct logger {
    ktune_log_function write;
    void *context;
} logger;

/* A message may have any length, and several lines. */
void log_write(const logger *log, ktune_log_level level, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
