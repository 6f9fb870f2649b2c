/* A connection to a PostgreSQL server. It is for one thread, and must not cross a fork.
 * No message holds the password. No call waits for ever: a server that stays silent for KTUNE_REMOTE_TIMEOUT
 * seconds (60) counts as lost. Whatever the server or the network causes is KTUNE_DATABASE_FAILED. */
#ifndef DB_POSTGRES_POSTGRES_H
#define DB_POSTGRES_POSTGRES_H

#include <stdatomic.h>
#include <stdint.h>

#include "db/postgres/address.h"

typedef struct postgres postgres;

/* The first key of ktune's advisory locks: "KTUN". The second is 0 for migrations, and 1 for adding facts. */
#define POSTGRES_LOCK_CLASS "1263818062"

/* KTUNE_INVALID_ARGUMENT for a malformed URL. libpq's own variables and files apply. */
ktune_status postgres_connect(const char *address, postgres **result);
void postgres_close(postgres *server); /* accepts NULL */
/* Once the flag is set, a statement that is still waiting fails with KTUNE_INTERRUPTED. It may yet commit. */
void postgres_watch(postgres *server, const atomic_bool *interrupted);
const char *postgres_name(const postgres *server);
/* After a failure: whether the connection is unusable. */
bool postgres_is_lost(const postgres *server);

/* Runs one statement, as READ COMMITTED, and keeps its rows until the next. Each letter of `types` binds one
 * of $1, $2 and so on: t a UTF-8 string or NULL, i an int64_t, d a double, b a pointer and a size_t (a bytea,
 * or the binary form of the type that the statement casts it to). */
ktune_status postgres_query(postgres *server, const char *sql, const char *types, ...);
/* Runs statements that take no values. Outside a transaction, they get the role's default isolation level. */
ktune_status postgres_script(postgres *server, const char *sql);

/* The last query's rows. They come in binary form, so cast other types, such as numeric and timestamptz, to
 * one of these. NULL reads as 0 or "". */
int postgres_row_count(const postgres *server);
int64_t postgres_integer(const postgres *server, int row, int column);  /* boolean, integer or bigint */
double postgres_real(const postgres *server, int row, int column);      /* double precision */
const char *postgres_text(const postgres *server, int row, int column); /* text or bytea; terminated */
size_t postgres_length(const postgres *server, int row, int column);

/* Transactions are READ COMMITTED, and do not nest. postgres_end commits if `outcome` is KTUNE_OK, rolls back
 * if not, and returns the final status. */
ktune_status postgres_begin(postgres *server);
ktune_status postgres_end(postgres *server, ktune_status outcome);

/* A group of tables with a format version of its own: the number of its migrations that have been applied.
 * A released migration is never edited. */
typedef struct postgres_schema {
    const char *part;
    const char *const *migrations;
    size_t migration_count;
} postgres_schema;

/* Both refuse a newer format. Checking writes nothing, and neither does upgrading what is up to date. Any
 * number of clients may upgrade at once. */
ktune_status postgres_check_schema(postgres *server, const postgres_schema *schema, size_t *version);
ktune_status postgres_upgrade_schema(postgres *server, const postgres_schema *schema);

#endif
