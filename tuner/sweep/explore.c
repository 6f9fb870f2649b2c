#include "tuner/sweep/explore.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/sweep/retime.h"

enum {
    LEAST_OF_A_SHARD = 40, /* results of its own, before it believes that the search has converged */
    LONGEST_LEAD = 8,
    BUILDS_PER_BUILDER = 3 /* ahead, where no proposal depends on a result */
};

static const double WORTH_GOING_ON = 0.99; /* of the best score at which the search converged */

static evaluator *evaluator_of(const sweep *state)
{
    return state->shared->evaluator;
}

/* With one job, each proposal knows all the results before it, so a seed repeats the sweep. */
static bool is_pipelined(const sweep *state)
{
    return evaluator_builders(evaluator_of(state)) > 1;
}

/* On a CPU, the thread would take a core from what is timed. */
static bool proposes_in_background(const sweep *state)
{
    return is_pipelined(state) && sweep_options_of(state)->method->learns &&
           !state->instance.kernel->device.properties.is_cpu;
}

/* How many trials should be in hand when the strategy is asked, so that they last until it has answered.
 * Without a thread, it is asked for that many at once, which costs little more than one. */
static size_t lead_of(const sweep *state)
{
    double per_trial = (clock_seconds() - state->started) / (double)MAXIMUM(state->trials.count, 1);
    double trials_per_answer = state->asking.is_asked ? 0 : state->asking.seconds / per_trial;
    return (size_t)fmin(proposes_in_background(state) ? 2 + 2 * trials_per_answer : 1 + 8 * trials_per_answer,
                        LONGEST_LEAD);
}

/* How many more may be proposed now. A strategy that learns does not know the results of those that are
 * pending, so it is kept only as far ahead as keeps the builders and the device busy. */
static size_t room_ahead(const sweep *state)
{
    const sweep_options *options = sweep_options_of(state);
    size_t builders = evaluator_builders(evaluator_of(state)),
           pending = evaluator_pending(evaluator_of(state));
    size_t window = MAXIMUM(BUILDS_PER_BUILDER * builders, 1), least = 1;
    if (options->method->learns && is_pipelined(state)) {
        size_t lead = lead_of(state);
        window = MINIMUM(builders, options->most_unknown) + lead;
        least = proposes_in_background(state) ? 1 : lead;
    } else if (options->method->learns) {
        window = 1;
    }
    size_t left =
        (size_t)budget_evaluations_left(&state->limits, (int64_t)(sweep_known_count(state) + pending));
    return options->final_only || pending + least > window ? 0 : MINIMUM(window - pending, left);
}

/* ---- Proposing ---- */

/* Another part may have spent the shared budget meanwhile. */
static ktune_status submit_proposed(sweep *state)
{
    sweep_results *results = &state->results;
    TRY(sweep_results_extend(results, &state->so_far.taken));
    while (!state->has_converged && state->next_to_submit < results->configs.count &&
           budget_claim(&state->limits, 1)) {
        const uint32_t *config = results->configs.items[state->next_to_submit].config;
        bool is_default = state->default_config.found && memcmp(config, state->default_config.config,
                                                                results->tried.width * sizeof *config) == 0;
        TRY(sweep_results_mark_pending(results, state->next_to_submit++));
        TRY(evaluator_submit(evaluator_of(state), config, is_default));
    }
    return KTUNE_OK;
}

static ktune_status submit_seeds(sweep *state, size_t room)
{
    keyset *taken = &state->so_far.taken;
    for (size_t wanted = taken->count + room;
         taken->count < wanted && state->next_seed < state->seed_configs.count;) {
        const uint32_t *config = keyset_key(&state->seed_configs, state->next_seed++);
        if (search_owns(&state->so_far, config))
            TRY(keyset_add(taken, config, NULL));
    }
    return submit_proposed(state);
}

static ktune_status teach_search(sweep *state)
{
    for (size_t i = 0; i < state->unlearned.count; i++) {
        const compiled_report *next = &state->unlearned.items[i];
        TRY(model_learn(&state->cost_model, &state->instance,
                        state->results.configs.items[next->number].config, &next->report));
    }
    state->unlearned.count = 0;
    return sweep_results_teach(&state->results, &state->so_far);
}

static ktune_status take_proposals(sweep *state)
{
    bool held_up_device = proposer_signal(&state->asking) < 0;
    TRY(proposer_collect(&state->asking));
    size_t count = state->so_far.taken.count - state->results.configs.count;
    state->choice_ms = 1000 * state->asking.seconds / (double)MAXIMUM(count, 1);
    state->search_seconds += held_up_device ? state->asking.seconds : 0;
    state->is_exhausted = !count;
    state->has_converged = count && state->asking.converged && state->limits.is_default &&
                           (!state->so_far.part.count || sweep_known_count(state) >= LEAST_OF_A_SHARD);
    state->score_at_convergence = state->best.found ? config_score(&state->best) : INFINITY;
    return submit_proposed(state);
}

static ktune_status look_ahead(sweep *state)
{
    if (proposer_has_answer(&state->asking))
        TRY(take_proposals(state));
    /* One that was pending when the search converged may have proved it wrong. */
    if (state->has_converged && state->best.found &&
        config_score(&state->best) < WORTH_GOING_ON * state->score_at_convergence) {
        state->has_converged = false;
        TRY(submit_proposed(state));
    }
    for (size_t room; !state->asking.is_asked && !state->is_exhausted && !state->has_converged &&
                      (room = room_ahead(state));) {
        if (state->next_seed < state->seed_configs.count) {
            TRY(submit_seeds(state, room));
            continue;
        }
        TRY(teach_search(state));
        proposer_ask(&state->asking, is_pipelined(state) ? room : 1, proposes_in_background(state));
        if (proposer_signal(&state->asking) < 0)
            TRY(take_proposals(state));
    }
    return KTUNE_OK;
}

ktune_status explore_start(sweep *state)
{
    TRY(look_ahead(state));
    return state->asking.is_asked ? take_proposals(state) : KTUNE_OK;
}

/* ---- One trial: stored, learned from, and told ---- */

static ktune_status learn(sweep *state, const trial *outcome)
{
    uint32_t number = keyset_find(&state->results.tried, outcome->config);
    if (outcome->status == TRIAL_OK && keyset_has(&state->results.ever_wrong, outcome->config))
        log_write(sweep_log(state), KTUNE_LOG_WARNING,
                  "a configuration that was once wrong is right this time; it may have a race, and still "
                  "cannot win");
    TRY(sweep_note_result(state, outcome));
    state->results.configs.items[number].identity = outcome->identity;
    state->duplicates += outcome->is_duplicate;
    const scored_config *entry = sweep_results_correct(&state->results, outcome->config);
    if (entry && (!state->best.found || config_score(entry) < config_score(&state->best)))
        state->best = *entry;
    if (outcome->report.fits || outcome->status == TRIAL_RESOURCES)
        TRY(ARRAY_PUSH(&state->unlearned, (compiled_report){number, outcome->report}));
    TRY(sweep_note_failure(state, outcome->config, outcome->status, outcome->message));
    return ARRAY_PUSH(&state->trials, (new_trial){number, outcome->metrics.time.time_ms});
}

static ktune_status finish_trial(sweep *state, const trial *outcome)
{
    sweep_results_unmark_pending(&state->results, outcome->config);
    if (!outcome->concluded) {
        if (state->inconclusive++ == 0 || !sweep_is_replay(state))
            log_write(sweep_log(state), KTUNE_LOG_WARNING,
                      "a configuration is skipped, and nothing is stored for it: %s", outcome->message);
        return KTUNE_OK;
    }
    /* Lookups depend on these. */
    bool is_urgent = outcome->status == TRIAL_WRONG ||
                     (outcome->status == TRIAL_OK &&
                      (!state->best.found ||
                       objective_score(&objective_time, &outcome->metrics) < config_score(&state->best)));
    TRY(sweep_store_add_trial(&state->stored, outcome, is_urgent));
    TRY(learn(state, outcome));
    return state->listener.on_trial ? state->listener.on_trial(state->listener.context, state, outcome)
                                    : KTUNE_OK;
}

static ktune_status disqualify_control(sweep *state, const trial *outcome)
{
    text name = {0};
    system_print(&state->instance.hard, outcome->wrong_control, &name);
    log_write(sweep_log(state), KTUNE_LOG_WARNING,
              "%s worked before, but is wrong now, as with a data race: %s", text_string(&name),
              outcome->control_message);
    text_free(&name);
    TRY(sweep_disqualify(state, outcome->wrong_control, outcome->control_message));
    sweep_restart_evaluator(state, &state->best);
    return KTUNE_OK;
}

/* ---- The loop ---- */

/* 0 where there is none. At least one trial runs. */
static double deadline_of(const sweep *state)
{
    return state->limits.seconds > 0 && state->trials.count ? state->started + state->limits.seconds : 0;
}

static ktune_tune_end why_ended(const sweep *state, bool is_late)
{
    if (sweep_options_of(state)->final_only)
        return KTUNE_END_FINAL_ONLY;
    if (!budget_evaluations_left(&state->limits, (int64_t)sweep_known_count(state)))
        return KTUNE_END_EVALUATIONS;
    return is_late ? KTUNE_END_TIME : state->has_converged ? KTUNE_END_CONVERGED : KTUNE_END_EXHAUSTED;
}

static ktune_status run_trials(sweep *state, ktune_tune_end *ended)
{
    /* Where other hosts have results, or other shards will have. */
    bool needs_references = state->results.hosts.configs.count || state->so_far.part.count;
    for (;;) {
        wait_end end = {.deadline = deadline_of(state)};
        bool is_late = end.deadline > 0 && clock_seconds() >= end.deadline;
        trial outcome;
        TRY(cancel_check_poll(&sweep_options_of(state)->measuring.cancel));
        TRY(is_late ? KTUNE_OK : look_ahead(state));
        if (is_late || (!evaluator_pending(evaluator_of(state)) && !state->asking.is_asked)) {
            *ended = why_ended(state, is_late);
            return KTUNE_OK;
        }
        if (needs_references)
            TRY(sweep_take_host_references(state, false));
        needs_references = false;
        end.descriptor = proposer_signal(&state->asking);
        TRY(evaluator_next(evaluator_of(state), &end, &outcome));
        if (outcome.config)
            TRY(finish_trial(state, &outcome));
        if (outcome.wrong_control)
            TRY(disqualify_control(state, &outcome));
    }
}

typedef struct waiting {
    sweep_store *stored;
    cancel_check cancel;
} waiting;

/* The next trial may take long, or hang. */
static bool flush_while_waiting(void *context)
{
    const waiting *meanwhile = context;
    sweep_store_flush_if_due(meanwhile->stored);
    return meanwhile->cancel.is_cancelled && meanwhile->cancel.is_cancelled(meanwhile->cancel.context);
}

ktune_status explore_run(sweep *state, ktune_tune_end *ended)
{
    cancel_check *polled = &state->shared->options.measuring.cancel;
    waiting meanwhile = {&state->stored, *polled};
    *polled = (cancel_check){flush_while_waiting, &meanwhile};
    ktune_status status = run_trials(state, ended);
    *polled = meanwhile.cancel;
    evaluator_drop_pending(evaluator_of(state));
    proposer_close(&state->asking);
    if (status != KTUNE_DATABASE_FAILED)
        TRY(sweep_store_flush(&state->stored));
    return status;
}
