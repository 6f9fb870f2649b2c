#include "db/sync/remote_database.h"

#include <unistd.h>

#include "db/ranking/transaction.h"

typedef struct database_cursor {
    batch_place pulled;
    batch_witness witness;
} database_cursor;

static ktune_status open_database(remote *self)
{
    bool writes = self->options->direction != SYNC_PULL_ONLY &&
                  (access(self->address, F_OK) != 0 || access(self->address, W_OK) == 0);
    TRY(store_open(self->address, writes ? STORE_WRITE : STORE_READ, &self->db));
    return self->options->needs_no_locks ? KTUNE_OK : store_require_locks(self->db);
}

static ktune_status resume(remote *self, bool *holds)
{
    database_cursor *cursor = self->state;
    *holds = remote_load_cursor(self, cursor, sizeof *cursor);
    return *holds ? batch_check_witness(self->db, &cursor->witness, holds) : KTUNE_OK;
}

static ktune_status read_batch(remote *self, text *batch)
{
    database_cursor *cursor = self->state;
    TRY(batch_collect(self->db, 0, &cursor->pulled, batch));
    TRY(batch_find_witness(self->db, &cursor->witness));
    return remote_save_cursor(self, cursor, sizeof *cursor);
}

static ktune_status pull(remote *self, text *batch)
{
    TRY(store_begin(self->db, STORE_READ));
    return store_end(self->db, read_batch(self, batch));
}

static ktune_status push(remote *self, const text *batch, int64_t *added)
{
    database_cursor *cursor = self->state;
    batch_tally tally = {0};
    batch_witness before;
    TRY(batch_find_witness(self->db, &before));
    TRY(batch_apply(self->db, 0, NULL, batch, &tally));
    TRY(batch_find_witness(self->db, &cursor->witness));
    /* Where nothing else is unread, these facts need not be read back. */
    for (size_t i = 0; i < BATCH_KINDS; i++) {
        int64_t *pulled = &cursor->pulled.serials[i];
        if (*pulled >= before.place.serials[i])
            *pulled = MAXIMUM(*pulled, cursor->witness.place.serials[i]);
    }
    *added = tally.added;
    self->summary->skipped_facts += tally.malformed;
    return remote_save_cursor(self, cursor, sizeof *cursor);
}

static void close_database(remote *self)
{
    store_close(self->db);
}

const remote_kind remote_database = {sizeof(database_cursor), open_database, resume, pull, push,
                                     close_database};
