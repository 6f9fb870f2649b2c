/* The executor that answers from a recorded search, one configuration at a time and only when asked. */
#include <stdlib.h>

#include "tuner/measure/executor.h"
#include "tuner/measure/recorded_results.h"

typedef struct replay {
    executor base;
    recorded_results results;
} replay;

static ktune_status require_recorded(const recorded_results *results, const char *path, metric_id which,
                                     const char *what, const char *examples)
{
    for (size_t i = 0; i < results->outcomes.count; i++) {
        metrics values = recorded_metrics(&results->outcomes.items[i]);
        if (metrics_has(&values, which))
            return KTUNE_OK;
    }
    return FAIL(KTUNE_INVALID_INPUT, "%s records no %s: no correct result has a measurement named %s", path,
                what, examples);
}

static ktune_status open_replay(const bound_kernel *kernel, const executor_options *options,
                                executor **result)
{
    replay *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    *result = &self->base;
    const char *path = device_recording(&kernel->device);
    TRY(results_load(kernel, path, options->log, &self->results));
    if (options->meters_energy)
        TRY(require_recorded(&self->results, path, METRIC_ENERGY, "energy",
                             "energy, nvml_energy or the like"));
    return options->finds_error ? require_recorded(&self->results, path, METRIC_ERROR, "error", "error")
                                : KTUNE_OK;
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
    one->measured = recorded_metrics(&((replay *)base)->results.outcomes.items[one->slot]);
    return KTUNE_OK;
}

const executor_table executor_replay = {.recorded = true,
                                        .open = open_replay,
                                        .close = close_replay,
                                        .begin = begin,
                                        .load = load,
                                        .sample = sample};
