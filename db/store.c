/* Opening the store, and its transactions. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "db/postgres/address.h"
#include "db/sql.h"

static const double READ_PATIENCE = 0.5, WRITE_PATIENCE = 120;

ktune_status store_choose_path(const char *given, text *path)
{
    if (!given || !*given)
        given = getenv("KTUNE_DB");
    if (given && *given)
        text_add(path, given);
    else if (!file_user_path("XDG_DATA_HOME", ".local/share", "ktune.db", path))
        return FAIL(KTUNE_NOT_FOUND,
                    "there is no place for the database: set KTUNE_DB, XDG_DATA_HOME or HOME");
    return text_status(path);
}

/* Short random waits, because SQLite's own back-off starves the writer that has waited longest. */
static int wait_for_lock(void *context, int attempts)
{
    store *db = context;
    double now = clock_seconds();
    if (attempts == 0)
        db->waiting_since = now;
    if (now - db->waiting_since > db->patience)
        return 0;
    clock_sleep(1e-6 * (double)(200 + hash_mix((uint64_t)(now * 1e9)) % 4000));
    return 1;
}

static ktune_status connect_to(store *db, int flags)
{
    /* Debian's SQLite reads a name that starts with "file:" as a URI. */
    text name = {0};
    text_format(&name, "%s%s", db->path[0] == '/' || strcmp(db->path, ":memory:") == 0 ? "" : "./", db->path);
    int code = name.failed ? SQLITE_NOMEM
                           : sqlite3_open_v2(name.data, &db->connection, flags | SQLITE_OPEN_NOMUTEX, NULL);
    text_free(&name);
    if (code != SQLITE_OK)
        return sql_fail(db);
    sqlite3_busy_handler(db->connection, wait_for_lock, db);
    return schema_refuse_foreign_wal(db);
}

static void disconnect(store *db)
{
    for (size_t i = 0; i < db->statements.count; i++)
        sqlite3_finalize(db->statements.items[i].statement);
    db->statements.count = 0;
    sqlite3_close(db->connection);
    db->connection = NULL;
}

static ktune_status open_for_reading(store *db)
{
    bool is_new = false;
    TRY(connect_to(db, SQLITE_OPEN_READONLY));
    ktune_status status = schema_check(db, &is_new);
    if (status && sqlite3_extended_errcode(db->connection) == SQLITE_READONLY_ROLLBACK) {
        /* A writer was killed in mid-commit, and undoing its half needs write access. */
        disconnect(db);
        TRY(connect_to(db, SQLITE_OPEN_READWRITE));
        status = schema_check(db, &is_new);
    }
    /* A reader passes over each page once, and a small cache that is reused is faster than a large fresh one.
     */
    if (!status)
        status = sql_script(db, "PRAGMA cache_size = 48");
    return !status && is_new ? FAIL(KTUNE_NOT_FOUND, "the database %s is empty", db->path) : status;
}

static ktune_status open_for_writing(store *db)
{
    TRY(file_make_parents(db->path));
    TRY(connect_to(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
    if (sqlite3_db_readonly(db->connection, "main"))
        return FAIL(KTUNE_DATABASE_FAILED, "the database %s is read-only", db->path);
    return schema_upgrade(db);
}

ktune_status store_open(const char *path, store_mode mode, store **result)
{
    *result = NULL;
    if (postgres_is_address(path))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the database is a local file; PostgreSQL goes in --remote or KTUNE_REMOTE");
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode))
        return FAIL(KTUNE_DATABASE_FAILED, "the database %s is not a regular file", path);
    if (!exists && mode == STORE_READ)
        return FAIL(KTUNE_NOT_FOUND, "there is no database at %s", path);
    store *db = calloc(1, sizeof *db);
    if (!db)
        return FAIL_MEMORY();
    *db = (store){.path = strdup(path),
                  .patience = mode == STORE_READ ? READ_PATIENCE : WRITE_PATIENCE,
                  .changed.width = 2};
    ktune_status status = !db->path            ? FAIL_MEMORY()
                          : mode == STORE_READ ? open_for_reading(db)
                                               : open_for_writing(db);
    if (status)
        store_close(db);
    else
        *result = db;
    return status;
}

void store_close(store *db)
{
    if (!db)
        return;
    disconnect(db);
    keyset_free(&db->changed);
    free(db->statements.items);
    free(db->path);
    free(db);
}

ktune_status store_begin(store *db, store_mode mode)
{
    /* A deferred transaction that turns to writing would fail at once on a busy file. */
    if (db->transaction_depth == 0)
        TRY(sql_script(db, mode == STORE_WRITE ? "BEGIN IMMEDIATE" : "BEGIN"));
    db->transaction_depth++;
    return KTUNE_OK;
}

ktune_status store_end(store *db, ktune_status outcome)
{
    if (db->transaction_depth > 1) {
        db->transaction_depth--;
        return outcome;
    }
    for (uint32_t i = 0; i < db->changed.count && !outcome; i++) {
        int64_t study = 0;
        memcpy(&study, keyset_key(&db->changed, i), sizeof study);
        outcome = ranking_update(db, study);
    }
    keyset_free(&db->changed);
    db->transaction_depth = 0;
    for (size_t i = 0; i < db->statements.count; i++)
        sqlite3_reset(db->statements.items[i].statement);
    if (!outcome)
        outcome = sql_script(db, "COMMIT");
    if (outcome)
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    return outcome;
}
