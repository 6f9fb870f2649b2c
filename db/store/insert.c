#include "db/store/insert.h"

#include "db/store/query.h"
#include "db/store/round_members.h"

ktune_status store_touch_study(store *db, const study_key *key, int64_t *study)
{
    TRY(store_find_study(db, key, study));
    if (!*study) {
        int64_t series = 0;
        TRY(store_find_series(db, &key->series, &series));
        if (!series)
            TRY(sql_run(db, &series,
                        "INSERT INTO series (" SQL_SERIES ") VALUES " SQL_SERIES_MARKS " RETURNING series",
                        SQL_SERIES_VALUES(&key->series)));
        TRY(sql_run(db, study, "INSERT INTO study (series, sizes) VALUES (?, ?) RETURNING study", "it",
                    series, key->sizes));
    }
    return keyset_add(&db->changed, study, NULL);
}

ktune_status insert_measurement(store *db, const study_key *key, const measurement *fact, bool *added)
{
    int64_t study = 0;
    TRY(store_touch_study(db, key, &study));
    TRY(sql_run(
        db, NULL,
        "INSERT INTO measurement (" SQL_STAMP ", study, config, status, timeout_ms, compile_timeout_ms,"
        " message, {metrics}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {?metrics}) ON CONFLICT (id) DO NOTHING",
        "htititiddtm", SQL_STAMP_VALUES(&fact->made), study, fact->config, (int64_t)fact->status,
        fact->timeout_ms, fact->compile_timeout_ms, fact->message, &fact->metrics));
    if (added)
        *added = sqlite3_changes(db->connection) > 0;
    return KTUNE_OK;
}

static ktune_status insert_round_row(store *db, const study_key *key, const final_round *fact,
                                     const text *members)
{
    int64_t study = 0, highest = 0;
    TRY(text_status(members));
    TRY(store_touch_study(db, key, &study));
    TRY(sql_run(db, &highest, "SELECT max(generation) FROM round WHERE study = ?", "i", study));
    return sql_run(db, NULL,
                   "INSERT INTO round (" SQL_STAMP
                   ", study, generation, members) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htitiit", SQL_STAMP_VALUES(&fact->made), study,
                   fact->generation ? fact->generation : MAXIMUM(highest, 0) + 1, text_string(members));
}

ktune_status insert_round(store *db, const study_key *key, const final_round *fact)
{
    text members = {0};
    round_members_write(fact, &members);
    ktune_status status = insert_round_row(db, key, fact, &members);
    text_free(&members);
    return status;
}

ktune_status insert_completion(store *db, const study_key *key, const stamp *made)
{
    int64_t study = 0, present = 0;
    bool undecided = false;
    TRY(store_find_study(db, key, &study));
    TRY(store_is_undecided(db, study, &undecided));
    if (!undecided)
        return KTUNE_OK;
    TRY(sql_run(db, &present, "SELECT count(*) FROM measurement WHERE study = ?", "i", study));
    TRY(store_touch_study(db, key, &study));
    return sql_run(db, NULL,
                   "INSERT INTO completion (" SQL_STAMP
                   ", study, measurements) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htitii", SQL_STAMP_VALUES(made), study, present);
}

#define DELETIONS(condition)                                                                                 \
    {                                                                                                        \
        "DELETE FROM measurement WHERE " condition " RETURNING study",                                       \
            "DELETE FROM round WHERE " condition " RETURNING study",                                         \
            "DELETE FROM completion WHERE " condition " RETURNING study",                                    \
            "DELETE FROM calibration WHERE " condition                                                       \
    }

static ktune_status insert_tombstone_row(store *db, const tombstone *fact)
{
    return sql_run(
        db, NULL,
        "INSERT INTO tombstone (target, target_host, since, until, " SQL_STAMP
        ") VALUES (iif(?2 IS NULL, ?1, NULL), ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO NOTHING",
        "htiihtit", fact->target, fact->host, fact->since, fact->until, SQL_STAMP_VALUES(&fact->made));
}

static ktune_status make_import_tombstone(hash id, tombstone *result)
{
    *result = (tombstone){.target = id};
    TRY(stamp_now(&result->made));
    result->made.id = id;
    hash_string(&result->made.id, "withdrawn");
    return KTUNE_OK;
}

/* An imported measurement has the same id on every host that imports it, and a database holds whichever copy
 * arrived first. So a database that deletes one because of its host also adds a tombstone for its id, or the
 * other databases would keep their copies. Every database derives the same id for that tombstone. */
static ktune_status add_import_tombstones(store *db, const tombstone *period)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT " SQL_STAMP " FROM measurement WHERE host = ? AND date BETWEEN ? AND ?"
                  " AND " SQL_IS_IMPORTED,
                  "tii", period->host, period->since, period->until);
    while (sql_next(db, rows, &status)) {
        tombstone fact;
        status = make_import_tombstone(sql_stamp(rows).id, &fact);
        if (!status)
            status = insert_tombstone_row(db, &fact);
    }
    return status;
}

ktune_status store_apply_tombstone(store *db, const tombstone *fact)
{
    /* Separate statements, so that a tombstone by id reads an index and not every fact. */
    static const char *const by_id[] = DELETIONS("id = ?");
    static const char *const by_host[] = DELETIONS("host = ? AND date BETWEEN ? AND ?");
    if (fact->host)
        TRY(add_import_tombstones(db, fact));
    for (size_t i = 0; i < COUNT_OF(by_id); i++) {
        sqlite3_stmt *rows = NULL;
        ktune_status status =
            fact->host ? sql_query(db, &rows, by_host[i], "tii", fact->host, fact->since, fact->until)
                       : sql_query(db, &rows, by_id[i], "h", fact->target);
        while (sql_next(db, rows, &status))
            status = keyset_add(&db->changed, &(int64_t){sqlite3_column_int64(rows, 0)}, NULL);
        TRY(status);
    }
    return KTUNE_OK;
}

ktune_status insert_tombstone(store *db, const tombstone *fact)
{
    TRY(insert_tombstone_row(db, fact));
    return store_apply_tombstone(db, fact);
}

ktune_status store_delete_import(store *db, hash id)
{
    tombstone fact;
    TRY(make_import_tombstone(id, &fact));
    return insert_tombstone(db, &fact);
}
