/* A configuration as a point for the surrogate. Beside the parameters themselves, the template says which
 * combinations of them matter: its derived values, the parts of its constraints, and the shape of its launch.
 */
#ifndef TUNER_SEARCH_FEATURES_H
#define TUNER_SEARCH_FEATURES_H

#include "tuner/search/search.h"

enum { MAX_FEATURES = 40 };

typedef enum feature_kind {
    FEATURE_MAGNITUDE,    /* of an expression */
    FEATURE_POWER_OF_TWO, /* whether it is one */
    FEATURE_IS,           /* whether it has one value */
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

/* Keeps the features that vary over `examples` and do not repeat one another. Free `memory` afterwards. */
ktune_status features_choose(feature_set *set, const search *so_far, const keyset *examples);
/* `predicted` takes the model's score. */
ktune_status features_of(const feature_set *set, const uint32_t *config, float *point, double *predicted);

#endif
