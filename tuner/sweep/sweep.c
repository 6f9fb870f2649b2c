/* From top to bottom: getting ready, the way of one trial, the search loop, and the final round. */
#include "tuner/sweep/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "db/store/shards.h"
#include "tuner/measure/recorded_results.h"
#include "tuner/sweep/final_round.h"
#include "tuner/sweep/host_reference.h"

enum { LEAST_OF_A_SHARD = 40 }; /* results of its own, before it believes that the search has converged */

static const sweep_options *options_of(const sweep *state)
{
    return &state->shared->options;
}

static const logger *log_of(const sweep *state)
{
    return options_of(state)->measuring.log;
}

static bool is_replay(const sweep *state)
{
    return options_of(state)->executor->recorded;
}

static size_t known_count(const sweep *state)
{
    return state->reused + state->trials.count;
}

static ktune_status announce(const sweep *state, ktune_tune_event event)
{
    return state->listener.on_event ? state->listener.on_event(state->listener.context, state, event)
                                    : KTUNE_OK;
}

/* Without the caller's conditions. */
static constraint_system unrestricted(const sweep *state)
{
    constraint_system whole = state->instance.hard;
    whole.constraints = state->instance.kernel->constraints.items;
    whole.constraint_count = state->instance.kernel->constraints.hard_count;
    return whole;
}

static ktune_status note_failure(sweep *state, const uint32_t *config, trial_status status,
                                 const char *message)
{
    if (status == TRIAL_OK || state->first_failure.config)
        return KTUNE_OK;
    trial kept = {.config = arena_copy(&state->memory, config, state->so_far.taken.width * sizeof *config),
                  .status = status,
                  .message = arena_string(&state->memory, message ? message : "")};
    if (!kept.config || !kept.message)
        return KTUNE_NO_MEMORY;
    state->first_failure = kept;
    return KTUNE_OK;
}

/* ---- Getting ready ---- */

static ktune_status open_parts(sweep *state, const int64_t *sizes, uint32_t given)
{
    const tuner *shared = state->shared;
    const bound_kernel *kernel = shared->kernel;
    int64_t chosen[KTUNE_MAX_SIZES] = {0};
    for (size_t i = 0; i < kernel->template->size_count; i++)
        chosen[i] = given >> i & 1 ? sizes[i] : 0;
    results_adopt_sizes(kernel, &kernel->device.recorded, chosen, &given);
    TRY(instance_open(&state->instance, kernel, shared->constraints, chosen, given));
    text name = {0};
    kernel_print_sizes(kernel, state->instance.sizes, &name);
    state->stored = (sweep_store){.db = shared->db,
                                  .key = {shared->series, text_keep(&name, &state->memory)},
                                  .instance = &state->instance,
                                  .limits = &shared->options.measuring,
                                  .in_bulk = is_replay(state)};
    if (!state->stored.key.sizes)
        return KTUNE_NO_MEMORY;
    state->so_far = (search){.instance = &state->instance,
                             .cost_model = &state->cost_model,
                             .db = shared->db,
                             .key = &state->stored.key,
                             .random = random_seeded(shared->options.seed),
                             .taken.width = kernel->parameter_count,
                             .part = shared->options.part};
    state->results.so_far = &state->so_far;
    state->cost_model.compiled.width = state->seed_configs.width = kernel->parameter_count;
    TRY(rates_load(shared->db, &kernel->device, &state->cost_model.speeds));
    return space_open(&state->instance.hard, &(solver_options){.engine = shared->options.solver},
                      &state->so_far.valid);
}

/* Once for all sizes. It tells which compilers the source needs, and results are stored under those. */
static ktune_status check_source(sweep *state)
{
    tuner *shared = state->shared;
    if (shared->checked_source || !state->default_config.found)
        return KTUNE_OK;
    text compilers = {0};
    TRY(tuner_start_evaluator(shared));
    ktune_status status =
        evaluator_check_source(shared->evaluator, &state->instance, state->default_config.config, &compilers);
    if (compilers.length)
        state->stored.key.series.compiler = shared->series.compiler = text_keep(&compilers, &shared->memory);
    text_free(&compilers);
    shared->checked_source = !status;
    return status || shared->series.compiler ? status : KTUNE_NO_MEMORY;
}

typedef struct reuse {
    sweep *state;
    bool has_winner; /* some stored configuration is correct */
} reuse;

/* A recording's verdicts have no time limits, and never change. */
static bool is_due_a_retry(const sweep *state, const measurement *fact, bool has_winner)
{
    const executor_options *now = &options_of(state)->measuring;
    bool longer = 1000 * now->timeout_seconds > fact->timeout_ms ||
                  1000 * now->compile_timeout_seconds > fact->compile_timeout_ms;
    /* With nothing correct so far, what kept the source from compiling may have been mended outside it. */
    bool may_compile = fact->status == TRIAL_COMPILE && !has_winner && !is_replay(state);
    return fact->status != TRIAL_OK && (options_of(state)->retry || may_compile ||
                                        (fact->status == TRIAL_TIMEOUT && longer && !is_replay(state)));
}

static ktune_status reuse_trial(void *context, const uint32_t *config, const measurement *fact)
{
    const reuse *stored = context;
    sweep *state = stored->state;
    if (!space_contains(state->so_far.valid, config))
        return KTUNE_OK;
    if (fact->status == TRIAL_WRONG)
        TRY(sweep_results_note_wrong(&state->results, config));
    if (is_due_a_retry(state, fact, stored->has_winner) && !keyset_has(&state->so_far.taken, config))
        return keyset_add(&state->seed_configs, config, NULL);
    TRY(keyset_add(&state->so_far.taken, config, NULL));
    TRY(sweep_results_extend(&state->results));
    sweep_results_note(&state->results, config, fact->status, &fact->metrics,
                       objective_score(&objective_time, &fact->metrics));
    return note_failure(state, config, fact->status, fact->message);
}

/* The seeds come in this order: the default, the winner at the size before, and failures that are due a
 * retry. */
static ktune_status reuse_stored(sweep *state)
{
    const scored_config *before = &state->shared->last_winner;
    if (state->default_config.found)
        TRY(keyset_add(&state->seed_configs, state->default_config.config, NULL));
    if (before->found && space_contains(state->so_far.valid, before->config))
        TRY(keyset_add(&state->seed_configs, before->config, NULL));
    constraint_system whole = unrestricted(state);
    scored_config winner;
    TRY(sweep_store_winner(&state->stored, &whole, &winner));
    TRY(sweep_store_each_trial(&state->stored, reuse_trial, &(reuse){state, winner.found}));
    for (uint32_t i = 0; i < state->so_far.taken.count; i++)
        state->reused += search_owns(&state->so_far, keyset_key(&state->so_far.taken, i));
    return KTUNE_OK;
}

static ktune_status warn_of_unlike_devices(sweep *state)
{
    tuner *shared = state->shared;
    text other = {0};
    ktune_status status =
        shared->warned_of_devices ? KTUNE_OK : shards_find_unlike(shared->db, &state->stored.key, &other);
    if (!status && other.length) {
        shared->warned_of_devices = true;
        log_write(log_of(state), KTUNE_LOG_WARNING,
                  "shards of %s ran on a different device (%s) than this %s. Results from unlike devices are "
                  "kept apart, so each has only a part of the sweep; run all shards on one kind of node",
                  shared->series.kernel, other.data, shared->series.device.model);
    }
    text_free(&other);
    return status;
}

static bool compares_with_default(const sweep *state)
{
    const kernel_template *template = state->instance.kernel->template;
    for (uint32_t i = 0; i < template->argument_count && !options_of(state)->measuring.verifier.verify; i++)
        if (template_compares_with_default(template, i))
            return true;
    return false;
}

/* What counts as right must not depend on the caller's conditions, since the verdicts are stored for every
 * sweep. So where outputs are compared with a default configuration that they exclude, it is run all the
 * same. */
static ktune_status run_excluded_default(sweep *state)
{
    constraint_system whole = unrestricted(state);
    search everywhere = {.instance = &state->instance, .cost_model = &state->cost_model};
    scored_config *known = &state->known_correct;
    trial outcome;
    bool found = false;
    if (whole.constraint_count == state->instance.hard.constraint_count || !compares_with_default(state))
        return KTUNE_OK;
    ktune_status status =
        space_open(&whole, &(solver_options){.engine = options_of(state)->solver}, &everywhere.valid);
    if (status || (status = search_default(&everywhere, known->config, &found)) || !found ||
        space_contains(state->so_far.valid, known->config))
        goto done;
    evaluator_begin(state->shared->evaluator, &(evaluator_start){.instance = &state->instance});
    if ((status = evaluator_run(state->shared->evaluator, known->config, &outcome)))
        goto done;
    known->found = outcome.concluded && outcome.status == TRIAL_OK;
    known->metrics = outcome.metrics;
done:
    search_free(&everywhere);
    return status;
}

/* With no rival, the next configuration is timed in full however slow it is. */
static void restart_evaluator(sweep *state, const scored_config *rival)
{
    const scored_config *known = &state->known_correct;
    evaluator_begin(state->shared->evaluator,
                    &(evaluator_start){.instance = &state->instance,
                                       .known_correct = known->found ? known->config : NULL,
                                       .known_correct_ms = known->metrics.time.time_ms,
                                       .best_score = rival && rival->found ? config_score(rival) : 0});
}

/* Compares the hosts anew, and puts every time of the sweep in the terms of this one. */
static ktune_status adjust_to_this_host(sweep *state)
{
    TRY(sweep_store_compare_hosts(&state->stored, &state->results.hosts));
    TRY(sweep_results_rescale_all(&state->results));
    TRY(sweep_results_rescale(&state->results, &state->best));
    return sweep_results_rescale(&state->results, &state->known_correct);
}

static ktune_status start_measuring(sweep *state)
{
    constraint_system whole = unrestricted(state);
    TRY(tuner_start_evaluator(state->shared));
    TRY(sweep_store_winner(&state->stored, &state->instance.hard, &state->best));
    state->known_correct = state->best;
    if (!state->known_correct.found)
        TRY(sweep_store_winner(&state->stored, &whole, &state->known_correct));
    if (!state->known_correct.found)
        TRY(check_source(state));
    if (!state->known_correct.found && !is_replay(state))
        TRY(run_excluded_default(state));
    TRY(adjust_to_this_host(state));
    restart_evaluator(state, &state->best);
    return KTUNE_OK;
}

/* ---- Timing again what is known ---- */

/* Stores that a configuration which has worked was wrong this time. It counts as no evaluation. */
static ktune_status disqualify(sweep *state, const uint32_t *config, const char *reason)
{
    trial outcome = {.config = config, .status = TRIAL_WRONG, .message = reason};
    instance_select(&state->instance, config);
    TRY(instance_work(&state->instance, &outcome.metrics.work));
    TRY(sweep_store_add_trial(&state->stored, &outcome));
    TRY(sweep_store_flush(&state->stored));
    TRY(sweep_results_note_wrong(&state->results, config));
    TRY(sweep_store_winner(&state->stored, &state->instance.hard, &state->best));
    if (state->best.found)
        state->known_correct = state->best;
    return KTUNE_OK;
}

static ktune_status retime(sweep *state, scored_config *entry)
{
    trial outcome;
    restart_evaluator(state, NULL);
    TRY(evaluator_run(state->shared->evaluator, entry->config, &outcome));
    if (outcome.concluded && outcome.status == TRIAL_WRONG &&
        sweep_results_correct(&state->results, entry->config))
        return disqualify(state, entry->config, outcome.message);
    if (!outcome.concluded || outcome.status != TRIAL_OK)
        return KTUNE_OK;
    entry->metrics = outcome.metrics;
    if (!state->known_correct.found)
        state->known_correct = *entry;
    state->retimed++;
    return sweep_store_add_time(&state->stored, entry, ROUND_HOST_REFERENCE);
}

static ktune_status take_host_references(sweep *state, bool before_final)
{
    host_reference_list due = {0};
    ktune_status status = before_final ? host_reference_before_final(&state->results, &due)
                                       : host_reference_before_trials(&state->results, &state->default_config,
                                                                      &state->best, &due);
    for (size_t i = 0; i < due.count && !status; i++)
        status = retime(state, &due.items[i]);
    free(due.items);
    TRY(status);
    TRY(adjust_to_this_host(state));
    restart_evaluator(state, &state->best);
    return KTUNE_OK;
}

/* ---- One trial: proposed, evaluated, stored, learned from, and told ---- */

/* Adds up to `count` configurations to `taken`: first the seeds, and then the strategy's. */
static ktune_status propose(sweep *state, void **strategy_state, size_t count, bool *converged)
{
    keyset *taken = &state->so_far.taken;
    size_t first = taken->count;
    while (taken->count < first + count && state->next_seed < state->seed_configs.count) {
        const uint32_t *config = keyset_key(&state->seed_configs, state->next_seed++);
        if (search_owns(&state->so_far, config))
            TRY(keyset_add(taken, config, NULL));
    }
    size_t seeds = taken->count - first;
    double start = clock_seconds();
    if (seeds < count)
        TRY(options_of(state)->method->propose(&state->so_far, strategy_state, count - seeds, converged));
    state->choice_ms = 1000 * (clock_seconds() - start) / (double)MAXIMUM(taken->count - first, 1);
    *converged =
        *converged && !seeds && (!state->so_far.part.count || known_count(state) >= LEAST_OF_A_SHARD);
    return KTUNE_OK;
}

static ktune_status learn(sweep *state, const trial *outcome)
{
    if (outcome->status == TRIAL_OK && keyset_has(&state->results.ever_wrong, outcome->config))
        log_write(log_of(state), KTUNE_LOG_WARNING,
                  "a configuration that was once wrong is right this time; it may have a race, and still "
                  "cannot win");
    sweep_results_note(&state->results, outcome->config, outcome->status, &outcome->metrics,
                       outcome->steady_score);
    const scored_config *entry = sweep_results_correct(&state->results, outcome->config);
    if (entry && (!state->best.found || config_score(entry) < config_score(&state->best)))
        state->best = *entry;
    if (outcome->report.fits || outcome->status == TRIAL_RESOURCES)
        TRY(model_learn(&state->cost_model, &state->instance, outcome->config, &outcome->report));
    TRY(note_failure(state, outcome->config, outcome->status, outcome->message));
    return ARRAY_PUSH(&state->trials, (new_trial){keyset_find(&state->so_far.taken, outcome->config),
                                                  outcome->metrics.time.time_ms});
}

static ktune_status finish_trial(sweep *state)
{
    trial outcome;
    TRY(evaluator_next(state->shared->evaluator, &outcome));
    if (!outcome.concluded) {
        if (state->inconclusive++ == 0 || !is_replay(state))
            log_write(log_of(state), KTUNE_LOG_WARNING,
                      "a configuration is skipped, and nothing is stored for it: %s", outcome.message);
        return KTUNE_OK;
    }
    TRY(sweep_store_add_trial(&state->stored, &outcome));
    TRY(learn(state, &outcome));
    return state->listener.on_trial ? state->listener.on_trial(state->listener.context, state, &outcome)
                                    : KTUNE_OK;
}

/* Those of `taken` from number `first` on. Another part may have spent the shared budget meanwhile. */
static ktune_status evaluate_from(sweep *state, uint32_t first)
{
    const uint32_t *configs[KTUNE_MAX_JOBS];
    size_t count = (size_t)budget_claim(&state->limits, state->so_far.taken.count - first);
    TRY(sweep_results_extend(&state->results));
    for (size_t i = 0; i < count; i++)
        configs[i] = state->results.configs.items[first + i].config;
    TRY(evaluator_submit(state->shared->evaluator, configs, count));
    for (size_t i = 0; i < count; i++)
        TRY(finish_trial(state));
    return KTUNE_OK;
}

/* ---- The search ---- */

/* How many may be evaluated now. When none, `ended` says why. */
static size_t allowance(const sweep *state, ktune_tune_end *ended)
{
    int64_t left = budget_evaluations_left(&state->limits, (int64_t)known_count(state));
    double seconds = state->limits.seconds;
    if (options_of(state)->final_only)
        *ended = KTUNE_END_FINAL_ONLY;
    else if (!left)
        *ended = KTUNE_END_EVALUATIONS;
    else if (seconds > 0 && state->trials.count && clock_seconds() - state->started >= seconds)
        *ended = KTUNE_END_TIME;
    else
        return MINIMUM(evaluator_width(state->shared->evaluator), (size_t)left);
    return 0;
}

static ktune_status run_batches(sweep *state, void **strategy_state, ktune_tune_end *ended)
{
    const uint32_t stored = state->so_far.taken.count;
    for (size_t count; (count = allowance(state, ended));) {
        uint32_t first = state->so_far.taken.count;
        bool converged = false;
        TRY(cancel_check_poll(&options_of(state)->measuring.cancel));
        TRY(propose(state, strategy_state, count, &converged));
        if (state->so_far.taken.count == first || (converged && state->limits.is_default)) {
            *ended = state->so_far.taken.count == first ? KTUNE_END_EXHAUSTED : KTUNE_END_CONVERGED;
            break;
        }
        /* Where other hosts have results, or other shards will have. */
        if (first == stored && (state->results.hosts.configs.count || state->so_far.part.count))
            TRY(take_host_references(state, false));
        TRY(evaluate_from(state, first));
    }
    return KTUNE_OK;
}

static ktune_status explore(sweep *state, ktune_tune_end *ended)
{
    void *strategy_state = NULL;
    ktune_status status = run_batches(state, &strategy_state, ended);
    options_of(state)->method->close(strategy_state);
    if (status != KTUNE_DATABASE_FAILED)
        TRY(sweep_store_flush(&state->stored));
    return status;
}

/* ---- The winner ---- */

static const scored_config *default_result(const sweep *state)
{
    return state->default_config.found ? sweep_results_correct(&state->results, state->default_config.config)
                                       : NULL;
}

static ktune_status choose_finalists(sweep *state, finalist_list *chosen)
{
    /* The present winner takes part even where the caller's conditions exclude it, since the round decides
     * for every lookup. */
    constraint_system whole = unrestricted(state);
    scored_config winner;
    bool undecided = false;
    TRY(sweep_store_is_undecided(&state->stored, &undecided));
    if (undecided)
        TRY(adjust_to_this_host(state));
    if (undecided && state->results.hosts.configs.count)
        TRY(take_host_references(state, true));
    TRY(sweep_store_winner(&state->stored, &whole, &winner));
    return finalists_choose(&state->results, &state->stored, &winner, default_result(state), undecided,
                            chosen);
}

static ktune_status hold_final_round(sweep *state)
{
    finalist_list chosen;
    round_outcome outcome;
    TRY(choose_finalists(state, &chosen));
    if (chosen.count < 2)
        return KTUNE_OK;
    state->finalists = chosen.count;
    TRY(announce(state, KTUNE_TUNE_FINAL_ROUND));
    TRY(final_round_run(state->shared->evaluator, state->instance.kernel, &chosen, &state->so_far.random,
                        log_of(state), &state->memory, &outcome));
    TRY(sweep_store_add_round(&state->stored, outcome.finished.members, outcome.times, outcome.order,
                              outcome.finished.count));
    for (size_t i = 0; i < outcome.wrong_count; i++)
        TRY(disqualify(state, outcome.wrong[i].member.config, outcome.wrong[i].reason));
    return KTUNE_OK;
}

/* Of studies that differ only in their data, lookups use the one that was measured last. If that is another,
 * one more measurement of the winner makes it this one. It counts as no evaluation. */
static ktune_status measure_winner_if_superseded(sweep *state)
{
    const scored_config winner = state->best;
    bool superseded = false;
    trial outcome;
    if (winner.found && !state->trials.count)
        TRY(sweep_store_is_superseded(&state->stored, &superseded));
    if (!superseded)
        return KTUNE_OK;
    restart_evaluator(state, NULL);
    TRY(evaluator_run(state->shared->evaluator, winner.config, &outcome));
    if (outcome.concluded && outcome.status == TRIAL_WRONG)
        return disqualify(state, winner.config, outcome.message);
    return outcome.concluded && outcome.status == TRIAL_OK ? sweep_store_add_trial(&state->stored, &outcome)
                                                           : KTUNE_OK;
}

/* Stores the fastest of the new trials, as the sign that a shard has run on this device. */
static ktune_status store_shard_leader(sweep *state)
{
    scored_config fastest = {0};
    for (size_t i = 0; i < state->trials.count; i++) {
        const new_trial *next = &state->trials.items[i];
        scored_config timed = state->results.configs.items[next->number];
        timed.metrics.time = (timing){next->time_ms, next->time_ms, next->time_ms, 0};
        if (timed.found && (!fastest.found || config_score(&timed) < config_score(&fastest)))
            fastest = timed;
    }
    return fastest.found ? sweep_store_add_time(&state->stored, &fastest, ROUND_OF_SHARD) : KTUNE_OK;
}

/* The default configuration's time is that of the last round if it took part, and else that of its trial. */
static ktune_status find_default_result(sweep *state)
{
    final_round last;
    const finalist *member = NULL;
    if (!default_result(state))
        return KTUNE_OK;
    state->default_result = *default_result(state);
    TRY(sweep_store_last_round(&state->stored, &last));
    TRY(sweep_store_find_member(&state->stored, &last, state->default_result.config, &member));
    /* The winner's time may be in another host's terms, and the two must be comparable. */
    const scored_config *best_here =
        state->best.found ? sweep_results_correct(&state->results, state->best.config) : NULL;
    double factor = best_here && state->results.hosts.configs.count
                        ? config_score(&state->best) / config_score(best_here)
                        : 1;
    timing *time = &state->default_result.metrics.time;
    *time = member ? member->metrics.time : timing_scaled(*time, factor);
    return KTUNE_OK;
}

static ktune_status decide(sweep *state)
{
    const sweep_options *options = options_of(state);
    if (options->is_shard) {
        TRY(store_shard_leader(state));
        TRY(warn_of_unlike_devices(state));
    }
    if (options->final_only && !state->reused)
        return FAIL(KTUNE_NO_CONFIGURATION,
                    "there are no results for this device and size to hold a final round among; name the "
                    "remote that has the shards' results, or fetch them with `ktune db sync`");
    if (!options->part.count && !is_replay(state)) {
        TRY(measure_winner_if_superseded(state));
        TRY(hold_final_round(state));
    }
    if (!options->part.count)
        TRY(sweep_store_add_completion(&state->stored));
    TRY(sweep_store_winner(&state->stored, &state->instance.hard, &state->best));
    TRY(find_default_result(state));
    if (state->best.found)
        state->shared->last_winner = state->best;
    /* A part may well have no correct configuration, and its job must not fail for that. */
    if (!state->best.found && !options->part.count)
        return FAIL(KTUNE_NO_CONFIGURATION, "none of the %zu configurations tried is correct",
                    known_count(state));
    return KTUNE_OK;
}

ktune_status sweep_run(sweep *state, tuner *shared, const int64_t *sizes, uint32_t given,
                       sweep_listener listener)
{
    ktune_tune_end ended = KTUNE_END_CUT_SHORT;
    *state = (sweep){.shared = shared, .listener = listener, .started = clock_seconds(), .ended = ended};
    TRY(open_parts(state, sizes, given));
    TRY(survey_space(&state->instance, state->so_far.valid, shared->options.solver, &state->memory,
                     &state->survey));
    if (!shared->db)
        return tuner_require_measurable(shared);
    TRY(search_default(&state->so_far, state->default_config.config, &state->default_config.found));
    /* A driver's compiler is known without a try, so there the check can wait until nothing stored shows that
     * the source is sound. */
    if (shared->kernel->sources && !shared->kernel->compiler->needs_device)
        TRY(check_source(state));
    TRY(reuse_stored(state));
    TRY(warn_of_unlike_devices(state));
    state->limits = budget_open(&shared->options, state->survey.size.valid, state->so_far.taken.count);
    TRY(announce(state, KTUNE_TUNE_STARTED));
    TRY(start_measuring(state));
    TRY(explore(state, &ended));
    ktune_status status = decide(state);
    if (!status || status == KTUNE_NO_CONFIGURATION)
        state->ended = ended;
    return status;
}

void sweep_free(sweep *state)
{
    sweep_results_free(&state->results);
    sweep_store_free(&state->stored);
    search_free(&state->so_far);
    keyset_free(&state->seed_configs);
    free(state->survey.excluded.found.items);
    free(state->trials.items);
    model_free(&state->cost_model);
    instance_close(&state->instance);
    arena_free(&state->memory);
}
