/* The connection behind a store, and statements on it. For db/ alone. */
#ifndef DB_STORE_SQL_H
#define DB_STORE_SQL_H

#include <sqlite3.h>

#include "base/array.h"
#include "base/keyset.h"
#include "db/store/store.h"

/* Of a measurement: nothing was run, and under no time limit. */
#define SQL_IS_IMPORTED "(samples = 0 AND timeout_ms = 0)"

typedef struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

struct store {
    sqlite3 *connection;
    char *path;
    double patience, waiting_since; /* for a lock, in seconds */
    ARRAY(prepared) statements;
    keyset changed; /* studies to rank again at the next commit */
    int transaction_depth;
    int last_failure;    /* SQLite's code for it */
    hash_text snapshot;  /* its id, if the file is one */
    const char *network; /* the name of the file system, if that is why a database is read without locks */
};

/* `sql` must be a string that lasts: its statement is kept. Each letter of `types` binds one argument:
 * t a string or NULL, i an int64_t, d a double, h a hash, b a pointer and a size_t. Nothing is copied. */
ktune_status sql_query(store *db, sqlite3_stmt **rows, const char *sql, const char *types, ...);
/* Moves to the next row. False at the end, on failure, and when `status` is a failure already. */
bool sql_next(store *db, sqlite3_stmt *rows, ktune_status *status);
/* Runs a statement to its end. `result`, unless NULL, takes the first column of its first row, or 0. */
ktune_status sql_run(store *db, int64_t *result, const char *sql, const char *types, ...);
ktune_status sql_script(store *db, const char *sql);
ktune_status sql_fail(store *db);

/* Valid until the next row; "" for NULL. */
const char *sql_text(sqlite3_stmt *rows, int column);
/* From the first four columns: id, host, date and ktune_version. */
stamp read_stamp(sqlite3_stmt *rows);

/* These need a transaction. The first finds or creates the study, and marks it for ranking. The second
 * deletes what a tombstone withdraws. */
ktune_status store_touch_study(store *db, const study_key *key, int64_t *study);
ktune_status store_withdraw(store *db, const tombstone *fact);
/* Withdraws every host's copy of an imported measurement. */
ktune_status store_withdraw_import(store *db, hash id);

/* Creates or migrates the tables, or checks that they can be read as they are. */
ktune_status schema_upgrade(store *db);
ktune_status schema_check(store *db, bool *is_new);
ktune_status schema_mark_snapshot(store *db);

enum { SCHEMA_HEADER_BYTES = 100 };

typedef enum file_kind { KIND_BLANK, KIND_FOREIGN, KIND_NEWER, KIND_DATABASE, KIND_SNAPSHOT } file_kind;

/* KIND_BLANK is a file that is not SQLite's, or that has never had a table. */
file_kind schema_kind(const unsigned char header[SCHEMA_HEADER_BYTES]);
/* Refuses a foreign or newer file by its header. It comes before any statement, which would roll back a
 * journal, or leave files beside one in WAL mode. */
ktune_status schema_inspect(store *db, bool *is_snapshot);

/* An empty store without tables, whose errors name the file of `about`. `name` is SQLite's: ":memory:", or ""
 * for a temporary file. */
ktune_status store_open_scratch(const char *name, const store *about, store **result);

/* Rewrites a study's row of the ranked table from its facts. */
ktune_status ranking_update(store *db, int64_t study);

#endif
