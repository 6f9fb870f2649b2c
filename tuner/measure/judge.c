#include "tuner/measure/judge.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/measure/audit.h"
#include "tuner/measure/blame.h"
#include "tuner/measure/host_data.h"

enum { MAX_ATTEMPTS = 3, MAX_INCONCLUSIVE_IN_A_ROW = 5 };

static const double CONTENDING = 1.5; /* of the best score: near enough for drift to matter */
static const double DRIFT_PERIOD_MS = 15, LONG_KERNEL_MS = 5, DRIFT_PERIOD_IN_COSTS = 5;
/* Ending a run costs a process, its context and its data, so it pays only after this long. */
static const double SHORTEST_LIMIT_SECONDS = 2;

void judge_start_attempt(const judge *self, attempt *one, const uint32_t *config)
{
    attempt_free(one);
    *one = (attempt){.config = config, .baseline = self->has_baseline ? self->baseline : NULL};
}

static ktune_status load_and_verify(judge *self, attempt *one)
{
    if (!one->failed)
        TRY(self->table->load(self->running, one));
    return one->failed || one->verified ? KTUNE_OK : self->table->verify(self->running, one);
}

/* A configuration cannot vouch for the device while it is itself in doubt. */
ktune_status judge_blame(judge *self, const attempt *one, bool *is_own)
{
    bool has_other = self->has_control &&
                     !(one->failed_audit && memcmp(self->control, one->config, self->config_bytes) == 0);
    return blame_assign(&(health_check){self->table, self->running, has_other ? self->control : NULL,
                                        self->has_baseline ? self->baseline : NULL, self->on_cpu},
                        one, is_own);
}

/* On a CPU, the compilers would take cores from what is timed. */
static ktune_status hold_builds(judge *self, bool holds)
{
    return self->on_cpu && self->table->hold_builds ? self->table->hold_builds(self->running, holds)
                                                    : KTUNE_OK;
}

void judge_begin(judge *self, const judge_start *start)
{
    self->instance = start->instance;
    self->table->begin(self->running, start->instance);
    self->has_control = start->known_correct != NULL;
    self->has_baseline = self->needs_baseline && start->baseline;
    self->control_ms = start->known_correct_ms;
    self->best_stored_score = self->best_score = start->best_score;
    self->audits = start->audits && self->table->verify;
    self->drift = 1;
    self->drift_at = self->drift_cost_ms = self->sampled_ms = 0;
    verdicts_free(&self->trials);
    arena_free(&self->samples);
    if (start->known_correct)
        memcpy(self->control, start->known_correct, self->config_bytes);
    if (start->baseline)
        memcpy(self->baseline, start->baseline, self->config_bytes);
}

/* ---- Timing ---- */

/* Of the verified run, which serves once; else 0. */
static double claim_first_time(attempt *one)
{
    double first_ms = one->times_first_run ? one->measured.time.time_ms : 0;
    one->times_first_run = false;
    return first_ms;
}

static ktune_status take_time(judge *self, attempt *one, double rival_ms, timing *result)
{
    TRY(self->table->time(self->running, one, rival_ms, claim_first_time(one)));
    *result = one->measured.time;
    return KTUNE_OK;
}

typedef struct sampled_attempt {
    judge *self;
    attempt *one;
} sampled_attempt;

static ktune_status sample_attempt(void *context, size_t member, uint32_t launches, bool warm_up,
                                   double *time_ms)
{
    const sampled_attempt *state = context;
    (void)member;
    TRY(state->self->table->sample(state->self->running, state->one, launches, warm_up));
    *time_ms = state->one->measured.time.time_ms;
    return state->one->failed ? KTUNE_UNDECIDED : KTUNE_OK;
}

static ktune_status take_fixed_samples(judge *self, attempt *one, double rival_ms, trial *outcome)
{
    const sampler source = {sample_attempt, &(sampled_attempt){self, one}, self->options->cold_cache,
                            claim_first_time(one)};
    const repetition wanted = {self->options->samples, 1000 * self->options->loser_seconds, rival_ms};
    double *samples = ARENA_NEW(&self->samples, double, self->options->samples);
    if (!samples)
        return KTUNE_NO_MEMORY;
    ktune_status status = timing_repeat(&source, wanted, samples, &outcome->metrics.time);
    outcome->sample_ms = samples;
    if (status == KTUNE_UNDECIDED && !one->failed)
        attempt_give_up(one, error_message());
    return status == KTUNE_UNDECIDED ? KTUNE_OK : status;
}

/* The device is healthy if `one` still passes. */
static ktune_status blame_control(judge *self, const attempt *control, const attempt *one)
{
    attempt again = {0};
    judge_start_attempt(self, &again, one->config);
    ktune_status status = self->table->load(self->running, &again);
    if (!status && !again.failed)
        status = self->table->verify(self->running, &again);
    if (!status && !again.failed) {
        memcpy(self->wrong_control, self->control, self->config_bytes);
        text_add(&self->control_fault, text_string(&control->message));
        self->has_control = false;
    }
    attempt_free(&again);
    return status;
}

/* Times the control beside a contender, and as thoroughly, since the noise of both goes into its score. If it
 * fails otherwise than by being wrong, the next failure's health check will tell why. */
static ktune_status follow_drift(judge *self, const attempt *one)
{
    attempt control = {0};
    timing now = {0};
    judge_start_attempt(self, &control, self->control);
    ktune_status status = load_and_verify(self, &control);
    if (!status && control.failed && control.status == TRIAL_WRONG && !control.inconclusive)
        status = blame_control(self, &control, one);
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
static bool is_drift_due(const judge *self)
{
    double since_ms = fmax(self->sampled_ms, 1000 * (clock_seconds() - self->drift_at));
    return since_ms >= (self->control_ms < LONG_KERNEL_MS ? DRIFT_PERIOD_MS
                                                          : DRIFT_PERIOD_IN_COSTS * self->drift_cost_ms);
}

double judge_time_limit(const executor_options *options, double best_ms)
{
    double best = best_ms / 1000;
    if (options->timeout_factor > 0 && best > 0)
        return fmin(fmax(SHORTEST_LIMIT_SECONDS, options->timeout_factor * best), options->timeout_seconds);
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

static ktune_status audit(judge *self, attempt *one, audit_depth depth)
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

static void note_correct(judge *self, const attempt *one, const trial *outcome)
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

static ktune_status verify_and_find_error(judge *self, attempt *one, metrics *result)
{
    if (one->verified && !self->options->finds_error)
        return KTUNE_OK;
    one->finds_error = self->options->finds_error;
    /* The first to run is to become the baseline. It needs an error too, which is not 0 in a narrow type. */
    if (one->finds_error && self->needs_baseline && !one->baseline)
        one->baseline = one->config;
    ktune_status status = self->table->verify(self->running, one);
    one->finds_error = false;
    result->error = one->measured.error;
    result->has_error = one->measured.has_error;
    return status;
}

static ktune_status take_energy(judge *self, attempt *one, metrics *result)
{
    one->meters_energy = true;
    ktune_status status = self->table->time(self->running, one, 0, result->time.time_ms);
    one->meters_energy = false;
    result->energy_j = one->measured.energy_j;
    return status;
}

/* Lookups serve the fastest stored result as soon as it is there, so one that would be that is audited first.
 */
static ktune_status measure(judge *self, attempt *one, double rival_ms, trial *outcome)
{
    /* On a CPU, a first run is worth timing only if it is long enough to be worth the cores. */
    bool is_fixed = self->options->samples > 0;
    one->times_first_run = rival_ms > 0 && !one->verified && !self->options->cold_cache &&
                           (!self->on_cpu || timing_trusts_first_run(rival_ms, rival_ms));
    TRY(hold_builds(self, one->times_first_run));
    TRY(verify_and_find_error(self, one, &outcome->metrics));
    if (one->failed)
        return KTUNE_OK;
    TRY(hold_builds(self, true));
    TRY(is_fixed ? take_fixed_samples(self, one, rival_ms, outcome)
                 : take_time(self, one, rival_ms, &outcome->metrics.time));
    if (!one->failed && self->options->meters_energy)
        TRY(take_energy(self, one, &outcome->metrics));
    if (one->failed)
        return KTUNE_OK;
    double score = objective_score(&objective_time, &outcome->metrics);
    self->sampled_ms += outcome->metrics.time.time_ms * (double)outcome->metrics.time.samples;
    if (self->has_control && !is_fixed && score < CONTENDING * self->best_score * self->drift &&
        is_drift_due(self) && self->control_ms < 2 * CONTENDING * outcome->metrics.time.time_ms)
        TRY(follow_drift(self, one));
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
static ktune_status find_duplicate(judge *self, const attempt *one, trial *outcome)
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

static ktune_status try_once(judge *self, attempt *one, bool in_full, trial *outcome)
{
    double rival_ms =
        in_full || self->options->times_in_full
            ? 0
            : objective_value_at(&objective_time, &outcome->metrics, self->best_score * self->drift);
    one->baseline = self->has_baseline ? self->baseline : NULL;
    outcome->timeout_seconds = one->run_seconds = judge_time_limit(self->options, rival_ms);
    TRY(find_duplicate(self, one, outcome));
    if (!one->failed && !outcome->is_duplicate)
        TRY(self->table->load(self->running, one));
    if (!one->binaries.length)
        TRY(find_duplicate(self, one, outcome));
    if (!one->failed && !outcome->is_duplicate)
        TRY(measure(self, one, rival_ms, outcome));
    TRY(hold_builds(self, false));
    outcome->concluded = !one->failed;
    return one->failed ? judge_blame(self, one, &outcome->concluded) : KTUNE_OK;
}

static ktune_status conclude_measured(judge *self, attempt *one, bool in_full, trial *outcome)
{
    for (int tries = 0; tries < MAX_ATTEMPTS && !outcome->concluded; tries++) {
        if (tries)
            judge_start_attempt(self, one, one->config);
        TRY(try_once(self, one, in_full, outcome));
    }
    self->inconclusive = outcome->concluded ? 0 : self->inconclusive + 1;
    if (self->inconclusive == MAX_INCONCLUSIVE_IN_A_ROW)
        return FAIL(KTUNE_DEVICE_FAILED,
                    "the device or the machine is at fault: %d trials in a row came to nothing (%s)",
                    self->inconclusive, text_string(&one->message));
    return KTUNE_OK;
}

static ktune_status conclude_recorded(judge *self, attempt *one, trial *outcome)
{
    TRY(load_and_verify(self, one));
    outcome->concluded = !one->inconclusive;
    outcome->timeout_seconds = self->options->timeout_seconds;
    if (one->failed)
        return KTUNE_OK;
    TRY(self->table->sample(self->running, one, 1, false));
    double time_ms = one->measured.time.time_ms;
    double work = outcome->metrics.work;
    outcome->metrics = one->measured;
    outcome->metrics.time = (timing){time_ms, time_ms, time_ms, 0};
    outcome->metrics.work = work;
    outcome->steady_score = objective_score(&objective_time, &outcome->metrics);
    return KTUNE_OK;
}

/* Adds what the compiler reported. */
static void complete(const attempt *one, trial *outcome)
{
    const compiled_config *report = &one->report;
    metrics *values = &outcome->metrics;
    if (one->failed)
        *values = (metrics){.work = values->work};
    for (size_t i = 0; i < KTUNE_MAX_STAGES; i++) {
        values->registers = MAXIMUM(values->registers, report->stages[i].registers);
        values->shared_bytes = MAXIMUM(values->shared_bytes, report->stages[i].shared_bytes);
        values->spill_bytes = MAXIMUM(values->spill_bytes, report->stages[i].spill_bytes);
    }
    outcome->report = *report;
    if (one->failed) {
        outcome->sample_ms = NULL;
        outcome->status = one->failed_audit ? TRIAL_WRONG : one->status;
        outcome->message = text_string(&one->message);
    }
}

ktune_status judge_trial(judge *self, attempt *one, bool in_full, trial *outcome)
{
    text_truncate(&self->control_fault, 0);
    TRY(self->table->recorded ? conclude_recorded(self, one, outcome)
                              : conclude_measured(self, one, in_full, outcome));
    if (outcome->is_duplicate)
        return KTUNE_OK;
    complete(one, outcome);
    if (outcome->concluded && !hash_equal(outcome->identity, (hash){0}))
        TRY(verdicts_add(&self->trials, outcome->identity, outcome));
    outcome->wrong_control = self->control_fault.length ? self->wrong_control : NULL;
    outcome->control_message = self->control_fault.data;
    return text_status(&self->control_fault);
}

/* ---- The winner ---- */

static ktune_status audit_once(judge *self, attempt *one, double time_ms, trial *outcome)
{
    judge_start_attempt(self, one, one->config);
    one->run_seconds = fmax(self->options->timeout_seconds, audit_time_limit(time_ms));
    TRY(load_and_verify(self, one));
    one->failed_audit = one->failed && !one->failed_to_compile && one->status != TRIAL_RESOURCES;
    if (!one->failed && self->audits)
        TRY(audit(self, one, AUDIT_WINNER));
    if (!one->failed && self->options->sanitizes)
        TRY(self->table->sanitize(self->running, one, time_ms));
    outcome->concluded = !one->failed;
    return one->failed_audit ? judge_blame(self, one, &outcome->concluded) : KTUNE_OK;
}

ktune_status judge_winner(judge *self, attempt *one, double time_ms, trial *outcome)
{
    *outcome = (trial){.config = one->config, .concluded = !self->table->verify};
    if (!self->table->verify)
        return KTUNE_OK;
    for (int tries = 0; tries < MAX_ATTEMPTS && !outcome->concluded; tries++)
        TRY(audit_once(self, one, time_ms, outcome));
    complete(one, outcome);
    return KTUNE_OK;
}

/* ---- Finalists ---- */

static ktune_status blame_finalist(judge *self, size_t member)
{
    const attempt *one = &self->finalists[member];
    *self->failure = (finalist_failure){member, one->status == TRIAL_WRONG && !one->inconclusive};
    /* The others are then verified anew, which shows whether the device is healthy. */
    if (self->failure->wrong)
        self->table->begin(self->running, self->instance);
    return FAIL(KTUNE_DEVICE_FAILED, "%s", text_string(&one->message));
}

static ktune_status sample_finalist(void *context, size_t member, uint32_t launches, bool warm_up,
                                    double *time_ms)
{
    judge *self = context;
    attempt *one = &self->finalists[member];
    TRY(self->table->sample(self->running, one, launches, warm_up));
    *time_ms = one->measured.time.time_ms;
    return one->failed ? blame_finalist(self, member) : KTUNE_OK;
}

ktune_status judge_load_finalists(judge *self, const uint32_t *const *configs, size_t count,
                                  finalist_failure *failure, sampler *source)
{
    self->failure = failure;
    *source = (sampler){sample_finalist, self, self->options->cold_cache, 0};
    for (size_t i = 0; i < count; i++) {
        attempt *one = &self->finalists[i];
        judge_start_attempt(self, one, configs[i]);
        TRY(load_and_verify(self, one));
        if (one->failed)
            return blame_finalist(self, i);
    }
    return KTUNE_OK;
}

/* ---- Opening and closing ---- */

static void review_checks(judge *self, const bound_kernel *kernel)
{
    const kernel_template *template = kernel->template;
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
                  "configuration computes (or, if that does not run, the first one that does)%s",
                  text_string(&unchecked),
                  kernel_tunes_precision(kernel) ? ", in the most precise type" : "");
    text_free(&unchecked);
    if (!has_output)
        log_write(self->options->log, KTUNE_LOG_WARNING, "NO ARGUMENT IS AN OUTPUT, so nothing is verified");
}

ktune_status judge_open(judge *self, const executor_table *table, const bound_kernel *kernel,
                        const executor_options *options)
{
    *self = (judge){.table = table,
                    .options = options,
                    .config_bytes = kernel->parameter_count * sizeof(uint32_t),
                    .on_cpu = kernel->device.properties.is_cpu};
    if (!table->recorded)
        review_checks(self, kernel);
    return table->open(kernel, options, &self->running);
}

void judge_close(judge *self)
{
    for (size_t i = 0; i < COUNT_OF(self->finalists); i++)
        attempt_free(&self->finalists[i]);
    verdicts_free(&self->trials);
    arena_free(&self->samples);
    text_free(&self->control_fault);
    if (self->running)
        self->table->close(self->running);
}
