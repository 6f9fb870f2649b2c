/* Priors from stored studies of this kernel from other devices, problem sizes or versions, and from an
 * analysis of its compiled code. */
#ifndef TUNER_SEARCH_HISTORY_H
#define TUNER_SEARCH_HISTORY_H

#include "tuner/search/features.h"
#include "tuner/search/gaussian_process.h"

enum { MAX_PAST_STUDIES = 6 };

typedef struct past_study {
    double weight;
    int64_t study;        /* 0 for the analysis */
    bool shares_failures; /* false for another backend, which failed in other code */
    keyset configs;
    ARRAY(costed) order; /* by speed, the winner first; failures have an infinite cost */
    ARRAY(float) speeds; /* by number in `configs`: the winner's time over this one's, and 0 for a failure */
    gaussian_process *predictor; /* predicts the configurations that it lacks; fitted on first use */
    float *points;
} past_study;

typedef struct history {
    past_study items[MAX_PAST_STUDIES]; /* by decreasing weight */
    size_t count;
} history;

/* Call history_free whatever the outcome. */
ktune_status history_load(history *past, const search *so_far);
void history_free(history *past);

/* Writes the study's relative speed, measured or else predicted, into `column` of each point. Point i belongs
 * to configuration `first + i`, and has its features filled in. */
ktune_status past_study_predict(past_study *earlier, const feature_set *features, const keyset *configs,
                                size_t first, float *const *points, size_t count, size_t column);

#endif
