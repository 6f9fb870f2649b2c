#include "tuner/sweep/finalists.h"

#include <stdlib.h>
#include <string.h>

/* Three places are kept for the fastest as measured, the present winner and the default. */
enum { LEADERS = FINAL_MAX_MEMBERS - 3 };

static const double WITHIN_REACH = 1.2; /* of the best score */

/* Returns its number. */
static size_t enter(const sweep_results *results, finalist_list *list, const scored_config *entry)
{
    for (size_t i = 0; i < list->count; i++)
        if (memcmp(list->members[i].config, entry->config, results->tried.width * sizeof(uint32_t)) == 0)
            return i;
    list->members[list->count] = *entry;
    return list->count++;
}

static bool duplicates_any(const scored_config *configs, const size_t *others, size_t count, size_t number)
{
    for (size_t i = 0; i < count && !hash_equal(configs[number].identity, (hash){0}); i++)
        if (hash_equal(configs[others[i]].identity, configs[number].identity))
            return true;
    return false;
}

/* The fastest as measured comes first; then those that are fastest with the drift taken out. */
static void enter_leaders(const sweep_results *results, finalist_list *list)
{
    const scored_config *configs = results->configs.items, *fastest = NULL;
    const double *scores = results->scores.items;
    size_t leaders[LEADERS + 1], count = 0;
    for (size_t i = 0; i < results->configs.count; i++) {
        if (!configs[i].found || duplicates_any(configs, leaders, count, i))
            continue;
        if (!fastest || config_score(&configs[i]) < config_score(fastest))
            fastest = &configs[i];
        size_t at = count;
        for (; at > 0 && scores[leaders[at - 1]] > scores[i]; at--)
            leaders[at] = leaders[at - 1];
        leaders[at] = i;
        count = MINIMUM(count + 1, LEADERS);
    }
    if (fastest)
        enter(results, list, fastest);
    for (size_t i = 0; i < count && scores[leaders[i]] <= WITHIN_REACH * scores[leaders[0]]; i++)
        enter(results, list, &configs[leaders[i]]);
}

typedef struct shard_leaders {
    const sweep_results *results;
    ARRAY(costed) found; /* by number in `taken` */
} shard_leaders;

static ktune_status note_shard_leader(void *context, const uint32_t *config)
{
    shard_leaders *leaders = context;
    const scored_config *result = sweep_results_correct(leaders->results, config);
    if (!result)
        return KTUNE_OK;
    return ARRAY_PUSH(&leaders->found,
                      (costed){config_score(result), (uint32_t)(result - leaders->results->configs.items)});
}

/* Shards of one host may have run on different GPUs, or under different loads, which no correction sees. So
 * their leaders get the places that are left, however far behind they seem. */
static ktune_status enter_shard_leaders(const sweep_results *results, sweep_store *stored,
                                        finalist_list *list)
{
    shard_leaders leaders = {.results = results};
    ktune_status status = sweep_store_each_shard_leader(stored, note_shard_leader, &leaders);
    array_sort(leaders.found.items, leaders.found.count, sizeof(costed), costed_compare);
    for (size_t i = 0; i < leaders.found.count && list->count < FINAL_MAX_MEMBERS; i++)
        enter(results, list, &results->configs.items[leaders.found.items[i].config]);
    free(leaders.found.items);
    return status;
}

ktune_status finalists_choose(const sweep_results *results, sweep_store *stored, const scored_config *winner,
                              const scored_config *default_result, bool undecided, finalist_list *chosen)
{
    final_round last;
    const finalist *member = NULL;
    bool is_needed = false;
    *chosen = (finalist_list){.incumbent = SIZE_MAX};
    TRY(sweep_store_last_round(stored, &last));
    enter_leaders(results, chosen);
    for (size_t i = 0; i < chosen->count; i++) {
        TRY(sweep_store_find_member(stored, &last, chosen->members[i].config, &member));
        is_needed = is_needed || ((undecided || i == 0) && !member);
    }
    if (winner->found && chosen->count) {
        size_t number = enter(results, chosen, winner);
        TRY(sweep_store_find_member(stored, &last, winner->config, &member));
        chosen->incumbent = member ? number : SIZE_MAX;
        is_needed = is_needed || (undecided && !member);
    }
    if (!is_needed) {
        chosen->count = 0;
        return KTUNE_OK;
    }
    if (default_result)
        enter(results, chosen, default_result);
    return enter_shard_leaders(results, stored, chosen);
}
