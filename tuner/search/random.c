/* Samples configurations uniformly, without replacement. */
#include <stdlib.h>

#include "tuner/search/search.h"

static ktune_status propose(search *so_far, void **state, size_t count, bool *converged)
{
    (void)state;
    *converged = false;
    return search_sample(so_far, count);
}

const strategy strategy_random = {"random", false, false, propose, free};
