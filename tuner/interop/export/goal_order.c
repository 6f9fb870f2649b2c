#include "tuner/interop/export/goal_order.h"

#include <math.h>
#include <stdlib.h>

#include "db/ranking/measured.h"
#include "planner/lookup/goal_ranking.h"
#include "tuner/interop/export/stored_values.h"

typedef struct scorer {
    const tuning_goal *goal;
    arena memory;
    stored_values stored;
    goal_ranking ranked;
    ARRAY(const char *) configs; /* by an entry's `place` */
} scorer;

static ktune_status score_entry(void *context, const finalist *entry, bool *done)
{
    scorer *state = context;
    pair_list config;
    *done = false;
    TRY(pairs_parse(&state->memory, entry->config, &config));
    double score = goal_score_of(state->goal, stored_values_select(&state->stored, config, &entry->metrics),
                                 &entry->metrics);
    if (isnan(score))
        return KTUNE_OK;
    const char *kept = arena_string(&state->memory, entry->config);
    TRY(ARRAY_PUSH(&state->ranked,
                   (goal_entry){.metrics = entry->metrics, .score = score, .place = state->configs.count}));
    return kept ? ARRAY_PUSH(&state->configs, kept) : KTUNE_NO_MEMORY;
}

static ktune_status score_study(scorer *state, store *db, selected_study study,
                                const kernel_template *template)
{
    pair_list settings, sizes;
    TRY(pairs_parse(&state->memory, study.key->settings, &settings));
    TRY(pairs_parse(&state->memory, study.row->sizes, &sizes));
    stored_values_open(&state->stored, template, settings, sizes);
    ktune_status status = ranking_each_measured(db, study.row->study, score_entry, state);
    stored_values_close(&state->stored);
    return status;
}

ktune_status goal_order_each(store *db, selected_study study, const kernel_template *template,
                             const tuning_goal *goal, ranking_visitor visit, void *context)
{
    scorer state = {.goal = goal};
    ktune_status status = score_study(&state, db, study, template);
    goal_ranking_sort(goal, &state.ranked);
    bool done = false;
    for (size_t i = 0; i < state.ranked.count && !status && !done; i++) {
        const goal_entry *next = &state.ranked.items[i];
        status =
            visit(context, &(finalist){.config = state.configs.items[next->place], .metrics = next->metrics},
                  &done);
    }
    free(state.ranked.items);
    free((void *)state.configs.items);
    arena_free(&state.memory);
    return status;
}
