/* Trials on a real device, and who is to blame when one fails.
 * On a CPU, each worker compiles, verifies and later times its own configuration, since a driver there makes
 * machine code at the first launch. On a GPU, workers only compile, and worker 0 alone holds a context. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "planner/instance/fit.h"
#include "tuner/measure/worker_pool.h"

enum { MAX_ATTEMPTS = 3, MAX_INCONCLUSIVE_IN_A_ROW = 5 };

static const double CONTENDING = 1.5; /* of the best score: near enough for drift to matter */

typedef struct device_lab {
    evaluator base;
    worker_pool pool;
    kernel_instance *instance;
    bool on_cpu, needs_baseline, warned_of_constants, reviewed_grids;
    /* A configuration that is known to be right. It vouches for the device, and shows how its speed drifts.
     */
    bool has_anchor;
    uint32_t anchor[KTUNE_MAX_PARAMETERS];
    double anchor_ms, drift;
    double best_score; /* steady; 0 for none */
    int inconclusive;
    attempt finalists[FINAL_MAX_MEMBERS];
    lab_culprit *culprit;
} device_lab;

/* An attempt that fails in mid-timing stops the sampler with this status. */
#define SAMPLE_FAILED KTUNE_KERNEL_FAULT

typedef struct sampling {
    device_lab *self;
    attempt *one;
} sampling;

static ktune_status sample_attempt(void *context, size_t member, uint32_t launches, bool warm_up,
                                   double *time_ms)
{
    const sampling *state = context;
    TRY(worker_pool_sample(&state->self->pool, &state->one[member], launches, warm_up, time_ms));
    return state->one[member].failed ? FAIL(SAMPLE_FAILED, "%s", text_string(&state->one[member].message))
                                     : KTUNE_OK;
}

static void begin(evaluator *base, const lab_study *study)
{
    device_lab *self = (device_lab *)base;
    request *common = &self->pool.common;
    worker_pool_forget_loaded(&self->pool);
    self->instance = study->instance;
    self->has_anchor = study->proven != NULL;
    self->anchor_ms = study->proven_ms;
    self->best_score = study->best_score;
    self->drift = 1;
    memcpy(common->sizes, study->instance->sizes, sizeof common->sizes);
    common->has_baseline = self->needs_baseline && study->proven;
    if (study->proven) {
        memcpy(self->anchor, study->proven, self->pool.config_bytes);
        memcpy(common->baseline, study->proven, self->pool.config_bytes);
    }
}

/* Runs what is known to work, and leaves in `complaint` why it did not. */
static ktune_status check_health(device_lab *self, size_t worker, trial_status suspected, text *complaint)
{
    attempt known = {.config = self->anchor, .worker = worker}, trivial = {.worker = worker};
    ktune_status status = KTUNE_OK;
    /* The user's limit is meant for the configurations under test, and a new worker compiles slowly. */
    process_limits limits = self->pool.limits;
    self->pool.limits.compile_seconds = fmax(limits.compile_seconds, 60);
    if (self->has_anchor && suspected != TRIAL_COMPILE) {
        status = worker_pool_fetch(&self->pool, &known, false);
        if (!status)
            status = worker_pool_run(&self->pool, &known, 1, REQUEST_VERIFY, REQUEST_VERIFY);
    }
    /* A full disk stops compilers and linkers, but not what is compiled already. */
    if (!status && !known.failed &&
        (!self->has_anchor || suspected == TRIAL_COMPILE || suspected == TRIAL_CRASH))
        status = worker_pool_run(&self->pool, &trivial, 1, REQUEST_PROBE, REQUEST_PROBE);
    self->pool.limits = limits;
    text_truncate(complaint, 0);
    if (known.failed || trivial.failed)
        text_format(complaint, "%s fails (%s)",
                    known.failed ? "a configuration that worked before now" : "even a trivial kernel",
                    text_string(known.failed ? &known.message : &trivial.message));
    attempt_free(&known);
    attempt_free(&trivial);
    return status;
}

/* Decides whether a failure is the configuration's own. If neither that nor the device's, it is tried again.
 */
static ktune_status assign_blame(device_lab *self, const attempt *one, bool *stands)
{
    *stands = !one->disturbed && !(one->status == TRIAL_CRASH && one->used_worker && self->on_cpu);
    if (!*stands || one->status == TRIAL_RESOURCES)
        return KTUNE_OK;
    text complaint = {0};
    ktune_status status = check_health(self, one->worker, one->status, &complaint);
    for (int again = 1; !status && complaint.length && again < MAX_ATTEMPTS; again++) {
        *stands = false;
        worker_pool_dismiss(&self->pool, one->worker);
        status = check_health(self, one->worker, one->status, &complaint);
    }
    if (!status && complaint.length)
        status = FAIL(KTUNE_DEVICE_FAILED, "the device or the machine is at fault: %s", complaint.data);
    text_free(&complaint);
    return status;
}

/* Times the anchor beside a contender, and as thoroughly, since the noise of both goes into its score. If
 * that fails, the next failure's health check will tell why. */
static ktune_status follow_drift(device_lab *self)
{
    attempt known = {.config = self->anchor};
    timing now = {0};
    ktune_status status = worker_pool_fetch(&self->pool, &known, true);
    if (!status && !known.failed)
        status = timing_measure(&(sampler){sample_attempt, &(sampling){self, &known}, self->pool.common.cold},
                                0, 0, &now);
    if (!status && !known.failed)
        self->drift = now.time_ms / self->anchor_ms;
    attempt_free(&known);
    return status == SAMPLE_FAILED || status == KTUNE_UNDECIDED ? KTUNE_OK : status;
}

static ktune_status time_attempt(device_lab *self, attempt *one, trial *outcome)
{
    sampler source = {sample_attempt, &(sampling){self, one}, self->pool.common.cold};
    ktune_status status = timing_measure(&source, 0, self->best_score * self->drift * outcome->metrics.work,
                                         &outcome->metrics.time);
    if (status == KTUNE_UNDECIDED) {
        one->failed = one->disturbed = true;
        text_add(&one->message, error_message());
    }
    if (status)
        return one->failed ? KTUNE_OK : status;
    double time_ms = outcome->metrics.time.time_ms;
    if (self->has_anchor && time_ms / outcome->metrics.work < CONTENDING * self->best_score * self->drift &&
        self->anchor_ms < 2 * CONTENDING * time_ms)
        TRY(follow_drift(self));
    outcome->steady_score = time_ms / self->drift / outcome->metrics.work;
    if (self->best_score == 0 || outcome->steady_score < self->best_score)
        self->best_score = outcome->steady_score;
    /* Each change of anchor adds its noise to all later scores, so it changes only to become much cheaper. */
    if (!self->has_anchor || CONTENDING * time_ms < self->anchor_ms * self->drift) {
        memcpy(self->anchor, one->config, self->pool.config_bytes);
        self->anchor_ms = time_ms / self->drift;
        self->has_anchor = true;
    }
    return KTUNE_OK;
}

static void adopt_baseline(device_lab *self, const attempt *one)
{
    request *common = &self->pool.common;
    const logger *log = self->pool.options->log;
    if (self->needs_baseline && !common->has_baseline) {
        common->has_baseline = true;
        memcpy(common->baseline, one->config, self->pool.config_bytes);
    }
    if (one->constant_reference && !self->warned_of_constants) {
        self->warned_of_constants = true;
        log_write(log, KTUNE_LOG_WARNING,
                  "THE OUTPUTS THAT ALL OTHERS ARE COMPARED WITH ARE CONSTANT OR UNCHANGED, so a kernel that "
                  "does nothing "
                  "may pass. Check the inputs' \"fill\", or give \"verify\" an \"expect\".");
    }
}

/* Takes an attempt from wherever the parallel steps left it to its verdict. */
static ktune_status conclude(device_lab *self, attempt *one, trial *outcome)
{
    instance_select(self->instance, one->config);
    TRY(instance_work(self->instance, &outcome->metrics.work));
    for (int tries = 0; tries < MAX_ATTEMPTS && !outcome->concluded; tries++) {
        if (tries) {
            attempt_free(one);
            *one = (attempt){.config = one->config, .worker = one->worker};
        }
        TRY(worker_pool_fetch(&self->pool, one, false));
        if (!one->failed)
            TRY(time_attempt(self, one, outcome));
        outcome->concluded = !one->failed;
        if (one->failed)
            TRY(assign_blame(self, one, &outcome->concluded));
    }
    if (!one->failed)
        adopt_baseline(self, one);
    else
        outcome->metrics.time = (timing){0};
    outcome->status = one->failed ? one->status : TRIAL_OK;
    outcome->report = one->report;
    outcome->message = one->failed ? text_string(&one->message) : NULL;
    self->inconclusive = outcome->concluded ? 0 : self->inconclusive + 1;
    if (self->inconclusive == MAX_INCONCLUSIVE_IN_A_ROW)
        return FAIL(KTUNE_DEVICE_FAILED,
                    "the device or the machine is at fault: %d trials in a row came to nothing (%s)",
                    self->inconclusive, outcome->message);
    return KTUNE_OK;
}

static ktune_status evaluate_batch(evaluator *base, const uint32_t *const *configs, size_t count,
                                   trial_listener report, void *context)
{
    device_lab *self = (device_lab *)base;
    attempt attempts[LAB_MAX_JOBS];
    if (count && !self->reviewed_grids) {
        self->reviewed_grids = true;
        instance_select(self->instance, configs[0]);
        TRY(fit_review_grids(self->instance, self->pool.options->log));
    }
    for (size_t i = 0; i < count; i++)
        attempts[i] = (attempt){.config = configs[i], .worker = i};
    /* Until one configuration has run, there may be nothing to compare the others with. */
    bool verifiable = !self->needs_baseline || self->pool.common.has_baseline;
    ktune_status status = KTUNE_OK;
    if (!self->on_cpu || verifiable)
        status = worker_pool_run(&self->pool, attempts, count, self->on_cpu ? REQUEST_LOAD : REQUEST_BUILD,
                                 self->on_cpu ? REQUEST_VERIFY : REQUEST_BUILD);
    for (size_t i = 0; i < count; i++) {
        trial outcome = {.config = configs[i]};
        attempts[i].worker = self->on_cpu ? i : 0;
        if (!status)
            status = conclude(self, &attempts[i], &outcome);
        if (!status)
            status = report(context, &outcome);
        attempt_free(&attempts[i]);
    }
    return status;
}

static void accuse(device_lab *self, size_t member)
{
    *self->culprit = (lab_culprit){member, self->finalists[member].status == TRIAL_WRONG};
    /* The others are then verified anew, and so vouch for the device. */
    if (self->culprit->wrong)
        worker_pool_forget_loaded(&self->pool);
}

static ktune_status sample_finalist(void *context, size_t member, uint32_t launches, bool warm_up,
                                    double *time_ms)
{
    device_lab *self = context;
    ktune_status status =
        sample_attempt(&(sampling){self, self->finalists}, member, launches, warm_up, time_ms);
    if (status == SAMPLE_FAILED)
        accuse(self, member);
    return status;
}

/* All go into one worker, so that they run on the very same memory. */
static ktune_status assemble(evaluator *base, const uint32_t *const *configs, size_t count,
                             lab_culprit *culprit, sampler *source)
{
    device_lab *self = (device_lab *)base;
    self->culprit = culprit;
    *source = (sampler){sample_finalist, self, self->pool.common.cold};
    for (size_t i = 0; i < count; i++) {
        attempt *one = &self->finalists[i];
        attempt_free(one);
        *one = (attempt){.config = configs[i], .worker = i ? self->finalists[0].worker : 0};
        TRY(worker_pool_fetch(&self->pool, one, i == 0));
        if (one->failed) {
            accuse(self, i);
            return FAIL(SAMPLE_FAILED, "%s", text_string(&one->message));
        }
    }
    return KTUNE_OK;
}

static void close_lab(evaluator *base)
{
    device_lab *self = (device_lab *)base;
    for (size_t i = 0; i < FINAL_MAX_MEMBERS; i++)
        attempt_free(&self->finalists[i]);
    worker_pool_close(&self->pool);
    free(self);
}

ktune_status evaluator_open_device(const bound_kernel *kernel, const lab_options *options, evaluator **result)
{
    device_lab *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->base = (evaluator){(size_t)MINIMUM(MAXIMUM(options->jobs, 1), LAB_MAX_JOBS), begin, evaluate_batch,
                             assemble, close_lab};
    self->on_cpu = kernel->device.properties.is_cpu;
    bool has_output = false;
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        has_output = has_output || argument_is_output(&kernel->template->arguments[i]);
        if (template_compares_with_default(kernel->template, i)) {
            self->needs_baseline = true;
            log_write(options->log, KTUNE_LOG_WARNING,
                      "\"verify\" gives nothing for %s, so it is compared with what the default "
                      "configuration computes (or, if that does not run, the first one that does)",
                      kernel->template->arguments[i].name);
        }
    }
    if (!has_output)
        log_write(options->log, KTUNE_LOG_WARNING, "NO ARGUMENT IS AN OUTPUT, so nothing is verified");
    ktune_status status = worker_pool_open(&self->pool, kernel, options, self->base.batch);
    if (status)
        close_lab(&self->base);
    *result = status ? NULL : &self->base;
    return status;
}
