#include "db/store/insert.h"

#include <string.h>

#include "db/store/query.h"
#include "db/store/readings.h"
#include "db/store/round_members.h"
#include "db/store/succession.h"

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

#define LATEST_OF_HOST(table)                                                                                \
    "SELECT * FROM (SELECT date FROM " table " WHERE host = ?1 ORDER BY serial DESC LIMIT 1)"

/* A fact that is made after a prune is not meant by it, although a slow clock here, or a fast one where the
 * prune ran, dates it within the pruned period. It is dated just after that, so that every node of any
 * release keeps it, and after this host's latest facts, so that they stay in order. */
ktune_status store_date_after_prunes(store *db, stamp *made)
{
    for (bool is_first = true; stamp_is_new(made); is_first = false) {
        int64_t until = 0, latest = 0;
        TRY(sql_run(db, &until,
                    "SELECT max(until) FROM tombstone WHERE target_host = ? AND ? BETWEEN since AND until",
                    "ti", made->host, made->date));
        if (until < made->date)
            break;
        if (is_first)
            TRY(sql_run(db, &latest,
                        "SELECT max(date) FROM (" LATEST_OF_HOST("measurement") " UNION ALL " LATEST_OF_HOST(
                            "calibration") ")",
                        "t", made->host));
        if (MAXIMUM(until, latest) == INT64_MAX)
            return FAIL(
                KTUNE_DATABASE_FAILED,
                "%s cannot store the result: a prune has deleted all future results of the host %s. Set "
                "KTUNE_HOST to another name",
                db->path, made->host);
        made->date = MAXIMUM(until, latest) + 1;
    }
    return KTUNE_OK;
}

/* With a sweep's first result, or at its end if it had nothing to measure. */
static ktune_status record_succession(store *db, const study_key *key, const stamp *cause)
{
    hash series = study_key_hash(&(study_key){key->series, ""});
    if (!stamp_is_new(cause) || memcmp(&series, &db->last_series, sizeof series) == 0)
        return KTUNE_OK;
    arena memory = {0};
    final_round record;
    ktune_status status = succession_make_record(db, &key->series, &memory, &record);
    if (status || !record.member_count)
        goto done;
    if ((status = stamp_now(&record.made)))
        goto done;
    status = insert_round(db, key, &record);
done:
    db->last_series = status ? (hash){0} : series;
    arena_free(&memory);
    return status;
}

ktune_status insert_measurement(store *db, const study_key *key, const measurement *fact, bool *added)
{
    int64_t study = 0;
    stamp made = fact->made;
    TRY(store_date_after_prunes(db, &made));
    TRY(store_touch_study(db, key, &study));
    text extra = {0};
    readings_write(fact, &extra);
    ktune_status status = text_status(&extra);
    if (!status)
        status = sql_run(db, NULL,
                         "INSERT INTO measurement (" SQL_STAMP
                         ", study, config, status, timeout_ms, compile_timeout_ms,"
                         " message, extra, {metrics}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {?metrics})"
                         " ON CONFLICT (id) DO NOTHING",
                         "htititiddtbm", SQL_STAMP_VALUES(&made), study, fact->config, (int64_t)fact->status,
                         fact->timeout_ms, fact->compile_timeout_ms, fact->message,
                         extra.length ? extra.data : NULL, extra.length, &fact->metrics);
    text_free(&extra);
    TRY(status);
    bool is_added = sqlite3_changes(db->connection) > 0;
    if (added)
        *added = is_added;
    return is_added ? record_succession(db, key, &fact->made) : KTUNE_OK;
}

static ktune_status insert_round_row(store *db, const study_key *key, const final_round *fact,
                                     const text *members)
{
    int64_t study = 0, highest = 0;
    stamp made = fact->made;
    TRY(text_status(members));
    TRY(store_date_after_prunes(db, &made));
    TRY(store_touch_study(db, key, &study));
    TRY(sql_run(db, &highest, "SELECT max(generation) FROM round WHERE study = ?", "i", study));
    return sql_run(db, NULL,
                   "INSERT INTO round (" SQL_STAMP
                   ", study, generation, members) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htitiit", SQL_STAMP_VALUES(&made), study,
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
    stamp dated = *made;
    TRY(store_find_study(db, key, &study));
    if (study)
        TRY(record_succession(db, key, made));
    TRY(store_is_undecided(db, study, &undecided));
    if (!undecided)
        return KTUNE_OK;
    TRY(sql_run(db, &present, "SELECT count(*) FROM measurement WHERE study = ?", "i", study));
    TRY(store_date_after_prunes(db, &dated));
    TRY(store_touch_study(db, key, &study));
    return sql_run(db, NULL,
                   "INSERT INTO completion (" SQL_STAMP
                   ", study, measurements) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htitii", SQL_STAMP_VALUES(&dated), study, present);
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

ktune_status store_apply_tombstone(store *db, const tombstone *fact, int64_t *deleted)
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
        if (deleted)
            *deleted += sqlite3_changes(db->connection);
    }
    return KTUNE_OK;
}

ktune_status insert_tombstone(store *db, const tombstone *fact)
{
    TRY(insert_tombstone_row(db, fact));
    return store_apply_tombstone(db, fact, NULL);
}

ktune_status store_delete_import(store *db, hash id, int64_t *deleted)
{
    tombstone fact;
    TRY(make_import_tombstone(id, &fact));
    TRY(insert_tombstone_row(db, &fact));
    return store_apply_tombstone(db, &fact, deleted);
}
