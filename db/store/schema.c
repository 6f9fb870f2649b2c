/* The tables. A released entry of `migrations` is never edited: a change is a new entry, with a test that
 * opens a database of the version before. */
#include "db/store/schema.h"

#include <stdio.h>
#include <string.h>

enum { APPLICATION_ID = 0x4b54554e /* "KTUN" */, SNAPSHOT_ID = 0x4b545553 /* "KTUS" */ };
/* Separate from the database's, so that older applications can read snapshots of a migrated database. */
enum { SNAPSHOT_FORMAT = 1 };

/* `serial` orders a table's rows by their arrival here, and is never used twice. `source` is the
 * remote that is known to have the fact. `nonce` distinguishes the row from one with its serial in a copy of
 * the file. `extra` is what a later ktune wrote at the end of the fact's record, and is passed on as it came.
 */
#define STAMP                                                                                                \
    "serial INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB NOT NULL UNIQUE, host TEXT NOT NULL,"                 \
    "date INTEGER NOT NULL, ktune_version TEXT NOT NULL, source INTEGER, nonce INTEGER DEFAULT (random()),"  \
    "extra BLOB,"
#define DEVICE                                                                                               \
    "backend TEXT NOT NULL, model TEXT NOT NULL, architecture TEXT NOT NULL,"                                \
    "compute_units INTEGER NOT NULL, driver TEXT NOT NULL,"
#define STUDY "study INTEGER NOT NULL REFERENCES study,"
/* Rejects a deleted fact, however late it arrives. */
#define REJECT_DELETED(table)                                                                                \
    "CREATE TRIGGER " table "_withdrawn BEFORE INSERT ON " table " WHEN EXISTS (SELECT 1 FROM tombstone"     \
    " WHERE target = NEW.id OR (target_host = NEW.host AND NEW.date BETWEEN since AND until))"               \
    " BEGIN SELECT RAISE(IGNORE); END;"

/* clang-format off */
static const char *const migrations[] = {
    /* Keys. Their numbers mean nothing outside this file. */
    "CREATE TABLE series (series INTEGER PRIMARY KEY, kernel TEXT NOT NULL, settings TEXT NOT NULL,"
    " version TEXT NOT NULL," DEVICE "compiler TEXT NOT NULL, tag TEXT NOT NULL, timing TEXT NOT NULL,"
    " rule TEXT NOT NULL, data TEXT NOT NULL, UNIQUE (kernel, settings, tag, timing, version, backend, model,"
    " architecture, compute_units, driver, compiler, rule, data));"
    "CREATE TABLE study (study INTEGER PRIMARY KEY, series INTEGER NOT NULL REFERENCES series,"
    " sizes TEXT NOT NULL, UNIQUE (series, sizes));"

    /* Facts. */
    "CREATE TABLE measurement (" STAMP STUDY "config TEXT NOT NULL, status INTEGER NOT NULL, time_ms REAL,"
    " low_ms REAL, high_ms REAL, samples INTEGER, work REAL NOT NULL, timeout_ms REAL, compile_timeout_ms REAL,"
    " registers INTEGER, shared_bytes INTEGER, spill_bytes INTEGER, message TEXT,"
    " CHECK (status != 0 OR (coalesce(time_ms, 0) > 0 AND work > 0)));" /* NaN is stored as NULL */
    "CREATE INDEX measurement_by_speed ON measurement (study, status, time_ms / work);"
    "CREATE TABLE round (" STAMP STUDY "generation INTEGER NOT NULL, members TEXT NOT NULL);"
    "CREATE INDEX round_by_generation ON round (study, generation, id);"
    "CREATE TABLE completion (" STAMP STUDY "measurements INTEGER NOT NULL);"
    "CREATE INDEX completion_by_study ON completion (study, host, date);"
    "CREATE TABLE calibration (" STAMP DEVICE "rates TEXT NOT NULL);"
    "CREATE TABLE tombstone (" STAMP "target BLOB, target_host TEXT, since INTEGER, until INTEGER);"
    "CREATE INDEX tombstone_by_target ON tombstone (target);"
    "CREATE INDEX tombstone_by_host ON tombstone (target_host);"
    REJECT_DELETED("measurement") REJECT_DELETED("round") REJECT_DELETED("completion") REJECT_DELETED("calibration")
    /* Facts of kinds that only a later ktune knows. `extra` is the whole record. */
    "CREATE TABLE later_fact (" STAMP "CHECK (extra NOTNULL));"

    /* How far each remote has been synced. Deleting a row only makes the next sync slower. */
    "CREATE TABLE remote (remote INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
    " pulled BLOB NOT NULL, pushed BLOB NOT NULL);"

    /* The ranked table, which can be rebuilt from the facts. Its key is series * 2^32 + study, so that the
     * rows of a series lie together. */
    "CREATE TABLE ranking (position INTEGER PRIMARY KEY, packed BLOB NOT NULL);"
    "CREATE TABLE pair (series INTEGER NOT NULL REFERENCES series, pair TEXT NOT NULL, number INTEGER NOT NULL,"
    " PRIMARY KEY (series, pair)) WITHOUT ROWID;",
};
/* clang-format on */

static ktune_status refuse_foreign(const store *db)
{
    return FAIL(KTUNE_DATABASE_FAILED, "%s is an SQLite file, but not a ktune database", db->path);
}

static ktune_status refuse_newer(const store *db, int64_t version, size_t known)
{
    return FAIL(KTUNE_DATABASE_FAILED,
                "%s has format %lld, and this ktune reads formats up to %zu: upgrade ktune", db->path,
                (long long)version, known);
}

static ktune_status read_version(store *db, int64_t *version)
{
    int64_t application = 0, objects = 0;
    /* One statement, or another process could create the tables between two of these readings. */
    sqlite3_stmt *rows = NULL;
    ktune_status status =
        sql_query(db, &rows,
                  "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                  "FROM pragma_application_id, pragma_user_version",
                  "");
    while (sql_next(db, rows, &status)) {
        application = sqlite3_column_int64(rows, 0);
        *version = sqlite3_column_int64(rows, 1);
        objects = sqlite3_column_int64(rows, 2);
    }
    TRY(status);
    if (application != APPLICATION_ID && (application || *version || objects))
        return refuse_foreign(db);
    return *version < 0 || *version > (int64_t)COUNT_OF(migrations)
               ? refuse_newer(db, *version, COUNT_OF(migrations))
               : KTUNE_OK;
}

enum { WAL_OFFSET = 18, SCHEMA_CHANGES_OFFSET = 40, VERSION_OFFSET = 60, APPLICATION_OFFSET = 68 };

static uint32_t header_word(const unsigned char *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static size_t newest_format(const unsigned char header[SCHEMA_HEADER_BYTES])
{
    return header_word(header + APPLICATION_OFFSET) == SNAPSHOT_ID ? SNAPSHOT_FORMAT : COUNT_OF(migrations);
}

file_kind schema_kind(const unsigned char header[SCHEMA_HEADER_BYTES])
{
    uint32_t application = header_word(header + APPLICATION_OFFSET);
    if (memcmp(header, "SQLite format 3", 16) != 0)
        return KIND_BLANK;
    if (application != APPLICATION_ID && application != SNAPSHOT_ID)
        return application || header[WAL_OFFSET] == 2 || header_word(header + SCHEMA_CHANGES_OFFSET)
                   ? KIND_FOREIGN
                   : KIND_BLANK;
    if (header_word(header + VERSION_OFFSET) > newest_format(header))
        return KIND_NEWER;
    return application == SNAPSHOT_ID ? KIND_SNAPSHOT : KIND_DATABASE;
}

ktune_status schema_inspect(store *db, bool *is_snapshot)
{
    /* Uses SQLite's descriptor, because closing another would drop this process's locks on the file. */
    sqlite3_file *file = NULL;
    unsigned char header[SCHEMA_HEADER_BYTES];
    *is_snapshot = false;
    if (sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file) != SQLITE_OK ||
        !file || !file->pMethods || file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK)
        return KTUNE_OK;
    file_kind kind = schema_kind(header);
    *is_snapshot = kind == KIND_SNAPSHOT;
    if (kind == KIND_FOREIGN)
        return refuse_foreign(db);
    return kind == KIND_NEWER ? refuse_newer(db, header_word(header + VERSION_OFFSET), newest_format(header))
                              : KTUNE_OK;
}

static ktune_status mark(store *db, int application, size_t version)
{
    char marks[96];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %zu", application,
             version);
    return sql_script(db, marks);
}

ktune_status schema_mark_snapshot(store *db)
{
    return mark(db, SNAPSHOT_ID, SNAPSHOT_FORMAT);
}

ktune_status schema_check(store *db, bool *is_new)
{
    int64_t version = 0;
    TRY(read_version(db, &version));
    *is_new = version == 0;
    return KTUNE_OK;
}

/* This is no migration: a ktune that does not know the index opens the file, and SQLite keeps it up. */
static ktune_status add_wrong_index(store *db)
{
    return sql_script(db, "CREATE INDEX IF NOT EXISTS " SCHEMA_WRONG_INDEX
                          " ON measurement (study, config, status) WHERE " SQL_IS_WRONG);
}

static ktune_status migrate(store *db)
{
    int64_t version = 0;
    TRY(read_version(db, &version));
    for (size_t next = (size_t)version; next < COUNT_OF(migrations); next++) {
        TRY(sql_script(db, migrations[next]));
        TRY(mark(db, APPLICATION_ID, next + 1));
    }
    return add_wrong_index(db);
}

ktune_status schema_has_wrong_index(store *db, bool *found)
{
    int64_t present = 0;
    TRY(sql_run(db, &present, "SELECT 1 FROM sqlite_master WHERE name = '" SCHEMA_WRONG_INDEX "'", ""));
    *found = present != 0;
    return KTUNE_OK;
}

/* A file that is up to date is not locked for writing, which would wait for every reader. */
ktune_status schema_upgrade(store *db)
{
    int64_t version = 0;
    bool has_index = false;
    TRY(read_version(db, &version));
    bool is_current = version == (int64_t)COUNT_OF(migrations);
    if (is_current)
        TRY(schema_has_wrong_index(db, &has_index));
    if (has_index)
        return KTUNE_OK;
    ktune_status status = sql_begin(db, true);
    if (!status)
        status = sql_end(db, migrate(db));
    /* The index only saves time, so a damaged file or a full disk is no reason to refuse the file here. */
    return is_current && status == KTUNE_DATABASE_FAILED ? KTUNE_OK : status;
}
