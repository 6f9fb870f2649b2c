/* The callback that receives a study's configurations in rank order. */
#ifndef DB_RANKING_VISITOR_H
#define DB_RANKING_VISITOR_H

#include "db/store/facts.h"

enum { RANKING_MAX_FAILURES = 512 }; /* that a lookup reads */

/* The entry has the time and the objective's metrics, and is valid until the visitor returns. Setting `done`
 * stops the iteration. */
typedef ktune_status (*ranking_visitor)(void *context, const finalist *entry, bool *done);

#endif
