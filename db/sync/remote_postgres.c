#include "db/sync/remote_postgres.h"

#include "db/postgres/postgres.h"

enum { OID_BYTEA = 17, PAGE_ROWS = 50000 };

static const char *const migrations[] = {
    "CREATE TABLE ktune_fact (serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id bytea NOT NULL "
    "UNIQUE,"
    " received timestamptz NOT NULL DEFAULT now(), record bytea NOT NULL)",
};
static const postgres_schema schema = {"sync", migrations, COUNT_OF(migrations)};

/* A server that was restored from a backup gives the same serials to other facts, but at other times. */
#define RECEIVED "(extract(epoch FROM received) * 1000000)::bigint"

typedef struct postgres_remote {
    postgres *server;
    struct {
        int64_t pulled, newest, newest_received;
    } cursor;
} postgres_remote;

static ktune_status open_server(remote *self)
{
    postgres_remote *state = self->state;
    size_t version = 0;
    TRY(postgres_connect(self->address, &state->server));
    postgres_watch(state->server, self->options->interrupted);
    if (self->options->direction != SYNC_PULL_ONLY)
        return postgres_upgrade_schema(state->server, &schema);
    TRY(postgres_check_schema(state->server, &schema, &version));
    return version ? KTUNE_OK
                   : FAIL(KTUNE_NOT_FOUND, "%s has no ktune tables that this role can see",
                          postgres_name(state->server));
}

static ktune_status resume(remote *self, bool *intact)
{
    postgres_remote *state = self->state;
    *intact = remote_load_cursor(self, &state->cursor, sizeof state->cursor);
    if (!state->cursor.newest)
        return KTUNE_OK;
    TRY(postgres_query(state->server, "SELECT FROM ktune_fact WHERE serial = $1 AND " RECEIVED " = $2", "ii",
                       state->cursor.newest, state->cursor.newest_received));
    *intact = postgres_row_count(state->server) > 0;
    return KTUNE_OK;
}

static ktune_status save_cursor(remote *self)
{
    postgres_remote *state = self->state;
    TRY(postgres_query(state->server,
                       "SELECT serial, " RECEIVED " FROM ktune_fact ORDER BY serial DESC LIMIT 1", ""));
    state->cursor.newest = postgres_integer(state->server, 0, 0);
    state->cursor.newest_received = postgres_integer(state->server, 0, 1);
    return remote_save_cursor(self, &state->cursor, sizeof state->cursor);
}

static ktune_status pull(remote *self, text *batch)
{
    postgres_remote *state = self->state;
    postgres *server = state->server;
    TRY(postgres_query(server,
                       "SELECT serial, record FROM (SELECT serial, record, sum(length(record)) OVER"
                       " (ORDER BY serial ROWS UNBOUNDED PRECEDING) - length(record) AS bytes_before"
                       " FROM ktune_fact WHERE serial > $1 ORDER BY serial LIMIT $2) AS page"
                       " WHERE bytes_before < $3 ORDER BY serial",
                       "iii", state->cursor.pulled, (int64_t)PAGE_ROWS, (int64_t)BATCH_BYTES));
    for (int row = 0, count = postgres_row_count(server); row < count; row++) {
        state->cursor.pulled = postgres_integer(server, row, 0);
        batch_add_record(batch, (byte_span){postgres_text(server, row, 1), postgres_length(server, row, 1)});
    }
    TRY(text_status(batch));
    return batch->length ? save_cursor(self) : KTUNE_OK;
}

/* In binary form, an array of bytea is a header and then exactly a batch. */
static ktune_status write_array(const text *batch, text *array)
{
    const uint64_t header[] = {1 /* dimension */, 0 /* nulls */, OID_BYTEA, (uint64_t)batch_count(batch),
                               1 /* the first index */};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        batch_add_word(array, header[i], 4);
    text_append(array, batch->data, batch->length);
    return text_status(array);
}

/* A writer holds an advisory lock from taking its first serial until its commit is visible. Serials therefore
 * appear in order, and a reader that has one has all before it. It is a single statement, so that a stalled
 * client cannot keep the lock. */
static const char INSERT_FACTS[] =
    "WITH turn AS (SELECT pg_advisory_xact_lock(" POSTGRES_LOCK_CLASS ", 1)),"
    " added AS (INSERT INTO ktune_fact (id, record) SELECT substring(record FROM $2::integer FOR 16), record"
    " FROM turn, unnest($1::bytea[]) AS record ON CONFLICT (id) DO NOTHING RETURNING serial)"
    " SELECT count(*), min(serial), max(serial) FROM added";

static ktune_status push(remote *self, const text *batch, int64_t *added)
{
    postgres_remote *state = self->state;
    postgres *server = state->server;
    text array = {0};
    ktune_status status = write_array(batch, &array);
    if (!status)
        status = postgres_query(server, INSERT_FACTS, "bi", array.data, array.length,
                                (int64_t)RECORD_ID_OFFSET + 1);
    text_free(&array);
    TRY(status);
    *added = postgres_integer(server, 0, 0);
    int64_t first = postgres_integer(server, 0, 1), last = postgres_integer(server, 0, 2);
    /* Where nothing else is unread, these facts need not be read back. */
    TRY(postgres_query(server, "SELECT min(serial) FROM ktune_fact WHERE serial > $1", "i",
                       state->cursor.pulled));
    if (*added && postgres_integer(server, 0, 0) == first)
        state->cursor.pulled = last;
    return save_cursor(self);
}

static void close_server(remote *self)
{
    postgres_close(((postgres_remote *)self->state)->server);
}

const remote_kind remote_postgres = {sizeof(postgres_remote), open_server, resume, pull, push, close_server};
