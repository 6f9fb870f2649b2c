#include "tuner/sweep/goal_winner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/sweep/leader_audit.h"
#include "tuner/sweep/retime.h"

enum { ENERGY_FINALISTS = 4, ENERGY_TURNS = 2 };

static const double WITHIN_NOISE = 1.1; /* of the lowest energy */

static scored_config scored_from(const goal_entry *entry)
{
    scored_config result = {.found = true, .metrics = entry->metrics};
    memcpy(result.config, entry->config, sizeof result.config);
    return result;
}

/* A GPU draws more as it warms up, so the leaders take turns at more readings. The median of each one's
 * counts. */
static ktune_status meter_leaders_again(sweep *state, const goal_ranking *ranked)
{
    size_t count = 0;
    while (count < MINIMUM(ranked->count, ENERGY_FINALISTS) &&
           goal_positive_score(ranked->items[count].score) <=
               WITHIN_NOISE * goal_positive_score(ranked->items[0].score))
        count++;
    for (size_t turn = 0; count > 1 && turn < ENERGY_TURNS * count; turn++) {
        const uint32_t *config =
            ranked->items[turn / count % 2 ? turn % count : count - 1 - turn % count].config;
        trial outcome;
        sweep_restart_evaluator(state, NULL);
        TRY(evaluator_run(state->shared->evaluator, config, &outcome));
        if (outcome.concluded && outcome.status == TRIAL_WRONG)
            TRY(sweep_disqualify(state, config, outcome.message));
        else if (outcome.concluded && outcome.status == TRIAL_OK)
            TRY(sweep_store_add_trial(&state->stored, &outcome, true));
    }
    return KTUNE_OK;
}

static ktune_status choose_goal_winner(sweep *state, bool is_final, goal_ranking *ranked)
{
    TRY(sweep_store_rank(&state->stored, sweep_goal(state), ranked));
    if (is_final && sweep_options_of(state)->measuring.meters_energy &&
        (state->trials.count || sweep_options_of(state)->final_only)) {
        TRY(meter_leaders_again(state, ranked));
        TRY(sweep_store_rank(&state->stored, sweep_goal(state), ranked));
    }
    state->goal_best.found = false;
    for (size_t i = 0; i < ranked->count && !state->goal_best.found; i++) {
        scored_config leader = scored_from(&ranked->items[i]);
        TRY(is_final ? audit_leader(state, &leader, &leader.found) : KTUNE_OK);
        state->goal_best = leader;
    }
    return KTUNE_OK;
}

ktune_status goal_winner_find(sweep *state, bool is_final)
{
    goal_ranking ranked = {0};
    ktune_status status =
        goal_is_time(sweep_goal(state)) ? KTUNE_OK : choose_goal_winner(state, is_final, &ranked);
    free(ranked.items);
    return status;
}

ktune_status goal_winner_refuse(sweep *state)
{
    const tuning_goal *goal = sweep_goal(state);
    const sweep_results *results = &state->results;
    size_t correct = 0;
    double least[METRIC_COUNT];
    for (metric_id m = 0; m < METRIC_COUNT; m++)
        least[m] = NAN;
    for (const scored_config *next = results->configs.items;
         next < results->configs.items + results->configs.count; next++) {
        correct += next->found;
        for (metric_id m = 0; m < METRIC_COUNT && next->found; m++)
            least[m] =
                metrics_has(&next->metrics, m) ? fmin(least[m], metrics_get(&next->metrics, m)) : least[m];
    }
    error_set("none of the %zu correct configurations %s %s", correct,
              goal->require ? "meets" : "has a value for", goal->require ? goal->require : goal->objective);
    for (metric_id m = 0; m < METRIC_COUNT; m++) {
        if (goal_needs(goal, m) && isnan(least[m]))
            error_append("; none has a measured %s", metric_table[m].name);
        else if (goal_needs(goal, m))
            error_append("; the lowest %s is %.3g", metric_table[m].name, least[m]);
    }
    if (!goal->require && !expr_find_variable(goal->minimised, SLOT_MEASURED, METRIC_COUNT))
        error_append("; it must be a number");
    return KTUNE_NO_CONFIGURATION;
}
