/* Facts into rows, and back. */
#include <string.h>

#include "base/number.h"
#include "db/store/sql.h"

#define STAMP_COLUMNS "id, host, date, ktune_version"
#define STAMP_VALUES(made) (made)->id, (made)->host, (made)->date, (made)->ktune_version
#define DEVICE_COLUMNS "backend, model, architecture, compute_units, driver"
#define DEVICE_VALUES(key)                                                                                   \
    (key)->backend, (key)->model, (key)->architecture, (key)->compute_units, (key)->driver
#define SERIES_COLUMNS "kernel, settings, version, " DEVICE_COLUMNS ", compiler, tag, timing, rule, data"
#define SERIES_MARKS "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define SERIES_VALUES(key)                                                                                   \
    "ttttttitttttt", (key)->kernel, (key)->settings, (key)->version, DEVICE_VALUES(&(key)->device),          \
        (key)->compiler, (key)->tag, (key)->timing, (key)->rule, (key)->data

static ktune_status find_study(store *db, const study_key *key, int64_t *series, int64_t *study)
{
    TRY(sql_run(db, series, "SELECT series FROM series WHERE (" SERIES_COLUMNS ") = " SERIES_MARKS,
                SERIES_VALUES(&key->series)));
    return sql_run(db, study, "SELECT study FROM study WHERE series = ? AND sizes = ?", "it", *series,
                   key->sizes);
}

ktune_status store_find_study(store *db, const study_key *key, int64_t *study)
{
    int64_t series = 0;
    return find_study(db, key, &series, study);
}

ktune_status store_touch_study(store *db, const study_key *key, int64_t *study)
{
    int64_t series = 0;
    TRY(find_study(db, key, &series, study));
    if (!series)
        TRY(sql_run(db, &series,
                    "INSERT INTO series (" SERIES_COLUMNS ") VALUES " SERIES_MARKS " RETURNING series",
                    SERIES_VALUES(&key->series)));
    if (!*study)
        TRY(sql_run(db, study, "INSERT INTO study (series, sizes) VALUES (?, ?) RETURNING study", "it",
                    series, key->sizes));
    return keyset_add(&db->changed, study, NULL);
}

static ktune_status insert_measurement(store *db, const study_key *key, const measurement *fact, bool *added)
{
    int64_t study = 0;
    TRY(store_touch_study(db, key, &study));
    TRY(sql_run(db, NULL,
                "INSERT INTO measurement (" STAMP_COLUMNS
                ", study, config, status, time_ms, low_ms, high_ms, samples, work,"
                " timeout_ms, compile_timeout_ms, registers, shared_bytes, spill_bytes, message)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                "htititidddidddiiit", STAMP_VALUES(&fact->made), study, fact->config, (int64_t)fact->status,
                fact->metrics.time.time_ms, fact->metrics.time.low_ms, fact->metrics.time.high_ms,
                fact->metrics.time.samples, fact->metrics.work, fact->timeout_ms, fact->compile_timeout_ms,
                fact->metrics.registers, fact->metrics.shared_bytes, fact->metrics.spill_bytes,
                fact->message));
    if (added)
        *added = sqlite3_changes(db->connection) > 0;
    return KTUNE_OK;
}

ktune_status store_add_measurement(store *db, const study_key *key, const measurement *fact, bool *added)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_measurement(db, key, fact, added));
}

/* A line for each member: its median, interval, work and number of samples, the samples, and its
 * configuration. */
static void write_members(const final_round *fact, text *out)
{
    for (size_t i = 0; i < fact->member_count; i++) {
        const finalist *member = &fact->members[i];
        const double figures[] = {member->metrics.time.time_ms, member->metrics.time.low_ms,
                                  member->metrics.time.high_ms, member->metrics.work};
        int64_t samples = member->samples ? member->metrics.time.samples : 0;
        for (size_t k = 0; k < COUNT_OF(figures); k++)
            text_format(out, "%s ", number_shortest(figures[k]).text);
        text_format(out, "%lld ", (long long)samples);
        for (int64_t k = 0; k < samples; k++)
            text_format(out, "%s ", number_rounded(member->samples[k], 6).text);
        text_format(out, "%s\n", member->config);
    }
}

static ktune_status read_members(char *lines, arena *memory, final_round *result)
{
    size_t count = 0;
    for (const char *at = lines; (at = strchr(at, '\n')); at++)
        count++;
    finalist *members = ARENA_NEW(memory, finalist, count);
    if (!members)
        return KTUNE_NO_MEMORY;
    result->members = members;
    for (char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        *end = '\0';
        const char *at = lines;
        double figures[5];
        for (size_t k = 0; k < COUNT_OF(figures); k++)
            figures[k] = number_parse(at, &at);
        int64_t samples = 0;
        for (; (double)samples < figures[4] && *at; samples++)
            at += 1 + strcspn(at + 1, " ");
        members[result->member_count++] =
            (finalist){at + (*at == ' '),
                       {.time = {figures[0], figures[1], figures[2], samples}, .work = figures[3]},
                       NULL};
    }
    return KTUNE_OK;
}

static ktune_status insert_round(store *db, const study_key *key, const final_round *fact,
                                 const text *members)
{
    int64_t study = 0, highest = 0;
    TRY(text_status(members));
    TRY(store_touch_study(db, key, &study));
    TRY(sql_run(db, &highest, "SELECT max(generation) FROM round WHERE study = ?", "i", study));
    return sql_run(db, NULL,
                   "INSERT INTO round (" STAMP_COLUMNS
                   ", study, generation, members) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htitiit", STAMP_VALUES(&fact->made), study,
                   fact->generation ? fact->generation : MAXIMUM(highest, 0) + 1, text_string(members));
}

ktune_status store_add_round(store *db, const study_key *key, const final_round *fact)
{
    TRY(store_begin(db, STORE_WRITE));
    text members = {0};
    write_members(fact, &members);
    ktune_status status = store_end(db, insert_round(db, key, fact, &members));
    text_free(&members);
    return status;
}

/* A sweep has seen as many measurements as it counted. One that counted more than there are rests on results
 * that are withdrawn, or still to come, and says nothing. */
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
 * measured. An import's host and date differ from copy to copy, and it is never cut short. */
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

static ktune_status insert_completion(store *db, const study_key *key, const stamp *made)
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
                   "INSERT INTO completion (" STAMP_COLUMNS
                   ", study, measurements) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                   "htitii", STAMP_VALUES(made), study, present);
}

ktune_status store_add_completion(store *db, const study_key *key, const stamp *made)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_completion(db, key, made));
}

ktune_status store_add_calibration(store *db, const device_key *device, const stamp *made, const char *rates)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, sql_run(db, NULL,
                                 "INSERT INTO calibration (" STAMP_COLUMNS ", " DEVICE_COLUMNS
                                 ", rates) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                                 "htittttitt", STAMP_VALUES(made), DEVICE_VALUES(device), rates));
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
        "INSERT INTO tombstone (target, target_host, since, until, " STAMP_COLUMNS
        ") VALUES (iif(?2 IS NULL, ?1, NULL), ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO NOTHING",
        "htiihtit", fact->target, fact->host, fact->since, fact->until, STAMP_VALUES(&fact->made));
}

static ktune_status make_import_tombstone(hash id, tombstone *result)
{
    *result = (tombstone){.target = id};
    TRY(stamp_now(&result->made));
    result->made.id = id;
    hash_string(&result->made.id, "withdrawn");
    return KTUNE_OK;
}

/* An imported measurement has one id on every host that imports it, and whose copy a database holds is
 * chance. So each database that loses one to a host's tombstone withdraws it by id as well, or the others
 * would keep it. They all give that tombstone the same id. */
static ktune_status withdraw_imports(store *db, const tombstone *period)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT " STAMP_COLUMNS " FROM measurement WHERE host = ? AND date BETWEEN ? AND ?"
                  " AND " SQL_IS_IMPORTED,
                  "tii", period->host, period->since, period->until);
    while (sql_next(db, rows, &status)) {
        tombstone fact;
        status = make_import_tombstone(read_stamp(rows).id, &fact);
        status = status ? status : insert_tombstone_row(db, &fact);
    }
    return status;
}

ktune_status store_withdraw(store *db, const tombstone *fact)
{
    /* Apart, so that one by id reads an index and not every fact. */
    static const char *const by_id[] = DELETIONS("id = ?"), *const by_host[] = DELETIONS(
                                                                "host = ? AND date BETWEEN ? AND ?");
    ktune_status status = fact->host ? withdraw_imports(db, fact) : KTUNE_OK;
    for (size_t i = 0; i < COUNT_OF(by_id) && !status; i++) {
        sqlite3_stmt *rows = NULL;
        status = fact->host ? sql_query(db, &rows, by_host[i], "tii", fact->host, fact->since, fact->until)
                            : sql_query(db, &rows, by_id[i], "h", fact->target);
        while (sql_next(db, rows, &status))
            status = keyset_add(&db->changed, &(int64_t){sqlite3_column_int64(rows, 0)}, NULL);
    }
    return status;
}

static ktune_status insert_tombstone(store *db, const tombstone *fact)
{
    TRY(insert_tombstone_row(db, fact));
    return store_withdraw(db, fact);
}

ktune_status store_withdraw_import(store *db, hash id)
{
    tombstone fact;
    TRY(make_import_tombstone(id, &fact));
    return insert_tombstone(db, &fact);
}

ktune_status store_add_tombstone(store *db, const tombstone *fact)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_tombstone(db, fact));
}

stamp read_stamp(sqlite3_stmt *rows)
{
    stamp made = {
        .host = sql_text(rows, 1), .date = sqlite3_column_int64(rows, 2), .ktune_version = sql_text(rows, 3)};
    const unsigned char *bytes = sqlite3_column_blob(rows, 0);
    for (int i = 0; bytes && i < MINIMUM(sqlite3_column_bytes(rows, 0), 16); i++) {
        uint64_t *half = i < 8 ? &made.id.high : &made.id.low;
        *half = *half << 8 | bytes[i];
    }
    return made;
}

ktune_status store_each_measurement(store *db, int64_t study, measurement_visitor visit, void *context)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT " STAMP_COLUMNS
                  ", config, status, time_ms, low_ms, high_ms, samples, work, timeout_ms, compile_timeout_ms,"
                  " registers, shared_bytes, spill_bytes, message FROM measurement WHERE study = ? AND "
                  "status BETWEEN 0 AND 5 ORDER BY serial",
                  "i", study);
    while (sql_next(db, rows, &status)) {
        measurement fact = {.made = read_stamp(rows),
                            .config = sql_text(rows, 4),
                            .status = (trial_status)sqlite3_column_int(rows, 5),
                            .metrics.time = {sqlite3_column_double(rows, 6), sqlite3_column_double(rows, 7),
                                             sqlite3_column_double(rows, 8), sqlite3_column_int64(rows, 9)},
                            .metrics.work = sqlite3_column_double(rows, 10),
                            .timeout_ms = sqlite3_column_double(rows, 11),
                            .compile_timeout_ms = sqlite3_column_double(rows, 12),
                            .metrics.registers = sqlite3_column_int64(rows, 13),
                            .metrics.shared_bytes = sqlite3_column_int64(rows, 14),
                            .metrics.spill_bytes = sqlite3_column_int64(rows, 15),
                            .message = sql_text(rows, 16)};
        status = visit(context, &fact);
    }
    return status;
}

#define ROUND_ROWS "SELECT " STAMP_COLUMNS ", generation, members FROM round WHERE study = ?"

static ktune_status read_round(sqlite3_stmt *rows, arena *memory, final_round *result)
{
    *result = (final_round){.made = read_stamp(rows), .generation = sqlite3_column_int64(rows, 4)};
    result->made.host = arena_string(memory, result->made.host);
    result->made.ktune_version = arena_string(memory, result->made.ktune_version);
    char *lines = arena_string(memory, sql_text(rows, 5));
    return lines && result->made.host && result->made.ktune_version ? read_members(lines, memory, result)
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
        if (!(status = read_round(rows, &memory, &fact)))
            status = visit(context, &fact);
    }
    arena_free(&memory);
    return status;
}

static ktune_status has_all_members(store *db, int64_t study, const final_round *fact, bool *has_all)
{
    int64_t found = 1;
    for (size_t i = 0; i < fact->member_count && found; i++)
        TRY(sql_run(db, &found,
                    "SELECT 1 FROM measurement WHERE study = ? AND status = 0 AND config = ? LIMIT 1", "it",
                    study, fact->members[i].config));
    *has_all = found != 0;
    return KTUNE_OK;
}

/* A round whose field was chosen by results that are withdrawn says nothing about the rest: its verdict may
 * never have been verified elsewhere, and its other members may be far from the best. */
ktune_status store_last_round(store *db, int64_t study, arena *memory, final_round *result)
{
    bool stands = false;
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows, ROUND_ROWS " AND generation > 0 ORDER BY generation DESC, id DESC", "i", study);
    while (!stands && sql_next(db, rows, &status))
        if (!(status = read_round(rows, memory, result)))
            status = has_all_members(db, study, result, &stands);
    sqlite3_reset(rows);
    if (!stands)
        *result = (final_round){0};
    return status;
}

ktune_status store_find_calibration(store *db, const device_key *device, arena *memory, const char **rates)
{
    *rates = NULL;
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows,
                                    "SELECT rates FROM calibration WHERE (" DEVICE_COLUMNS
                                    ") = (?, ?, ?, ?, ?) ORDER BY date DESC, id DESC LIMIT 1",
                                    "tttit", DEVICE_VALUES(device));
    while (sql_next(db, rows, &status))
        status = (*rates = arena_string(memory, sql_text(rows, 0))) ? KTUNE_OK : KTUNE_NO_MEMORY;
    return status;
}

ktune_status store_count_measurements(store *db, int64_t *count)
{
    return sql_run(db, count, "SELECT count(*) FROM measurement", "");
}
