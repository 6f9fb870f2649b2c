/* What the commands that sweep, or that queue sweeps, take from their flags. */
#ifndef CLI_SWEEP_FLAGS_H
#define CLI_SWEEP_FLAGS_H

#include "cli/options.h"
#include "ktune_tune.h"
#include "tuner/interop/miss_log.h"

ktune_status sweep_flags_read(options *given, ktune_tune_options *settings);

/* The log that --misses names. The caller frees `items`. */
ktune_status sweep_flags_read_misses(options *given, miss_list *misses);

/* Flags in which a miss stands in for those that say what to tune. It must not be moved. Free `given.memory`.
 */
typedef struct miss_flags {
    options given;
    const char *problems[2], *settings[2], *conditions[2];
} miss_flags;

void sweep_flags_of_miss(const options *given, const miss *wanted, miss_flags *result);

#endif
