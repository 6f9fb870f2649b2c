/* The calling thread's error message. A function that fails sets it; callers may add the place. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "ktune.h"

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first), nonnull(text)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the enclosing function when `call` fails. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        ktune_status tried_ = (call);                                                                        \
        if (tried_ != KTUNE_OK)                                                                              \
            return tried_;                                                                                   \
    } while (0)

/* Sets the message and yields `status`. Macros, so that static analysis sees which status results. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (status))
#define FAIL_MEMORY() FAIL(KTUNE_NO_MEMORY, "out of memory")
/* Puts a place in front of the present message and yields `status`. */
#define FAIL_AT(status, ...) (error_prefix(__VA_ARGS__), (status))

enum { ERROR_CAPACITY = 16384 }; /* room for a compiler's whole log */

void error_set(const char *format, ...) PRINTF_LIKE(1, 2);
void error_prefix(const char *format, ...) PRINTF_LIKE(1, 2);
void error_append(const char *format, ...) PRINTF_LIKE(1, 2);
const char *error_message(void);

#endif
