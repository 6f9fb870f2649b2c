/* What a database holds, by study and by host. */
#ifndef DB_UPKEEP_CENSUS_H
#define DB_UPKEEP_CENSUS_H

#include "db/upkeep/selection.h"

/* Of the chosen facts. */
typedef struct host_tally {
    const char *name;
    const char *ktune_version; /* that made the last */
    int64_t first, last;       /* dates */
    int64_t facts, measurements, failures;
    int64_t wrong;   /* among the failures */
    int64_t winners; /* studies whose winner it has measured */
} host_tally;

typedef struct census_entry {
    const ranked_series *series;
    const ranked_study *row;
    const char *winner; /* NULL if no configuration is correct */
    double time_ms;
    const char **hosts; /* that measured the winner, sorted, and then NULL */
} census_entry;

typedef struct census {
    ranked_table table;
    ARRAY(census_entry) entries; /* the studies that have a chosen fact */
    ARRAY(host_tally) hosts;     /* sorted; none in a snapshot */
    int64_t measurements;
} census;

/* `entry` is NULL for a calibration, and has no `hosts` yet. */
typedef ktune_status (*census_visitor)(void *context, const census_entry *entry, const fact_outline *fact);

/* `visit`, unless NULL, sees each chosen fact. Call census_free whatever the outcome. */
ktune_status census_take(store *db, const selection *chosen, census_visitor visit, void *context,
                         census *result);
void census_free(census *taken);

#endif
