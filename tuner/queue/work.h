/* Takes jobs from the queue for one device, one after another, and sweeps them. */
#ifndef TUNER_QUEUE_WORK_H
#define TUNER_QUEUE_WORK_H

#include <stdatomic.h>

#include "tuner/queue/lease.h"

/* A signal handler ends the work by setting `quit` and then `drop_job`. */
typedef struct work_switches {
    atomic_bool quit, drop_job;
} work_switches;

extern const char *const job_outcome_names[];

/* It lasts until the listener returns. */
typedef struct work_result {
    int64_t job;
    job_outcome outcome;
    const char *error;              /* NULL if there was none */
    const bound_kernel *kernel;     /* with `swept` */
    const ktune_tune_result *swept; /* NULL if the sweep did not begin */
} work_result;

typedef struct work_options {
    const char *remote, *database; /* NULL for the defaults */
    const device_info
        *devices; /* at least one. Each job goes to the first that it suits, and one runs at a time */
    size_t device_count;
    int compilers;        /* as `jobs` in ktune_tune_options */
    double lease_seconds; /* 0 for the default */
    double idle_seconds;  /* how long to wait for a job; may be infinite */
    work_switches *switches;
    const logger *log;         /* for what happens to the node and its jobs */
    ktune_log_level log_level; /* as in ktune_tune_options */
    /* The first three hear what ktune_tune tells of the job's kernel. */
    void (*on_message)(const bound_kernel *kernel, ktune_log_level level, const char *message);
    void (*on_event)(void *context, const bound_kernel *kernel, const ktune_tune_result *so_far,
                     ktune_tune_event event);
    void (*on_trial)(void *context, const ktune_tune_result *so_far, const ktune_trial *trial);
    ktune_status (*report)(void *context, const work_result *result);
    void *context;
} work_options;

/* Returns KTUNE_OK once there is no job for the device, and KTUNE_INTERRUPTED after `quit`. A job that fails
 * is no failure of the work. A device or a machine that is at fault is. */
ktune_status work_run(const work_options *options);

#endif
