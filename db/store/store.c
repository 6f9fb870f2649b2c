/* Opening the store, and its transactions. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/mount.h"
#include "db/postgres/address.h"
#include "db/store/home.h"
#include "db/store/sql.h"

static const double LOOKUP_PATIENCE = 0.5, PATIENCE = 120;

const char *store_named_path(const char *given)
{
    if (!given || !*given)
        given = getenv("KTUNE_DB");
    return given && *given ? given : NULL;
}

ktune_status store_choose_path(const char *given, text *path)
{
    arena memory = {0};
    home found = {.database = store_named_path(given)};
    ktune_status status = found.database ? KTUNE_OK : home_find(&memory, &found);
    /* A database from before the home was shared serves until something is published. */
    if (!status)
        text_add(path, found.snapshot && (file_exists(found.snapshot) || !file_exists(found.database))
                           ? found.snapshot
                           : found.database);
    arena_free(&memory);
    return status ? status : text_status(path);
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

/* SQLite takes no lock on an `immutable` file, and looks for no journal beside it. */
static ktune_status connect_to(store *db, int flags, bool immutable, bool *is_snapshot)
{
    text uri = {0};
    text_add(&uri, db->path[0] == '/' ? "file://" : "file:");
    for (const char *at = db->path; *at; at++)
        text_format(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    text_add(&uri, immutable ? "?immutable=1" : "");
    int code = uri.failed ? SQLITE_NOMEM
                          : sqlite3_open_v2(uri.data, &db->connection,
                                            flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    text_free(&uri);
    if (code != SQLITE_OK)
        return sql_fail(db);
    sqlite3_busy_handler(db->connection, wait_for_lock, db);
    return schema_inspect(db, is_snapshot);
}

static void disconnect(store *db)
{
    for (size_t i = 0; i < db->statements.count; i++)
        sqlite3_finalize(db->statements.items[i].statement);
    db->statements.count = 0;
    sqlite3_close(db->connection);
    db->connection = NULL;
}

static ktune_status refuse_snapshot(const store *db)
{
    return FAIL(KTUNE_DATABASE_FAILED,
                "%s is a snapshot: it is read-only, and holds winners but no measurements. Use the database "
                "that it was exported from",
                db->path);
}

static ktune_status read_snapshot_id(store *db)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(db, &rows, "SELECT id FROM snapshot", "");
    while (sql_next(db, rows, &status))
        snprintf(db->snapshot.text, sizeof db->snapshot.text, "%s", sql_text(rows, 0));
    return status || *db->snapshot.text ? status
                                        : FAIL(KTUNE_DATABASE_FAILED, "the snapshot %s is damaged", db->path);
}

static ktune_status check_readable(store *db)
{
    bool is_new = false, is_snapshot = false;
    ktune_status status = schema_check(db, &is_new);
    if (status && sqlite3_extended_errcode(db->connection) == SQLITE_READONLY_ROLLBACK) {
        /* A writer was killed in mid-commit, and undoing its half needs write access. */
        disconnect(db);
        TRY(connect_to(db, SQLITE_OPEN_READWRITE, false, &is_snapshot));
        status = schema_check(db, &is_new);
    }
    return !status && is_new ? FAIL(KTUNE_NOT_FOUND, "the database %s is empty", db->path) : status;
}

static ktune_status open_for_reading(store *db, store_mode mode)
{
    bool is_snapshot = false;
    TRY(connect_to(db, SQLITE_OPEN_READONLY, true, &is_snapshot));
    if (is_snapshot && mode != STORE_LOOK_UP)
        return refuse_snapshot(db);
    /* A lock on a network file system may fail, or never return; and ktune writes to no database there. */
    if (!is_snapshot && !(db->network = mount_network_name(db->path))) {
        disconnect(db);
        TRY(connect_to(db, SQLITE_OPEN_READONLY, false, &is_snapshot));
    }
    TRY(is_snapshot ? read_snapshot_id(db) : check_readable(db));
    /* A reader passes over each page once, and a small cache that is reused is faster than a large fresh one.
     */
    return sql_script(db, "PRAGMA cache_size = 48");
}

#define NETWORK_ADVICE                                                                                       \
    "is on a network file system (%s), where locks cannot be trusted. Keep the database on a local disk, "   \
    "and "                                                                                                   \
    "share it through a folder with --remote FOLDER or `ktune db sync FOLDER`; give applications a file "    \
    "from "                                                                                                  \
    "`ktune db export --format snapshot`. Without --db and KTUNE_DB, ktune does all this by itself. If the " \
    "file system is in fact local, add it to KTUNE_LOCAL_PATHS"

void store_warn_if_networked(const store *db, const logger *log)
{
    if (db && db->network)
        log_write(log, KTUNE_LOG_WARNING, "%s is read without locks, because it " NETWORK_ADVICE, db->path,
                  db->network);
}

static ktune_status refuse_network(const store *db, const char *network)
{
    return FAIL(KTUNE_INVALID_ARGUMENT, "%s " NETWORK_ADVICE, db->path, network);
}

ktune_status store_require_locks(const store *db)
{
    return db->network ? refuse_network(db, db->network) : KTUNE_OK;
}

static ktune_status open_for_writing(store *db, bool exists)
{
    bool is_snapshot = false;
    const char *network = strcmp(db->path, ":memory:") == 0 ? NULL : mount_network_name(db->path);
    if (!network) {
        TRY(file_make_parents(db->path));
        TRY(connect_to(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, false, &is_snapshot));
    } else if (exists) {
        TRY(connect_to(db, SQLITE_OPEN_READONLY, true, &is_snapshot));
    }
    if (is_snapshot)
        return refuse_snapshot(db);
    if (network)
        return refuse_network(db, network);
    if (sqlite3_db_readonly(db->connection, "main"))
        return FAIL(KTUNE_DATABASE_FAILED, "the database %s is read-only", db->path);
    return schema_upgrade(db);
}

static ktune_status allocate(const char *path, double patience, store **db)
{
    if (!(*db = calloc(1, sizeof **db)))
        return FAIL_MEMORY();
    **db = (store){.path = strdup(path), .patience = patience, .changed.width = 2};
    return (*db)->path ? KTUNE_OK : FAIL_MEMORY();
}

static ktune_status close_on_failure(ktune_status status, store **db)
{
    if (status) {
        store_close(*db);
        *db = NULL;
    }
    return status;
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
    if (!exists && mode != STORE_WRITE)
        return FAIL(KTUNE_NOT_FOUND, "there is no database at %s", path);
    ktune_status status = allocate(path, mode == STORE_LOOK_UP ? LOOKUP_PATIENCE : PATIENCE, result);
    if (!status)
        status = mode == STORE_WRITE ? open_for_writing(*result, exists) : open_for_reading(*result, mode);
    return close_on_failure(status, result);
}

ktune_status store_open_chosen(const char *given, store_mode mode, store **result)
{
    *result = NULL;
    text path = {0};
    ktune_status status = store_choose_path(given, &path);
    if (!status)
        status = store_open(path.data, mode, result);
    text_free(&path);
    return status;
}

ktune_status store_open_scratch(const char *name, const store *about, store **result)
{
    ktune_status status = allocate(about->path, 0, result);
    if (!status && sqlite3_open(name, &(*result)->connection) != SQLITE_OK)
        status = sql_fail(*result);
    return close_on_failure(status, result);
}

static ktune_status copy_pages(store *db, store *copy)
{
    sqlite3_backup *backup = sqlite3_backup_init(copy->connection, "main", db->connection, "main");
    if (backup)
        sqlite3_backup_step(backup, -1);
    if (backup && sqlite3_backup_finish(backup) == SQLITE_OK)
        return KTUNE_OK;
    ktune_status status = sql_fail(copy);
    return FAIL_AT(status, "cannot make a temporary copy of ");
}

ktune_status store_copy_to_scratch(store *db, store **result)
{
    db->patience = PATIENCE;
    TRY(store_open_scratch("", db, result));
    return close_on_failure(copy_pages(db, *result), result);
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
