/* The configurations that Bayesian optimisation chooses among, each with its features and priors. The set
 * starts as a sample of the space, and grows by the neighbours of good configurations. */
#ifndef TUNER_SEARCH_CANDIDATES_H
#define TUNER_SEARCH_CANDIDATES_H

#include "tuner/search/history.h"

typedef struct candidate {
    float *point;     /* the features, then a prior from each past study, then one from the cost model */
    float prior_mean; /* the weighted mean of those priors; 0 where there are none */
    float power_of_two_share; /* among the parameters that also have other values */
} candidate;

typedef struct candidates {
    arena memory;
    search *so_far;
    feature_set features;
    history past;
    size_t width, prior_count; /* the columns of a point, and how many of them are priors */
    double best_predicted;     /* the cost model's lowest score; 0 where it gives no prior */
    keyset configs;            /* add to it, then call candidates_describe */
    ARRAY(candidate) entries;  /* by number in `configs` */
    size_t placed;             /* entries whose points are allocated */
    int reports;               /* compiler reports that the cost model had when the entries were computed */
    keyset seed_configs;       /* to be tried first, in order */
} candidates;

/* Call candidates_free whatever the outcome. */
ktune_status candidates_gather(candidates *pool, search *so_far);
/* Computes the entry of each configuration that lacks an up-to-date one. */
ktune_status candidates_describe(candidates *pool);
void candidates_free(candidates *pool);

#endif
