/* Syncs a database with a remote while a command adds facts to it. An unavailable remote is not an error: it
 * is logged once, and a later push or a later command sends what is left. */
#ifndef DB_SYNC_BACKGROUND_SYNC_H
#define DB_SYNC_BACKGROUND_SYNC_H

#include "db/store/home.h"
#include "db/sync/sync.h"

typedef struct background_sync background_sync;

/* The remote is `address`, else KTUNE_REMOTE. Where that is empty there is none, and `result` is NULL.
 * Pulls before it returns, and then pushes every few seconds, from a thread and a connection of its own.
 * `database` is as for store_choose_path. `log` must outlive it, and be thread-safe. */
ktune_status background_sync_start(const char *database, const char *address, const logger *log,
                                   background_sync **result);
/* The same between this node's file and a shared home, whose snapshot it also publishes: every minute, and at
 * the end. It first copies in the results of a database from before the home was shared. `shared` must
 * outlive it. */
ktune_status background_sync_start_publishing(const char *database, const home *shared, const logger *log,
                                              background_sync **result);
/* Pushes what is left, and frees `self`. Accepts NULL, and leaves the error message as it is. */
void background_sync_finish(background_sync *self);

#endif
