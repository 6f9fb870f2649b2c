/* What each kind of remote provides. Internal to db/sync/. */
#ifndef DB_SYNC_REMOTE_H
#define DB_SYNC_REMOTE_H

#include "db/sync/batch.h"
#include "db/sync/options.h"

typedef struct remote {
    const char *address;
    const sync_options *options;
    sync_summary *summary;
    /* How far the remote has been read, and a checkpoint of what it held after the last pull or push. Each
     * kind defines its bytes, which are kept in the local database. Empty at first. */
    text cursor;
    store *db;   /* if the remote is one. Pushes then run inside the caller's transaction. */
    void *state; /* zeroed, of the kind's `state_size` */
} remote;

typedef struct remote_kind {
    size_t state_size;
    /* Creates what is missing, unless the sync only pulls. */
    ktune_status (*open)(remote *self);
    /* Continues from the cursor. If the remote may have lost facts since, it sets `intact` to false, and is
     * called again with an empty cursor. */
    ktune_status (*resume)(remote *self, bool *intact);
    /* Fills an empty batch, which stays empty when nothing is left, and moves the cursor on. */
    ktune_status (*pull)(remote *self, text *batch);
    /* When it succeeds, the facts are durable, or will be when `db` commits. `added` takes the number that
     * the remote did not have. */
    ktune_status (*push)(remote *self, const text *batch, int64_t *added);
    void (*close)(remote *self); /* whatever the outcome of `open` */
} remote_kind;

/* For a cursor that is a struct. Loading gives zeros for an empty one, and false for one of another size. */
bool remote_load_cursor(const remote *self, void *cursor, size_t size);
ktune_status remote_save_cursor(remote *self, const void *cursor, size_t size);

#endif
