/* The `wrong` results of a kernel, from all its studies. Unlike other failures, these also count at other
 * sizes and on other devices, because nothing tells an application that an output is wrong. */
#ifndef DB_RANKING_WRONG_RESULTS_H
#define DB_RANKING_WRONG_RESULTS_H

#include "db/ranking/ranking.h"

typedef struct wrong_result {
    const ranked_series *series;
    const ranked_study *row;
    const char *config; /* valid until the visitor returns */
    /* False if the fault may lie in the verification, since nothing has passed it; or if the result is from a
     * snapshot of release 0.1.0, which does not say how a configuration failed. */
    bool is_certain;
} wrong_result;

typedef ktune_status (*wrong_result_visitor)(void *context, const wrong_result *result);

/* Visits those of the series in `table` that have the kernel and settings of `current`, whatever their
 * version. It leaves out a result that a corrected verification has overturned: one found under another rule
 * than that of `current`, or under data on which nothing passed, if the configuration has also passed at that
 * size on that device model under the current rule. */
ktune_status wrong_results_each(store *db, const ranked_table *table, const series_key *current,
                                wrong_result_visitor visit, void *context);

#endif
