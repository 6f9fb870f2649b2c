/* What a runner does to a configuration: compile, load, verify and time it. */
#ifndef TUNER_MEASURE_RUNNER_H
#define TUNER_MEASURE_RUNNER_H

#include "tuner/measure/buffers.h"
#include "tuner/measure/request.h"

/* The active stages among a run of the template's, loaded. */
typedef struct loaded_config {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    uint32_t count;
    stage_call calls[KTUNE_MAX_STAGES];
} loaded_config;

/* Set `kernel` and any of the next three members, and leave the rest zero. */
typedef struct runner {
    const bound_kernel *kernel;
    void (*announce)(phase next);
    bool has_callers_queue; /* whose context it then works in */
    void *callers_queue;
    kernel_instance instance;
    buffers data;
    loaded_config slots[RUNNER_SLOTS];
    text expected[TEMPLATE_MAX_ARGUMENTS], actual;
    hash expected_key;
    bool idle_reference; /* a reference left its output as it was */
    bool in_reference;   /* what runs now is not the configuration under test */
} runner;

void runner_free(runner *self);
/* Carries out any request but REQUEST_SETUP. `result` takes what is attached to the answer. */
void runner_serve(runner *self, const request *order, const text *attached, reply *answer, text *result);

#endif
