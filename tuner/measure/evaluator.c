#include "tuner/measure/evaluator.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "planner/analysis/preflight.h"
#include "planner/instance/fit.h"

/* A configuration on its way to a trial. */
typedef struct submission {
    struct submission *next;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool in_full;
    attempt one;
} submission;

struct evaluator {
    judge judging;
    bool reviewed_grids, is_prepared;
    const uint32_t *to_be_checked;
    submission *pending; /* the oldest first */
    submission *last;    /* that had a trial */
    verdict_table failed_sources;
};

void evaluator_begin(evaluator *self, const judge_start *start)
{
    judge_begin(&self->judging, start);
    self->to_be_checked = NULL;
    self->is_prepared = false;
}

static ktune_status await_build(evaluator *self, const wait_end *end)
{
    double start = clock_seconds();
    ktune_status status = self->judging.table->await_build(self->judging.running, end);
    self->judging.running->spent.seconds[self->pending ? ACTIVITY_COMPILE : ACTIVITY_SEARCH] +=
        clock_seconds() - start;
    return status;
}

/* ---- The source ---- */

void evaluator_expect_check(evaluator *self, const uint32_t *first)
{
    self->to_be_checked = self->judging.instance->kernel->cache && !self->judging.on_cpu ? first : NULL;
}

static ktune_status check_stage(void *context, kernel_instance *instance, const uint32_t *config,
                                uint32_t stage, stage_notes *notes)
{
    evaluator *self = context;
    attempt one = {.config = config};
    if (stage < instance->kernel->template->stage_count)
        TRY(verdicts_key_of_source(instance, config, &one.source));
    ktune_status status = self->judging.table->check(self->judging.running, &one, stage);
    if (!status && one.failed)
        status =
            FAIL(one.status == TRIAL_COMPILE && !one.lost_runner ? KTUNE_COMPILE_FAILED : KTUNE_UNDECIDED,
                 "%s", text_string(&one.message));
    if (one.binaries.length == sizeof *notes)
        memcpy(notes, one.binaries.data, sizeof *notes);
    attempt_free(&one);
    return status;
}

ktune_status evaluator_check_source(evaluator *self, kernel_instance *instance, const uint32_t *first,
                                    text *compilers)
{
    if (!self->judging.table->check)
        return KTUNE_OK;
    /* A CPU's driver takes most of a second over a process's first compilation. If the runner finds the code
     * cached, it may never need one. */
    while (self->judging.on_cpu && self->pending && self->pending->one.is_building)
        TRY(await_build(self, &(wait_end){.descriptor = -1}));
    evaluator_begin(self, &(judge_start){.instance = instance});
    ktune_status status = preflight_run(self->judging.instance, first, (stage_compiler){check_stage, self},
                                        self->judging.options->log, compilers);
    if (status != KTUNE_COMPILE_FAILED)
        return status;
    /* A full disk also fails every compilation. */
    attempt failed = {0};
    bool is_own = false;
    attempt_fail(&failed, TRIAL_COMPILE, error_message());
    if (!(status = judge_blame(&self->judging, &failed, &is_own)) && is_own)
        status = FAIL(KTUNE_INVALID_INPUT, "%s", text_string(&failed.message));
    attempt_free(&failed);
    return status;
}

/* ---- The pipeline ---- */

static void free_submission(submission *old)
{
    if (old)
        attempt_free(&old->one);
    free(old);
}

/* Takes it over. */
static ktune_status conclude(evaluator *self, submission *next, trial *outcome)
{
    attempt *one = &next->one;
    const hash source = one->source;
    const trial *earlier = verdicts_find(&self->failed_sources, source);
    free_submission(self->last);
    self->last = next;
    *outcome = earlier ? *earlier : (trial){0};
    instance_select(self->judging.instance, next->config);
    TRY(instance_work(self->judging.instance, &outcome->metrics.work));
    if (!earlier)
        TRY(judge_trial(&self->judging, one, next->in_full, outcome));
    outcome->config = next->config;
    return !earlier && outcome->concluded && one->failed_to_compile && !hash_equal(source, (hash){0})
               ? verdicts_add(&self->failed_sources, source, outcome)
               : KTUNE_OK;
}

static ktune_status open_submission(evaluator *self, const uint32_t *config, bool in_full,
                                    submission **result)
{
    if (!self->reviewed_grids && !self->judging.table->recorded) {
        self->reviewed_grids = true;
        instance_select(self->judging.instance, config);
        TRY(fit_review_grids(self->judging.instance, self->judging.options->log));
    }
    submission *next = *result = calloc(1, sizeof *next);
    if (!next)
        return FAIL_MEMORY();
    memcpy(next->config, config, self->judging.config_bytes);
    next->in_full = in_full;
    judge_start_attempt(&self->judging, &next->one, next->config);
    return KTUNE_OK;
}

ktune_status evaluator_submit(evaluator *self, const uint32_t *config, bool in_full)
{
    submission **end = &self->pending;
    while (*end)
        end = &(*end)->next;
    TRY(open_submission(self, config, in_full, end));
    attempt *one = &(*end)->one;
    if (!self->judging.table->build)
        return KTUNE_OK;
    TRY(verdicts_key_of_source(self->judging.instance, config, &one->source));
    bool is_seen_to =
        verdicts_find(&self->failed_sources, one->source) ||
        (self->to_be_checked && memcmp(self->to_be_checked, config, self->judging.config_bytes) == 0);
    return is_seen_to ? KTUNE_OK : self->judging.table->build(self->judging.running, one);
}

size_t evaluator_pending(const evaluator *self)
{
    size_t count = 0;
    for (const submission *next = self->pending; next; next = next->next)
        count++;
    return count;
}

void evaluator_drop_pending(evaluator *self)
{
    if (self->pending && self->judging.table->drop_builds)
        self->judging.table->drop_builds(self->judging.running);
    while (self->pending) {
        submission *old = self->pending;
        self->pending = old->next;
        free_submission(old);
    }
}

/* The first that works becomes the baseline, so until then they keep their order. */
static submission *take_ready(evaluator *self)
{
    submission **link = &self->pending;
    while (*link && (*link)->one.is_building && (self->judging.has_baseline || !self->judging.needs_baseline))
        link = &(*link)->next;
    submission *ready = *link && !(*link)->one.is_building ? *link : NULL;
    if (ready)
        *link = ready->next;
    return ready;
}

/* While the first are compiled, the device gets its data. Whatever fails here will fail again in a trial. */
static ktune_status prepare_data(evaluator *self)
{
    attempt first = {0};
    self->is_prepared = true;
    judge_start_attempt(&self->judging, &first, self->pending->config);
    ktune_status status = self->judging.table->prepare(self->judging.running, &first);
    attempt_free(&first);
    return status;
}

ktune_status evaluator_next(evaluator *self, const wait_end *end, trial *outcome)
{
    submission *ready = take_ready(self);
    *outcome = (trial){0};
    if (ready)
        return conclude(self, ready, outcome);
    if (self->pending && !self->is_prepared)
        return prepare_data(self);
    return await_build(self, end);
}

ktune_status evaluator_run(evaluator *self, const uint32_t *config, trial *outcome)
{
    submission *only = NULL;
    TRY(open_submission(self, config, true, &only));
    return conclude(self, only, outcome);
}

/* ---- The winner ---- */

ktune_status evaluator_audit(evaluator *self, const uint32_t *config, double time_ms, trial *outcome)
{
    free_submission(self->last);
    self->last = NULL;
    TRY(open_submission(self, config, true, &self->last));
    return judge_winner(&self->judging, &self->last->one, time_ms, outcome);
}

ktune_status evaluator_load_finalists(evaluator *self, const uint32_t *const *configs, size_t count,
                                      finalist_failure *failure, sampler *source)
{
    return judge_load_finalists(&self->judging, configs, count, failure, source);
}

/* ---- Opening and closing ---- */

size_t evaluator_builders(const evaluator *self)
{
    return self->judging.running->builders;
}

const time_spent *evaluator_time_spent(const evaluator *self)
{
    return &self->judging.running->spent;
}

void evaluator_close(evaluator *self)
{
    if (!self)
        return;
    evaluator_drop_pending(self);
    free_submission(self->last);
    verdicts_free(&self->failed_sources);
    judge_close(&self->judging);
    free(self);
}

ktune_status evaluator_open(const executor_table *table, const bound_kernel *kernel,
                            const executor_options *options, evaluator **result)
{
    evaluator *self = *result = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    ktune_status status = judge_open(&self->judging, table, kernel, options);
    if (status) {
        evaluator_close(self);
        *result = NULL;
    }
    return status;
}
