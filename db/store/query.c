#include "db/store/query.h"

#include "db/store/readings.h"
#include "db/store/round_members.h"
#include "db/store/sql.h"

ktune_status store_find_series(store *db, const series_key *key, int64_t *series)
{
    return sql_run(db, series, "SELECT series FROM series WHERE (" SQL_SERIES ") = " SQL_SERIES_MARKS,
                   SQL_SERIES_VALUES(key));
}

ktune_status store_find_study(store *db, const study_key *key, int64_t *study)
{
    int64_t series = 0;
    TRY(store_find_series(db, &key->series, &series));
    return sql_run(db, study, "SELECT study FROM study WHERE series = ? AND sizes = ?", "it", series,
                   key->sizes);
}

/* A completion records how many measurements its sweep saw. If that is more than there are, some have been
 * deleted or have not arrived yet, and the completion does not count. */
ktune_status store_is_undecided(store *db, int64_t study, bool *undecided)
{
    int64_t answer = 0;
    TRY(sql_run(
        db, &answer,
        "SELECT count(*) > 0 AND count(*) NOT IN (SELECT measurements FROM completion WHERE study = ?1) "
        "FROM measurement WHERE study = ?1",
        "i", study));
    *undecided = answer != 0;
    return KTUNE_OK;
}

/* Where the work of several hosts has been merged, each host's last sweep has seen what that host had
 * measured. An import's host and date differ from copy to copy, and an import is always complete. */
ktune_status store_is_partial(store *db, int64_t study, bool *partial)
{
    int64_t answer = 0;
    TRY(store_is_undecided(db, study, partial));
    if (*partial)
        TRY(sql_run(db, &answer,
                    "SELECT EXISTS (SELECT 1 FROM measurement AS m WHERE study = ?1 AND NOT EXISTS"
                    " (SELECT 1 FROM completion WHERE study = ?1"
                    " AND (" SQL_IS_IMPORTED " OR (host = m.host AND date >= m.date))"
                    " AND measurements <= (SELECT count(*) FROM measurement WHERE study = ?1)))",
                    "i", study));
    *partial = answer != 0;
    return KTUNE_OK;
}

ktune_status store_each_measurement(store *db, int64_t study, measurement_visitor visit, void *context)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(
        db, &rows,
        "SELECT " SQL_STAMP ", config, status, timeout_ms, compile_timeout_ms, message, extra, {metrics}"
        " FROM measurement WHERE study = ? AND status BETWEEN 0 AND 5 ORDER BY serial",
        "i", study);
    while (sql_next(db, rows, &status)) {
        measurement fact = {.made = sql_stamp(rows),
                            .config = sql_text(rows, 4),
                            .status = (trial_status)sqlite3_column_int(rows, 5),
                            .timeout_ms = sqlite3_column_double(rows, 6),
                            .compile_timeout_ms = sqlite3_column_double(rows, 7),
                            .message = sql_text(rows, 8),
                            .metrics = sql_metrics(rows, 10)};
        const char *extra = sqlite3_column_blob(rows, 9);
        readings_read(extra, (size_t)sqlite3_column_bytes(rows, 9), &fact);
        status = visit(context, &fact);
    }
    return status;
}

#define ROUND_ROWS "SELECT " SQL_STAMP ", generation, members FROM round WHERE study = ?"

static ktune_status read_round(sqlite3_stmt *rows, arena *memory, final_round *result)
{
    *result = (final_round){.made = sql_stamp(rows), .generation = sqlite3_column_int64(rows, 4)};
    result->made.host = arena_string(memory, result->made.host);
    result->made.ktune_version = arena_string(memory, result->made.ktune_version);
    char *lines = arena_string(memory, sql_text(rows, 5));
    return lines && result->made.host && result->made.ktune_version
               ? round_members_read(lines, memory, result)
               : KTUNE_NO_MEMORY;
}

ktune_status store_each_round(store *db, int64_t study, round_visitor visit, void *context)
{
    arena memory = {0};
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, ROUND_ROWS " ORDER BY id", "i", study);
    while (sql_next(db, rows, &status)) {
        final_round fact;
        arena_reset(&memory);
        status = read_round(rows, &memory, &fact);
        if (!status)
            status = visit(context, &fact);
    }
    arena_free(&memory);
    return status;
}

static ktune_status read_and_check_round(store *db, int64_t study, sqlite3_stmt *rows, arena *memory,
                                         final_round *fact, bool *is_valid)
{
    TRY(read_round(rows, memory, fact));
    int64_t found = 1;
    for (size_t i = 0; i < fact->member_count && found; i++)
        TRY(sql_run(db, &found,
                    "SELECT 1 FROM measurement WHERE study = ? AND status = 0 AND config = ? LIMIT 1", "it",
                    study, fact->members[i].config));
    *is_valid = found != 0;
    return KTUNE_OK;
}

/* A round does not count once a finalist's measurement is deleted: its winner may never have been verified
 * elsewhere, and its other finalists may be far from the best. */
ktune_status store_last_round(store *db, int64_t study, arena *memory, final_round *result)
{
    bool is_valid = false;
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows, ROUND_ROWS " AND generation > 0 ORDER BY generation DESC, id DESC", "i", study);
    while (!is_valid && sql_next(db, rows, &status))
        status = read_and_check_round(db, study, rows, memory, result, &is_valid);
    sql_stop(db, rows);
    if (!is_valid)
        *result = (final_round){0};
    return status;
}

ktune_status store_count_measurements(store *db, int64_t *count)
{
    return sql_run(db, count, "SELECT count(*) FROM measurement", "");
}
