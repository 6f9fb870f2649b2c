/* What the database knows of this kernel elsewhere: on other devices, at other sizes, in other versions. */
#ifndef TUNER_SEARCH_HISTORY_H
#define TUNER_SEARCH_HISTORY_H

#include "tuner/search/features.h"
#include "tuner/search/gaussian_process.h"

enum { MAX_PRECEDENTS = 6 };

/* One earlier study. */
typedef struct precedent {
    double weight;
    int64_t study;
    keyset configs;
    ARRAY(costed) order; /* by speed, the winner first; failures have an infinite cost */
    ARRAY(float) speeds; /* by number in `configs`: the winner's time over this one's, and 0 for a failure */
    gaussian_process *fills_in; /* for the configurations that it never tried; made on first need */
    float *points;
} precedent;

typedef struct history {
    precedent items[MAX_PRECEDENTS]; /* the most telling first */
    size_t count;
} history;

/* Call history_free whatever the outcome. */
ktune_status history_load(history *past, const search *so_far);
void history_free(history *past);

/* Writes the precedent's speed, measured or else inferred, into `column` of each point. Point i belongs to
 * configuration `first + i`, and has its features filled in. */
ktune_status precedent_judge(precedent *earlier, const feature_set *features, const keyset *configs,
                             size_t first, float *const *points, size_t count, size_t column);

#endif
