/* The key that a kernel's results are stored under, but for the sizes. */
#ifndef TUNER_SWEEP_SERIES_H
#define TUNER_SWEEP_SERIES_H

#include "planner/instance/kernel.h"

/* In `memory`. Reads the kernel's data files, and where the device is present, asks for the compiler's
 * version. `tag` may be NULL. `verifier` names the function that judges outputs in place of the template, and
 * is NULL for none. */
ktune_status series_of_kernel(const bound_kernel *kernel, const char *tag, bool cold_cache,
                              const char *verifier, arena *memory, series_key *series);
/* For work that runs nothing, such as a replay or an import. If a data file is missing, that becomes the
 * template's unrunnable_reason, and the series is keyed by no data. */
ktune_status series_allow_missing_data(const bound_kernel *kernel);

#endif
