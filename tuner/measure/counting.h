/* Compiles a configuration, and counts what its stages do, in the backend's interpreter and on the template's
 * data. */
#ifndef TUNER_MEASURE_COUNTING_H
#define TUNER_MEASURE_COUNTING_H

#include "device/interpreter.h"
#include "tuner/measure/stages.h"

typedef struct counting_request {
    const bound_kernel *kernel; /* one that can be interpreted */
    const int64_t *sizes;
    const uint32_t *config;
    bool with_lines;
    void (*announce)(phase next); /* may be NULL, as may the next */
    double *helper_steps; /* gets the instructions of the stages that are not timed, and of the references */
} counting_request;

/* `counts` has room for each of the template's stages, and gets those that are timed. It fails as a build
 * does, and with KTUNE_UNDECIDED if the interpreter cannot run a stage. */
ktune_status counting_run(const counting_request *wanted, compiled_config *report, launch_counts *counts,
                          runner_effort *effort);

/* Runs all stages as the task says, in place of counting. As there, only the parts of buffers that are used
 * are made. */
ktune_status counting_run_task(const counting_request *wanted, interpreter_task *task);

#endif
