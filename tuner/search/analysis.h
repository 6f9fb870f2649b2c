/* Searches without a device: the default strategy proposes configurations, builders compile and count them,
 * and the counts predict their times. */
#ifndef TUNER_SEARCH_ANALYSIS_H
#define TUNER_SEARCH_ANALYSIS_H

#include "tuner/measure/executor.h"
#include "tuner/search/search.h"

typedef struct analysis_options {
    double seconds; /* 0 for no limit */
    size_t most;    /* configurations; likewise. It also ends when it has converged */
    uint64_t seed;
    const keyset *wrong; /* configurations to leave out; may be NULL */
    executor_options compiling;
    bool logs_rejections; /* of configurations that do not compile or fit */
    void (*on_progress)(void *context, size_t analysed, double best_ms); /* may be NULL */
    void *context;
} analysis_options;

/* Call analysis_free whatever the outcome. */
typedef struct analysis {
    /* Each cost is a predicted time over the work. `configs` also has those that do not compile or fit. */
    cheapest ranked;
    ARRAY(double) times_ms; /* by number in those `configs` */
    size_t compiled;        /* configurations that were tried */
    size_t uncounted;
    text obstacle; /* why the first of those could not be counted */
} analysis;

/* Searches the space, whose parameters are those of the instance's kernel. That must be one that can be
 * interpreted. With the same seed and number of jobs, it tries the same configurations in the same order. */
ktune_status analysis_run(kernel_instance *instance, space *valid, const rates *speeds,
                          const analysis_options *options, analysis *result);
void analysis_free(analysis *result);

static inline double analysis_time_at(const analysis *found, size_t rank)
{
    return found->times_ms.items[found->ranked.order.items[rank].config];
}

#endif
