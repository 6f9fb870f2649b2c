#include "db/ranking/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "db/store/sql.h"

typedef struct packer {
    store *db;
    int64_t series;
    int count;
    text packed, pair;
} packer;

static ktune_status number_pair(packer *state, int64_t *number)
{
    TRY(text_status(&state->pair));
    TRY(sql_run(state->db, number, "SELECT number + 1 FROM pair WHERE series = ? AND pair = ?", "it",
                state->series, state->pair.data));
    if ((*number)-- > 0)
        return KTUNE_OK;
    return sql_run(state->db, number,
                   "INSERT INTO pair SELECT ?1, ?2, count(*) FROM pair WHERE series = ?1 RETURNING number",
                   "it", state->series, state->pair.data);
}

static ktune_status pack_top_config(void *context, const finalist *entry, bool *done)
{
    packer *state = context;
    top_config next = {.metrics = entry->metrics};
    for (const char *at = entry->config; *at && next.pair_count < RANKING_MAX_PAIRS; at += *at == ',') {
        size_t length = pair_length(at);
        int64_t number = 0;
        text_truncate(&state->pair, 0);
        text_append(&state->pair, at, length);
        TRY(number_pair(state, &number));
        next.pairs[next.pair_count++] = (uint32_t)number;
        at += length;
    }
    top_config_pack(&next, &state->packed);
    *done = ++state->count == RANKING_DEPTH;
    return text_status(&state->packed);
}

static ktune_status write_row(packer *state, int64_t study)
{
    store *db = state->db;
    bool partial = false;
    sqlite3_stmt *rows = NULL;
    TRY(sql_run(db, &state->series, "SELECT series FROM study WHERE study = ?", "i", study));
    TRY(store_is_partial(db, study, &partial));
    /* Copies of an imported measurement differ in their dates, but each import's completion is a fact. */
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT coalesce(max(iif(" SQL_IS_IMPORTED ", NULL, date)),"
                  " (SELECT max(date) FROM completion WHERE study = ?1), max(date)),"
                  " sum(status = 0), sum(status != 0), (SELECT sizes FROM study WHERE study = ?1)"
                  " FROM measurement WHERE study = ?1 GROUP BY study",
                  "i", study);
    while (sql_next(db, rows, &status)) {
        ranked_study row = {.partial = partial,
                            .date = sqlite3_column_int64(rows, 0),
                            .successes = sqlite3_column_int64(rows, 1),
                            .failures = sqlite3_column_int64(rows, 2),
                            .sizes = sql_text(rows, 3)};
        ranking_pack_summary(&row, &state->packed);
    }
    TRY(status);
    TRY(text_status(&state->packed));
    int64_t position = state->series * ((int64_t)1 << 32) + study;
    if (!state->packed.length)
        return sql_run(db, NULL, "DELETE FROM ranking WHERE position = ?", "i", position);
    TRY(ranking_each(db, study, pack_top_config, state));
    return sql_run(db, NULL, "INSERT OR REPLACE INTO ranking VALUES (?, ?)", "ib", position,
                   state->packed.data, state->packed.length);
}

static ktune_status update_row(store *db, int64_t study)
{
    packer state = {.db = db};
    ktune_status status = write_row(&state, study);
    text_free(&state.packed);
    text_free(&state.pair);
    return status;
}

ktune_status ranking_refresh(store *db)
{
    for (uint32_t i = 0; i < db->changed.count; i++) {
        int64_t study = 0;
        memcpy(&study, keyset_key(&db->changed, i), sizeof study);
        TRY(update_row(db, study));
    }
    keyset_free(&db->changed);
    return KTUNE_OK;
}

static ktune_status rebuild(store *db)
{
    TRY(sql_script(db, "DELETE FROM ranking; DELETE FROM pair"));
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, "SELECT study FROM study", "");
    while (sql_next(db, rows, &status))
        status = keyset_add(&db->changed, &(int64_t){sqlite3_column_int64(rows, 0)}, NULL);
    return status ? status : ranking_refresh(db);
}

ktune_status ranking_rebuild(store *db)
{
    TRY(sql_begin(db, true));
    return sql_end(db, rebuild(db));
}

static ktune_status load_pairs(store *db, int64_t number, arena *memory, ranked_series *series)
{
    int64_t count = 0;
    TRY(sql_run(db, &count, "SELECT count(*) FROM pair WHERE series = ?", "i", number));
    if (!(series->pairs = ARENA_NEW(memory, const char *, (size_t)count)))
        return KTUNE_NO_MEMORY;
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(
        db, &rows, "SELECT pair FROM pair WHERE series = ? ORDER BY number LIMIT ?", "ii", number, count);
    while (sql_next(db, rows, &status))
        status = (series->pairs[series->pair_count++] = arena_string(memory, sql_text(rows, 0)))
                     ? KTUNE_OK
                     : KTUNE_NO_MEMORY;
    return status;
}

static ktune_status load_studies(store *db, int64_t number, arena *memory, ranked_series *series)
{
    int64_t count = 0;
    TRY(sql_run(db, &count, "SELECT count(*) FROM study WHERE series = ?", "i", number));
    if (!(series->studies = ARENA_NEW(memory, ranked_study, (size_t)count)))
        return KTUNE_NO_MEMORY;
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows,
                                    "SELECT position, packed FROM ranking WHERE "
                                    "position BETWEEN ?1 << 32 AND (?1 << 32) + 4294967295 LIMIT ?2",
                                    "ii", number, count);
    while (sql_next(db, rows, &status)) {
        const void *stored = sqlite3_column_blob(rows, 1);
        size_t bytes = stored ? (size_t)sqlite3_column_bytes(rows, 1) : 0;
        const unsigned char *packed = arena_copy(memory, stored, bytes);
        if (packed)
            series->studies[series->study_count++] =
                ranking_unpack_row(sqlite3_column_int64(rows, 0) & UINT32_MAX, packed, bytes);
        status = packed ? KTUNE_OK : KTUNE_NO_MEMORY;
    }
    return status;
}

static ktune_status load_series(store *db, sqlite3_stmt *rows, ranked_table *table)
{
    ranked_series series = {.key.device.compute_units = sqlite3_column_int64(rows, 1),
                            .number = sqlite3_column_int64(rows, 0)};
    series_key *key = &series.key;
    const char **fields[] = {&key->kernel,         &key->settings,     &key->version,
                             &key->device.backend, &key->device.model, &key->device.architecture,
                             &key->device.driver,  &key->compiler,     &key->tag,
                             &key->timing,         &key->rule,         &key->data};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(*fields[i] = arena_string(&table->memory, sql_text(rows, (int)i + 2))))
            return KTUNE_NO_MEMORY;
    TRY(load_pairs(db, series.number, &table->memory, &series));
    TRY(load_studies(db, series.number, &table->memory, &series));
    return ARRAY_PUSH(&table->series, series);
}

#define SERIES_ROWS                                                                                          \
    "SELECT series, compute_units, kernel, settings, version, backend, model, architecture, driver, "        \
    "compiler, tag, timing, rule, data FROM series"
#define SERIES_ORDER " ORDER BY 3, 4, 6, 7, 8, 2, 9, 5, 10, 11, 12, 13, 14"

ktune_status ranking_load(store *db, const char *kernel, const char *settings, ranked_table *result)
{
    *result = (ranked_table){0};
    TRY(ranking_refresh(db));
    TRY(sql_begin(db, false));
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        kernel ? sql_query(db, &rows, SERIES_ROWS " WHERE kernel = ? AND settings = ?" SERIES_ORDER, "tt",
                           kernel, settings)
               : sql_query(db, &rows, SERIES_ROWS SERIES_ORDER, "");
    while (sql_next(db, rows, &status))
        status = load_series(db, rows, result);
    return sql_end(db, status);
}

void ranking_free(ranked_table *table)
{
    free(table->series.items);
    arena_free(&table->memory);
    *table = (ranked_table){0};
}
