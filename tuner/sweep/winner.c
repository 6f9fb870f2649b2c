#include "tuner/sweep/winner.h"

#include "tuner/sweep/final_round.h"
#include "tuner/sweep/goal_winner.h"
#include "tuner/sweep/leader_audit.h"
#include "tuner/sweep/retime.h"

static const scored_config *default_result(const sweep *state)
{
    return state->default_config.found ? sweep_results_correct(&state->results, state->default_config.config)
                                       : NULL;
}

static ktune_status choose_finalists(sweep *state, finalist_list *chosen)
{
    /* The present winner takes part even where the caller's conditions exclude it, since the round decides
     * for every lookup. */
    constraint_system whole = sweep_unrestricted(state);
    scored_config winner;
    bool undecided = false;
    TRY(sweep_store_is_undecided(&state->stored, &undecided));
    if (undecided)
        TRY(sweep_adjust_to_this_host(state));
    if (undecided && state->results.hosts.configs.count)
        TRY(sweep_take_host_references(state, true));
    TRY(sweep_store_winner(&state->stored, &whole, &winner));
    return finalists_choose(&state->results, &state->stored, &winner, default_result(state), undecided,
                            chosen);
}

/* The round is stored from its first member that passes the audit, unless `all_wrong`. */
static ktune_status hold_final_round(sweep *state, bool *all_wrong)
{
    finalist_list chosen;
    round_outcome outcome;
    TRY(choose_finalists(state, &chosen));
    if (chosen.count < 2)
        return KTUNE_OK;
    state->finalists = chosen.count;
    TRY(sweep_announce(state, KTUNE_TUNE_FINAL_ROUND));
    ktune_status status = final_round_run(state->shared->evaluator, state->instance.kernel, &chosen,
                                          &state->so_far.random, sweep_log(state), &state->memory, &outcome);
    const char *cause = status ? arena_string(&state->memory, error_message()) : "";
    for (size_t i = 0; i < outcome.wrong_count; i++)
        TRY(sweep_disqualify(state, outcome.wrong[i].member.config, outcome.wrong[i].reason));
    if (status)
        return cause ? FAIL(status, "%s", cause) : KTUNE_NO_MEMORY;
    for (size_t first = 0; first < outcome.finished.count; first++) {
        bool passes = false;
        TRY(audit_leader(state, &outcome.finished.members[outcome.order[first]], &passes));
        if (passes)
            return sweep_store_add_round(&state->stored, outcome.finished.members, outcome.times,
                                         outcome.order + first, outcome.finished.count - first);
    }
    *all_wrong = true;
    return KTUNE_OK;
}

/* The ranking may put first one that was in no round, as when there was none, or all its members were wrong.
 * Those that are left then need a round of their own. */
static ktune_status find_audited_winner(sweep *state)
{
    for (bool has_failure = true; has_failure;) {
        has_failure = false;
        TRY(hold_final_round(state, &has_failure));
        for (bool passes = false; !passes; has_failure |= !passes) {
            scored_config leader;
            TRY(sweep_store_winner(&state->stored, &state->instance.hard, &leader));
            passes = !leader.found || keyset_has(&state->results.ever_wrong, leader.config);
            if (!passes)
                TRY(audit_leader(state, &leader, &passes));
        }
        if (has_failure)
            sweep_restart_evaluator(state, &state->best);
    }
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
    sweep_restart_evaluator(state, NULL);
    TRY(evaluator_run(state->shared->evaluator, winner.config, &outcome));
    if (outcome.concluded && outcome.status == TRIAL_WRONG)
        return sweep_disqualify(state, winner.config, outcome.message);
    return outcome.concluded && outcome.status == TRIAL_OK
               ? sweep_store_add_trial(&state->stored, &outcome, true)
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

ktune_status winner_decide(sweep *state)
{
    const sweep_options *options = sweep_options_of(state);
    if (options->is_shard)
        TRY(store_shard_leader(state));
    if (options->final_only && !state->reused)
        return FAIL(KTUNE_NO_CONFIGURATION,
                    "there are no results for this device and size to hold a final round among; name the "
                    "remote that has the shards' results, or fetch them with `ktune db sync`");
    bool is_final = !options->part.count && !sweep_is_replay(state);
    if (is_final) {
        TRY(measure_winner_if_superseded(state));
        TRY(find_audited_winner(state));
    }
    TRY(goal_winner_find(state, is_final));
    if (state->trials.count && !sweep_is_replay(state)) {
        time_spent spent = sweep_time_spent(state);
        TRY(sweep_store_add_time_spent(&state->stored, &spent));
    }
    if (!options->part.count)
        TRY(sweep_store_add_completion(&state->stored));
    TRY(sweep_store_winner(&state->stored, &state->instance.hard, &state->best));
    TRY(find_default_result(state));
    if (sweep_winner(state)->found)
        state->shared->last_winner = *sweep_winner(state);
    /* A part may well have no correct configuration, and its job must not fail for that. */
    if (!state->best.found && !options->part.count)
        return FAIL(KTUNE_NO_CONFIGURATION, "none of the %zu configurations tried is correct",
                    sweep_known_count(state));
    return sweep_winner(state)->found || options->part.count ? KTUNE_OK : goal_winner_refuse(state);
}
