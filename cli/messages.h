/* Warnings and notes on standard error, and the memory of what the command has said already. Thread-safe. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <stdbool.h>

#include "base/hash.h"
#include "base/log.h"

/* Prints a note once, and a warning once for each kernel. Debugging output is printed every time. */
extern const logger terminal_log;
/* Prints every message. It is for events that can happen again, such as an outage. */
extern const logger event_log;

/* Names the kernel that is being worked on from now on. */
void messages_set_kernel(const char *name);
/* True only the first time that it is asked about `key` for the present kernel. */
bool messages_is_new(hash key);

/* Holds back each warning that differs from an earlier one only in its numbers, as between problem sizes. */
void messages_hold_similar(void);
/* Says how many were held back, if any. */
void messages_report_held(void);

#endif
