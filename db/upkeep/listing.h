/* What a database holds, by study and by host. */
#ifndef DB_UPKEEP_LISTING_H
#define DB_UPKEEP_LISTING_H

#include "db/upkeep/selection.h"

/* Counts only the chosen facts. */
typedef struct host_counts {
    const char *name;
    const char *ktune_version; /* of its latest fact */
    int64_t first, last;       /* dates */
    int64_t facts, measurements, failures;
    int64_t wrong;   /* among the failures */
    int64_t winners; /* studies whose winner it has measured */
} host_counts;

typedef struct listing_entry {
    const ranked_series *series;
    const ranked_study *row;
    const char *winner; /* NULL if no configuration is correct */
    double time_ms;
    const char **hosts; /* that measured the winner, sorted, and then NULL */
} listing_entry;

typedef struct listing {
    ranked_table table;
    const staleness *stale;       /* of its series, as selection_load gives it */
    ARRAY(listing_entry) entries; /* the studies that have a chosen fact */
    ARRAY(host_counts) hosts;     /* sorted; none in a snapshot */
    int64_t measurements;
} listing;

/* `entry` is NULL for a calibration, and has no `hosts` yet. */
typedef ktune_status (*listing_visitor)(void *context, const listing_entry *entry, const fact_outline *fact);

/* `visit`, unless NULL, sees each chosen fact. Call listing_free whatever the outcome. */
ktune_status listing_load(store *db, const selection *chosen, listing_visitor visit, void *context,
                          listing *result);
void listing_free(listing *loaded);

#endif
