/* Which configurations an exported header holds. */
#ifndef TUNER_INTEROP_EXPORT_HEADER_ENTRIES_H
#define TUNER_INTEROP_EXPORT_HEADER_ENTRIES_H

#include "db/ranking/ranking.h"
#include "planner/instance/goal.h"

/* All zeros asks for the fastest of every kernel. */
typedef struct header_request {
    const char *kernel; /* the only one; may be NULL */
    tuning_goal goal;
    const kernel_template *template; /* that has the goal's names, unless that is time */
} header_request;

typedef struct header_entry {
    const ranked_series *series;
    const ranked_study *row;
    const char *config;
    double time_ms;
    bool only_exact; /* it was wrong elsewhere. The best of the study that was not, if any, comes next */
} header_entry;

typedef struct header_entries {
    ranked_table table;
    ARRAY(header_entry) entries; /* by key, and then the larger sizes first */
} header_entries;

/* Of each kernel on each device model, only the version measured last is chosen; and where a size was tuned
 * under several drivers, only its newest winner. Call header_entries_free whatever the outcome. */
ktune_status header_entries_choose(store *db, const header_request *request, const logger *log,
                                   header_entries *result);
void header_entries_free(header_entries *chosen);

#endif
