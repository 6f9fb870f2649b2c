#include "tuner/sweep/budget.h"

#include <math.h>

enum { DEFAULT_EVALUATIONS = 200, DEFAULT_SECONDS = 100 };

budget budget_open(const sweep_options *options, double valid, int64_t stored)
{
    /* The slack keeps a tenth of 30 at 3. */
    int64_t share = (int64_t)MINIMUM(ceil(options->fraction * valid * (1 - 1e-12)), INT32_MAX);
    budget limits = {options->max_evaluations, options->seconds, false, options->known_together};
    if (share && (!limits.max_evaluations || share < limits.max_evaluations))
        limits.max_evaluations = share;
    if (!limits.max_evaluations && limits.seconds <= 0 && !options->method->runs_to_the_end)
        limits = (budget){DEFAULT_EVALUATIONS, DEFAULT_SECONDS, true, options->known_together};
    /* The first to come here has read nothing that the other parts have added. */
    if (limits.known_together)
        atomic_compare_exchange_strong(limits.known_together, &(int64_t){-1}, stored);
    return limits;
}

int64_t budget_evaluations_left(const budget *limits, int64_t known)
{
    if (limits->known_together)
        known = atomic_load(limits->known_together);
    return limits->max_evaluations ? MAXIMUM(limits->max_evaluations - known, 0) : INT64_MAX;
}

int64_t budget_claim(const budget *limits, int64_t wanted)
{
    if (!limits->known_together)
        return wanted;
    int64_t known = atomic_fetch_add(limits->known_together, wanted);
    return limits->max_evaluations ? MINIMUM(wanted, MAXIMUM(limits->max_evaluations - known, 0)) : wanted;
}
