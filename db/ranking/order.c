#include "db/ranking/order.h"

#include <math.h>

#include "db/ranking/hosts.h"
#include "db/ranking/snapshot_list.h"
#include "db/store/sql.h"

/* A result that a round has not seen ranks first if it scores below this fraction of the best finalist. */
static const double CLEARLY_BETTER = 0.98;

ktune_status ranking_each_wrong(store *db, int64_t study, ranking_visitor visit, void *context)
{
    if (*db->snapshot.text)
        return snapshot_each(db, study, LIST_WRONG, visit, context);
    sqlite3_stmt *rows = NULL;
    bool done = false;
    ktune_status status = sql_query(
        db, &rows,
        "SELECT DISTINCT config FROM measurement WHERE study = ? AND " SQL_IS_WRONG " ORDER BY config", "i",
        study);
    while (!done && sql_next(db, rows, &status))
        status = visit(context, &(finalist){.config = sql_text(rows, 0)}, &done);
    sql_stop(db, rows);
    return status;
}

static ktune_status collect_config(void *context, const finalist *entry, bool *done)
{
    *done = false;
    return keyset_add_string(context, entry->config, NULL);
}

typedef struct walk {
    ranking_visitor visit;
    void *context;
    keyset skipped;
    bool done;
} walk;

static ktune_status visit_once(walk *state, const finalist *entry)
{
    hash config = hash_of_string(entry->config);
    if (state->done || keyset_has(&state->skipped, &config))
        return KTUNE_OK;
    TRY(keyset_add(&state->skipped, &config, NULL));
    return state->visit(state->context, entry, &state->done);
}

static ktune_status visit_rows(store *db, walk *state, const char *sql, int64_t key, double factor)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, sql, "i", key);
    while (!state->done && sql_next(db, rows, &status)) {
        finalist entry = {.config = sql_text(rows, 0), .metrics = sql_scored_metrics(db, rows, 1)};
        metrics_scale(&entry.metrics, db->goal->minimised, factor);
        status = visit_once(state, &entry);
    }
    sql_stop(db, rows);
    return status;
}

#define ENTRY_ROWS "SELECT config, {scored} FROM measurement WHERE "

static ktune_status visit_members(walk *state, const final_round *last)
{
    for (size_t i = 0; i < last->member_count; i++)
        TRY(visit_once(state, &last->members[i]));
    return KTUNE_OK;
}

static ktune_status visit_corrected(store *db, walk *state, const compared_config *entry)
{
    return visit_rows(db, state, ENTRY_ROWS "serial = ?", entry->serial, entry->score / entry->measured);
}

static int compare_scores(const void *left, const void *right)
{
    const compared_config *a = *(const compared_config *const *)left,
                          *b = *(const compared_config *const *)right;
    return a->score != b->score ? THREE_WAY(a->score, b->score) : THREE_WAY(a, b);
}

/* The score below which a configuration goes before the round's members; 0 where none may. */
static ktune_status find_threshold(store *db, int64_t study, const final_round *last,
                                   const host_comparison *compared, double *threshold)
{
    bool undecided = false;
    TRY(store_is_undecided(db, study, &undecided));
    *threshold = undecided && last->member_count ? INFINITY : 0;
    for (size_t i = 0; i < last->member_count; i++) {
        const compared_config *member = hosts_find(compared, last->members[i].config);
        *threshold = member ? fmin(*threshold, CLEARLY_BETTER * member->score) : *threshold;
    }
    return KTUNE_OK;
}

static ktune_status walk_hosts(store *db, int64_t study, walk *state, const final_round *last,
                               const host_comparison *compared, arena *memory)
{
    size_t count = compared->configs.count;
    double threshold = 0;
    const compared_config **order = ARENA_NEW(memory, const compared_config *, count);
    if (!order)
        return KTUNE_NO_MEMORY;
    TRY(find_threshold(db, study, last, compared, &threshold));
    for (size_t i = 0; i < count; i++)
        order[i] = &compared->configs.items[i];
    array_sort(order, count, sizeof(const compared_config *), compare_scores);
    for (size_t i = 0; i < count && !state->done && order[i]->score < threshold; i++)
        if (order[i]->linked)
            TRY(visit_corrected(db, state, order[i]));
    TRY(visit_members(state, last));
    for (size_t i = 0; i < count && !state->done; i++)
        TRY(visit_corrected(db, state, order[i]));
    return KTUNE_OK;
}

static ktune_status walk_study(store *db, int64_t study, walk *state, host_comparison *compared,
                               arena *memory)
{
    final_round last;
    TRY(ranking_each_wrong(db, study, collect_config, &state->skipped));
    TRY(store_last_round(db, study, memory, &last));
    TRY(hosts_compare(db, study, last.made.host, compared));
    if (compared->configs.count)
        return walk_hosts(db, study, state, &last, compared, memory);
    TRY(visit_members(state, &last));
    /* Ties go by id, so that every copy of the same facts has the same order. */
    return visit_rows(db, state, ENTRY_ROWS "study = ? AND status = 0 ORDER BY {score}, config, id", study,
                      1);
}

ktune_status ranking_each(store *db, int64_t study, ranking_visitor visit, void *context)
{
    if (*db->snapshot.text)
        return snapshot_each(db, study, LIST_CORRECT, visit, context);
    walk state = {visit, context, {.width = HASH_WORDS}, false};
    host_comparison compared = {0};
    arena memory = {0};
    ktune_status status = walk_study(db, study, &state, &compared, &memory);
    hosts_free(&compared);
    keyset_free(&state.skipped);
    arena_free(&memory);
    return status;
}

typedef struct winner_search {
    arena *memory;
    const char **config;
} winner_search;

static ktune_status keep_winner(void *context, const finalist *entry, bool *done)
{
    const winner_search *state = context;
    *done = true;
    return (*state->config = arena_string(state->memory, entry->config)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status ranking_winner(store *db, int64_t study, arena *memory, const char **config)
{
    *config = NULL;
    return ranking_each(db, study, keep_winner, &(winner_search){memory, config});
}

ktune_status ranking_each_failure(store *db, int64_t study, ranking_visitor visit, void *context)
{
    if (*db->snapshot.text)
        return snapshot_each(db, study, LIST_FAILED, visit, context);
    walk state = {visit, context, {.width = HASH_WORDS}, false};
    ktune_status status = visit_rows(
        db, &state, ENTRY_ROWS "study = ? AND status BETWEEN 1 AND 5 ORDER BY config, id", study, 1);
    keyset_free(&state.skipped);
    return status;
}
