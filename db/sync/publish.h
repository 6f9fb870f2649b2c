/* The snapshot in a directory remote, which several nodes keep up to date without a lock. */
#ifndef DB_SYNC_PUBLISH_H
#define DB_SYNC_PUBLISH_H

#include "db/sync/sync.h"

/* Syncs `db` with the directory `address`, and replaces the file `snapshot` unless it is up to date. */
ktune_status publish_snapshot(store *db, const char *address, const char *snapshot, const logger *log);

#endif
