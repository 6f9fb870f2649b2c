/* Deleting facts, here and, through tombstones, wherever this database is synchronised. */
#ifndef DB_UPKEEP_PRUNE_H
#define DB_UPKEEP_PRUNE_H

#include "db/upkeep/listing.h"

typedef struct prune_options {
    bool all;     /* allows that no measurement is left */
    bool dry_run; /* works on a temporary copy, so `db` may be read-only */
    const logger *log;
} prune_options;

typedef struct winner_change {
    const listing_entry *before;
    const char *after; /* NULL if no winner is left */
} winner_change;

typedef struct prune_summary {
    listing deleted; /* the chosen facts, as they were */
    int64_t facts, tombstones;
    int64_t remaining; /* measurements */
    ARRAY(winner_change) changes;
    bool needs_all; /* none would be left, and `all` is not set: an error except in a dry run */
} prune_summary;

/* One transaction. A selection by host and date alone also deletes what arrives later from that period,
 * which ends now at the latest. Call prune_summary_free whatever the outcome. */
ktune_status prune_run(store *db, const selection *chosen, const prune_options *options,
                       prune_summary *summary);
void prune_summary_free(prune_summary *summary);

/* For a measurement whose id is a hash of its content. While `id` has a tombstone, replaces it by the next of
 * a fixed sequence of ids. `is_deleted` tells that it was replaced, and that no fact has the new id yet. */
ktune_status prune_skip_deleted_ids(store *db, hash *id, bool *is_deleted);

#endif
