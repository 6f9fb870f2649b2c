#include "planner/lookup/goal_ranking.h"

#include <math.h>

#include "db/ranking/measured.h"

/* Of the time of one that a final round has put first: a single trial must be this much faster to beat it. */
static const double CLEARLY_FASTER = 0.8;

typedef struct ranker {
    const tuning_goal *goal;
    kernel_instance *instance;
    goal_ranking *out;
    keyset *unmet;
} ranker;

static ktune_status consider(void *context, const finalist *entry, bool *done)
{
    const ranker *state = context;
    goal_entry next = {.metrics = entry->metrics, .place = state->out->count};
    bool fits = false;
    *done = false;
    TRY(kernel_read_config(state->instance->kernel, entry->config, next.config, &fits));
    if (!fits || !instance_accepts(state->instance, next.config))
        return KTUNE_OK;
    next.score = goal_score(state->goal, state->instance, &next.metrics);
    if (!isnan(next.score))
        return ARRAY_PUSH(state->out, next);
    bool is_unmet = state->unmet && state->goal->required &&
                    goal_value(&state->instance->values, state->goal->required) == 0;
    return is_unmet ? keyset_add(state->unmet, next.config, NULL) : KTUNE_OK;
}

static int by_score(const void *left, const void *right)
{
    const goal_entry *a = left, *b = right;
    return a->score != b->score ? THREE_WAY(a->score, b->score) : THREE_WAY(a->place, b->place);
}

void goal_ranking_sort(const tuning_goal *goal, goal_ranking *result)
{
    /* A final round's members rank before all others. Its best that meets the requirement may have been there
     * only as the default, and far from the fastest that does. */
    size_t first = !goal->minimised && result->count ? 1 : 0;
    for (size_t i = 1; i < result->count && first; i++)
        first = result->items[i].score >= CLEARLY_FASTER * result->items[0].score;
    if (result->count > first)
        array_sort(result->items + first, result->count - first, sizeof *result->items, by_score);
}

ktune_status goal_rank(const tuning_goal *goal, kernel_instance *instance, store *db, int64_t study,
                       goal_ranking *result, keyset *unmet)
{
    TRY(ranking_each_measured(db, study, consider, &(ranker){goal, instance, result, unmet}));
    goal_ranking_sort(goal, result);
    return KTUNE_OK;
}
