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

/* KTUNE_NOT_FOUND, with what the database has, where nothing matches. Call scope_free whatever the outcome.
 */
ktune_status scope_load(store *db, const export_filter *filter, export_scope *result);
/* Leaves one study. Among those that differ only in version, data, driver or timing, it is the newest, and
 * warm rather than cold. Fails with the choices where they differ in more. */
ktune_status scope_narrow(export_scope *chosen, size_t *passed_over);
void scope_free(export_scope *chosen);

/* Appends " --flag operand", quoted for a shell where that is needed. */
void scope_add_flag(text *out, const char *flag, const char *operand);

#endif
