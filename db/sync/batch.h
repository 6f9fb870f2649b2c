/* Facts in the form in which they travel, and in which directories and servers keep them.
 * A batch is a text of records, each after its length. docs/cluster.md has the format. For db/ alone. */
#ifndef DB_SYNC_BATCH_H
#define DB_SYNC_BATCH_H

#include "db/ranking/transaction.h"
#include "db/sync/record.h"

/* A batch ends with the record that takes it past BATCH_BYTES. */
enum { BATCH_BYTES = 16 << 20, BATCH_KINDS = 6 };

/* A place in a database's order of arrival: a serial for each kind of fact. */
typedef struct batch_place {
    int64_t serials[BATCH_KINDS];
} batch_place;

/* The last row of each kind. A database that still has them has not been replaced, or set back. */
typedef struct batch_witness {
    batch_place place;
    int64_t nonces[BATCH_KINDS];
} batch_witness;

typedef struct batch_tally {
    int64_t added, malformed;
    int64_t later; /* of those added, the ones of kinds that only a later ktune knows */
} batch_tally;

/* These need a transaction. A `source` is a number in the table `remote`, or 0 for none. */

/* Appends the facts after `place` that did not come from `source`, tombstones first, and moves `place` on. */
ktune_status batch_collect(store *db, int64_t source, batch_place *place, text *batch);
/* Adds the facts that are new and well formed. Those that were here, after `pushed`, now count as having come
 * from `source` too, so that they are not sent there. */
ktune_status batch_apply(store *db, int64_t source, const batch_place *pushed, const text *batch,
                         batch_tally *tally);
ktune_status batch_find_witness(store *db, batch_witness *witness);
ktune_status batch_check_witness(store *db, const batch_witness *witness, bool *holds);

#endif
