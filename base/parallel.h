/* Divides a loop among the cores. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

#include "base/error.h"

/* How many cores this process may use. */
size_t parallel_cores(void);

typedef ktune_status (*parallel_part)(void *context, size_t first, size_t count);

/* Calls `work` on parts of [0, count), none shorter than `least`, each on a thread. It returns the failure of
 * the first part that has one. */
ktune_status parallel_run(size_t count, size_t least, parallel_part work, void *context);

#endif
