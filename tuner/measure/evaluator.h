/* Turns configurations into trials. It has them compiled ahead, and hands each to the judge as it becomes
 * ready. */
#ifndef TUNER_MEASURE_EVALUATOR_H
#define TUNER_MEASURE_EVALUATOR_H

#include "tuner/measure/judge.h"

typedef struct evaluator evaluator;

/* The kernel and the options must outlive it. */
ktune_status evaluator_open(const executor_table *table, const bound_kernel *kernel,
                            const executor_options *options, evaluator **result);
void evaluator_close(evaluator *self); /* accepts NULL */
/* How many configurations can be compiled while another is measured. */
size_t evaluator_builders(const evaluator *self);
/* Since it was opened. */
const time_spent *evaluator_time_spent(const evaluator *self);

/* What has been submitted stays, and must be of the same instance. */
void evaluator_begin(evaluator *self, const judge_start *start);

/* evaluator_check_source is about to put this one in the cache, so no builder need compile it. */
void evaluator_expect_check(evaluator *self, const uint32_t *first);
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

/* As judge_winner and judge_load_finalists, while none are pending. */
ktune_status evaluator_audit(evaluator *self, const uint32_t *config, double time_ms, trial *outcome);
ktune_status evaluator_load_finalists(evaluator *self, const uint32_t *const *configs, size_t count,
                                      finalist_failure *failure, sampler *source);

#endif
