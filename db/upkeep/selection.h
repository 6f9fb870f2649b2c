/* Choosing facts by their key and by their stamp, to list them or to delete them. */
#ifndef DB_UPKEEP_SELECTION_H
#define DB_UPKEEP_SELECTION_H

#include "db/upkeep/staleness.h"

/* A fact must meet every member that is set. All zeros chooses everything. */
typedef struct selection {
    /* Of the study. The names are shell patterns; the last two are pairs that its own must include. */
    const char *kernel, *model, *tag, *settings, *sizes;
    const char *version; /* the start of one */
    bool stale;          /* it is superseded on that device by another version, rule or driver */

    /* Of the fact. The lists end in NULL, and one match in each suffices. */
    const char *const *hosts; /* shell patterns */
    const char *const *ids;
    int64_t since, until; /* ends included */
    const char *config;   /* pairs; only measurements have these two */
    unsigned statuses;    /* a bit for each trial_status */
} selection;

/* What facts of every kind have in common, and a measurement's main fields. */
typedef struct fact_outline {
    const char *kind; /* the table's name */
    stamp made;
    const char *model;  /* of a calibration; else NULL */
    const char *config; /* of a measurement; else NULL, and the rest is 0 */
    trial_status status;
    double time_ms;
} fact_outline;

bool selection_filters_studies(const selection *chosen);
/* By more than their host and date. */
bool selection_filters_contents(const selection *chosen);
bool selection_filters_facts(const selection *chosen);

/* The ranked table, without the studies that are not chosen. `stale`, unless NULL, takes an item for each
 * series, which is STALE_NO unless the selection asks for stale ones. Call ranking_free whatever the outcome.
 */
ktune_status selection_load(store *db, const selection *chosen, bool with_plans, ranked_table *result,
                            const staleness **stale);
/* For a calibration, or a fact of a study that selection_load has kept, with the staleness of its series. */
bool selection_has_fact(const selection *chosen, staleness stale, const fact_outline *fact);

/* The fact lasts until the visitor returns. */
typedef ktune_status (*outline_visitor)(void *context, const fact_outline *fact);
/* Visits all the facts of a study, or for study 0 the calibrations. */
ktune_status fact_outline_each(store *db, int64_t study, outline_visitor visit, void *context);

#endif
