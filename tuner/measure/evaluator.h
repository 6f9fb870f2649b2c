/* Turns configurations into trials: it verifies and times them through an executor, follows the drift of the
 * device's speed, and decides whether a failure is the configuration's or the machine's. */
#ifndef TUNER_MEASURE_EVALUATOR_H
#define TUNER_MEASURE_EVALUATOR_H

#include "tuner/measure/executor.h"
#include "tuner/measure/timing.h"

typedef struct trial {
    const uint32_t *config;
    /* False when nothing was learned, through no fault of the configuration. Such a trial is not stored. */
    bool concluded;
    trial_status status;
    metrics metrics;
    double steady_score; /* with the device's drift since evaluator_begin taken out */
    compiled_config report;
    const char *message; /* why it is not ok; else NULL */
} trial;

typedef struct evaluator evaluator;

/* The kernel and the options must outlive it. */
ktune_status evaluator_open(const executor_table *table, const bound_kernel *kernel,
                            const executor_options *options, evaluator **result);
void evaluator_close(evaluator *self); /* accepts NULL */
/* How many configurations evaluator_submit takes at once. */
size_t evaluator_width(const evaluator *self);

/* What is known already of the size to work on. */
typedef struct evaluator_start {
    kernel_instance *instance;
    const uint32_t *known_correct; /* or NULL */
    double known_correct_ms;
    double best_score; /* the one to beat; 0 for none */
} evaluator_start;

void evaluator_begin(evaluator *self, const evaluator_start *start);

/* As preflight_run, through the executor, but with KTUNE_INVALID_INPUT for an error in the source. Call
 * evaluator_begin afterwards. */
ktune_status evaluator_check_source(evaluator *self, kernel_instance *instance, const uint32_t *first,
                                    text *compilers);

/* Builds the configurations, which must last until evaluator_next has returned each. */
ktune_status evaluator_submit(evaluator *self, const uint32_t *const *configs, size_t count);
/* The trial of the next one submitted. It lasts until the evaluator's next call. Fails when the device or the
 * machine is at fault. */
ktune_status evaluator_next(evaluator *self, trial *outcome);
/* Both steps for one configuration. */
ktune_status evaluator_run(evaluator *self, const uint32_t *config, trial *outcome);

/* The member of a final round that failed. */
typedef struct finalist_failure {
    size_t member; /* SIZE_MAX for none */
    bool wrong;
} finalist_failure;

/* Loads and verifies the members of a final round. `failure` is set if one fails, here or later in the
 * sampler. Not for recorded times. */
ktune_status evaluator_load_finalists(evaluator *self, const uint32_t *const *configs, size_t count,
                                      finalist_failure *failure, sampler *source);

#endif
