/* Writing facts. These need a transaction, and list each study that they change in the store's `changed`.
 * Internal to db/. Other folders use db/ranking/transaction.h, which also ranks those studies. */
#ifndef DB_STORE_INSERT_H
#define DB_STORE_INSERT_H

#include "db/store/sql.h"

/* Finds or creates the study, and lists it as changed. */
ktune_status store_touch_study(store *db, const study_key *key, int64_t *study);

/* Moves the date of a new stamp out of any pruned period of its host. */
ktune_status store_date_after_prunes(store *db, stamp *made);

/* As the store_add functions describe. */
ktune_status insert_measurement(store *db, const study_key *key, const measurement *fact, bool *added);
ktune_status insert_round(store *db, const study_key *key, const final_round *fact);
ktune_status insert_completion(store *db, const study_key *key, const stamp *made);
ktune_status insert_tombstone(store *db, const tombstone *fact);

/* Deletes the facts that a tombstone names, and adds their number to `deleted`, unless that is NULL. */
ktune_status store_apply_tombstone(store *db, const tombstone *fact, int64_t *deleted);
/* Likewise for every host's copy of an imported measurement. */
ktune_status store_delete_import(store *db, hash id, int64_t *deleted);

#endif
