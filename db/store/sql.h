/* The connection behind a store, with its statements and transactions. Internal to db/. */
#ifndef DB_STORE_SQL_H
#define DB_STORE_SQL_H

#include <sqlite3.h>

#include "base/array.h"
#include "base/keyset.h"
#include "db/store/facts.h"

/* True for an imported measurement, which has no samples and no time limit. */
#define SQL_IS_IMPORTED "(samples = 0 AND timeout_ms = 0)"
/* A literal, since a partial index is of no use for a parameter. */
#define SQL_IS_WRONG "status = 5"
_Static_assert(TRIAL_WRONG == 5, "statuses are stored as numbers");
#define SQL_STAMP "id, host, date, ktune_version"
#define SQL_STAMP_VALUES(made) (made)->id, (made)->host, (made)->date, (made)->ktune_version
#define SQL_DEVICE "backend, model, architecture, compute_units, driver"
#define SQL_DEVICE_VALUES(key)                                                                               \
    (key)->backend, (key)->model, (key)->architecture, (key)->compute_units, (key)->driver
#define SQL_SERIES "kernel, settings, version, " SQL_DEVICE ", compiler, tag, timing, rule, data"
#define SQL_SERIES_MARKS "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define SQL_SERIES_VALUES(key)                                                                               \
    "ttttttitttttt", (key)->kernel, (key)->settings, (key)->version, SQL_DEVICE_VALUES(&(key)->device),      \
        (key)->compiler, (key)->tag, (key)->timing, (key)->rule, (key)->data

typedef struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

typedef struct store {
    sqlite3 *connection;
    char *path;
    const objective *goal;              /* fixed before the first statement */
    double lock_timeout, waiting_since; /* in seconds */
    ARRAY(prepared) statements;
    keyset changed;   /* the studies whose facts have changed since their ranked rows were written */
    hash last_series; /* of the latest new result, whose rivals need no second look */
    int transaction_depth;
    bool holds_fork_guard;
    int last_failure;         /* SQLite's code for it */
    hash_text snapshot;       /* its id, if the file is one */
    hash_text wrong_checksum; /* of a snapshot's lists of wrong results, if it has those */
    const char *network; /* the name of the file system, if that is why a database is read without locks */
} store;

/* `sql` must be static, because its statement is cached. In it, {score} stands for the objective's score,
 * {metrics} for the columns of a `metrics`, and {?metrics} for as many parameters. {scored} is {metrics} with
 * only the time and the objective's metrics, which is faster to read. Each letter of `types` binds one
 * argument: t a string or NULL, i an int64_t, d a double, h a hash, b a pointer and a size_t, m a pointer to
 * a `metrics`. Strings and bytes are not copied. */
ktune_status sql_query(store *db, sqlite3_stmt **rows, const char *sql, const char *types, ...);
/* Moves to the next row. False at the end, on failure, and when `status` is a failure already. */
bool sql_next(store *db, sqlite3_stmt *rows, ktune_status *status);
/* Ends a query before its last row. Accepts NULL. */
void sql_stop(store *db, sqlite3_stmt *rows);
/* Runs a statement to its end. `result`, unless NULL, takes the first column of its first row, or 0. */
ktune_status sql_run(store *db, int64_t *result, const char *sql, const char *types, ...);
ktune_status sql_script(store *db, const char *sql);
ktune_status sql_fail(store *db);

/* Around direct calls of SQLite. A forked child would inherit the connection's locks, so fork() is held off
 * from the first of these until the second finds that the connection has none. */
void sql_enter(store *db);
void sql_leave(store *db);

/* Valid until the next row; "" for NULL. */
const char *sql_text(sqlite3_stmt *rows, int column);
/* From the first four columns, which are SQL_STAMP. */
stamp sql_stamp(sqlite3_stmt *rows);
/* From the columns of {metrics}, which start at `first`. */
metrics sql_metrics(sqlite3_stmt *rows, int first);
/* Likewise for {scored}. The other metrics are 0. */
metrics sql_scored_metrics(const store *db, sqlite3_stmt *rows, int first);

/* Transactions nest. The outermost sql_end commits if `outcome` is KTUNE_OK, rolls back if not, and returns
 * the final status. It refuses to commit while `changed` lists a study, so ranked rows are never outdated. */
ktune_status sql_begin(store *db, bool writes);
ktune_status sql_end(store *db, ktune_status outcome);

#endif
