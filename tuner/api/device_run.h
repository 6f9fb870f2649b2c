/* The sweeps of one kernel on its device, one size after another. For one thread at a time. */
#ifndef TUNER_API_DEVICE_RUN_H
#define TUNER_API_DEVICE_RUN_H

#include "planner/api/tuner_link.h"
#include "tuner/api/callers_data.h"
#include "tuner/api/verifier.h"
#include "tuner/sweep/options.h"

typedef struct problem_sizes {
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t given; /* a bit for each */
} problem_sizes;

/* Set the members up to `problem_count`, and leave the rest zero. It must not be moved. */
typedef struct device_run {
    ktune_kernel *handle;
    handle_contents contents;
    callbacks *calls;
    sweep_options settings;
    const char *label;       /* before its messages */
    problem_sizes *problems; /* borrowed */
    size_t problem_count;

    arena memory;
    bound_kernel *kernel;
    constraint_set constraints;
    callers_data data;
    verifier outputs;
    _Atomic int64_t *known_together; /* by problem, where identical devices divide the configurations */
    ktune_tune_result *first_result, *last_result, *current_result;
    double started, last_poll; /* of the current one */
    ktune_status status;       /* the gravest so far */
    text error;
} device_run;

/* A size without a winner does not stop the others. */
static inline bool status_stops_all(ktune_status status)
{
    return status && status != KTUNE_NO_CONFIGURATION;
}

/* Makes the tuner's copy of the kernel, with the options' data. Call device_run_close whatever the outcome.
 */
ktune_status device_run_open(device_run *run);
/* Every `stride`th problem from `first` on. It adds to the results, and notes a failure in `status`. */
void device_run_sweep(device_run *run, const char *database, size_t first, size_t stride);
/* Tells KTUNE_TUNE_RUNNING for a thread that is in no sweep, if that is due. Returns whether any callback has
 * cancelled. */
bool device_run_report_waiting(const device_run *run, double since, double *last_report);
/* The results are left to the caller. */
void device_run_close(device_run *run);

#endif
