/* Checks a sample of a kernel's configurations in the interpreter, on all cores and with no device. */
#ifndef TUNER_CHECK_RUN_CHECK_H
#define TUNER_CHECK_RUN_CHECK_H

#include "base/log.h"
#include "solver/space.h"
#include "tuner/check/interpreted_run.h"

/* Zero means the default. */
typedef struct run_check_options {
    constraint_set constraints; /* those of the instance */
    uint32_t given;             /* the sizes that are not to be made smaller */
    const keyset *configs;      /* valid ones, in place of a sample */
    size_t sample, jobs;
    uint64_t seed;
    engine solver;
    uint32_t ignored; /* a bit for each finding_kind */
    const logger *log;
    void (*on_progress)(size_t done, size_t all); /* from any thread */
} run_check_options;

/* Call run_check_free whatever the outcome. */
typedef struct run_check {
    interpreted_run *runs;
    size_t count;
    bool has_baseline; /* with whose outputs the others' are compared, since the template gives none */
    uint32_t baseline[KTUNE_MAX_PARAMETERS];
} run_check;

/* An error in the source or in a reference is KTUNE_INVALID_INPUT. */
ktune_status run_check_do(kernel_instance *instance, const run_check_options *options, run_check *result);
/* Whether some configuration has run, and none has a finding, or is undecided or uncompared. */
bool run_check_passes(const run_check *result);
void run_check_free(run_check *result);

#endif
