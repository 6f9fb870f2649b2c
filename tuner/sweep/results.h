/* What a sweep knows of each configuration that it has tried or found stored. */
#ifndef TUNER_SWEEP_RESULTS_H
#define TUNER_SWEEP_RESULTS_H

#include "db/ranking/hosts.h"
#include "tuner/search/search.h"

typedef struct scored_config {
    bool found;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    metrics metrics;
} scored_config;

static inline double config_score(const scored_config *entry)
{
    return objective_score(&objective_time, &entry->metrics);
}

/* Set `so_far`, whose scores it keeps up to date, and leave the rest zero. */
typedef struct sweep_results {
    search *so_far;
    ARRAY(scored_config) configs; /* by number in `taken`; `found` where it is correct */
    keyset ever_wrong;            /* these cannot win, whatever a retry finds */
    host_comparison hosts;        /* with this host as the reference; empty where all results are its own */
} sweep_results;

void sweep_results_free(sweep_results *results);

/* Gives an entry to every configuration that the search has taken. */
ktune_status sweep_results_extend(sweep_results *results);
/* Takes in a verdict on a configuration that has an entry. Of several correct ones, the lowest score counts.
 */
void sweep_results_note(sweep_results *results, const uint32_t *config, trial_status status,
                        const metrics *values, double score);
ktune_status sweep_results_note_wrong(sweep_results *results, const uint32_t *config);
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
