/* The key that a kernel's results are stored under, but for the sizes. */
#ifndef TUNER_SWEEP_SERIES_H
#define TUNER_SWEEP_SERIES_H

#include "planner/instance/kernel.h"

/* In `memory`. Reads the kernel's data files, and where the device is present, asks for the compiler's
 * version. `tag` may be NULL. `verifier` names the function that judges outputs in place of the template, and
 * is NULL for none. */
ktune_status series_of_kernel(const bound_kernel *kernel, const char *tag, bool cold_cache,
                              const char *verifier, arena *memory, series_key *series);

#endif
