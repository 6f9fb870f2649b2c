/* Transactions, and adding facts to studies. The store notes which studies change, and a transaction ranks
 * each of them once, before it commits. So every reader finds the ranked table in step with the facts. */
#ifndef DB_RANKING_TRANSACTION_H
#define DB_RANKING_TRANSACTION_H

#include "db/store/store.h"

/* Each store_add is a transaction of its own, unless it is called between these two. They nest.
 * store_end commits if `outcome` is KTUNE_OK, rolls back if not, and returns the final status. */
ktune_status store_begin(store *db, store_mode mode);
ktune_status store_end(store *db, ktune_status outcome);

/* Adding a fact that is there already, or that a tombstone has deleted, does nothing. A fact with a stamp
 * from stamp_now is later than every prune, so no tombstone of a period rejects it. `added` may be NULL. */
ktune_status store_add_measurement(store *db, const study_key *key, const measurement *fact, bool *added);
/* A generation of 0 becomes the highest seen plus one. */
ktune_status store_add_round(store *db, const study_key *key, const final_round *fact);
/* Records that a sweep ran to its end over the measurements now present, unless that is known. */
ktune_status store_add_completion(store *db, const study_key *key, const stamp *made);
ktune_status store_add_tombstone(store *db, const tombstone *fact);

#endif
