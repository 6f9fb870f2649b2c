/* Another database file as a remote. */
#include <unistd.h>

#include "db/sync/remote.h"

typedef struct database_remote {
    store *db;
    struct {
        batch_place pulled;
        batch_witness witness;
    } cursor;
} database_remote;

static ktune_status open_database(remote *self)
{
    database_remote *state = self->state;
    bool writes = self->options->direction != SYNC_PULL_ONLY &&
                  (access(self->address, F_OK) != 0 || access(self->address, W_OK) == 0);
    TRY(store_open(self->address, writes ? STORE_WRITE : STORE_READ, &state->db));
    return self->options->needs_no_locks ? KTUNE_OK : store_require_locks(state->db);
}

static ktune_status resume(remote *self, bool *holds)
{
    database_remote *state = self->state;
    *holds = remote_load_cursor(self, &state->cursor, sizeof state->cursor);
    return *holds ? batch_check_witness(state->db, &state->cursor.witness, holds) : KTUNE_OK;
}

static ktune_status read_batch(database_remote *state, text *batch)
{
    TRY(batch_collect(state->db, 0, &state->cursor.pulled, batch));
    return batch_find_witness(state->db, &state->cursor.witness);
}

static ktune_status pull(remote *self, text *batch)
{
    database_remote *state = self->state;
    TRY(store_begin(state->db, STORE_READ));
    TRY(store_end(state->db, read_batch(state, batch)));
    return remote_save_cursor(self, &state->cursor, sizeof state->cursor);
}

static ktune_status write_batch(database_remote *state, const text *batch, batch_tally *tally)
{
    batch_witness before;
    TRY(batch_find_witness(state->db, &before));
    TRY(batch_apply(state->db, 0, NULL, batch, tally));
    TRY(batch_find_witness(state->db, &state->cursor.witness));
    /* Where nothing else is unread, these facts need not be read back. */
    for (size_t i = 0; i < BATCH_KINDS; i++) {
        int64_t *pulled = &state->cursor.pulled.serials[i];
        if (*pulled >= before.place.serials[i])
            *pulled = MAXIMUM(*pulled, state->cursor.witness.place.serials[i]);
    }
    return KTUNE_OK;
}

static ktune_status push(remote *self, const text *batch, int64_t *added)
{
    database_remote *state = self->state;
    batch_tally tally = {0};
    TRY(store_begin(state->db, STORE_WRITE));
    TRY(store_end(state->db, write_batch(state, batch, &tally)));
    *added = tally.added;
    self->summary->skipped_facts += tally.malformed;
    return remote_save_cursor(self, &state->cursor, sizeof state->cursor);
}

static void close_database(remote *self)
{
    store_close(((database_remote *)self->state)->db);
}

const remote_kind remote_database = {sizeof(database_remote), open_database, resume, pull, push,
                                     close_database};
