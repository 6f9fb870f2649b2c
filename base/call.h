/* Checks of what a caller passes to a public function. */
#ifndef BASE_CALL_H
#define BASE_CALL_H

#include "base/error.h"

#define REQUIRE(pointer)                                                                                     \
    do {                                                                                                     \
        if (!(pointer))                                                                                      \
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #pointer);                       \
    } while (0)

/* Copies a struct that starts with its size, from a caller built against an older or a newer header. A NULL
 * one gives zeros. */
ktune_status call_copy_options(const void *given, void *known, size_t known_size);

#endif
