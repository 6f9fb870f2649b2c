/* A recording's results, in a kernel's terms. */
#ifndef TUNER_IMPORT_RESULTS_H
#define TUNER_IMPORT_RESULTS_H

#include "base/keyset.h"
#include "base/log.h"
#include "planner/device/replay/recording.h"
#include "planner/kernel.h"

typedef struct recorded_outcome {
    trial_status status;
    double time_ms;
} recorded_outcome;

typedef struct recorded_results {
    recording_header header;
    keyset configs;
    ARRAY(recorded_outcome)
    outcomes;       /* by number in `configs`; of a repeat, `wrong` counts, else the fastest */
    size_t foreign; /* results with a value that the template does not list */
    text first_foreign;
} recorded_results;

/* Warns of what it leaves out. Call results_free whatever the outcome. */
ktune_status results_load(const kernel *bound, const char *path, const logger *log,
                          recorded_results *results);
void results_free(recorded_results *results);
/* The sizes that the user did not give become those that the file states. */
void results_adopt_sizes(const kernel *bound, const recorded_sizes *recorded, int64_t *sizes,
                         uint32_t *given);

#endif
