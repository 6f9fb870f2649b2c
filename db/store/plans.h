/* Stored plans. Each is a round whose members have predicted times, in a series of its own that has no
 * measurements. So it is synced and pruned like any fact, and a ktune that does not know plans ignores it. */
#ifndef DB_STORE_PLANS_H
#define DB_STORE_PLANS_H

#include "db/store/store.h"

#define TIMING_OF_PLANS "planned"

bool series_holds_plans(const series_key *key);

/* What it is given lasts for the call. */
typedef ktune_status (*plan_visitor)(void *context, const device_key *device, const char *sizes,
                                     const final_round *plan);

/* Visits the plans of one version of a kernel, for any device of the key's architecture, the newest first. */
ktune_status plans_each(store *db, const series_key *key, plan_visitor visit, void *context);
/* False for a snapshot that has none. */
ktune_status plans_may_exist(store *db, bool *may);

#endif
