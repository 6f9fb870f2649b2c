/* What a worker does to a configuration: compile, load, verify and time it. */
#ifndef TUNER_MEASURE_RUNNER_H
#define TUNER_MEASURE_RUNNER_H

#include "tuner/measure/buffers.h"
#include "tuner/measure/protocol.h"

/* The active stages among a run of the template's, loaded. */
typedef struct loaded_config {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    uint32_t count;
    stage_call calls[KTUNE_MAX_STAGES];
} loaded_config;

/* Set `bound` and `announce`, and leave the rest zero. */
typedef struct runner {
    const bound_kernel *kernel;
    void (*announce)(phase next);
    kernel_instance instance;
    buffers data;
    loaded_config slots[WORKER_SLOTS];
    text expected[TEMPLATE_MAX_ARGUMENTS], actual;
    hash expected_key;
    bool idle_reference; /* a reference left its output as it was */
    bool in_reference;   /* what runs now is not the configuration under test */
} runner;

void runner_free(runner *self);
/* Carries out any request but REQUEST_SETUP. `result` takes the binaries, or the complaint of a wrong one. */
ktune_status runner_serve(runner *self, const request *order, const text *attached, reply *answer,
                          text *result);

#endif
