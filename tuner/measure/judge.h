/* Takes one configuration at a time through an executor: verifies and times it, audits it if it leads, and
 * follows the drift of the device's speed. */
#ifndef TUNER_MEASURE_JUDGE_H
#define TUNER_MEASURE_JUDGE_H

#include "tuner/measure/executor.h"
#include "tuner/measure/timing.h"
#include "tuner/measure/verdicts.h"

/* The member of a final round that failed. */
typedef struct finalist_failure {
    size_t member; /* SIZE_MAX for none */
    bool wrong;
} finalist_failure;

typedef struct judge {
    const executor_table *table;
    executor *running;
    const executor_options *options;
    kernel_instance *instance;
    size_t config_bytes;
    bool on_cpu, audits;
    /* Where the template gives nothing to compare an output with, the baseline's output counts as right. */
    bool needs_baseline, has_baseline;
    uint32_t baseline[KTUNE_MAX_PARAMETERS];
    /* The control is known to be correct. If it still passes, the device is healthy, and its time shows how
     * the device's speed drifts. */
    bool has_control;
    uint32_t control[KTUNE_MAX_PARAMETERS];
    uint32_t wrong_control[KTUNE_MAX_PARAMETERS];
    text control_fault; /* empty unless that was wrong during the present trial */
    double control_ms, drift;
    double drift_at;                      /* when it was last measured, by clock_seconds() */
    double drift_cost_ms;                 /* what that took the device */
    double sampled_ms;                    /* on the device since then */
    double best_score, best_stored_score; /* without the drift, and with it; 0 for none */
    int inconclusive;
    arena samples;        /* of those trials */
    verdict_table trials; /* by their identity */
    attempt finalists[FINAL_MAX_MEMBERS];
    finalist_failure *failure;
} judge;

/* The kernel and the options must outlive it. Close it after a failure too. */
ktune_status judge_open(judge *self, const executor_table *table, const bound_kernel *kernel,
                        const executor_options *options);
void judge_close(judge *self);

/* What is known already of the size to work on. */
typedef struct judge_start {
    kernel_instance *instance;
    const uint32_t *known_correct; /* or NULL */
    double known_correct_ms;
    const uint32_t *baseline; /* or NULL for the first that works */
    double best_score;        /* the one to beat; 0 for none */
    bool audits;              /* a trial that beats it is audited first */
} judge_start;

void judge_begin(judge *self, const judge_start *start);

/* Frees what `one` held. The configuration must outlive it. */
void judge_start_attempt(const judge *self, attempt *one, const uint32_t *config);
/* Set `outcome->metrics.work` first. `in_full` times it however slow it is. The message is that of `one`.
 * Fails when the device or the machine is at fault. */
ktune_status judge_trial(judge *self, attempt *one, bool in_full, trial *outcome);
/* The audit of a winner that takes `time_ms`, and the sanitizer if that is asked for. The trial has no time,
 * and any failure of the configuration's own is TRIAL_WRONG. */
ktune_status judge_winner(judge *self, attempt *one, double time_ms, trial *outcome);
/* Whether a failure is the configuration's, and not the device's or the machine's. */
ktune_status judge_blame(judge *self, const attempt *one, bool *is_own);

/* Loads and verifies the members of a final round. `failure` is set if one fails, here or later in the
 * sampler. Not for recorded times. */
ktune_status judge_load_finalists(judge *self, const uint32_t *const *configs, size_t count,
                                  finalist_failure *failure, sampler *source);

/* How long a new configuration may run, when the best so far takes `best_ms`, or 0 for none. */
double judge_time_limit(const executor_options *options, double best_ms);

#endif
