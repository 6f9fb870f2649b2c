/* Snapshots: all that a lookup reads of a database, in a file that never changes and so needs no lock.
 * store_open reads them in the mode STORE_LOOK_UP. docs/snapshots.md has the format. */
#ifndef DB_SNAPSHOT_SNAPSHOT_H
#define DB_SNAPSHOT_SNAPSHOT_H

#include "db/ranking/ranking.h"
#include "db/ranking/snapshot_list.h"

enum { SNAPSHOT_DEFAULT_DEPTH = 256 };

/* All zeros is empty; the owner frees `bytes`. */
typedef struct snapshot_image {
    text bytes;
    hash_text id;
    int64_t studies;
} snapshot_image;

/* Of each study it keeps the first `depth` configurations, and beyond them the first with each value. */
ktune_status snapshot_build(store *db, int64_t depth, snapshot_image *result);
/* What the snapshot's id should be. It depends on the contents alone, and not on their order of arrival.
 * The lists of wrong results have a checksum of their own, since release 0.1.0 checks the id without them. */
ktune_status snapshot_compute_id(store *snapshot, hash_text *id, hash_text *wrong_checksum);
/* Fails if there is an SQLite file at `path`, other than a snapshot that this ktune can read. */
ktune_status snapshot_check_replaceable(const char *path);

#endif
