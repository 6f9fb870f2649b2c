/* The configurations that a guided search chooses among, each with its point and with what is expected of it
 * before any measurement. A sample of the space at first, it grows towards where the search goes. */
#ifndef TUNER_SEARCH_CANDIDATES_H
#define TUNER_SEARCH_CANDIDATES_H

#include "tuner/search/history.h"

typedef struct prospect {
    float *point;   /* the features, then each precedent's opinion, then the cost model's */
    float expected; /* those opinions, averaged; 0 where there are none */
    float tidy;     /* the share of its parameters that are powers of two, of those that need not be */
} prospect;

typedef struct candidates {
    arena memory;
    search *so_far;
    feature_set features;
    history past;
    size_t width, opinions;
    double best_predicted; /* the model's least score; 0 where it has no say */
    keyset configs;        /* add to it, then call candidates_describe */
    ARRAY(prospect) prospects;
    size_t placed;   /* prospects whose points have memory */
    int reports;     /* of real registers, that the model had when the prospects were made */
    keyset openings; /* to be tried first, in order */
} candidates;

/* Call candidates_free whatever the outcome. */
ktune_status candidates_gather(candidates *pool, search *so_far);
/* Gives every configuration its prospect. */
ktune_status candidates_describe(candidates *pool);
void candidates_free(candidates *pool);

#endif
