/* The ranking of a study's configurations, from its facts or from a snapshot's lists. */
#ifndef DB_RANKING_ORDER_H
#define DB_RANKING_ORDER_H

#include "db/ranking/visitor.h"
#include "db/store/store.h"

/* Visits the correct configurations of a study, the winner first: the members of the last final round in its
 * order, then the rest by their score for store_objective. One that was ever found `wrong` is left out. Times
 * from several hosts come corrected, as docs/database.md describes. */
ktune_status ranking_each(store *db, int64_t study, ranking_visitor visit, void *context);
/* The configuration that it visits first, in `memory`; or NULL. */
ktune_status ranking_winner(store *db, int64_t study, arena *memory, const char **config);
/* Visits each configuration that ever failed, even if a retry then succeeded. */
ktune_status ranking_each_failure(store *db, int64_t study, ranking_visitor visit, void *context);
/* Visits each configuration that was ever `wrong`. An entry has no metrics. */
ktune_status ranking_each_wrong(store *db, int64_t study, ranking_visitor visit, void *context);

#endif
