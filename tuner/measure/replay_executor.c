/* The executor that answers from a recorded search, one configuration at a time and only when asked. */
#include <stdlib.h>

#include "tuner/measure/executor.h"
#include "tuner/measure/recorded_results.h"

typedef struct replay {
    executor base;
    recorded_results results;
} replay;

static ktune_status open_replay(const bound_kernel *kernel, const executor_options *options,
                                executor **result)
{
    replay *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    *result = &self->base;
    return results_load(kernel, device_recording(&kernel->device), options->log, &self->results);
}

static void close_replay(executor *base)
{
    results_free(&((replay *)base)->results);
    free(base);
}

/* A recording is of one size. */
static void begin(executor *base, kernel_instance *instance)
{
    (void)base;
    (void)instance;
}

static ktune_status load(executor *base, attempt *one)
{
    const recorded_results *results = &((replay *)base)->results;
    one->slot = keyset_find(&results->configs, one->config);
    one->inconclusive = one->slot == KEYSET_ABSENT;
    if (one->inconclusive)
        attempt_fail(one, TRIAL_COMPILE, "the recording does not have it");
    else if (results->outcomes.items[one->slot].status != TRIAL_OK)
        attempt_fail(one, results->outcomes.items[one->slot].status, "as recorded");
    one->verified = !one->failed;
    return KTUNE_OK;
}

static ktune_status sample(executor *base, attempt *one, uint32_t launches, bool warm_up)
{
    (void)launches;
    (void)warm_up;
    one->measured.time.time_ms = ((replay *)base)->results.outcomes.items[one->slot].time_ms;
    return KTUNE_OK;
}

const executor_table executor_replay = {.recorded = true,
                                        .open = open_replay,
                                        .close = close_replay,
                                        .begin = begin,
                                        .load = load,
                                        .sample = sample};
