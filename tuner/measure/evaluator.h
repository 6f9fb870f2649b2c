/* Turns configurations into trials through an executor. It has them compiled ahead, verifies and times each
 * as it becomes ready, audits a new leader, and follows the drift of the device's speed. */
#ifndef TUNER_MEASURE_EVALUATOR_H
#define TUNER_MEASURE_EVALUATOR_H

#include "tuner/measure/executor.h"
#include "tuner/measure/timing.h"
#include "tuner/measure/trial.h"

typedef struct evaluator evaluator;

/* The kernel and the options must outlive it. */
ktune_status evaluator_open(const executor_table *table, const bound_kernel *kernel,
                            const executor_options *options, evaluator **result);
void evaluator_close(evaluator *self); /* accepts NULL */
/* How many configurations can be compiled while another is measured. */
size_t evaluator_builders(const evaluator *self);
/* Since it was opened. */
const time_spent *evaluator_time_spent(const evaluator *self);

/* What is known already of the size to work on. */
typedef struct evaluator_start {
    kernel_instance *instance;
    const uint32_t *known_correct; /* or NULL */
    double known_correct_ms;
    double best_score; /* the one to beat; 0 for none */
    bool audits;       /* a trial that beats it is audited first */
    /* evaluator_check_source is about to put this one in the cache, so no builder need compile it; or NULL.
     */
    const uint32_t *to_be_checked;
} evaluator_start;

/* What has been submitted stays, and must be of the same instance. */
void evaluator_begin(evaluator *self, const evaluator_start *start);

/* As preflight_run, through the executor, but with KTUNE_INVALID_INPUT for an error in the source. Call
 * evaluator_begin afterwards. */
ktune_status evaluator_check_source(evaluator *self, kernel_instance *instance, const uint32_t *first,
                                    text *compilers);

/* Has a copy of the configuration compiled. `in_full` times it however slow it is. */
ktune_status evaluator_submit(evaluator *self, const uint32_t *config, bool in_full);
size_t evaluator_pending(const evaluator *self);
/* Forgets those that have no trial yet. */
void evaluator_drop_pending(evaluator *self);
/* The trial of the oldest one that is ready. If none is, it waits, and may leave `outcome->config` NULL. The
 * trial lasts until the evaluator's next call. Fails when the device or the machine is at fault. */
ktune_status evaluator_next(evaluator *self, const wait_end *end, trial *outcome);
/* A trial at once, and in full. */
ktune_status evaluator_run(evaluator *self, const uint32_t *config, trial *outcome);
/* The audit of a winner that takes `time_ms`, and the sanitizer if that is asked for. The trial has no time,
 * and any failure of the configuration's own is TRIAL_WRONG. */
ktune_status evaluator_audit(evaluator *self, const uint32_t *config, double time_ms, trial *outcome);

/* How long a new configuration may run, when the best so far takes `best_ms`, or 0 for none. */
double evaluator_time_limit(const executor_options *options, double best_ms);

/* The member of a final round that failed. */
typedef struct finalist_failure {
    size_t member; /* SIZE_MAX for none */
    bool wrong;
} finalist_failure;

/* Loads and verifies the members of a final round. `failure` is set if one fails, here or later in the
 * sampler. Not for recorded times, nor while any are pending. */
ktune_status evaluator_load_finalists(evaluator *self, const uint32_t *const *configs, size_t count,
                                      finalist_failure *failure, sampler *source);

#endif
