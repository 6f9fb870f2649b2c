/* How many trials, and how much time, a sweep may spend. */
#ifndef TUNER_SWEEP_BUDGET_H
#define TUNER_SWEEP_BUDGET_H

#include "tuner/sweep/options.h"

typedef struct budget {
    int64_t max_evaluations; /* 0 for no limit */
    double seconds;          /* likewise */
    bool is_default;         /* nobody chose it, so the search may also stop when it has converged */
    _Atomic int64_t *known_together;
} budget;

/* For a space of `valid` configurations, of which `stored` have results, in any part. */
budget budget_open(const sweep_options *options, double valid, int64_t stored);
/* How many more may be evaluated, given how many this sweep knows; INT64_MAX for no limit. */
int64_t budget_evaluations_left(const budget *limits, int64_t known);
/* Takes up to `wanted` from what several parts share, and returns how many it got. */
int64_t budget_claim(const budget *limits, int64_t wanted);

#endif
