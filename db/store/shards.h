/* Detects a sweep whose shards ran on different kinds of device. */
#ifndef DB_STORE_SHARDS_H
#define DB_STORE_SHARDS_H

#include "db/store/store.h"

/* Describes another device on which shards of the same sweep seem to have run: either its results at this
 * problem size are incomplete, or each of the two devices has sharded sizes that the other lacks. Appends
 * nothing if there is no such device. */
ktune_status shards_find_unlike(store *db, const study_key *key, text *description);

#endif
