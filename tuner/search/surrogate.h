/* A Gaussian process: a Matern 3/2 kernel with a length scale for each feature, plus a linear one over the
 * last few features, which are other sources' opinions of the same point. It is meant for targets of about
 * [0, 1]. */
#ifndef TUNER_SEARCH_SURROGATE_H
#define TUNER_SEARCH_SURROGATE_H

#include <stddef.h>

#include "base/random.h"

enum { SURROGATE_MAX_POINTS = 192, SURROGATE_MAX_WIDTH = 48 };

/* The logarithms of: the length scales, then these. */
enum { HYPER_SIGNAL = SURROGATE_MAX_WIDTH, HYPER_NOISE, HYPER_LINEAR, HYPER_COUNT };

/* Large: allocate it. */
typedef struct surrogate {
    size_t width, opinions, count;
    const float *points[SURROGATE_MAX_POINTS]; /* borrowed until the next conditioning */
    double targets[SURROGATE_MAX_POINTS];
    double hyper[HYPER_COUNT], prior[HYPER_COUNT], momentum[HYPER_COUNT], velocity[HYPER_COUNT];
    int steps;
    /* From the last conditioning. */
    double offset, weights[SURROGATE_MAX_POINTS];
    float scales[SURROGATE_MAX_WIDTH], scaled[SURROGATE_MAX_POINTS][SURROGATE_MAX_WIDTH],
        centre[SURROGATE_MAX_WIDTH];
    double factor[SURROGATE_MAX_POINTS][SURROGATE_MAX_POINTS],
        work[SURROGATE_MAX_POINTS][SURROGATE_MAX_POINTS];
} surrogate;

void surrogate_start(surrogate *process, size_t width, size_t opinions);
/* Moves the hyperparameters towards their most probable values, given the first `count` points. The work is
 * bounded by `effort`, in multiplications; later calls go on from there. */
void surrogate_learn(surrogate *process, size_t count, double effort);
/* Takes in all `process->count` points. Needed before a prediction. A few points leave the length scales in
 * doubt, so with `random` they are drawn from around their best values; it may be NULL. */
void surrogate_condition(surrogate *process, random_state *random);
/* `deviation` may be NULL. */
void surrogate_predict(const surrogate *process, const float *const *points, size_t count, float *mean,
                       float *deviation);

#endif
