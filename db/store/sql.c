#include "db/store/sql.h"

#include <stdarg.h>
#include <string.h>

#include "base/fork_guard.h"
#include "base/name.h"
#include "base/text.h"

void sql_enter(store *db)
{
    if (!db->holds_fork_guard)
        fork_guard_enter();
    db->holds_fork_guard = true;
}

void sql_leave(store *db)
{
    bool is_busy = db->connection &&
                   (db->transaction_depth || sqlite3_txn_state(db->connection, NULL) != SQLITE_TXN_NONE);
    if (!db->holds_fork_guard || is_busy)
        return;
    db->holds_fork_guard = false;
    fork_guard_leave();
}

ktune_status sql_fail(store *db)
{
    int code = sqlite3_errcode(db->connection), cause = sqlite3_system_errno(db->connection);
    db->last_failure = code;
    if (code == SQLITE_NOMEM)
        return FAIL_MEMORY();
    error_set("%s: %s", db->path, sqlite3_errmsg(db->connection));
    if (code == SQLITE_IOERR && !cause) /* as after a failed commit, where a quota may be the cause */
        sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        error_append(" (%s)", strerror(cause));
    return KTUNE_DATABASE_FAILED;
}

/* A `metrics` is stored as the time's interval and sample count, then one column per metric. */
enum { TIMING_COLUMNS = 3 };

/* A NULL objective selects every metric. */
static bool is_selected(metric_id which, const objective *only)
{
    return !only || which == METRIC_TIME || which == only->minimised || which == only->per;
}

static void expand(const store *db, const char *sql, text *out)
{
    for (const char *mark; (mark = strchr(sql, '{')); sql = strchr(mark, '}') + 1) {
        text_append(out, sql, (size_t)(mark - sql));
        if (name_starts_with(mark, "{score}")) {
            /* The schema has an index on this expression, which SQLite sorts by. */
            text_format(out, "%s / %s", metric_table[db->goal->minimised].name,
                        metric_table[db->goal->per].name);
            continue;
        }
        bool as_parameters = mark[1] == '?';
        const objective *only = name_starts_with(mark, "{scored}") ? db->goal : NULL;
        text_add(out, as_parameters ? "?, ?, ?" : "low_ms, high_ms, samples");
        for (metric_id i = 0; i < METRIC_COLUMN_COUNT; i++)
            if (is_selected(i, only))
                text_format(out, ", %s", as_parameters ? "?" : metric_table[i].name);
    }
    text_add(out, sql);
}

static ktune_status prepare(store *db, const char *sql, sqlite3_stmt **statement)
{
    for (size_t i = 0; i < db->statements.count; i++) {
        if (db->statements.items[i].sql == sql) {
            sqlite3_reset(*statement = db->statements.items[i].statement);
            return KTUNE_OK;
        }
    }
    TRY(ARRAY_RESERVE(&db->statements, db->statements.count + 1));
    text expanded = {0};
    expand(db, sql, &expanded);
    ktune_status status = text_status(&expanded);
    if (status)
        goto done;
    if (sqlite3_prepare_v2(db->connection, expanded.data, -1, statement, NULL) == SQLITE_OK)
        db->statements.items[db->statements.count++] = (prepared){sql, *statement};
    else
        status = sql_fail(db);
done:
    text_free(&expanded);
    return status;
}

static int bind_hash(sqlite3_stmt *statement, int index, hash id)
{
    unsigned char bytes[16];
    for (int i = 0; i < 16; i++)
        bytes[i] = (unsigned char)((i < 8 ? id.high : id.low) >> (56 - 8 * (i % 8)));
    return sqlite3_bind_blob(statement, index, bytes, sizeof bytes, SQLITE_TRANSIENT);
}

/* Leaves `index` at the last parameter that it binds. SQLite converts the counts to integers. */
static int bind_metrics(sqlite3_stmt *statement, int *index, const metrics *values)
{
    const double interval[TIMING_COLUMNS] = {values->time.low_ms, values->time.high_ms,
                                             (double)values->time.samples};
    int code = SQLITE_OK;
    for (int i = 0; i < TIMING_COLUMNS + METRIC_COLUMN_COUNT && code == SQLITE_OK; i++)
        code = sqlite3_bind_double(statement, *index + i,
                                   i < TIMING_COLUMNS ? interval[i]
                                                      : metrics_get(values, (metric_id)(i - TIMING_COLUMNS)));
    *index += TIMING_COLUMNS + METRIC_COLUMN_COUNT - 1;
    return code;
}

static ktune_status start(store *db, sqlite3_stmt **statement, const char *sql, const char *types,
                          va_list *arguments)
{
    sql_enter(db);
    TRY(prepare(db, sql, statement));
    int code = SQLITE_OK;
    for (int index = 1; *types && code == SQLITE_OK; index++) {
        char type = *types++;
        if (type == 't') {
            code = sqlite3_bind_text(*statement, index, va_arg(*arguments, const char *), -1, SQLITE_STATIC);
        } else if (type == 'i') {
            code = sqlite3_bind_int64(*statement, index, va_arg(*arguments, int64_t));
        } else if (type == 'd') {
            code = sqlite3_bind_double(*statement, index, va_arg(*arguments, double));
        } else if (type == 'h') {
            code = bind_hash(*statement, index, va_arg(*arguments, hash));
        } else if (type == 'm') {
            code = bind_metrics(*statement, &index, va_arg(*arguments, const metrics *));
        } else {
            const char *data = va_arg(*arguments, const char *);
            code = sqlite3_bind_blob64(*statement, index, data, va_arg(*arguments, size_t), SQLITE_STATIC);
        }
    }
    return code == SQLITE_OK ? KTUNE_OK : sql_fail(db);
}

ktune_status sql_query(store *db, sqlite3_stmt **rows, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    ktune_status status = start(db, rows, sql, types, &arguments);
    va_end(arguments);
    sql_leave(db);
    return status;
}

void sql_stop(store *db, sqlite3_stmt *rows)
{
    sql_enter(db);
    sqlite3_reset(rows);
    sql_leave(db);
}

bool sql_next(store *db, sqlite3_stmt *rows, ktune_status *status)
{
    sql_enter(db);
    int code = *status ? SQLITE_DONE : sqlite3_step(rows);
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        *status = sql_fail(db);
    sql_stop(db, rows);
    return false;
}

ktune_status sql_run(store *db, int64_t *result, const char *sql, const char *types, ...)
{
    sqlite3_stmt *rows = NULL;
    va_list arguments;
    va_start(arguments, types);
    ktune_status status = start(db, &rows, sql, types, &arguments);
    va_end(arguments);
    if (result)
        *result = 0;
    for (bool first = true; sql_next(db, rows, &status); first = false)
        if (first && result)
            *result = sqlite3_column_int64(rows, 0);
    return status;
}

ktune_status sql_script(store *db, const char *sql)
{
    sql_enter(db);
    ktune_status status =
        sqlite3_exec(db->connection, sql, NULL, NULL, NULL) == SQLITE_OK ? KTUNE_OK : sql_fail(db);
    sql_leave(db);
    return status;
}

const char *sql_text(sqlite3_stmt *rows, int column)
{
    const unsigned char *string = sqlite3_column_text(rows, column);
    return string ? (const char *)string : "";
}

stamp sql_stamp(sqlite3_stmt *rows)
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

static metrics read_metrics(sqlite3_stmt *rows, int first, const objective *only)
{
    metrics values = {.time = {.low_ms = sqlite3_column_double(rows, first),
                               .high_ms = sqlite3_column_double(rows, first + 1),
                               .samples = sqlite3_column_int64(rows, first + 2)}};
    int column = first + TIMING_COLUMNS;
    for (metric_id i = 0; i < METRIC_COLUMN_COUNT; i++)
        if (is_selected(i, only))
            metrics_set(&values, i, sqlite3_column_double(rows, column++));
    return values;
}

metrics sql_metrics(sqlite3_stmt *rows, int first)
{
    return read_metrics(rows, first, NULL);
}

metrics sql_scored_metrics(const store *db, sqlite3_stmt *rows, int first)
{
    return read_metrics(rows, first, db->goal);
}

ktune_status sql_begin(store *db, bool writes)
{
    /* A deferred transaction that turns to writing would fail at once on a busy file. */
    if (db->transaction_depth == 0)
        TRY(sql_script(db, writes ? "BEGIN IMMEDIATE" : "BEGIN"));
    db->transaction_depth++;
    return KTUNE_OK;
}

static ktune_status commit(store *db)
{
    if (db->changed.count)
        return FAIL(KTUNE_DATABASE_FAILED, "%s: a transaction changed facts and left their ranking outdated",
                    db->path);
    return sql_script(db, "COMMIT");
}

ktune_status sql_end(store *db, ktune_status outcome)
{
    if (db->transaction_depth > 1) {
        db->transaction_depth--;
        return outcome;
    }
    sql_enter(db);
    db->transaction_depth = 0;
    for (size_t i = 0; i < db->statements.count; i++)
        sqlite3_reset(db->statements.items[i].statement);
    ktune_status status = outcome ? outcome : commit(db);
    if (status)
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    sql_leave(db);
    keyset_free(&db->changed);
    return status;
}
