/* Which of a database's studies an export holds. */
#ifndef TUNER_INTEROP_EXPORT_SCOPE_H
#define TUNER_INTEROP_EXPORT_SCOPE_H

#include "db/upkeep/selection.h"

/* All zeros selects everything. */
typedef struct export_filter {
    selection studies;
    const char *device; /* "model", or "backend/model" */
    bool only_cold;
} export_filter;

typedef struct selected_study {
    const series_key *key;
    const ranked_study *row;
} selected_study;

/* All zeros is empty. */
typedef struct export_scope {
    ranked_table table;
    ARRAY(selected_study) studies;
} export_scope;

/* If nothing matches, it fails with KTUNE_NOT_FOUND, and `result` has every study of the database. Call
 * scope_free whatever the outcome. */
ktune_status scope_load(store *db, const export_filter *filter, export_scope *result);
/* Leaves one study. Among those that differ only in version, data, driver or timing, it is the newest, and
 * warm rather than cold. Fails, and leaves them all, if they differ in more. */
ktune_status scope_narrow(export_scope *chosen, size_t *left_out);
void scope_free(export_scope *chosen);

/* Orders studies by what a filter can distinguish. A scope is sorted by it. */
int scope_compare(const selected_study *a, const selected_study *b);

#endif
