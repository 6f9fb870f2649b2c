#include "db/store/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/mount.h"
#include "db/store/home.h"
#include "db/store/schema.h"
#include "db/store/url.h"

static const double LOOKUP_LOCK_TIMEOUT = 0.5, LOCK_TIMEOUT = 120;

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
    if (status)
        goto done;
    /* A database from before the home was shared is used until a snapshot is published. */
    bool use_snapshot = found.snapshot && (file_exists(found.snapshot) || !file_exists(found.database));
    text_add(path, use_snapshot ? found.snapshot : found.database);
    status = text_status(path);
done:
    arena_free(&memory);
    return status;
}

/* Short random waits, because SQLite's own back-off starves the writer that has waited longest. */
static int wait_for_lock(void *context, int attempts)
{
    store *db = context;
    double now = clock_seconds();
    if (attempts == 0)
        db->waiting_since = now;
    if (now - db->waiting_since > db->lock_timeout)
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
    sql_enter(db);
    int code = uri.failed ? SQLITE_NOMEM
                          : sqlite3_open_v2(uri.data, &db->connection,
                                            flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    sql_leave(db);
    text_free(&uri);
    if (code != SQLITE_OK)
        return sql_fail(db);
    sqlite3_busy_handler(db->connection, wait_for_lock, db);
    return schema_inspect(db, is_snapshot);
}

static void disconnect(store *db)
{
    sql_enter(db);
    for (size_t i = 0; i < db->statements.count; i++)
        sqlite3_finalize(db->statements.items[i].statement);
    db->statements.count = 0;
    sqlite3_close(db->connection);
    db->connection = NULL;
    sql_leave(db);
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
    ktune_status status = sql_query(db, &rows, "SELECT * FROM snapshot", "");
    while (sql_next(db, rows, &status)) {
        snprintf(db->snapshot.text, sizeof db->snapshot.text, "%s", sql_text(rows, 0));
        if (sqlite3_column_count(rows) > 1)
            snprintf(db->wrong_checksum.text, sizeof db->wrong_checksum.text, "%s", sql_text(rows, 1));
    }
    TRY(status);
    return *db->snapshot.text ? KTUNE_OK
                              : FAIL(KTUNE_DATABASE_FAILED, "the snapshot %s is damaged", db->path);
}

static ktune_status check_readable(store *db)
{
    bool is_new = false, is_snapshot = false;
    ktune_status status = schema_check(db, &is_new);
    if (status && sqlite3_extended_errcode(db->connection) == SQLITE_READONLY_ROLLBACK) {
        /* A writer was killed in mid-commit, and rolling its journal back needs write access. */
        disconnect(db);
        TRY(connect_to(db, SQLITE_OPEN_READWRITE, false, &is_snapshot));
        status = schema_check(db, &is_new);
    }
    TRY(status);
    return is_new ? FAIL(KTUNE_NOT_FOUND, "the database %s is empty", db->path) : KTUNE_OK;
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
    /* A reader visits each page once, so reusing a small cache is faster than filling a large one. */
    return sql_script(db, "PRAGMA cache_size = 48");
}

#define NETWORK_ADVICE                                                                                       \
    "is on a network file system (%s), where locks cannot be trusted. Keep the database on a local disk, "   \
    "and share it through a folder as its remote, with KTUNE_REMOTE or `ktune db sync FOLDER`; give "        \
    "applications a snapshot from `ktune db export`. Where no database is named, ktune does all this by "    \
    "itself. If the file system is in fact local, add it to KTUNE_LOCAL_PATHS"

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

static ktune_status close_on_failure(ktune_status status, store **db)
{
    if (status) {
        store_close(*db);
        *db = NULL;
    }
    return status;
}

static ktune_status allocate(const char *path, double lock_timeout, store **db)
{
    if (!(*db = calloc(1, sizeof **db)))
        return FAIL_MEMORY();
    **db = (store){
        .path = strdup(path), .goal = &objective_time, .lock_timeout = lock_timeout, .changed.width = 2};
    return (*db)->path ? KTUNE_OK : close_on_failure(FAIL_MEMORY(), db);
}

ktune_status store_open(const char *path, store_mode mode, store **result)
{
    *result = NULL;
    if (postgres_is_address(path))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the database is a local file; a PostgreSQL server is a remote, as in KTUNE_REMOTE");
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return FAIL(KTUNE_DATABASE_FAILED, "the database %s is not a regular file", path);
    if (!exists && mode != STORE_WRITE)
        return FAIL(KTUNE_NOT_FOUND, "there is no database at %s", path);
    TRY(allocate(path, mode == STORE_LOOK_UP ? LOOKUP_LOCK_TIMEOUT : LOCK_TIMEOUT, result));
    ktune_status status =
        mode == STORE_WRITE ? open_for_writing(*result, exists) : open_for_reading(*result, mode);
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
    TRY(allocate(about->path, 0, result));
    (*result)->goal = about->goal;
    return sqlite3_open(name, &(*result)->connection) == SQLITE_OK
               ? KTUNE_OK
               : close_on_failure(sql_fail(*result), result);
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
    db->lock_timeout = LOCK_TIMEOUT;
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

const objective *store_objective(const store *db)
{
    return db->goal;
}

bool store_lacks_wrong_results(const store *db)
{
    return *db->snapshot.text && !*db->wrong_checksum.text;
}

hash_text store_snapshot_id(const store *db)
{
    return db->snapshot;
}
