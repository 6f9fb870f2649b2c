/* What the store can tell of sweeps that ran in shards. */
#ifndef DB_STORE_SHARDS_H
#define DB_STORE_SHARDS_H

#include "db/store/store.h"

/* Describes a device, unlike the study's, on which shards of the same sweep seem to have run: it has this
 * size unfinished, or each of the two has sizes from shards that the other lacks. Adds nothing if none has.
 */
ktune_status shards_find_unlike(store *db, const study_key *key, text *description);

#endif
