/* The steps of an executor whose runners carry out requests, wherever those runners are.
 * Runner 0 alone holds data and runs kernels. The others are builders: they only compile, ahead of it and
 * while it works. Where there are none, runner 0 compiles too. */
#ifndef TUNER_MEASURE_RUNNER_POOL_H
#define TUNER_MEASURE_RUNNER_POOL_H

#include "base/keyset.h"
#include "tuner/measure/executor.h"
#include "tuner/measure/request.h"

enum { MAX_RUNNERS = 1 + KTUNE_MAX_JOBS };

typedef struct runner_pool runner_pool;

/* How requests reach the runners. */
typedef struct runner_transport {
    /* Starts the runner first, if it is not running. `attached` may be NULL. */
    ktune_status (*send)(runner_pool *pool, size_t runner, const request *order, const text *attached,
                         const attempt *one);
    /* Until one of the busy runners has an outcome, which lasts until its next request. It is NULL if the
     * wait has ended first, or if none is busy and nothing else could end it. */
    ktune_status (*wait)(runner_pool *pool, const wait_end *end, size_t *runner,
                         const request_outcome **outcome);
    void (*stop)(runner_pool *pool, size_t runner);
    void (*pause)(runner_pool *pool, size_t runner, bool paused); /* may be NULL without builders */
} runner_transport;

/* Set the first four members, and leave the rest zero. */
struct runner_pool {
    executor base;
    const runner_transport *transport;
    const bound_kernel *kernel;
    const executor_options *options;
    kernel_instance *instance;
    /* What runner 0 has loaded and verified, and when each slot was last used; 0 for an empty one. */
    struct loaded_slots {
        uint32_t configs[RUNNER_SLOTS][KTUNE_MAX_PARAMETERS];
        uint64_t last_use[RUNNER_SLOTS];
        bool has_run;
        hash
            timed; /* the configuration that has run since the buffers were last inspected, if just one has */
    } loaded;
    uint64_t uses;
    ARRAY(attempt *) unbuilt;        /* that wait for a builder, the oldest first */
    attempt *compiling[MAX_RUNNERS]; /* by runner */
    bool holds_builders;
    keyset warnings; /* that have been logged */
};

void runner_pool_free(runner_pool *pool);

/* For an executor_table, whose struct starts with a runner_pool. */
void runner_pool_begin(executor *base, kernel_instance *instance);
ktune_status runner_pool_check(executor *base, attempt *one, uint32_t stage);
ktune_status runner_pool_build(executor *base, attempt *one);
ktune_status runner_pool_await_build(executor *base, const wait_end *end);
void runner_pool_drop_builds(executor *base);
ktune_status runner_pool_hold_builds(executor *base, bool holds);
ktune_status runner_pool_build_helpers(executor *base, attempt *one);
ktune_status runner_pool_prepare(executor *base, attempt *one);
ktune_status runner_pool_load(executor *base, attempt *one);
ktune_status runner_pool_verify(executor *base, attempt *one);
ktune_status runner_pool_sample(executor *base, attempt *one, uint32_t launches, bool warm_up);
ktune_status runner_pool_time(executor *base, attempt *one, double rival_ms, double first_ms);
ktune_status runner_pool_probe(executor *base, attempt *one);
/* In a process that has no context, and that ends afterwards. KTUNE_UNDECIDED if it came to no verdict. */
ktune_status runner_pool_sanitize(executor *base, attempt *one, uint32_t pass);
void runner_pool_restart(executor *base);

#endif
