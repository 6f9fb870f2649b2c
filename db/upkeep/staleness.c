#include "db/upkeep/staleness.h"

#include <string.h>

#include "db/store/succession.h"

/* The series of a table that may be rivals of one. */
typedef struct group {
    store *db;
    const ranked_table *table;
    const series_key *key;
    succession history;
    staleness *result;
} group;

static bool is_member(const group *rivals, size_t index)
{
    const ranked_series *series = &rivals->table->series.items[index];
    return series->study_count && series_may_be_rivals(&series->key, rivals->key);
}

static bool can_supersede(const group *rivals, size_t index)
{
    return is_member(rivals, index) && ranked_series_has_winner(&rivals->table->series.items[index]);
}

static int64_t last_success(const ranked_series *series)
{
    int64_t date = 0;
    for (size_t i = 0; i < series->study_count; i++)
        date = series->studies[i].top_config_bytes ? MAXIMUM(date, series->studies[i].date) : date;
    return date;
}

static bool is_same_revision(const series_key *a, const series_key *b)
{
    return hash_equal(revision_id(a), revision_id(b));
}

/* A snapshot has only dates to go by, but it can only be listed, and not pruned. */
static ktune_status compare(group *rivals, size_t newer, size_t older, bool *supersedes)
{
    const ranked_series *all = rivals->table->series.items;
    if (!*rivals->db->snapshot.text)
        return succession_supersedes(rivals->db, &rivals->history, &all[newer].key, &all[older].key,
                                     supersedes);
    *supersedes = !is_same_revision(&all[newer].key, &all[older].key) &&
                  last_success(&all[newer]) > last_success(&all[older]);
    return KTUNE_OK;
}

static ktune_status find_if_superseded(group *rivals, size_t index)
{
    bool superseded = false;
    for (size_t i = 0; i < rivals->table->series.count && !superseded; i++)
        if (can_supersede(rivals, i))
            TRY(compare(rivals, i, index, &superseded));
    rivals->result[index] = superseded ? STALE_YES : STALE_NO;
    return KTUNE_OK;
}

static ktune_status compare_with_current(group *rivals, size_t index)
{
    const series_key *ours = &rivals->table->series.items[index].key;
    staleness *own = &rivals->result[index];
    for (size_t i = 0; i < rivals->table->series.count; i++) {
        if (rivals->result[i] > STALE_UNKNOWN || !can_supersede(rivals, i))
            continue;
        const series_key *current = &rivals->table->series.items[i].key;
        if (*own == STALE_YES && strcmp(current->version, ours->version) == 0)
            *own = STALE_SAME_CODE;
        if (*own != STALE_NO || is_same_revision(current, ours))
            continue;
        /* A series without a winner may be known to be the later one. */
        bool is_later = false;
        TRY(compare(rivals, index, i, &is_later));
        *own = is_later ? STALE_NO : STALE_UNKNOWN;
    }
    return KTUNE_OK;
}

static ktune_status judge_group(group *rivals)
{
    size_t count = rivals->table->series.count;
    if (!*rivals->db->snapshot.text)
        TRY(succession_load(rivals->db, rivals->key, &rivals->history));
    for (size_t i = 0; i < count; i++)
        if (is_member(rivals, i))
            TRY(find_if_superseded(rivals, i));
    for (size_t i = 0; i < count; i++)
        if (is_member(rivals, i))
            TRY(compare_with_current(rivals, i));
    return KTUNE_OK;
}

ktune_status staleness_judge(store *db, const ranked_table *table, staleness *result)
{
    for (size_t i = 0; i < table->series.count; i++)
        result[i] = STALE_NO;
    for (size_t i = 0; i < table->series.count; i++) {
        group rivals = {.db = db, .table = table, .key = &table->series.items[i].key, .result = result};
        size_t first = 0;
        while (first < i && !is_member(&rivals, first))
            first++;
        if (first < i || !is_member(&rivals, i))
            continue;
        ktune_status status = judge_group(&rivals);
        succession_free(&rivals.history);
        TRY(status);
    }
    return KTUNE_OK;
}
