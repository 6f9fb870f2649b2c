/* Trials answered from a recorded search, one at a time and only when asked for. */
#include <stdlib.h>

#include "tuner/import/results.h"
#include "tuner/measure/lab.h"

typedef struct replay_lab {
    lab base;
    recorded_results results;
    instance *at;
} replay_lab;

static void begin(lab *base, const lab_study *study)
{
    ((replay_lab *)base)->at = study->at;
}

static ktune_status evaluate_batch(lab *base, const uint32_t *const *configs, size_t count,
                                   trial_listener report, void *context)
{
    replay_lab *self = (replay_lab *)base;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = keyset_find(&self->results.configs, configs[i]);
        trial outcome = {.config = configs[i],
                         .concluded = number != KEYSET_ABSENT,
                         .message = "the recording does not have it"};
        instance_select(self->at, configs[i]);
        TRY(instance_work(self->at, &outcome.work));
        if (outcome.concluded) {
            const recorded_outcome *recorded = &self->results.outcomes.items[number];
            outcome.status = recorded->status;
            outcome.time = (timing){recorded->time_ms, recorded->time_ms, recorded->time_ms, 0};
            outcome.steady_score = recorded->time_ms / outcome.work;
            outcome.message = recorded->status == TRIAL_OK ? NULL : "as recorded";
        }
        TRY(report(context, &outcome));
    }
    return KTUNE_OK;
}

static void close_lab(lab *base)
{
    results_free(&((replay_lab *)base)->results);
    free(base);
}

ktune_status lab_open_replay(const kernel *bound, const logger *log, lab **result)
{
    replay_lab *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->base = (lab){1, begin, evaluate_batch, NULL, close_lab};
    ktune_status status = results_load(bound, device_recording(&bound->on), log, &self->results);
    if (status)
        close_lab(&self->base);
    *result = status ? NULL : &self->base;
    return status;
}
