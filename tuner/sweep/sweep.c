#include "tuner/sweep/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "db/store/shards.h"
#include "tuner/measure/recorded_results.h"
#include "tuner/sweep/explore.h"
#include "tuner/sweep/prior.h"
#include "tuner/sweep/retime.h"
#include "tuner/sweep/winner.h"

static const double FAR_LONGER = 1.5; /* than a time limit that followed the best time, and so its noise */

static ktune_status open_parts(sweep *state, const int64_t *sizes, uint32_t given)
{
    const tuner *shared = state->shared;
    const bound_kernel *kernel = shared->kernel;
    int64_t chosen[KTUNE_MAX_SIZES] = {0};
    for (size_t i = 0; i < kernel->template->size_count; i++)
        chosen[i] = given >> i & 1 ? sizes[i] : 0;
    results_adopt_sizes(kernel, &kernel->device.recorded, chosen, &given);
    TRY(instance_open(&state->instance, kernel, shared->constraints, chosen, given));
    TRY(instance_open(&state->search_instance, kernel, shared->constraints, chosen, given));
    text name = {0};
    kernel_print_sizes(kernel, state->instance.sizes, &name);
    state->stored = (sweep_store){.db = shared->db,
                                  .key = {shared->series, text_keep(&name, &state->memory)},
                                  .instance = &state->instance,
                                  .limits = &shared->options.measuring,
                                  .in_bulk = sweep_is_replay(state)};
    if (!state->stored.key.sizes)
        return KTUNE_NO_MEMORY;
    state->so_far = (search){.instance = &state->search_instance,
                             .cost_model = &state->cost_model,
                             .db = shared->db,
                             .key = &state->stored.key,
                             .random = random_seeded(shared->options.seed),
                             .taken.width = kernel->parameter_count,
                             .part = shared->options.part};
    state->asking = (proposer){.method = shared->options.method, .so_far = &state->so_far};
    sweep_results_open(&state->results, kernel);
    state->cost_model.compiled.width = state->seed_configs.width = state->audited.width =
        kernel->parameter_count;
    TRY(rates_load(shared->db, &kernel->device, &state->cost_model.speeds));
    if (shared->options.candidates)
        return space_open_listed(&state->search_instance.hard, shared->options.candidates,
                                 shared->options.candidate_count, &state->so_far.valid);
    return space_open(&state->search_instance.hard, &(solver_options){.engine = shared->options.solver},
                      &state->so_far.valid);
}

/* ---- What is stored ---- */

typedef struct reuse {
    sweep *state;
    const scored_config *winner; /* `found` if some stored configuration is correct */
} reuse;

/* A recording's verdicts have no time limits, and never change. */
static bool is_due_a_retry(const sweep *state, const measurement *fact, const scored_config *winner)
{
    const executor_options *now = &sweep_options_of(state)->measuring;
    double limit_ms = 1000 * judge_time_limit(now, winner->found ? winner->metrics.time.time_ms : 0);
    bool longer =
        limit_ms > (now->adapts_timeout || now->timeout_factor > 0 ? FAR_LONGER : 1) * fact->timeout_ms ||
        1000 * now->compile_timeout_seconds > fact->compile_timeout_ms;
    /* With nothing correct so far, what kept the source from compiling may have been mended outside it. */
    bool may_compile = fact->status == TRIAL_COMPILE && !winner->found && !sweep_is_replay(state);
    return fact->status != TRIAL_OK && (sweep_options_of(state)->retry || may_compile ||
                                        (fact->status == TRIAL_TIMEOUT && longer && !sweep_is_replay(state)));
}

static ktune_status reuse_trial(void *context, const uint32_t *config, const measurement *fact)
{
    const reuse *stored = context;
    sweep *state = stored->state;
    if (!space_contains(state->so_far.valid, config))
        return KTUNE_OK;
    if (fact->status == TRIAL_OK && goal_lacks_readings(sweep_goal(state), &fact->metrics))
        return KTUNE_OK;
    if (fact->status == TRIAL_WRONG)
        TRY(sweep_results_note_wrong(&state->results, config));
    if (is_due_a_retry(state, fact, stored->winner) && !keyset_has(&state->so_far.taken, config))
        return keyset_add(&state->seed_configs, config, NULL);
    TRY(keyset_add(&state->so_far.taken, config, NULL));
    TRY(sweep_results_extend(&state->results, &state->so_far.taken));
    TRY(sweep_note_result(state, &(trial){.config = config,
                                          .status = fact->status,
                                          .metrics = fact->metrics,
                                          .steady_score = objective_score(&objective_time, &fact->metrics)}));
    return sweep_note_failure(state, config, fact->status, fact->message);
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
    constraint_system whole = sweep_unrestricted(state);
    scored_config winner;
    TRY(sweep_store_winner(&state->stored, &whole, &winner));
    /* Its stored results may lack what the goal needs. */
    if (winner.found && !goal_is_time(sweep_goal(state)) &&
        space_contains(state->so_far.valid, winner.config))
        TRY(keyset_add(&state->seed_configs, winner.config, NULL));
    TRY(sweep_store_each_trial(&state->stored, reuse_trial, &(reuse){state, &winner}));
    state->next_to_submit = state->stored_count = state->so_far.taken.count;
    for (uint32_t i = 0; i < state->stored_count; i++)
        state->reused += search_owns(&state->so_far, keyset_key(&state->so_far.taken, i));
    return KTUNE_OK;
}

/* Back to before reuse_stored. */
static void forget_search(sweep *state)
{
    evaluator_drop_pending(state->shared->evaluator);
    proposer_close(&state->asking);
    search_restart(&state->so_far, sweep_options_of(state)->seed);
    sweep_results_free(&state->results);
    keyset_free(&state->seed_configs);
    state->next_seed = state->reused = 0;
    state->is_exhausted = state->has_converged = false;
    state->first_failure = (trial){0};
    state->goal_best.found = false;
}

static ktune_status warn_of_unlike_devices(sweep *state)
{
    tuner *shared = state->shared;
    text other = {0};
    ktune_status status =
        shared->warned_of_devices ? KTUNE_OK : shards_find_unlike(shared->db, &state->stored.key, &other);
    if (!status && other.length) {
        shared->warned_of_devices = true;
        log_write(sweep_log(state), KTUNE_LOG_WARNING,
                  "shards of %s ran on a different device (%s) than this %s. Results from unlike devices are "
                  "kept apart, so each has only a part of the sweep; run all shards on one kind of node",
                  shared->series.kernel, other.data, shared->series.device.model);
    }
    text_free(&other);
    return status;
}

/* ---- Before the first trial ---- */

/* Where nothing is stored, the first configurations are compiled while the source is checked. */
static ktune_status start_compiling(sweep *state)
{
    const sweep_options *options = sweep_options_of(state);
    if (state->stored_count || options->known_together || evaluator_builders(state->shared->evaluator) < 2 ||
        prior_is_wanted(state))
        return KTUNE_OK;
    state->limits = budget_open(options, state->survey.size.valid, 0);
    sweep_restart_evaluator(state, NULL);
    evaluator_expect_check(state->shared->evaluator, state->default_config.config);
    return explore_start(state);
}

/* Once for all sizes. It tells which compilers the source needs, and results are stored under those. */
static ktune_status check_source(sweep *state)
{
    tuner *shared = state->shared;
    if (shared->checked_source || !state->default_config.found)
        return KTUNE_OK;
    text compilers = {0};
    TRY(tuner_start_evaluator(shared));
    TRY(start_compiling(state));
    ktune_status status =
        evaluator_check_source(shared->evaluator, &state->instance, state->default_config.config, &compilers);
    bool is_other = compilers.length && strcmp(text_string(&compilers), shared->series.compiler) != 0;
    if (is_other)
        state->stored.key.series.compiler = shared->series.compiler = text_keep(&compilers, &shared->memory);
    text_free(&compilers);
    TRY(status || shared->series.compiler ? status : KTUNE_NO_MEMORY);
    shared->checked_source = true;
    if (is_other)
        forget_search(state);
    return is_other ? reuse_stored(state) : KTUNE_OK;
}

static bool compares_with_default(const sweep *state)
{
    const kernel_template *template = state->instance.kernel->template;
    for (uint32_t i = 0; i < template->argument_count && !sweep_options_of(state)->measuring.verifier.verify;
         i++)
        if (template_compares_with_default(template, i))
            return true;
    return false;
}

/* What counts as right must not depend on the caller's conditions, since the verdicts are stored for every
 * sweep. So where outputs are compared with a default configuration that they exclude, it is run all the
 * same. */
static ktune_status run_excluded_default(sweep *state)
{
    constraint_system whole = sweep_unrestricted(state);
    search everywhere = {.instance = &state->instance, .cost_model = &state->cost_model};
    scored_config *known = &state->excluded_default;
    trial outcome;
    bool found = false;
    if (whole.constraint_count == state->instance.hard.constraint_count || !compares_with_default(state))
        return KTUNE_OK;
    ktune_status status =
        space_open(&whole, &(solver_options){.engine = sweep_options_of(state)->solver}, &everywhere.valid);
    if (status || (status = search_default(&everywhere, known->config, &found)) || !found ||
        space_contains(state->so_far.valid, known->config))
        goto done;
    evaluator_begin(state->shared->evaluator, &(judge_start){.instance = &state->instance});
    if ((status = evaluator_run(state->shared->evaluator, known->config, &outcome)))
        goto done;
    known->found = outcome.concluded && outcome.status == TRIAL_OK;
    known->metrics = outcome.metrics;
    state->known_correct = *known;
done:
    search_free(&everywhere);
    return status;
}

static ktune_status start_measuring(sweep *state)
{
    constraint_system whole = sweep_unrestricted(state);
    TRY(tuner_start_evaluator(state->shared));
    TRY(sweep_store_winner(&state->stored, &state->instance.hard, &state->best));
    state->known_correct = state->best;
    if (!state->known_correct.found)
        TRY(sweep_store_winner(&state->stored, &whole, &state->known_correct));
    if (!state->known_correct.found)
        TRY(check_source(state));
    if (!state->known_correct.found && !sweep_is_replay(state))
        TRY(run_excluded_default(state));
    TRY(sweep_adjust_to_this_host(state));
    sweep_restart_evaluator(state, &state->best);
    return KTUNE_OK;
}

static ktune_status run_steps(sweep *state, const int64_t *sizes, uint32_t given, ktune_tune_end *ended)
{
    tuner *shared = state->shared;
    TRY(open_parts(state, sizes, given));
    TRY(survey_space(&state->instance, state->so_far.valid, shared->options.solver, &state->memory,
                     &state->survey));
    if (!shared->db)
        return tuner_require_measurable(shared);
    TRY(search_default(&state->so_far, state->default_config.config, &state->default_config.found));
    state->search_seconds = clock_seconds() - state->started;
    TRY(reuse_stored(state));
    /* A driver's compiler is known without a try, so there the check can wait until nothing stored shows that
     * the source is sound. */
    if (shared->kernel->sources && !shared->kernel->compiler->needs_device)
        TRY(check_source(state));
    TRY(warn_of_unlike_devices(state));
    state->limits = budget_open(&shared->options, state->survey.size.valid, state->stored_count);
    TRY(sweep_announce(state, KTUNE_TUNE_STARTED));
    TRY(prior_analyse(state));
    TRY(start_measuring(state));
    TRY(explore_run(state, ended));
    ktune_status status = winner_decide(state);
    if (shared->options.is_shard && !status)
        TRY(warn_of_unlike_devices(state));
    return status;
}

ktune_status sweep_run(sweep *state, tuner *shared, const int64_t *sizes, uint32_t given,
                       sweep_listener listener)
{
    ktune_tune_end ended = KTUNE_END_CUT_SHORT;
    *state = (sweep){.shared = shared, .listener = listener, .started = clock_seconds(), .ended = ended};
    if (shared->evaluator)
        state->spent_before = *evaluator_time_spent(shared->evaluator);
    ktune_status status = run_steps(state, sizes, given, &ended);
    if (shared->evaluator)
        evaluator_drop_pending(shared->evaluator);
    if (!status || status == KTUNE_NO_CONFIGURATION)
        state->ended = ended;
    return status;
}

void sweep_free(sweep *state)
{
    proposer_close(&state->asking);
    sweep_results_free(&state->results);
    sweep_store_free(&state->stored);
    search_free(&state->so_far);
    analysis_free(&state->analysed);
    keyset_free(&state->seed_configs);
    free(state->survey.excluded.found.items);
    free(state->trials.items);
    free(state->disqualified.items);
    free(state->unlearned.items);
    keyset_free(&state->audited);
    instance_close(&state->search_instance);
    model_free(&state->cost_model);
    instance_close(&state->instance);
    arena_free(&state->memory);
}
