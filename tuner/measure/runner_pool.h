/* The steps of an executor whose runners carry out requests, wherever those runners are.
 * On a CPU, each runner compiles, verifies and later times its own configuration, since a driver there makes
 * machine code at the first launch. On a GPU, the others only compile, and runner 0 alone runs kernels.
 * Where compiling needs a context and the device allows only one, runner 0 does everything. */
#ifndef TUNER_MEASURE_RUNNER_POOL_H
#define TUNER_MEASURE_RUNNER_POOL_H

#include "tuner/measure/executor.h"
#include "tuner/measure/request.h"

typedef struct runner_pool runner_pool;

/* How requests reach the runners. */
typedef struct runner_transport {
    /* Starts the runner first, if it is not running. `attached` may be NULL. */
    ktune_status (*send)(runner_pool *pool, size_t runner, const request *order, const text *attached);
    /* Until one of the busy runners has an outcome, which lasts until its next request; NULL if none is busy.
     */
    ktune_status (*wait)(runner_pool *pool, bool is_health_check, size_t *runner,
                         const request_outcome **outcome);
    void (*stop)(runner_pool *pool, size_t runner);
} runner_transport;

/* Set the first four members, and leave the rest zero. */
struct runner_pool {
    executor base;
    const runner_transport *transport;
    const bound_kernel *kernel;
    const executor_options *options;
    kernel_instance *instance;
    /* What each runner has loaded and verified, and when each slot was last used; 0 for an empty one. */
    struct loaded_slots {
        uint32_t configs[RUNNER_SLOTS][KTUNE_MAX_PARAMETERS];
        uint64_t last_use[RUNNER_SLOTS];
        bool has_run;
    } loaded[KTUNE_MAX_JOBS];
    uint64_t uses;
    bool has_one_context;
};

/* For an executor_table, whose struct starts with a runner_pool. */
void runner_pool_begin(executor *base, kernel_instance *instance);
ktune_status runner_pool_check(executor *base, attempt *one, uint32_t stage);
ktune_status runner_pool_build(executor *base, attempt *attempts, size_t count);
ktune_status runner_pool_load(executor *base, attempt *one, bool anywhere);
ktune_status runner_pool_verify(executor *base, attempt *one);
ktune_status runner_pool_sample(executor *base, attempt *one, uint32_t launches, bool warm_up);
ktune_status runner_pool_probe(executor *base, attempt *one);
void runner_pool_restart(executor *base, size_t runner);

#endif
