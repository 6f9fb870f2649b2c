/* A Gaussian process: a Matern 3/2 kernel with a length scale for each feature, plus a linear one over the
 * last `prior_count` columns of a point, which are priors: predictions of its target from elsewhere. It is
 * meant for targets in about [0, 1]. */
#ifndef TUNER_SEARCH_GAUSSIAN_PROCESS_H
#define TUNER_SEARCH_GAUSSIAN_PROCESS_H

#include <stddef.h>

#include "base/random.h"

enum { GP_MAX_POINTS = 192, GP_MAX_WIDTH = 48 };

/* The hyperparameters are logarithms: first of the length scales, then of these. */
enum { HYPER_SIGNAL = GP_MAX_WIDTH, HYPER_NOISE, HYPER_LINEAR, HYPER_COUNT };

/* Too large for the stack. */
typedef struct gaussian_process {
    size_t width, prior_count, count;
    const float *points[GP_MAX_POINTS]; /* borrowed until the next conditioning */
    double targets[GP_MAX_POINTS];
    double hyper[HYPER_COUNT], hyperprior[HYPER_COUNT], momentum[HYPER_COUNT], velocity[HYPER_COUNT];
    int steps;
    /* From the last conditioning. */
    double offset, weights[GP_MAX_POINTS];
    float scales[GP_MAX_WIDTH], scaled[GP_MAX_POINTS][GP_MAX_WIDTH], centre[GP_MAX_WIDTH];
    double factor[GP_MAX_POINTS][GP_MAX_POINTS], work[GP_MAX_POINTS][GP_MAX_POINTS];
} gaussian_process;

void gp_start(gaussian_process *process, size_t width, size_t prior_count);
/* Moves the hyperparameters towards their most probable values, given the first `count` points. The work is
 * bounded by `effort`, in multiplications; a later call continues from there. */
void gp_learn(gaussian_process *process, size_t count, double effort);
/* Conditions on all `process->count` points; call it before gp_predict. Few points leave the length scales
 * uncertain, so unless `random` is NULL, they are sampled from around their fitted values. */
void gp_condition(gaussian_process *process, random_state *random);
/* `deviation` may be NULL. */
void gp_predict(const gaussian_process *process, const float *const *points, size_t count, float *mean,
                float *deviation);

#endif
