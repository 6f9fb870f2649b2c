#include "tuner/measure/evaluator.h"

#include <stdlib.h>
#include <string.h>

#include "planner/analysis/preflight.h"
#include "planner/instance/fit.h"

enum { MAX_ATTEMPTS = 3, MAX_INCONCLUSIVE_IN_A_ROW = 5 };

static const double CONTENDING = 1.5; /* of the best score: near enough for drift to matter */

struct evaluator {
    const executor_table *table;
    executor *running;
    const executor_options *options;
    kernel_instance *instance;
    size_t config_bytes;
    bool on_cpu, warned_of_constants, reviewed_grids;
    /* Where the template gives nothing to compare an output with, the baseline's output counts as right. */
    bool needs_baseline, has_baseline;
    uint32_t baseline[KTUNE_MAX_PARAMETERS];
    /* The control is known to be correct. If it still passes, the device is healthy, and its time shows how
     * the device's speed drifts. */
    bool has_control;
    uint32_t control[KTUNE_MAX_PARAMETERS];
    double control_ms, drift;
    double best_score; /* without drift; 0 for none */
    int inconclusive;
    attempt submitted[KTUNE_MAX_JOBS];
    size_t next;
    attempt finalists[FINAL_MAX_MEMBERS];
    finalist_failure *failure;
};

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

static void start_attempt(const evaluator *self, attempt *one, const uint32_t *config, size_t runner)
{
    attempt_free(one);
    *one =
        (attempt){.config = config, .baseline = self->has_baseline ? self->baseline : NULL, .runner = runner};
}

static ktune_status load_and_verify(evaluator *self, attempt *one, bool anywhere)
{
    if (!one->failed)
        TRY(self->table->load(self->running, one, anywhere));
    return one->failed || one->verified ? KTUNE_OK : self->table->verify(self->running, one);
}

void evaluator_begin(evaluator *self, const evaluator_start *start)
{
    self->instance = start->instance;
    self->table->begin(self->running, start->instance);
    self->has_control = start->known_correct != NULL;
    self->has_baseline = self->needs_baseline && self->has_control;
    self->control_ms = start->known_correct_ms;
    self->best_score = start->best_score;
    self->drift = 1;
    if (start->known_correct) {
        memcpy(self->control, start->known_correct, self->config_bytes);
        memcpy(self->baseline, start->known_correct, self->config_bytes);
    }
}

static ktune_status run_health_checks(evaluator *self, trial_status suspected, attempt *control,
                                      attempt *trivial)
{
    if (self->has_control && suspected != TRIAL_COMPILE) {
        TRY(self->table->load(self->running, control, false));
        if (!control->failed)
            TRY(self->table->verify(self->running, control));
    }
    /* A full disk stops compilers and linkers, but not what is compiled already. */
    bool compiles = !self->has_control || suspected == TRIAL_COMPILE || suspected == TRIAL_CRASH;
    return compiles && !control->failed ? self->table->probe(self->running, trivial) : KTUNE_OK;
}

/* Runs what is known to work, and leaves in `complaint` why it did not. */
static ktune_status check_health(evaluator *self, const attempt *failed, text *complaint)
{
    attempt control = {0}, trivial = {0};
    start_attempt(self, &control, self->control, failed->runner);
    start_attempt(self, &trivial, NULL, failed->runner);
    control.is_health_check = trivial.is_health_check = true;
    ktune_status status = run_health_checks(self, failed->status, &control, &trivial);
    text_truncate(complaint, 0);
    if (control.failed)
        text_format(complaint, "a configuration that worked before now fails (%s)",
                    text_string(&control.message));
    else if (trivial.failed)
        text_format(complaint, "even a trivial kernel fails (%s)", text_string(&trivial.message));
    attempt_free(&control);
    attempt_free(&trivial);
    return status;
}

/* A failure that is neither the configuration's own nor the device's is tried again. */
static ktune_status assign_blame(evaluator *self, const attempt *one, bool *is_own)
{
    *is_own = !one->inconclusive && !(one->status == TRIAL_CRASH && one->used_runner && self->on_cpu);
    if (!*is_own || one->status == TRIAL_RESOURCES)
        return KTUNE_OK;
    text complaint = {0};
    ktune_status status = check_health(self, one, &complaint);
    for (int again = 1; !status && complaint.length && again < MAX_ATTEMPTS; again++) {
        *is_own = false;
        self->table->restart(self->running, one->runner);
        status = check_health(self, one, &complaint);
    }
    if (!status && complaint.length)
        status = FAIL(KTUNE_DEVICE_FAILED, "the device or the machine is at fault: %s", complaint.data);
    text_free(&complaint);
    return status;
}

static ktune_status check_stage(void *context, kernel_instance *instance, const uint32_t *config,
                                uint32_t stage, stage_notes *notes)
{
    evaluator *self = context;
    attempt one = {.config = config};
    (void)instance;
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

static ktune_status take_time(evaluator *self, attempt *one, double rival_ms, timing *result)
{
    sampler source = {sample_attempt, &(sampling){self, one}, self->options->cold_cache};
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
    start_attempt(self, &control, self->control, 0);
    ktune_status status = load_and_verify(self, &control, true);
    if (status || control.failed)
        goto done;
    status = take_time(self, &control, 0, &now);
    if (!status && !control.failed)
        self->drift = now.time_ms / self->control_ms;
done:
    attempt_free(&control);
    return status;
}

static ktune_status time_attempt(evaluator *self, attempt *one, trial *outcome)
{
    double rival_ms = objective_value_at(&objective_time, &outcome->metrics, self->best_score * self->drift);
    TRY(take_time(self, one, rival_ms, &outcome->metrics.time));
    if (one->failed)
        return KTUNE_OK;
    double time_ms = outcome->metrics.time.time_ms,
           score = objective_score(&objective_time, &outcome->metrics);
    if (self->has_control && score < CONTENDING * self->best_score * self->drift &&
        self->control_ms < 2 * CONTENDING * time_ms)
        TRY(follow_drift(self));
    outcome->steady_score = score / self->drift;
    if (self->best_score == 0 || outcome->steady_score < self->best_score)
        self->best_score = outcome->steady_score;
    /* Each change of control adds its noise to all later scores, so it changes only to become much cheaper.
     */
    if (!self->has_control || CONTENDING * time_ms < self->control_ms * self->drift) {
        memcpy(self->control, one->config, self->config_bytes);
        self->control_ms = time_ms / self->drift;
        self->has_control = true;
    }
    return KTUNE_OK;
}

static void adopt_baseline(evaluator *self, const attempt *one)
{
    if (self->needs_baseline && !self->has_baseline) {
        self->has_baseline = true;
        memcpy(self->baseline, one->config, self->config_bytes);
    }
    if (one->constant_reference && !self->warned_of_constants) {
        self->warned_of_constants = true;
        log_write(self->options->log, KTUNE_LOG_WARNING,
                  "THE OUTPUTS THAT ALL OTHERS ARE COMPARED WITH ARE CONSTANT OR UNCHANGED, so a kernel that "
                  "does nothing may pass. Check the inputs' \"fill\", or give \"verify\" an \"expect\".");
    }
}

/* Takes an attempt from wherever the executor's `build` left it to its verdict. */
static ktune_status conclude_measured(evaluator *self, attempt *one, trial *outcome)
{
    one->baseline = self->has_baseline ? self->baseline : NULL; /* an earlier one of its batch may be that */
    for (int tries = 0; tries < MAX_ATTEMPTS && !outcome->concluded; tries++) {
        if (tries)
            start_attempt(self, one, one->config, one->runner);
        TRY(load_and_verify(self, one, false));
        if (!one->failed)
            TRY(time_attempt(self, one, outcome));
        outcome->concluded = !one->failed;
        if (one->failed)
            TRY(assign_blame(self, one, &outcome->concluded));
    }
    if (!one->failed)
        adopt_baseline(self, one);
    self->inconclusive = outcome->concluded ? 0 : self->inconclusive + 1;
    if (self->inconclusive == MAX_INCONCLUSIVE_IN_A_ROW)
        return FAIL(KTUNE_DEVICE_FAILED,
                    "the device or the machine is at fault: %d trials in a row came to nothing (%s)",
                    self->inconclusive, text_string(&one->message));
    return KTUNE_OK;
}

static ktune_status conclude_recorded(evaluator *self, attempt *one, trial *outcome)
{
    TRY(load_and_verify(self, one, false));
    outcome->concluded = !one->inconclusive;
    if (one->failed)
        return KTUNE_OK;
    TRY(self->table->sample(self->running, one, 1, false));
    double time_ms = one->measured.time.time_ms;
    outcome->metrics.time = (timing){time_ms, time_ms, time_ms, 0};
    outcome->steady_score = objective_score(&objective_time, &outcome->metrics);
    return KTUNE_OK;
}

ktune_status evaluator_submit(evaluator *self, const uint32_t *const *configs, size_t count)
{
    self->next = 0;
    for (size_t i = 0; i < count; i++)
        start_attempt(self, &self->submitted[i], configs[i], self->on_cpu ? i : 0);
    if (count && !self->reviewed_grids && !self->table->recorded) {
        self->reviewed_grids = true;
        instance_select(self->instance, configs[0]);
        TRY(fit_review_grids(self->instance, self->options->log));
    }
    /* On a CPU, building includes verifying, which must wait until there is a baseline. */
    bool waits = self->on_cpu && self->needs_baseline && !self->has_baseline;
    return self->table->build && !waits ? self->table->build(self->running, self->submitted, count)
                                        : KTUNE_OK;
}

/* Adds what the meters other than the timer read, and what the compiler reported. */
static void complete_metrics(const attempt *one, metrics *values)
{
    const compiled_config *report = &one->report;
    metrics all = one->measured;
    all.time = values->time;
    all.work = values->work;
    *values = all;
    for (size_t i = 0; i < KTUNE_MAX_STAGES; i++) {
        values->registers = MAXIMUM(values->registers, report->stages[i].registers);
        values->shared_bytes = MAXIMUM(values->shared_bytes, report->stages[i].shared_bytes);
        values->spill_bytes = MAXIMUM(values->spill_bytes, report->stages[i].spill_bytes);
    }
}

ktune_status evaluator_next(evaluator *self, trial *outcome)
{
    attempt *one = &self->submitted[self->next++];
    *outcome = (trial){.config = one->config};
    instance_select(self->instance, one->config);
    TRY(instance_work(self->instance, &outcome->metrics.work));
    TRY(self->table->recorded ? conclude_recorded(self, one, outcome)
                              : conclude_measured(self, one, outcome));
    text_free(&one->binaries);
    outcome->report = one->report;
    complete_metrics(one, &outcome->metrics);
    if (one->failed) {
        outcome->status = one->status;
        outcome->message = text_string(&one->message);
        outcome->metrics.time = (timing){0};
    }
    return KTUNE_OK;
}

ktune_status evaluator_run(evaluator *self, const uint32_t *config, trial *outcome)
{
    TRY(evaluator_submit(self, &config, 1));
    return evaluator_next(self, outcome);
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

/* All go into one runner, so that they run on the very same memory. */
ktune_status evaluator_load_finalists(evaluator *self, const uint32_t *const *configs, size_t count,
                                      finalist_failure *failure, sampler *source)
{
    self->failure = failure;
    *source = (sampler){sample_finalist, self, self->options->cold_cache};
    for (size_t i = 0; i < count; i++) {
        attempt *one = &self->finalists[i];
        start_attempt(self, one, configs[i], i ? self->finalists[0].runner : 0);
        TRY(load_and_verify(self, one, i == 0));
        if (one->failed)
            return blame_finalist(self, i);
    }
    return KTUNE_OK;
}

size_t evaluator_width(const evaluator *self)
{
    return self->running->width;
}

void evaluator_close(evaluator *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < COUNT_OF(self->submitted); i++)
        attempt_free(&self->submitted[i]);
    for (size_t i = 0; i < COUNT_OF(self->finalists); i++)
        attempt_free(&self->finalists[i]);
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
