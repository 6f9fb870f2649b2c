/* One study as other tuners see a search: a single result for each configuration. */
#ifndef TUNER_INTEROP_EXPORT_STUDY_H
#define TUNER_INTEROP_EXPORT_STUDY_H

#include "base/log.h"
#include "tuner/interop/export/result_metrics.h"
#include "tuner/interop/export/scope.h"

/* Other tuners read these files as ranked by time, whatever the store's objective. */
#define EXPORT_OBJECTIVE (&objective_time)

typedef struct study_result {
    const char *key; /* the configuration as the store has it */
    pair_list config;
    trial_status status;
    metrics measured;
    const char *imported;  /* the last `other_metrics` of its measurements */
    result_metrics others; /* none for a failure */
    /* The time to export. It is the measured one, unless that would score better than the winner. */
    double ranked_time;
    int64_t date;
    const char *message;
    size_t rank; /* from 1; 0 for a failure */
} study_result;

typedef struct study_results {
    arena memory;
    selected_study study;
    pair_list settings, sizes;
    ARRAY(study_result) results; /* at least one; the winner first, and the failures last */
} study_results;

/* Results whose parameters are not the first one's are left out, with a warning. `template`, which may be
 * NULL, adds its metrics. Call study_free whatever the outcome. */
ktune_status study_load(store *db, selected_study study, const kernel_template *template, const logger *log,
                        study_results *result);
void study_free(study_results *loaded);

#endif
