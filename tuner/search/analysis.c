#include "tuner/search/analysis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "planner/analysis/compile.h"
#include "tuner/measure/verdicts.h"

enum {
    LEAST_AHEAD = 6,       /* of the results, so that one long compilation idles no builder */
    MIN_TO_CONVERGE = 300, /* a prediction costs little, and optima are narrow */
    MAX_UNCOUNTED_IN_A_ROW = 4,
    LEAST_PATIENCE = 8, /* seconds */
    PATIENCES_IN_BUDGET = 12
};

static const executor_table *const table = &executor_workers;

typedef struct pending_analysis {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    attempt one;
} pending_analysis;

typedef struct analyser {
    kernel_instance *instance;
    const analysis_options *options;
    executor_options compiling;
    executor *workers;
    model cost_model; /* guides the first proposals */
    search so_far;
    void *strategy_state;
    pending_analysis *ring; /* by number in `taken`, modulo `ahead` */
    size_t ahead, started, finished;
    double deadline;
    int doublings; /* of the limit on a compilation */
    size_t uncounted_in_a_row, timeouts;
    bool has_ended; /* nothing more is proposed */
    rejections logged;
    analysis *result;
} analyser;

static ktune_status start_next(analyser *self)
{
    search *so_far = &self->so_far;
    pending_analysis *next = &self->ring[self->started % self->ahead];
    memcpy(next->config, keyset_key(&so_far->taken, self->started),
           so_far->taken.width * sizeof *next->config);
    TRY(ARRAY_PUSH(&so_far->scores, NAN));
    TRY(ARRAY_PUSH(&so_far->stored_scores, NAN));
    TRY(ARRAY_PUSH(&so_far->pending, (uint32_t)self->started++));
    next->one = (attempt){.config = next->config};
    if ((self->options->wrong && keyset_has(self->options->wrong, next->config)) ||
        !instance_accepts(self->instance, next->config)) {
        attempt_fail(&next->one, TRIAL_RESOURCES, "");
        return KTUNE_OK;
    }
    TRY(verdicts_key_of_source(self->instance, next->config, &next->one.source));
    return table->build(self->workers, &next->one);
}

/* A few at a time, since a round of the strategy takes longer than a small kernel's analysis. */
static ktune_status propose(analyser *self)
{
    size_t most = self->options->most ? self->options->most : SIZE_MAX;
    size_t room = MINIMUM(self->ahead - (self->started - self->finished), most - self->started);
    bool has_converged = false;
    if (self->has_ended || room < MINIMUM(self->ahead / 3, most - self->started) || !room)
        return KTUNE_OK;
    if (self->so_far.taken.count == self->started)
        TRY(strategy_auto.propose(&self->so_far, &self->strategy_state, room, &has_converged));
    self->has_ended =
        self->so_far.taken.count == self->started || (has_converged && self->finished >= MIN_TO_CONVERGE);
    while (!self->has_ended && self->started < self->so_far.taken.count)
        TRY(start_next(self));
    return KTUNE_OK;
}

static ktune_status predict(analyser *self, const attempt *one, forecast *expected)
{
    analysis *result = self->result;
    if (one->failed && one->status == TRIAL_WRONG && !result->uncounted++)
        text_add(&result->obstacle, text_string(&one->message));
    else if (one->failed && one->status != TRIAL_WRONG && one->message.length &&
             self->options->logs_rejections)
        rejections_log(&self->logged, self->instance, one->config, one->message.data);
    if (one->report.fits || (one->status == TRIAL_RESOURCES && one->message.length))
        TRY(model_learn(&self->cost_model, self->instance, one->config, &one->report));
    if (!one->failed)
        TRY(model_predict_counted(&self->cost_model.speeds, self->instance, one->config, &one->report,
                                  (const launch_counts *)(const void *)one->binaries.data, expected));
    return KTUNE_OK;
}

/* A few configurations unroll to code that takes a minute to compile, and would use up the time. If many do,
 * it is the source. */
static void limit_compilations(analyser *self)
{
    double patience =
        ldexp(MAXIMUM(LEAST_PATIENCE, self->options->seconds / PATIENCES_IN_BUDGET), self->doublings);
    if (self->deadline > 0)
        self->compiling.compile_timeout_seconds =
            MINIMUM(patience, self->options->compiling.compile_timeout_seconds);
}

/* Results are taken in the order of their proposals, so that the search does not depend on which builder is
 * quicker. */
static ktune_status finish_oldest(analyser *self)
{
    search *so_far = &self->so_far;
    cheapest *ranked = &self->result->ranked;
    attempt *one = &self->ring[self->finished % self->ahead].one;
    costed entry = {INFINITY, 0};
    forecast expected = {.time_ms = INFINITY, .score = INFINITY};
    TRY(predict(self, one, &expected));
    so_far->scores.items[self->finished] = so_far->stored_scores.items[self->finished] = entry.cost =
        expected.score;
    memmove(so_far->pending.items, so_far->pending.items + 1,
            --so_far->pending.count * sizeof *so_far->pending.items);
    self->result->compiled = ++self->finished;
    if (!one->failed || (one->status != TRIAL_WRONG && one->status != TRIAL_TIMEOUT && !one->inconclusive)) {
        TRY(keyset_add(&ranked->configs, one->config, &entry.config));
        TRY(ARRAY_PUSH(&self->result->times_ms, expected.time_ms));
    }
    if (isfinite(entry.cost)) {
        TRY(ARRAY_PUSH(&ranked->order, entry));
        array_sort(ranked->order.items, ranked->order.count, sizeof entry, costed_compare);
    }
    self->uncounted_in_a_row = one->failed && one->status == TRIAL_WRONG ? self->uncounted_in_a_row + 1 : 0;
    self->has_ended |= self->uncounted_in_a_row >= MAX_UNCOUNTED_IN_A_ROW;
    if (one->failed && one->status == TRIAL_TIMEOUT && ++self->timeouts > 2 + self->finished / 4)
        self->doublings++;
    limit_compilations(self);
    attempt_free(one);
    if (self->options->on_progress)
        self->options->on_progress(self->options->context, self->finished,
                                   ranked->order.count ? analysis_time_at(self->result, 0) : NAN);
    return KTUNE_OK;
}

/* What has been built by then still counts. */
static ktune_status finish_at_deadline(analyser *self)
{
    for (size_t i = self->finished; i < self->started; i++)
        if (self->ring[i % self->ahead].one.is_building)
            attempt_give_up(&self->ring[i % self->ahead].one, "");
    table->drop_builds(self->workers);
    size_t built = self->finished;
    while (self->finished < self->started) {
        built += !self->ring[self->finished % self->ahead].one.inconclusive;
        TRY(finish_oldest(self));
    }
    self->result->compiled = built;
    return KTUNE_OK;
}

static ktune_status search_until_end(analyser *self)
{
    uint32_t first[KTUNE_MAX_PARAMETERS];
    bool has_first = false;
    TRY(search_default(&self->so_far, first, &has_first));
    TRY(has_first ? keyset_add(&self->so_far.taken, first, NULL) : KTUNE_OK);
    TRY(propose(self));
    for (;;) {
        /* There is a plan in the end, however short the time. */
        double deadline = self->result->ranked.order.count ? self->deadline : 0;
        TRY(cancel_check_poll(&self->compiling.cancel));
        if (deadline > 0 && clock_seconds() >= deadline)
            return finish_at_deadline(self);
        TRY(propose(self));
        if (self->finished == self->started)
            return KTUNE_OK;
        if (self->ring[self->finished % self->ahead].one.is_building)
            TRY(table->await_build(self->workers, &(wait_end){-1, deadline}));
        else
            TRY(finish_oldest(self));
    }
}

ktune_status analysis_run(kernel_instance *instance, space *valid, const rates *speeds,
                          const analysis_options *options, analysis *result)
{
    size_t width = instance->kernel->parameter_count;
    analyser self = {.instance = instance,
                     .options = options,
                     .compiling = options->compiling,
                     .cost_model = {.speeds = *speeds, .wrong = options->wrong, .compiled.width = width},
                     .so_far = {.instance = instance,
                                .valid = valid,
                                .random = random_seeded(options->seed),
                                .taken.width = width},
                     .deadline = options->seconds > 0 ? clock_seconds() + options->seconds : 0,

                     .logged.log = options->compiling.log,
                     .result = result};
    *result = (analysis){.ranked.configs.width = width};
    self.so_far.cost_model = &self.cost_model;
    self.compiling.only_builds = self.compiling.analyses = true;
    limit_compilations(&self);
    template_read_data_files(instance->kernel->template);
    ktune_status status = table->open(instance->kernel, &self.compiling, &self.workers);
    if (status)
        goto done;
    self.ahead = MAXIMUM(LEAST_AHEAD, 2 * self.workers->builders);
    table->begin(self.workers, instance);
    status = (self.ring = calloc(self.ahead, sizeof *self.ring)) ? search_until_end(&self) : FAIL_MEMORY();
    table->drop_builds(self.workers);
done:
    for (size_t i = 0; self.ring && i < self.ahead; i++)
        attempt_free(&self.ring[i].one);
    free(self.ring);
    if (self.workers)
        table->close(self.workers);
    strategy_auto.close(self.strategy_state);
    self.so_far.valid = NULL; /* the caller's */
    search_free(&self.so_far);
    model_free(&self.cost_model);
    return status;
}

void analysis_free(analysis *result)
{
    cheapest_free(&result->ranked);
    free(result->times_ms.items);
    text_free(&result->obstacle);
}
