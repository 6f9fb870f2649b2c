/* How a study's configurations are handed out in order. */
#ifndef DB_RANKING_VISITOR_H
#define DB_RANKING_VISITOR_H

#include "db/store/facts.h"

enum { RANKING_MAX_FAILURES = 512 }; /* that a lookup reads */

/* The entry has a time and its work, and lasts until the visitor returns. Setting `done` ends the walk. */
typedef ktune_status (*ranking_visitor)(void *context, const finalist *entry, bool *done);

#endif
