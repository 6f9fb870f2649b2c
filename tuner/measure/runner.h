/* Carries out requests: a runner compiles, loads, verifies and times configurations. */
#ifndef TUNER_MEASURE_RUNNER_H
#define TUNER_MEASURE_RUNNER_H

#include "tuner/measure/expected.h"

/* Set what `stages` needs and `expected.store`, and leave the rest zero. It must not be moved. */
typedef struct runner {
    stage_runner stages;
    expected_values expected;
    loaded_config slots[RUNNER_SLOTS];
} runner;

void runner_free(runner *self);
/* Carries out any request but those for a worker process alone. `result` takes what is attached to the
 * answer. */
void runner_serve(runner *self, const request *order, const text *attached, reply *answer, text *result);

#endif
