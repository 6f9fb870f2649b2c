#include "tuner/measure/evaluator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "planner/analysis/preflight.h"
#include "planner/instance/fit.h"
#include "tuner/measure/audit.h"
#include "tuner/measure/blame.h"
#include "tuner/measure/host_data.h"
#include "tuner/measure/verdicts.h"

enum { MAX_ATTEMPTS = 3, MAX_INCONCLUSIVE_IN_A_ROW = 5 };

static const double CONTENDING = 1.5; /* of the best score: near enough for drift to matter */
static const double DRIFT_PERIOD_MS = 15, LONG_KERNEL_MS = 5, DRIFT_PERIOD_IN_COSTS = 5;
/* Ending a run costs a process, its context and its data, so it pays only after this long. */
static const double SHORTEST_LIMIT_SECONDS = 2;

/* A configuration on its way to a trial. */
typedef struct submission {
    struct submission *next;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bool in_full;
    attempt one;
} submission;

struct evaluator {
    const executor_table *table;
    executor *running;
    const executor_options *options;
    kernel_instance *instance;
    size_t config_bytes;
    bool on_cpu, reviewed_grids, is_prepared, audits;
    /* Where the template gives nothing to compare an output with, the baseline's output counts as right. */
    bool needs_baseline, has_baseline;
    uint32_t baseline[KTUNE_MAX_PARAMETERS];
    /* The control is known to be correct. If it still passes, the device is healthy, and its time shows how
     * the device's speed drifts. */
    bool has_control;
    uint32_t control[KTUNE_MAX_PARAMETERS];
    double control_ms, drift;
    double drift_at;                      /* when it was last measured, by clock_seconds() */
    double drift_cost_ms;                 /* what that took the device */
    double sampled_ms;                    /* on the device since then */
    double best_score, best_stored_score; /* without the drift, and with it; 0 for none */
    int inconclusive;
    const uint32_t *to_be_checked;
    submission *pending; /* the oldest first */
    submission *last;    /* that had a trial */
    verdict_table failed_sources, trials;
    attempt finalists[FINAL_MAX_MEMBERS];
    finalist_failure *failure;
};

static void start_attempt(const evaluator *self, attempt *one, const uint32_t *config)
{
    attempt_free(one);
    *one = (attempt){.config = config, .baseline = self->has_baseline ? self->baseline : NULL};
}

static ktune_status load_and_verify(evaluator *self, attempt *one)
{
    if (!one->failed)
        TRY(self->table->load(self->running, one));
    return one->failed || one->verified ? KTUNE_OK : self->table->verify(self->running, one);
}

/* A configuration cannot vouch for the device while it is itself in doubt. */
static ktune_status assign_blame(evaluator *self, const attempt *one, bool *is_own)
{
    bool has_other = self->has_control &&
                     !(one->failed_audit && memcmp(self->control, one->config, self->config_bytes) == 0);
    return blame_assign(&(health_check){self->table, self->running, has_other ? self->control : NULL,
                                        self->has_baseline ? self->baseline : NULL, self->on_cpu},
                        one, is_own);
}

/* On a CPU, the compilers would take cores from what is timed. */
static ktune_status hold_builds(evaluator *self, bool holds)
{
    return self->on_cpu && self->table->hold_builds ? self->table->hold_builds(self->running, holds)
                                                    : KTUNE_OK;
}

void evaluator_begin(evaluator *self, const evaluator_start *start)
{
    self->instance = start->instance;
    self->table->begin(self->running, start->instance);
    self->has_control = start->known_correct != NULL;
    self->has_baseline = self->needs_baseline && self->has_control;
    self->control_ms = start->known_correct_ms;
    self->best_stored_score = self->best_score = start->best_score;
    self->audits = start->audits && self->table->verify;
    self->to_be_checked = start->instance->kernel->cache ? start->to_be_checked : NULL;
    self->is_prepared = false;
    self->drift = 1;
    self->drift_at = self->drift_cost_ms = self->sampled_ms = 0;
    verdicts_free(&self->trials);
    if (start->known_correct) {
        memcpy(self->control, start->known_correct, self->config_bytes);
        memcpy(self->baseline, start->known_correct, self->config_bytes);
    }
}

/* ---- The source ---- */

static ktune_status check_stage(void *context, kernel_instance *instance, const uint32_t *config,
                                uint32_t stage, stage_notes *notes)
{
    evaluator *self = context;
    attempt one = {.config = config};
    if (stage < instance->kernel->template->stage_count)
        TRY(verdicts_key_of_source(instance, config, &one.source));
    ktune_status status = self->table->check(self->running, &one, stage);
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
    if (!self->table->check)
        return KTUNE_OK;
    evaluator_begin(self, &(evaluator_start){.instance = instance});
    ktune_status status = preflight_run(self->instance, first, (stage_compiler){check_stage, self},
                                        self->options->log, compilers);
    if (status != KTUNE_COMPILE_FAILED)
        return status;
    /* A full disk also fails every compilation. */
    attempt failed = {0};
    bool is_own = false;
    attempt_fail(&failed, TRIAL_COMPILE, error_message());
    if (!(status = assign_blame(self, &failed, &is_own)) && is_own)
        status = FAIL(KTUNE_INVALID_INPUT, "%s", text_string(&failed.message));
    attempt_free(&failed);
    return status;
}

/* ---- Timing ---- */

/* An attempt that fails while it is timed stops the sampler with this status. */
#define SAMPLE_FAILED KTUNE_NOT_READY

typedef struct sampling {
    evaluator *self;
    attempt *one;
} sampling;

static ktune_status sample_attempt(void *context, size_t member, uint32_t launches, bool warm_up,
                                   double *time_ms)
{
    const sampling *state = context;
    attempt *one = &state->one[member];
    TRY(state->self->table->sample(state->self->running, one, launches, warm_up));
    *time_ms = one->measured.time.time_ms;
    return one->failed ? FAIL(SAMPLE_FAILED, "%s", text_string(&one->message)) : KTUNE_OK;
}

static ktune_status take_time(evaluator *self, attempt *one, double rival_ms, timing *result)
{
    sampler source = {sample_attempt, &(sampling){self, one}, self->options->cold_cache,
                      one->times_first_run ? one->measured.time.time_ms : 0};
    one->times_first_run = false;
    ktune_status status = timing_measure(&source, 0, rival_ms, result);
    if (status == KTUNE_UNDECIDED) {
        one->failed = one->inconclusive = true;
        text_add(&one->message, error_message());
    }
    return one->failed ? KTUNE_OK : status;
}

/* Times the control beside a contender, and as thoroughly, since the noise of both goes into its score. If
 * that fails, the next failure's health check will tell why. */
static ktune_status follow_drift(evaluator *self)
{
    attempt control = {0};
    timing now = {0};
    start_attempt(self, &control, self->control);
    ktune_status status = load_and_verify(self, &control);
    if (status || control.failed)
        goto done;
    status = take_time(self, &control, 0, &now);
    if (status || control.failed)
        goto done;
    self->drift = now.time_ms / self->control_ms;
    self->drift_at = clock_seconds();
    self->drift_cost_ms = now.time_ms * (double)now.samples;
    self->sampled_ms = 0;
done:
    attempt_free(&control);
    return status;
}

/* A device's speed does not change from one millisecond to the next, and long kernels are dear. */
static bool is_drift_due(const evaluator *self)
{
    double since_ms = fmax(self->sampled_ms, 1000 * (clock_seconds() - self->drift_at));
    return since_ms >= (self->control_ms < LONG_KERNEL_MS ? DRIFT_PERIOD_MS
                                                          : DRIFT_PERIOD_IN_COSTS * self->drift_cost_ms);
}

double evaluator_time_limit(const executor_options *options, double best_ms)
{
    double best = best_ms / 1000;
    if (!options->adapts_timeout || best <= 0)
        return options->timeout_seconds;
    return fmin(fmax(SHORTEST_LIMIT_SECONDS, 10 * best), fmax(options->timeout_seconds, 3 * best));
}

/* ---- One trial ---- */

/* A time-out in the audit makes it wrong for good, so it must be a hang, and not a slow run. */
static double audit_time_limit(double time_ms)
{
    return fmax(SHORTEST_LIMIT_SECONDS, 10 * time_ms / 1000);
}

static ktune_status audit(evaluator *self, attempt *one, audit_depth depth)
{
    const kernel_template *template = self->instance->kernel->template;
    /* A verifier may have worked out its answer for the usual inputs. */
    auditor how = {self->table, self->running, template,
                   !self->options->verifier.verify && host_has_other_inputs(template)};
    metrics measured = one->measured;
    if (self->needs_baseline && !one->baseline)
        one->baseline = one->config;
    TRY(self->table->load(self->running, one)); /* the control may have taken its runner with it */
    TRY(one->failed ? KTUNE_OK : audit_configuration(&how, one, depth));
    one->measured = measured;
    return KTUNE_OK;
}

static void note_correct(evaluator *self, const attempt *one, const trial *outcome)
{
    double time_ms = outcome->metrics.time.time_ms,
           score = objective_score(&objective_time, &outcome->metrics);
    if (self->best_score == 0 || outcome->steady_score < self->best_score)
        self->best_score = outcome->steady_score;
    if (self->best_stored_score == 0 || score < self->best_stored_score)
        self->best_stored_score = score;
    /* Each change of control adds its noise to all later scores, so it changes only to become much cheaper.
     */
    if (!self->has_control || CONTENDING * time_ms < self->control_ms * self->drift) {
        memcpy(self->control, one->config, self->config_bytes);
        self->control_ms = time_ms / self->drift;
        self->has_control = true;
    }
    if (self->needs_baseline && !self->has_baseline) {
        self->has_baseline = true;
        memcpy(self->baseline, one->config, self->config_bytes);
    }
}

/* Lookups serve the fastest stored result as soon as it is there, so one that would be that is audited first.
 */
static ktune_status measure(evaluator *self, attempt *one, double rival_ms, trial *outcome)
{
    /* On a CPU, a first run is worth timing only if it is long enough to be worth the cores. */
    one->times_first_run = rival_ms > 0 && !one->verified && !self->options->cold_cache &&
                           (!self->on_cpu || timing_trusts_first_run(rival_ms, rival_ms));
    TRY(hold_builds(self, one->times_first_run));
    if (!one->verified)
        TRY(self->table->verify(self->running, one));
    if (one->failed)
        return KTUNE_OK;
    TRY(hold_builds(self, true));
    TRY(take_time(self, one, rival_ms, &outcome->metrics.time));
    if (one->failed)
        return KTUNE_OK;
    double score = objective_score(&objective_time, &outcome->metrics);
    self->sampled_ms += outcome->metrics.time.time_ms * (double)outcome->metrics.time.samples;
    if (self->has_control && score < CONTENDING * self->best_score * self->drift && is_drift_due(self) &&
        self->control_ms < 2 * CONTENDING * outcome->metrics.time.time_ms)
        TRY(follow_drift(self));
    outcome->steady_score = score / self->drift;
    if (self->audits && (self->best_stored_score == 0 || score < self->best_stored_score)) {
        one->run_seconds = fmax(one->run_seconds, audit_time_limit(outcome->metrics.time.time_ms));
        TRY(audit(self, one, AUDIT_LEADER));
    }
    if (!one->failed)
        note_correct(self, one, outcome);
    return KTUNE_OK;
}

/* Its code is known once it is built, or else once it is loaded. */
static ktune_status find_duplicate(evaluator *self, const attempt *one, trial *outcome)
{
    if (one->failed || hash_equal(one->code, (hash){0}))
        return KTUNE_OK;
    TRY(verdicts_key_of_trial(self->instance, one->config, one->code, &outcome->identity));
    const trial *earlier = verdicts_find(&self->trials, outcome->identity);
    if (earlier) {
        *outcome = *earlier;
        outcome->is_duplicate = true;
    }
    return KTUNE_OK;
}

static ktune_status try_once(evaluator *self, submission *next, trial *outcome)
{
    attempt *one = &next->one;
    double rival_ms = next->in_full ? 0
                                    : objective_value_at(&objective_time, &outcome->metrics,
                                                         self->best_score * self->drift);
    one->baseline = self->has_baseline ? self->baseline : NULL;
    outcome->timeout_seconds = one->run_seconds = evaluator_time_limit(self->options, rival_ms);
    TRY(find_duplicate(self, one, outcome));
    if (!one->failed && !outcome->is_duplicate)
        TRY(self->table->load(self->running, one));
    if (!one->binaries.length)
        TRY(find_duplicate(self, one, outcome));
    if (!one->failed && !outcome->is_duplicate)
        TRY(measure(self, one, rival_ms, outcome));
    TRY(hold_builds(self, false));
    outcome->concluded = !one->failed;
    return one->failed ? assign_blame(self, one, &outcome->concluded) : KTUNE_OK;
}

static ktune_status conclude_measured(evaluator *self, submission *next, trial *outcome)
{
    for (int tries = 0; tries < MAX_ATTEMPTS && !outcome->concluded; tries++) {
        if (tries)
            start_attempt(self, &next->one, next->config);
        TRY(try_once(self, next, outcome));
    }
    self->inconclusive = outcome->concluded ? 0 : self->inconclusive + 1;
    if (self->inconclusive == MAX_INCONCLUSIVE_IN_A_ROW)
        return FAIL(KTUNE_DEVICE_FAILED,
                    "the device or the machine is at fault: %d trials in a row came to nothing (%s)",
                    self->inconclusive, text_string(&next->one.message));
    return KTUNE_OK;
}

static ktune_status conclude_recorded(evaluator *self, attempt *one, trial *outcome)
{
    TRY(load_and_verify(self, one));
    outcome->concluded = !one->inconclusive;
    outcome->timeout_seconds = self->options->timeout_seconds;
    if (one->failed)
        return KTUNE_OK;
    TRY(self->table->sample(self->running, one, 1, false));
    double time_ms = one->measured.time.time_ms;
    outcome->metrics.time = (timing){time_ms, time_ms, time_ms, 0};
    outcome->steady_score = objective_score(&objective_time, &outcome->metrics);
    return KTUNE_OK;
}

/* Adds what the meters other than the timer read, and what the compiler reported. */
static void complete(const attempt *one, trial *outcome)
{
    const compiled_config *report = &one->report;
    metrics *values = &outcome->metrics, all = one->measured;
    all.time = one->failed ? (timing){0} : values->time;
    all.work = values->work;
    *values = all;
    for (size_t i = 0; i < KTUNE_MAX_STAGES; i++) {
        values->registers = MAXIMUM(values->registers, report->stages[i].registers);
        values->shared_bytes = MAXIMUM(values->shared_bytes, report->stages[i].shared_bytes);
        values->spill_bytes = MAXIMUM(values->spill_bytes, report->stages[i].spill_bytes);
    }
    outcome->report = *report;
    if (one->failed) {
        outcome->status = one->failed_audit ? TRIAL_WRONG : one->status;
        outcome->message = text_string(&one->message);
    }
}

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
    instance_select(self->instance, next->config);
    TRY(instance_work(self->instance, &outcome->metrics.work));
    if (!earlier)
        TRY(self->table->recorded ? conclude_recorded(self, one, outcome)
                                  : conclude_measured(self, next, outcome));
    outcome->config = next->config;
    if (earlier || outcome->is_duplicate)
        return KTUNE_OK;
    complete(one, outcome);
    if (outcome->concluded && one->failed_to_compile && !hash_equal(source, (hash){0}))
        return verdicts_add(&self->failed_sources, source, outcome);
    return outcome->concluded && !hash_equal(outcome->identity, (hash){0})
               ? verdicts_add(&self->trials, outcome->identity, outcome)
               : KTUNE_OK;
}

/* ---- The pipeline ---- */

static ktune_status open_submission(evaluator *self, const uint32_t *config, bool in_full,
                                    submission **result)
{
    if (!self->reviewed_grids && !self->table->recorded) {
        self->reviewed_grids = true;
        instance_select(self->instance, config);
        TRY(fit_review_grids(self->instance, self->options->log));
    }
    submission *next = *result = calloc(1, sizeof *next);
    if (!next)
        return FAIL_MEMORY();
    memcpy(next->config, config, self->config_bytes);
    next->in_full = in_full;
    start_attempt(self, &next->one, next->config);
    return KTUNE_OK;
}

ktune_status evaluator_submit(evaluator *self, const uint32_t *config, bool in_full)
{
    submission **end = &self->pending;
    while (*end)
        end = &(*end)->next;
    TRY(open_submission(self, config, in_full, end));
    attempt *one = &(*end)->one;
    if (!self->table->build)
        return KTUNE_OK;
    TRY(verdicts_key_of_source(self->instance, config, &one->source));
    bool is_seen_to = verdicts_find(&self->failed_sources, one->source) ||
                      (self->to_be_checked && memcmp(self->to_be_checked, config, self->config_bytes) == 0);
    return is_seen_to ? KTUNE_OK : self->table->build(self->running, one);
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
    if (self->pending && self->table->drop_builds)
        self->table->drop_builds(self->running);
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
    while (*link && (*link)->one.is_building && (self->has_baseline || !self->needs_baseline))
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
    start_attempt(self, &first, self->pending->config);
    ktune_status status = self->table->prepare(self->running, &first);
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
    double start = clock_seconds();
    ktune_status status = self->table->await_build(self->running, end);
    self->running->spent.seconds[self->pending ? ACTIVITY_COMPILE : ACTIVITY_SEARCH] +=
        clock_seconds() - start;
    return status;
}

ktune_status evaluator_run(evaluator *self, const uint32_t *config, trial *outcome)
{
    submission *only = NULL;
    TRY(open_submission(self, config, true, &only));
    return conclude(self, only, outcome);
}

/* ---- The winner ---- */

static ktune_status audit_once(evaluator *self, attempt *one, double time_ms, trial *outcome)
{
    start_attempt(self, one, one->config);
    one->run_seconds = fmax(self->options->timeout_seconds, audit_time_limit(time_ms));
    TRY(load_and_verify(self, one));
    one->failed_audit = one->failed && !one->failed_to_compile && one->status != TRIAL_RESOURCES;
    if (!one->failed && self->audits)
        TRY(audit(self, one, AUDIT_WINNER));
    if (!one->failed && self->options->sanitizes)
        TRY(self->table->sanitize(self->running, one, time_ms));
    outcome->concluded = !one->failed;
    return one->failed_audit ? assign_blame(self, one, &outcome->concluded) : KTUNE_OK;
}

ktune_status evaluator_audit(evaluator *self, const uint32_t *config, double time_ms, trial *outcome)
{
    free_submission(self->last);
    self->last = NULL;
    TRY(open_submission(self, config, true, &self->last));
    *outcome = (trial){.config = self->last->config, .concluded = !self->table->verify};
    for (int tries = 0; tries < MAX_ATTEMPTS && !outcome->concluded; tries++)
        TRY(audit_once(self, &self->last->one, time_ms, outcome));
    complete(&self->last->one, outcome);
    return KTUNE_OK;
}

static ktune_status blame_finalist(evaluator *self, size_t member)
{
    const attempt *one = &self->finalists[member];
    *self->failure = (finalist_failure){member, one->status == TRIAL_WRONG};
    /* The others are then verified anew, which shows whether the device is healthy. */
    if (self->failure->wrong)
        self->table->begin(self->running, self->instance);
    return FAIL(KTUNE_DEVICE_FAILED, "%s", text_string(&one->message));
}

static ktune_status sample_finalist(void *context, size_t member, uint32_t launches, bool warm_up,
                                    double *time_ms)
{
    evaluator *self = context;
    ktune_status status =
        sample_attempt(&(sampling){self, self->finalists}, member, launches, warm_up, time_ms);
    return status == SAMPLE_FAILED ? blame_finalist(self, member) : status;
}

ktune_status evaluator_load_finalists(evaluator *self, const uint32_t *const *configs, size_t count,
                                      finalist_failure *failure, sampler *source)
{
    self->failure = failure;
    *source = (sampler){sample_finalist, self, self->options->cold_cache, 0};
    for (size_t i = 0; i < count; i++) {
        attempt *one = &self->finalists[i];
        start_attempt(self, one, configs[i]);
        TRY(load_and_verify(self, one));
        if (one->failed)
            return blame_finalist(self, i);
    }
    return KTUNE_OK;
}

/* ---- Opening and closing ---- */

size_t evaluator_builders(const evaluator *self)
{
    return self->running->builders;
}

const time_spent *evaluator_time_spent(const evaluator *self)
{
    return &self->running->spent;
}

void evaluator_close(evaluator *self)
{
    if (!self)
        return;
    evaluator_drop_pending(self);
    free_submission(self->last);
    for (size_t i = 0; i < COUNT_OF(self->finalists); i++)
        attempt_free(&self->finalists[i]);
    verdicts_free(&self->failed_sources);
    verdicts_free(&self->trials);
    if (self->running)
        self->table->close(self->running);
    free(self);
}

static void review_checks(evaluator *self, const kernel_template *template)
{
    bool has_output = false;
    text unchecked = {0};
    for (uint32_t i = 0; i < template->argument_count; i++) {
        has_output = has_output || argument_is_output(&template->arguments[i]);
        if (template_compares_with_default(template, i) && !self->options->verifier.verify) {
            self->needs_baseline = true;
            text_join(&unchecked, ", ", template->arguments[i].name);
        }
    }
    if (unchecked.length)
        log_write(self->options->log, KTUNE_LOG_WARNING,
                  "\"verify\" gives nothing for %s, so the expected values are what the default "
                  "configuration computes (or, if that does not run, the first one that does)",
                  text_string(&unchecked));
    text_free(&unchecked);
    if (!has_output)
        log_write(self->options->log, KTUNE_LOG_WARNING, "NO ARGUMENT IS AN OUTPUT, so nothing is verified");
}

ktune_status evaluator_open(const executor_table *table, const bound_kernel *kernel,
                            const executor_options *options, evaluator **result)
{
    evaluator *self = *result = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->table = table;
    self->options = options;
    self->config_bytes = kernel->parameter_count * sizeof(uint32_t);
    self->on_cpu = kernel->device.properties.is_cpu;
    if (!table->recorded)
        review_checks(self, kernel->template);
    ktune_status status = table->open(kernel, options, &self->running);
    if (status) {
        evaluator_close(self);
        *result = NULL;
    }
    return status;
}
