/* Facts as they are transferred, and as directories and servers store them. A batch is a sequence of records,
 * each preceded by its length. docs/cluster.md has the format. Internal to db/. */
#ifndef DB_SYNC_BATCH_H
#define DB_SYNC_BATCH_H

#include "db/ranking/transaction.h"
#include "db/sync/options.h"
#include "db/sync/record.h"

/* A batch ends with the record that takes it past BATCH_BYTES. */
enum { BATCH_BYTES = 16 << 20, BATCH_KINDS = 6 };

/* A position in a database's order of arrival: a serial for each kind of fact. */
typedef struct batch_position {
    int64_t serials[BATCH_KINDS];
} batch_position;

/* The last row of each kind. A database that still has them has not been replaced or rolled back. */
typedef struct batch_checkpoint {
    batch_position position;
    int64_t nonces[BATCH_KINDS];
} batch_checkpoint;

typedef struct batch_counts {
    int64_t added, malformed;
    int64_t later;        /* of those added, the ones of kinds that only a later ktune knows */
    pruned_facts *pruned; /* is added to; may be NULL */
} batch_counts;

/* These need a transaction. A `source` is a number in the table `remote`, or 0 for none. */

/* Appends the facts after `position` that did not come from `source`, tombstones first, and moves `position`
 * on. */
ktune_status batch_collect(store *db, int64_t source, batch_position *position, text *batch);
/* Adds the facts that are new and well formed. Those that were here, after `pushed`, now count as having come
 * from `source` too, so that they are not sent there. */
ktune_status batch_apply(store *db, int64_t source, const batch_position *pushed, const text *batch,
                         batch_counts *counts);
ktune_status batch_take_checkpoint(store *db, batch_checkpoint *checkpoint);
ktune_status batch_has_checkpoint(store *db, const batch_checkpoint *checkpoint, bool *intact);

#endif
