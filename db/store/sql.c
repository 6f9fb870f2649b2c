#include "db/store/sql.h"

#include <stdarg.h>
#include <string.h>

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

static ktune_status prepare(store *db, const char *sql, sqlite3_stmt **statement)
{
    for (size_t i = 0; i < db->statements.count; i++) {
        if (db->statements.items[i].sql == sql) {
            sqlite3_reset(*statement = db->statements.items[i].statement);
            return KTUNE_OK;
        }
    }
    TRY(ARRAY_RESERVE(&db->statements, db->statements.count + 1));
    if (sqlite3_prepare_v2(db->connection, sql, -1, statement, NULL) != SQLITE_OK)
        return sql_fail(db);
    db->statements.items[db->statements.count++] = (prepared){sql, *statement};
    return KTUNE_OK;
}

static int bind_hash(sqlite3_stmt *statement, int index, hash id)
{
    unsigned char bytes[16];
    for (int i = 0; i < 16; i++)
        bytes[i] = (unsigned char)((i < 8 ? id.high : id.low) >> (56 - 8 * (i % 8)));
    return sqlite3_bind_blob(statement, index, bytes, sizeof bytes, SQLITE_TRANSIENT);
}

static ktune_status start(store *db, sqlite3_stmt **statement, const char *sql, const char *types,
                          va_list *arguments)
{
    TRY(prepare(db, sql, statement));
    int code = SQLITE_OK;
    for (int index = 1; types[index - 1] && code == SQLITE_OK; index++) {
        char type = types[index - 1];
        if (type == 't') {
            code = sqlite3_bind_text(*statement, index, va_arg(*arguments, const char *), -1, SQLITE_STATIC);
        } else if (type == 'i') {
            code = sqlite3_bind_int64(*statement, index, va_arg(*arguments, int64_t));
        } else if (type == 'd') {
            code = sqlite3_bind_double(*statement, index, va_arg(*arguments, double));
        } else if (type == 'h') {
            code = bind_hash(*statement, index, va_arg(*arguments, hash));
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
    return status;
}

bool sql_next(store *db, sqlite3_stmt *rows, ktune_status *status)
{
    int code = *status ? SQLITE_DONE : sqlite3_step(rows);
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        *status = sql_fail(db);
    sqlite3_reset(rows);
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
    return sqlite3_exec(db->connection, sql, NULL, NULL, NULL) == SQLITE_OK ? KTUNE_OK : sql_fail(db);
}

const char *sql_text(sqlite3_stmt *rows, int column)
{
    const unsigned char *string = sqlite3_column_text(rows, column);
    return string ? (const char *)string : "";
}
