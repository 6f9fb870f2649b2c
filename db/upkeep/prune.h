/* Withdrawing facts, here and, through tombstones, wherever this database is synchronised. */
#ifndef DB_UPKEEP_PRUNE_H
#define DB_UPKEEP_PRUNE_H

#include "db/upkeep/census.h"

typedef struct prune_options {
    bool all;     /* allows that no measurement is left */
    bool dry_run; /* works on a temporary copy, so `db` may be read-only */
    const logger *log;
} prune_options;

typedef struct winner_change {
    const census_entry *before;
    const char *after; /* NULL if no winner is left */
} winner_change;

typedef struct prune_summary {
    census withdrawn; /* the chosen facts, as they were */
    int64_t facts, tombstones;
    int64_t remaining; /* measurements */
    ARRAY(winner_change) changes;
} prune_summary;

/* One transaction. A selection by host and date alone also withdraws what arrives later from that period,
 * which ends now at the latest. Call prune_summary_free whatever the outcome. */
ktune_status prune_run(store *db, const selection *chosen, const prune_options *options,
                       prune_summary *summary);
void prune_summary_free(prune_summary *summary);

/* For a measurement whose id comes from its content. If that id is withdrawn, replaces it by the first of its
 * fixed line of successors that is not. `is_withdrawn` tells that it did, and that no fact has the new id
 * yet. */
ktune_status prune_pass_withdrawn(store *db, hash *id, bool *is_withdrawn);

#endif
