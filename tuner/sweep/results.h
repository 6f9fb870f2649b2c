/* What a sweep knows of each configuration that it has tried or found stored. */
#ifndef TUNER_SWEEP_RESULTS_H
#define TUNER_SWEEP_RESULTS_H

#include "db/ranking/hosts.h"
#include "tuner/search/search.h"

typedef struct scored_config {
    bool found;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    metrics metrics;
    hash identity; /* as its trial had it */
} scored_config;

static inline double config_score(const scored_config *entry)
{
    return objective_score(&objective_time, &entry->metrics);
}

/* It has its own copy of what the search knows, so that the search can work on a thread meanwhile. */
typedef struct sweep_results {
    const bound_kernel *kernel;
    keyset tried;                 /* numbered as in the search's `taken` */
    ARRAY(scored_config) configs; /* by number; `found` where it is correct */
    ARRAY(double) scores;         /* by number, as the search has them */
    ARRAY(uint32_t) untaught;     /* the numbers whose scores the search does not have yet */
    ARRAY(uint32_t) pending;      /* the numbers that are on their way to a trial */
    bool is_guided;               /* the scores are the caller's, and not time over work */
    keyset ever_wrong;            /* these cannot win, whatever a retry finds */
    host_comparison hosts;        /* with this host as the reference; empty where all results are its own */
} sweep_results;

void sweep_results_open(sweep_results *results, const bound_kernel *kernel);
void sweep_results_free(sweep_results *results); /* leaves them empty */

/* Gives an entry to every configuration that the search has taken. */
ktune_status sweep_results_extend(sweep_results *results, const keyset *taken);
/* Brings the search's scores, and its list of those that are pending, up to date. */
ktune_status sweep_results_teach(sweep_results *results, search *so_far);
ktune_status sweep_results_mark_pending(sweep_results *results, uint32_t number);
void sweep_results_unmark_pending(sweep_results *results, const uint32_t *config);

/* Takes in a verdict on a configuration that has an entry. Of several correct ones, the lowest score counts.
 */
ktune_status sweep_results_note(sweep_results *results, const uint32_t *config, trial_status status,
                                const metrics *values, double score);
ktune_status sweep_results_note_wrong(sweep_results *results, const uint32_t *config);
/* Whether it has a verdict. */
bool sweep_results_has(const sweep_results *results, const uint32_t *config);
/* A configuration's result if it is correct, else NULL. */
const scored_config *sweep_results_correct(const sweep_results *results, const uint32_t *config);

/* A configuration's entry in `hosts`, or NULL. */
ktune_status sweep_results_compared(const sweep_results *results, const uint32_t *config,
                                    const compared_config **entry);
/* These put times in this host's terms, by `hosts`: the first those of all entries, the second one other. */
ktune_status sweep_results_rescale_all(sweep_results *results);
ktune_status sweep_results_rescale(const sweep_results *results, scored_config *entry);

#endif
