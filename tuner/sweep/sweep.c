#include "tuner/sweep/sweep.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "db/ranking/transaction.h"
#include "db/store/shards.h"
#include "kernels/source/version.h"
#include "tuner/measure/recorded_results.h"
#include "tuner/sweep/final.h"
#include "tuner/sweep/host_reference.h"
#include "tuner/sweep/sweep_store.h"

enum {
    DEFAULT_EVALUATIONS = 200,
    DEFAULT_SECONDS = 100,
    DEFAULT_TIMEOUT = 10,
    DEFAULT_COMPILE_TIMEOUT = 60,
    DEFAULT_MAX_JOBS = 8,
    LEAST_OF_A_SHARD = 40 /* results of its own, before it believes that the search has converged */
};

static const double EXPLAIN_SECONDS = 3;

ktune_status tuner_series(const bound_kernel *kernel, const char *tag, bool cold_cache, arena *memory,
                          series_key *series)
{
    hash data = hash_start();
    text compiler = {0};
    *series = kernel->key;
    if (!kernel->template->unrunnable_reason)
        TRY(version_of_data(kernel->template, &data));
    ktune_status status = kernel->device.kind == DEVICE_PRESENT
                              ? backend_compiler(kernel->device.backend)->version(&compiler)
                              : KTUNE_OK;
    series->compiler = text_keep(&compiler, memory);
    series->data = arena_string(memory, hash_hex(data).text);
    series->tag = tag ? tag : "";
    series->timing = cold_cache ? "cold" : "warm";
    return status ? status : series->compiler && series->data ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status require_measurable(const bound_kernel *kernel)
{
    if (kernel->device.kind != DEVICE_REPLAY && kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", kernel->template->unrunnable_reason);
    if (kernel->device.kind != DEVICE_REPLAY && !kernel->template->stage_count)
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s has no stages to run; it can be tuned only on --device replay:FILE",
                    kernel->template->path);
    if (kernel->device.kind != DEVICE_REPLAY && kernel->device.kind != DEVICE_PRESENT)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "nothing can be measured on '%s', which is only a description; try `ktune plan`",
                    kernel->device.name);
    return KTUNE_OK;
}

static ktune_status adopt_template_tuning(const template_tuning *wished, sweep_options *options)
{
    if (!options->max_evaluations && options->seconds <= 0 && options->fraction <= 0) {
        options->max_evaluations = wished->max_evaluations;
        options->seconds = wished->seconds;
        options->fraction = wished->fraction;
    }
    if (!options->method && strategy_find(wished->strategy, &options->method))
        return FAIL_AT(KTUNE_INVALID_INPUT, "%s: ", wished->place);
    return KTUNE_OK;
}

ktune_status tuner_open(tuner *self, const bound_kernel *kernel, constraint_set constraints,
                        const sweep_options *options, const char *database)
{
    *self = (tuner){.kernel = kernel, .constraints = constraints, .options = *options};
    lab_options *limits = &self->options.measuring;
    cpu_set_t cores;
    if (!limits->jobs)
        limits->jobs = sched_getaffinity(0, sizeof cores, &cores) == 0
                           ? MINIMUM(CPU_COUNT(&cores), DEFAULT_MAX_JOBS)
                           : 1;
    limits->timeout_seconds = limits->timeout_seconds > 0 ? limits->timeout_seconds : DEFAULT_TIMEOUT;
    limits->compile_timeout_seconds =
        limits->compile_timeout_seconds > 0 ? limits->compile_timeout_seconds : DEFAULT_COMPILE_TIMEOUT;
    TRY(adopt_template_tuning(&kernel->template->tuning, &self->options));
    template_log_notes(kernel->template, limits->log);
    TRY(tuner_series(kernel, options->tag, limits->cold_cache, &self->memory, &self->series));
    /* What cannot be measured needs no store: its sweep only tells whether the space is empty, and why. */
    return require_measurable(kernel) ? KTUNE_OK : store_open(database, STORE_WRITE, &self->db);
}

void tuner_close(tuner *self)
{
    if (self->evaluator)
        self->evaluator->close(self->evaluator);
    store_close(self->db);
    arena_free(&self->memory);
}

void sweep_free(sweep *state)
{
    search_free(&state->so_far);
    hosts_free(&state->hosts);
    keyset_free(&state->ever_wrong);
    keyset_free(&state->seed_configs);
    free(state->unsaved.items);
    free(state->excluded.found.items);
    free(state->trials.items);
    free(state->results.items);
    model_free(&state->cost_model);
    instance_close(&state->instance);
    arena_free(&state->memory);
}

typedef struct progress {
    tuner *self;
    sweep *state;
} progress;

static void tell(const tuner *self, const sweep *state, sweep_event event)
{
    if (self->listen)
        self->listen(self->context, state, event);
}

static ktune_status take_trial(void *context, const trial *outcome)
{
    const progress *run = context;
    if (!outcome->concluded) {
        if (run->state->inconclusive++ == 0 || run->self->evaluator->assemble)
            log_write(run->self->options.measuring.log, KTUNE_LOG_WARNING,
                      "a configuration is passed over, and nothing is stored for it: %s", outcome->message);
        return KTUNE_OK;
    }
    TRY(sweep_store_record(run->self, run->state, outcome));
    tell(run->self, run->state, SWEEP_TRIAL);
    return KTUNE_OK;
}

ktune_status tuner_default(search *within, uint32_t *config, bool *found)
{
    const bound_kernel *kernel = within->instance->kernel;
    uint32_t wished[KTUNE_MAX_PARAMETERS], given = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        given += (wished[i] = kernel->defaults[i]) != ANY_VALUE;
    bool plannable = kernel->template->stage_count && properties_have_limits(&kernel->device.properties);
    *found = given || plannable;
    if (plannable && given < kernel->parameter_count) {
        TRY(search_rank(within));
        for (uint32_t i = 0; within->ranked.order.count && i < kernel->parameter_count; i++)
            wished[i] = wished[i] == ANY_VALUE ? cheapest_at(&within->ranked, 0)[i] : wished[i];
    }
    return *found ? space_nearest(within->valid, wished, config) : KTUNE_OK;
}

static bool compares_with_default(const kernel_template *template)
{
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template_compares_with_default(template, i))
            return true;
    return false;
}

static ktune_status take_standard(void *context, const trial *outcome)
{
    scored_config *standard = context;
    standard->found = outcome->concluded && outcome->status == TRIAL_OK;
    standard->metrics.time = outcome->metrics.time;
    return KTUNE_OK;
}

/* What counts as right must not depend on --where, since the verdicts are stored for every sweep. So where
 * the default configuration sets the standard and --where hides it, it is run all the same. */
static ktune_status run_hidden_default(tuner *self, sweep *state, scored_config *standard)
{
    constraint_system whole = sweep_store_unrestricted(state);
    search everywhere = {.instance = &state->instance, .cost_model = &state->cost_model};
    bool found = false;
    if (whole.constraint_count == state->instance.hard.constraint_count ||
        !compares_with_default(self->kernel->template))
        return KTUNE_OK;
    ktune_status status =
        space_open(&whole, &(solver_options){.engine = self->options.solver}, &everywhere.valid);
    if (!status)
        status = tuner_default(&everywhere, standard->config, &found);
    search_free(&everywhere);
    if (status || !found || space_contains(state->so_far.valid, standard->config))
        return status;
    self->evaluator->begin(self->evaluator, &(lab_study){.instance = &state->instance});
    return self->evaluator->evaluate(self->evaluator, &(const uint32_t *){standard->config}, 1, take_standard,
                                     standard);
}

void sweep_brief_lab(const tuner *self, sweep *state, const scored_config *rival)
{
    const scored_config *proven = &state->proven;
    self->evaluator->begin(
        self->evaluator, &(lab_study){&state->instance, proven->found ? proven->config : NULL,
                                      proven->metrics.time.time_ms, rival->found ? config_score(rival) : 0});
}

static ktune_status begin_lab(tuner *self, sweep *state)
{
    if (!self->evaluator)
        TRY(self->kernel->device.kind == DEVICE_REPLAY
                ? evaluator_open_replay(self->kernel, self->options.measuring.log, &self->evaluator)
                : evaluator_open_device(self->kernel, &self->options.measuring, &self->evaluator));
    TRY(sweep_store_winner(self, state, &state->instance.hard, &state->best));
    state->proven = state->best;
    constraint_system whole = sweep_store_unrestricted(state);
    if (!state->proven.found)
        TRY(sweep_store_winner(self, state, &whole, &state->proven));
    if (!state->proven.found && self->evaluator->assemble)
        TRY(run_hidden_default(self, state, &state->proven));
    TRY(sweep_store_correct(self, state));
    sweep_brief_lab(self, state, &state->best);
    return KTUNE_OK;
}

/* How many more may be evaluated now; when none, the sweep's `ended` says why. */
static size_t allowance(const tuner *self, sweep *state)
{
    int64_t known = self->options.known_together ? atomic_load(self->options.known_together)
                                                 : (int64_t)(state->reused + state->trials.count);
    if (self->options.final_only)
        state->ended = END_FINAL_ONLY;
    else if (state->max_evaluations && known >= state->max_evaluations)
        state->ended = END_EVALUATIONS;
    else if (state->seconds > 0 && state->trials.count && clock_seconds() - state->started >= state->seconds)
        state->ended = END_TIME;
    else
        return state->max_evaluations
                   ? MINIMUM(self->evaluator->batch, (size_t)(state->max_evaluations - known))
                   : self->evaluator->batch;
    return 0;
}

static ktune_status evaluate_from(tuner *self, sweep *state, uint32_t first)
{
    const uint32_t *configs[LAB_MAX_JOBS];
    int64_t count = state->so_far.taken.count - first;
    if (self->options.known_together) {
        /* Another part may have spent the rest since the allowance was given. */
        int64_t known = atomic_fetch_add(self->options.known_together, count);
        count = state->max_evaluations ? MINIMUM(count, MAXIMUM(state->max_evaluations - known, 0)) : count;
    }
    TRY(sweep_store_make_room(state));
    for (int64_t i = 0; i < count; i++)
        configs[i] = state->results.items[first + i].config;
    return self->evaluator->evaluate(self->evaluator, configs, (size_t)count, take_trial,
                                     &(progress){self, state});
}

static ktune_status take_openers(sweep *state, size_t count)
{
    keyset *taken = &state->so_far.taken;
    for (size_t wanted = taken->count + count;
         taken->count < wanted && state->next_opener < state->seed_configs.count;) {
        const uint32_t *config = keyset_key(&state->seed_configs, state->next_opener++);
        if (search_owns(&state->so_far, config))
            TRY(keyset_add(taken, config, NULL));
    }
    return KTUNE_OK;
}

/* 0 for no limit. */
static int64_t most_evaluations(const sweep_options *options, const sweep *state)
{
    /* The slack keeps a tenth of 30 at 3. */
    int64_t share = (int64_t)MINIMUM(ceil(options->fraction * state->size.valid * (1 - 1e-12)), INT32_MAX);
    return share && (!options->max_evaluations || share < options->max_evaluations)
               ? share
               : options->max_evaluations;
}

static ktune_status explore(tuner *self, sweep *state, void **method_state)
{
    const sweep_options *options = &self->options;
    int64_t most = most_evaluations(options, state);
    bool own_budget = !most && options->seconds <= 0 && !options->method->runs_to_the_end;
    state->max_evaluations = own_budget ? DEFAULT_EVALUATIONS : most;
    state->seconds = own_budget ? DEFAULT_SECONDS : options->seconds;
    const uint32_t recalled = state->so_far.taken.count;
    /* The first to come here has recalled nothing that the other parts have added. */
    if (options->known_together)
        atomic_compare_exchange_strong(options->known_together, &(int64_t){-1}, recalled);
    for (size_t count; (count = allowance(self, state));) {
        if (options->measuring.interrupted && atomic_load(options->measuring.interrupted))
            return FAIL(KTUNE_INTERRUPTED, "interrupted");
        uint32_t first = state->so_far.taken.count;
        bool converged = false;
        TRY(take_openers(state, count));
        size_t openers = state->so_far.taken.count - first;
        count -= openers;
        double start = clock_seconds();
        if (count)
            TRY(options->method->propose(&state->so_far, method_state, count, &converged));
        state->choice_ms = 1000 * (clock_seconds() - start) / MAXIMUM(state->so_far.taken.count - first, 1);
        converged =
            converged && (!options->part.count || state->reused + state->trials.count >= LEAST_OF_A_SHARD);
        if (state->so_far.taken.count == first || (converged && own_budget && !openers)) {
            state->ended = state->so_far.taken.count == first ? END_EXHAUSTED : END_CONVERGED;
            break;
        }
        if (first == recalled)
            TRY(host_reference_take(self, state));
        TRY(evaluate_from(self, state, first));
    }
    return KTUNE_OK;
}

static ktune_status survey(tuner *self, sweep *state)
{
    solver_options solving = {.engine = self->options.solver};
    uint32_t any[KTUNE_MAX_PARAMETERS];
    TRY(space_open(&state->instance.hard, &solving, &state->so_far.valid));
    TRY(space_count(state->so_far.valid, &state->size));
    if (state->size.valid == 0) {
        ktune_status status = space_nearest(state->so_far.valid, self->kernel->defaults, any);
        if (status == KTUNE_NO_CONFIGURATION) {
            TRY(conflict_find(&state->instance.hard, &solving, &state->memory, &state->empty_because));
            return FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid");
        }
        TRY(status);
    }
    solving.seconds = EXPLAIN_SECONDS;
    if (properties_have_limits(&self->kernel->device.properties))
        TRY(conflict_exclusions(state->so_far.valid, &solving, &state->memory, &state->excluded));
    return KTUNE_OK;
}

/* Openers come in this order: the default, the winner at the size before, and failures that are due a retry.
 */
static ktune_status recall(const tuner *self, sweep *state)
{
    if (state->default_config.found)
        TRY(keyset_add(&state->seed_configs, state->default_config.config, NULL));
    if (self->last_winner.found && space_contains(state->so_far.valid, self->last_winner.config))
        TRY(keyset_add(&state->seed_configs, self->last_winner.config, NULL));
    return sweep_store_recall(self, state);
}

static ktune_status prepare(tuner *self, sweep *state, const int64_t *sizes, uint32_t given)
{
    size_t width = self->kernel->parameter_count;
    size_t size_count = self->kernel->template->size_count;
    int64_t chosen[KTUNE_MAX_SIZES] = {0};
    for (size_t i = 0; i < size_count; i++)
        chosen[i] = given >> i & 1 ? sizes[i] : 0;
    results_adopt_sizes(self->kernel, &self->kernel->device.recorded, chosen, &given);
    TRY(instance_open(&state->instance, self->kernel, self->constraints, chosen, given));
    text name = {0};
    kernel_print_sizes(self->kernel, state->instance.sizes, &name);
    state->key = (study_key){self->series, text_keep(&name, &state->memory)};
    state->so_far = (search){.instance = &state->instance,
                             .cost_model = &state->cost_model,
                             .db = self->db,
                             .key = &state->key,
                             .random = random_seeded(self->options.seed),
                             .taken.width = width,
                             .part = self->options.part};
    state->cost_model.compiled.width = state->ever_wrong.width = state->seed_configs.width = width;
    return state->key.sizes ? rates_load(self->db, &self->kernel->device, &state->cost_model.speeds)
                            : KTUNE_NO_MEMORY;
}

static ktune_status warn_of_unlike_devices(tuner *self, const sweep *state)
{
    text other = {0};
    ktune_status status =
        self->warned_of_devices ? KTUNE_OK : shards_find_unlike(self->db, &state->key, &other);
    if (!status && other.length) {
        self->warned_of_devices = true;
        log_write(self->options.measuring.log, KTUNE_LOG_WARNING,
                  "shards of %s ran on a different device (%s) than this %s. Results from unlike devices are "
                  "kept apart, so each has only a part of the sweep; run all shards on one kind of node",
                  self->series.kernel, other.data, self->series.device.model);
    }
    text_free(&other);
    return status;
}

static ktune_status give_verdict(tuner *self, sweep *state)
{
    stamp made;
    if (self->options.final_only && !state->reused)
        return FAIL(KTUNE_NO_CONFIGURATION,
                    "there are no results for this device and size to hold a final round among; fetch the "
                    "shards' with --remote or `ktune db sync`");
    if (self->evaluator->assemble)
        TRY(final_round_hold(self, state));
    TRY(stamp_now(&made));
    return store_add_completion(self->db, &state->key, &made);
}

static ktune_status conclude(tuner *self, sweep *state)
{
    if (self->options.is_shard) {
        TRY(sweep_store_note_shard(self, state));
        TRY(warn_of_unlike_devices(self, state));
    }
    if (!self->options.part.count)
        TRY(give_verdict(self, state));
    TRY(sweep_store_winner(self, state, &state->instance.hard, &state->best));
    TRY(final_round_baseline(self, state));
    self->last_winner = state->best.found ? state->best : self->last_winner;
    /* A part may well have no correct configuration, and its job must not fail for that. */
    return state->best.found || self->options.part.count
               ? KTUNE_OK
               : FAIL(KTUNE_NO_CONFIGURATION, "none of the %zu configurations tried is correct",
                      state->reused + state->trials.count);
}

ktune_status tuner_sweep(tuner *self, const int64_t *sizes, uint32_t given, sweep *result)
{
    memset(result, 0, sizeof *result);
    result->started = clock_seconds();
    result->ended = END_CUT_SHORT;
    TRY(prepare(self, result, sizes, given));
    TRY(survey(self, result));
    if (!self->evaluator)
        TRY(require_measurable(self->kernel));
    TRY(tuner_default(&result->so_far, result->default_config.config, &result->default_config.found));
    TRY(recall(self, result));
    TRY(warn_of_unlike_devices(self, result));
    tell(self, result, SWEEP_STARTED);
    TRY(begin_lab(self, result));
    void *method_state = NULL;
    ktune_status status = explore(self, result, &method_state);
    self->options.method->close(method_state);
    ktune_status saved = status == KTUNE_DATABASE_FAILED ? status : sweep_store_save(self, result);
    status = saved ? saved : status;
    if (!status)
        status = conclude(self, result);
    if (status && status != KTUNE_NO_CONFIGURATION)
        result->ended = END_CUT_SHORT;
    return status;
}
