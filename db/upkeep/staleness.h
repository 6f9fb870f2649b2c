/* Which series have been superseded by results of another version, verification rule or driver. */
#ifndef DB_UPKEEP_STALENESS_H
#define DB_UPKEEP_STALENESS_H

#include "db/ranking/ranking.h"

typedef enum staleness {
    STALE_NO,
    STALE_UNKNOWN,   /* it has a rival, and nothing shows which of the two came later */
    STALE_SAME_CODE, /* its version is still current, and so are its wrong results */
    STALE_YES
} staleness;

/* `result` has an item for each series of the table. Only a series with a winner supersedes another. */
ktune_status staleness_judge(store *db, const ranked_table *table, staleness *result);

#endif
