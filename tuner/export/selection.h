/* Which of a database's studies an export holds. */
#ifndef TUNER_EXPORT_SELECTION_H
#define TUNER_EXPORT_SELECTION_H

#include "db/ranking.h"
#include "tuner/export/pairs.h"

/* NULL, false and no pairs select everything. */
typedef struct export_filter {
    const char *kernel, *tag;
    const char *device; /* "model", or "backend/model" */
    pair_list settings, sizes;
    bool only_cold;
} export_filter;

typedef struct selected_study {
    const series_key *key;
    const ranked_study *row;
} selected_study;

/* All zeros is empty. */
typedef struct selection {
    ranked_table table;
    ARRAY(selected_study) studies;
} selection;

/* KTUNE_NOT_FOUND, with what the database has, where nothing matches. Call selection_free whatever the
 * outcome. */
ktune_status selection_load(store *db, const export_filter *filter, selection *result);
/* Leaves one study. Among those that no filter tells apart, it is the newest, and warm rather than cold.
 * Fails with the choices where a filter could. */
ktune_status selection_narrow(selection *chosen, size_t *passed_over);
void selection_free(selection *chosen);

#endif
