/* A study's correct configurations in the order of a goal. Sweeps and lookups both use it, and so agree. */
#ifndef PLANNER_LOOKUP_GOAL_RANKING_H
#define PLANNER_LOOKUP_GOAL_RANKING_H

#include "base/keyset.h"
#include "db/store/store.h"
#include "planner/instance/goal.h"

typedef struct goal_entry {
    uint32_t config[KTUNE_MAX_PARAMETERS];
    metrics metrics;
    double score;
    size_t place; /* in the ranking by time */
} goal_entry;

typedef ARRAY(goal_entry) goal_ranking;

/* Those that are valid in the instance and meet the requirement, the best first. The caller frees the items
 * whatever the outcome. `unmet`, unless NULL, gets those that are known to miss the requirement. */
ktune_status goal_rank(const tuning_goal *goal, kernel_instance *instance, store *db, int64_t study,
                       goal_ranking *result, keyset *unmet);
/* Puts entries that have their scores, and are in the order of their places, in that order. */
void goal_ranking_sort(const tuning_goal *goal, goal_ranking *result);

#endif
