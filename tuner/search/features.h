/* A configuration as a feature vector for a Gaussian process. The features are the parameters, and the
 * combinations of them that the template uses: derived values, parts of constraints, and the launch shape. */
#ifndef TUNER_SEARCH_FEATURES_H
#define TUNER_SEARCH_FEATURES_H

#include "tuner/search/search.h"

enum { MAX_FEATURES = 40 };

typedef enum feature_kind {
    FEATURE_MAGNITUDE,    /* the logarithm of an expression */
    FEATURE_POWER_OF_TWO, /* whether the expression is one */
    FEATURE_IS,           /* whether the expression equals `wanted` */
    FEATURE_THREADS,      /* these three are of the stage that the model expects to take longest */
    FEATURE_BLOCKS,
    FEATURE_OCCUPANCY
} feature_kind;

typedef struct feature {
    feature_kind kind;
    const expr *tree;
    value wanted;
    float low, spread; /* which scale it to about [0, 1] */
} feature;

typedef struct feature_set {
    arena memory;
    const search *so_far;
    feature items[MAX_FEATURES];
    size_t count;
} feature_set;

/* Keeps the features that vary over `examples` and are not redundant. The caller frees `set->memory`. */
ktune_status features_choose(feature_set *set, const search *so_far, const keyset *examples);
/* Fills in `point`, and sets `predicted` to the cost model's score. */
ktune_status features_of(const feature_set *set, const uint32_t *config, float *point, double *predicted);

#endif
