#include "db/ranking/measured.h"

#include <stdlib.h>

#include "db/ranking/snapshot_list.h"
#include "db/store/readings.h"
#include "db/store/sql.h"

typedef struct energy_reading {
    uint32_t config;
    double joules;
} energy_reading;

typedef struct merger {
    keyset configs;      /* the hashes of their texts */
    ARRAY(metrics) most; /* by number in `configs` */
    ARRAY(energy_reading) energies;
    ranking_visitor visit;
    void *context;
} merger;

static ktune_status merge_measurement(void *context, const measurement *fact)
{
    merger *state = context;
    hash name = hash_of_string(fact->config);
    uint32_t number = 0;
    if (fact->status != TRIAL_OK)
        return KTUNE_OK;
    TRY(keyset_add(&state->configs, &name, &number));
    if (number == state->most.count)
        TRY(ARRAY_PUSH(&state->most, fact->metrics));
    metrics *most = &state->most.items[number];
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        if (metrics_has(&fact->metrics, i))
            metrics_set(most, i, MAXIMUM(metrics_get(most, i), metrics_get(&fact->metrics, i)));
    return fact->metrics.energy_j > 0
               ? ARRAY_PUSH(&state->energies, (energy_reading){number, fact->metrics.energy_j})
               : KTUNE_OK;
}

static int by_config_and_energy(const void *left, const void *right)
{
    const energy_reading *a = left, *b = right;
    return a->config != b->config ? THREE_WAY(a->config, b->config) : THREE_WAY(a->joules, b->joules);
}

static void take_median_energies(merger *state)
{
    const energy_reading *all = state->energies.items;
    array_sort(state->energies.items, state->energies.count, sizeof *all, by_config_and_energy);
    for (size_t first = 0, end = 0; first < state->energies.count; first = end) {
        while (end < state->energies.count && all[end].config == all[first].config)
            end++;
        state->most.items[all[first].config].energy_j =
            (all[(first + end - 1) / 2].joules + all[(first + end) / 2].joules) / 2;
    }
}

static ktune_status visit_merged(void *context, const finalist *entry, bool *done)
{
    const merger *state = context;
    hash name = hash_of_string(entry->config);
    uint32_t number = keyset_find(&state->configs, &name);
    finalist merged = *entry;
    if (number != KEYSET_ABSENT)
        merged.metrics = state->most.items[number];
    merged.metrics.time = entry->metrics.time;
    merged.metrics.work = entry->metrics.work;
    return state->visit(state->context, &merged, done);
}

static ktune_status each_from_facts(store *db, int64_t study, ranking_visitor visit, void *context)
{
    merger state = {.configs.width = HASH_WORDS, .visit = visit, .context = context};
    ktune_status status = store_each_measurement(db, study, merge_measurement, &state);
    take_median_energies(&state);
    if (!status)
        status = ranking_each(db, study, visit_merged, &state);
    keyset_free(&state.configs);
    free(state.most.items);
    free(state.energies.items);
    return status;
}

ktune_status ranking_has_readings(store *db, int64_t study, bool *has)
{
    sqlite3_stmt *rows = NULL;
    *has = false;
    if (*db->snapshot.text)
        return snapshot_has_list(db, study, LIST_MEASURED, has);
    ktune_status status =
        sql_query(db, &rows, "SELECT extra FROM measurement WHERE study = ? AND status = 0 AND extra NOTNULL",
                  "i", study);
    while (sql_next(db, rows, &status)) {
        measurement fact = {0};
        const char *extra = sqlite3_column_blob(rows, 0);
        readings_read(extra, (size_t)sqlite3_column_bytes(rows, 0), &fact);
        for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++)
            *has |= metrics_has(&fact.metrics, i);
    }
    return status;
}

ktune_status ranking_each_with_readings(store *db, int64_t study, ranking_visitor visit, void *context)
{
    bool has = false;
    if (*db->snapshot.text)
        return snapshot_each(db, study, LIST_MEASURED, visit, context);
    TRY(ranking_has_readings(db, study, &has));
    return has ? each_from_facts(db, study, visit, context) : KTUNE_OK;
}

ktune_status ranking_each_measured(store *db, int64_t study, ranking_visitor visit, void *context)
{
    bool has_list = false;
    if (!*db->snapshot.text)
        return each_from_facts(db, study, visit, context);
    TRY(snapshot_has_list(db, study, LIST_MEASURED, &has_list));
    return snapshot_each(db, study, has_list ? LIST_MEASURED : LIST_CORRECT, visit, context);
}
