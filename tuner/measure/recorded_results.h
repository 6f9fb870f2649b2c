/* A recording's results, in a kernel's terms. */
#ifndef TUNER_MEASURE_RECORDED_RESULTS_H
#define TUNER_MEASURE_RECORDED_RESULTS_H

#include "base/keyset.h"
#include "base/log.h"
#include "db/store/metrics.h"
#include "device/replay/recording.h"
#include "planner/instance/kernel.h"

typedef struct recorded_outcome {
    trial_status status;
    double time_ms;
    double time_in_file_unit;  /* while loading: a file may state its unit after its results */
    double energy_j, error;    /* NaN for none */
    const char *other_metrics; /* as a measurement has them; may be NULL */
} recorded_outcome;

typedef struct recorded_results {
    recording_header header;
    keyset configs;
    ARRAY(recorded_outcome)
    outcomes;       /* by number in `configs`; of a repeat, `wrong` counts, else the fastest */
    size_t foreign; /* results with a value that the template does not list */
    text first_foreign;
    size_t overlong; /* results that have more metrics than are kept */
    arena memory;
} recorded_results;

/* Warns of what it leaves out. Call results_free whatever the outcome. */
ktune_status results_load(const bound_kernel *kernel, const char *path, const logger *log,
                          recorded_results *results);
/* All but the work. */
metrics recorded_metrics(const recorded_outcome *outcome);
void results_free(recorded_results *results);
/* The sizes that the user did not give become those that the file states. */
void results_adopt_sizes(const bound_kernel *kernel, const recorded_sizes *recorded, int64_t *sizes,
                         uint32_t *given);

#endif
