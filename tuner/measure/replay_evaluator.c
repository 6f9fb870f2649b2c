/* Trials answered from a recorded search, one at a time and only when asked for. */
#include <stdlib.h>

#include "tuner/measure/evaluator.h"
#include "tuner/measure/recorded_results.h"

typedef struct replay_lab {
    evaluator base;
    recorded_results results;
    kernel_instance *instance;
} replay_lab;

static void begin(evaluator *base, const lab_study *study)
{
    ((replay_lab *)base)->instance = study->instance;
}

static ktune_status evaluate_batch(evaluator *base, const uint32_t *const *configs, size_t count,
                                   trial_listener report, void *context)
{
    replay_lab *self = (replay_lab *)base;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = keyset_find(&self->results.configs, configs[i]);
        trial outcome = {.config = configs[i],
                         .concluded = number != KEYSET_ABSENT,
                         .message = "the recording does not have it"};
        instance_select(self->instance, configs[i]);
        TRY(instance_work(self->instance, &outcome.metrics.work));
        if (outcome.concluded) {
            const recorded_outcome *recorded = &self->results.outcomes.items[number];
            outcome.status = recorded->status;
            outcome.metrics.time = (timing){recorded->time_ms, recorded->time_ms, recorded->time_ms, 0};
            outcome.steady_score = recorded->time_ms / outcome.metrics.work;
            outcome.message = recorded->status == TRIAL_OK ? NULL : "as recorded";
        }
        TRY(report(context, &outcome));
    }
    return KTUNE_OK;
}

static void close_lab(evaluator *base)
{
    results_free(&((replay_lab *)base)->results);
    free(base);
}

ktune_status evaluator_open_replay(const bound_kernel *kernel, const logger *log, evaluator **result)
{
    replay_lab *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->base = (evaluator){1, begin, evaluate_batch, NULL, close_lab};
    ktune_status status = results_load(kernel, device_recording(&kernel->device), log, &self->results);
    if (status)
        close_lab(&self->base);
    *result = status ? NULL : &self->base;
    return status;
}
