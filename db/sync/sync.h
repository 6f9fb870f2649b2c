/* Exchanging facts with a remote: another database file, a directory, or a PostgreSQL server.
 * docs/cluster.md has the rules and the formats. */
#ifndef DB_SYNC_SYNC_H
#define DB_SYNC_SYNC_H

#include "db/store/store.h"
#include "db/sync/options.h"

/* `given`, else KTUNE_REMOTE. NULL where that is empty or unset. */
const char *sync_choose_remote(const char *given);

/* An address is a postgresql:// URL or a path. A path names a directory if one is there, or if it ends in a
 * slash, or if nothing is there and its last part has no dot.
 * Appends the form of it that may be printed. KTUNE_INVALID_ARGUMENT if it can never work. */
ktune_status sync_remote_name(const char *address, text *name);

/* Pulls, then pushes, a few batches to a transaction. `db` is open for writing, and outside any
 * transaction. Pushing creates a remote that is not there. Whatever the outcome, `summary` has what was done,
 * and the next call resumes from there. */
ktune_status sync_run(store *db, const char *address, const sync_options *options, sync_summary *summary);

#endif
