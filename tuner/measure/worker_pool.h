/* A lab's workers, and the steps that they take with one configuration.
 * A step returns a failure only when the sweep cannot go on. What is wrong with the configuration, or with a
 * worker, goes into the attempt, and later steps of an attempt that has failed do nothing. */
#ifndef TUNER_MEASURE_WORKER_POOL_H
#define TUNER_MEASURE_WORKER_POOL_H

#include "tuner/measure/evaluator.h"
#include "tuner/measure/process.h"

typedef struct attempt {
    const uint32_t *config;
    size_t worker;
    uint32_t slot;
    bool failed;
    bool disturbed;   /* its worker was killed from outside */
    bool used_worker; /* which had run other kernels before, and so may have been damaged by them */
    bool constant_reference;
    trial_status status;
    compiled_config report;
    text message, binaries;
} attempt;

typedef struct worker_pool {
    const lab_options *options;
    process_limits limits;
    text setup;
    size_t count;
    process workers[LAB_MAX_JOBS + 1];
    /* What each worker has loaded, and when each slot was last used; 0 for an empty one. */
    struct residents {
        uint32_t configs[WORKER_SLOTS][KTUNE_MAX_PARAMETERS];
        uint64_t last_use[WORKER_SLOTS];
        bool has_run;
    } residents[LAB_MAX_JOBS + 1];
    uint64_t uses;
    request common; /* the sizes and the baseline */
    size_t config_bytes;
} worker_pool;

/* Call worker_pool_close whatever the outcome. */
ktune_status worker_pool_open(worker_pool *pool, const bound_kernel *kernel, const lab_options *options,
                              size_t count);
void worker_pool_close(worker_pool *pool);
void worker_pool_forget_loaded(worker_pool *pool);
void worker_pool_dismiss(worker_pool *pool, size_t worker);

/* Each attempt, on its own worker and all at once, goes through the requests from `first` to `last`. */
ktune_status worker_pool_run(worker_pool *pool, attempt *attempts, size_t count, request_kind first,
                             request_kind last);
/* Finds the configuration in the attempt's worker, or loads and verifies it there. With `anywhere`, another
 * worker that has it will do. */
ktune_status worker_pool_fetch(worker_pool *pool, attempt *one, bool anywhere);
ktune_status worker_pool_sample(worker_pool *pool, attempt *one, uint32_t launches, bool warm_up,
                                double *time_ms);

void attempt_free(attempt *one);

#endif
