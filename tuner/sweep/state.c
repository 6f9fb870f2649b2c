#include "tuner/sweep/state.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

ktune_status sweep_announce(const sweep *state, ktune_tune_event event)
{
    return state->listener.on_event ? state->listener.on_event(state->listener.context, state, event)
                                    : KTUNE_OK;
}

constraint_system sweep_unrestricted(const sweep *state)
{
    constraint_system whole = state->instance.hard;
    whole.constraints = state->instance.kernel->constraints.items;
    whole.constraint_count = state->instance.kernel->constraints.hard_count;
    return whole;
}

/* One that misses the requirement is to the search as one that failed. */
static double score_for_goal(sweep *state, const trial *outcome)
{
    scored_config *best = &state->goal_best;
    size_t bytes = state->results.tried.width * sizeof *outcome->config;
    if (outcome->status == TRIAL_WRONG && memcmp(best->config, outcome->config, bytes) == 0)
        best->found = false;
    if (outcome->status != TRIAL_OK || keyset_has(&state->results.ever_wrong, outcome->config))
        return INFINITY;
    instance_select(&state->instance, outcome->config);
    double score = goal_positive_score(goal_score(sweep_goal(state), &state->instance, &outcome->metrics));
    if (score < (best->found ? state->goal_score : INFINITY)) {
        *best = (scored_config){.found = true, .metrics = outcome->metrics};
        memcpy(best->config, outcome->config, bytes);
        state->goal_score = score;
    }
    return score;
}

ktune_status sweep_note_result(sweep *state, const trial *outcome)
{
    double score = outcome->steady_score;
    state->results.is_guided = state->listener.score || !goal_is_time(sweep_goal(state));
    if (!goal_is_time(sweep_goal(state)))
        score = score_for_goal(state, outcome);
    if (outcome->status == TRIAL_OK && state->listener.score)
        TRY(state->listener.score(state->listener.context, state, outcome, &score));
    return sweep_results_note(&state->results, outcome->config, outcome->status, &outcome->metrics, score);
}

ktune_status sweep_note_failure(sweep *state, const uint32_t *config, trial_status status,
                                const char *message)
{
    if (status == TRIAL_OK || state->first_failure.config)
        return KTUNE_OK;
    trial kept = {.config = arena_copy(&state->memory, config, state->results.tried.width * sizeof *config),
                  .status = status,
                  .message = arena_string(&state->memory, message ? message : "")};
    if (!kept.config || !kept.message)
        return KTUNE_NO_MEMORY;
    state->first_failure = kept;
    return KTUNE_OK;
}

/* Not the best, where there is a choice: its audit would compare it with itself. */
static const uint32_t *find_baseline(const sweep *state)
{
    const sweep_results *results = &state->results;
    if (state->excluded_default.found)
        return state->excluded_default.config;
    if (state->default_config.found && sweep_results_correct(results, state->default_config.config))
        return state->default_config.config;
    for (size_t i = 0; i < results->configs.count; i++)
        if (sweep_results_correct(results, results->configs.items[i].config))
            return results->configs.items[i].config;
    return state->known_correct.found ? state->known_correct.config : NULL;
}

void sweep_restart_evaluator(sweep *state, const scored_config *rival)
{
    const scored_config *known = &state->known_correct;
    evaluator_begin(state->shared->evaluator,
                    &(judge_start){.instance = &state->instance,
                                   .known_correct = known->found ? known->config : NULL,
                                   .known_correct_ms = known->metrics.time.time_ms,
                                   .baseline = find_baseline(state),
                                   .best_score = rival && rival->found ? config_score(rival) : 0,
                                   .audits = rival && !sweep_options_of(state)->skips_audit});
}

time_spent sweep_time_spent(const sweep *state)
{
    time_spent now =
        state->shared->evaluator ? *evaluator_time_spent(state->shared->evaluator) : (time_spent){0};
    now.seconds[ACTIVITY_SEARCH] += state->search_seconds;
    return time_spent_since(&now, &state->spent_before, clock_seconds() - state->started);
}
