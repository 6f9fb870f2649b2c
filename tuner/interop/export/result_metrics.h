/* What an exported result has besides its time and its work. */
#ifndef TUNER_INTEROP_EXPORT_RESULT_METRICS_H
#define TUNER_INTEROP_EXPORT_RESULT_METRICS_H

#include "tuner/interop/export/stored_values.h"

typedef struct result_metric {
    const char *name, *unit; /* the unit may be empty */
    double figure;           /* finite */
} result_metric;

typedef struct result_metrics {
    result_metric *items;
    size_t count;
} result_metrics;

/* In `memory`, each name once: the energy, the error, the template's metrics, and then those of an import.
 * `declared` is NULL without a template, and `imported` is a measurement's `other_metrics`. */
ktune_status result_metrics_list(stored_values *declared, pair_list config, const metrics *measured,
                                 const char *imported, arena *memory, result_metrics *result);
/* NULL if absent. */
const result_metric *result_metrics_find(result_metrics among, const char *name);

#endif
