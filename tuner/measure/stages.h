/* Compiles, loads and runs a configuration's stages, or a reference's, in one session. */
#ifndef TUNER_MEASURE_STAGES_H
#define TUNER_MEASURE_STAGES_H

#include "planner/analysis/preflight.h"
#include "tuner/measure/buffers.h"
#include "tuner/measure/request.h"

/* The active stages among a run of the template's, loaded. */
typedef struct loaded_config {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    uint32_t count;
    stage_call calls[KTUNE_MAX_STAGES];
} loaded_config;

/* Set `kernel` and any of the next four members, and leave the rest zero. */
typedef struct stage_runner {
    const bound_kernel *kernel;
    logger log;
    void (*announce)(phase next); /* only a worker process has one */
    bool has_callers_queue;       /* whose context it then works in */
    void *callers_queue;
    kernel_instance instance;
    buffers data;
    size_t programs_to_keep; /* see compile_request */
    bool in_reference;       /* what runs now is not the configuration under test */
    phase present;
    double since;
    runner_effort effort;
} stage_runner;

void stages_free(stage_runner *self);
/* Adds the time of the present phase to `effort`, and starts the next. */
void stages_account(stage_runner *self, phase next);
/* Also announces that. */
void stages_enter(stage_runner *self, phase next);
ktune_status stages_need_session(stage_runner *self);

/* What compiling a run of stages tells. */
typedef struct stages_built {
    compiled_config *report;
    hash *code;
} stages_built;

/* Compiles one stage, even one that the configuration does not run. */
ktune_status stages_check(stage_runner *self, const uint32_t *config, uint32_t index, stage_notes *notes);
/* Appends the binaries of `count` stages from number `first` on. */
ktune_status stages_build(stage_runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                          stages_built built, text *binaries);
/* From what stages_build gave, or with NULL from the source. */
ktune_status stages_load(stage_runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                         const char *binaries, stages_built built, loaded_config *loaded);
/* Likewise for a reference, whose blocks it makes smaller if they do not fit. */
ktune_status stages_load_reference(stage_runner *self, const uint32_t *config, const template_check *check,
                                   loaded_config *loaded);
void stages_unload(stage_runner *self, loaded_config *loaded);

/* Runs every stage once on fresh buffers. `time_ms` gets the time of those that are timed. */
ktune_status stages_run_once(stage_runner *self, const loaded_config *loaded, const variation *how,
                             double *time_ms);
/* Runs it that often in a row, with no timer, and waits. */
ktune_status stages_repeat(stage_runner *self, const loaded_config *loaded, uint32_t launches);
/* Takes one sample. */
ktune_status stages_time(stage_runner *self, const loaded_config *loaded, const request *order,
                         metrics *measured);

#endif
