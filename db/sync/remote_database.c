#include "db/sync/remote_database.h"

#include <unistd.h>

#include "db/ranking/transaction.h"

typedef struct database_cursor {
    batch_position pulled;
    batch_checkpoint checkpoint;
} database_cursor;

static ktune_status open_database(remote *self)
{
    bool writes = self->options->direction != SYNC_PULL_ONLY &&
                  (access(self->address, F_OK) != 0 || access(self->address, W_OK) == 0);
    TRY(store_open(self->address, writes ? STORE_WRITE : STORE_READ, &self->db));
    return self->options->needs_no_locks ? KTUNE_OK : store_require_locks(self->db);
}

static ktune_status resume(remote *self, bool *intact)
{
    database_cursor *cursor = self->state;
    *intact = remote_load_cursor(self, cursor, sizeof *cursor);
    return *intact ? batch_has_checkpoint(self->db, &cursor->checkpoint, intact) : KTUNE_OK;
}

static ktune_status read_batch(remote *self, text *batch)
{
    database_cursor *cursor = self->state;
    TRY(batch_collect(self->db, 0, &cursor->pulled, batch));
    TRY(batch_take_checkpoint(self->db, &cursor->checkpoint));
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
    batch_counts counts = {.pruned = &self->summary->pruned_there};
    batch_checkpoint before;
    TRY(batch_take_checkpoint(self->db, &before));
    TRY(batch_apply(self->db, 0, NULL, batch, &counts));
    TRY(batch_take_checkpoint(self->db, &cursor->checkpoint));
    /* Where nothing else is unread, these facts need not be read back. */
    for (size_t i = 0; i < BATCH_KINDS; i++) {
        int64_t *pulled = &cursor->pulled.serials[i];
        if (*pulled >= before.position.serials[i])
            *pulled = MAXIMUM(*pulled, cursor->checkpoint.position.serials[i]);
    }
    *added = counts.added;
    self->summary->skipped_facts += counts.malformed;
    return remote_save_cursor(self, cursor, sizeof *cursor);
}

static void close_database(remote *self)
{
    store_close(self->db);
}

const remote_kind remote_database = {sizeof(database_cursor), open_database, resume, pull, push,
                                     close_database};
