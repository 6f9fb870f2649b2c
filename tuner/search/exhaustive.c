/* Every valid configuration, in the order of the space's decision diagram. */
#include <stdlib.h>

#include "tuner/search/search.h"

static ktune_status propose(search *so_far, void **state, size_t count, bool *converged)
{
    const diagram *tree = space_diagram(so_far->valid);
    *converged = false;
    if (!tree) /* sampling without replacement also reaches every configuration */
        return search_sample(so_far, count);
    if (!*state && !(*state = calloc(1, sizeof(uint64_t))))
        return FAIL_MEMORY();
    uint64_t *next = *state;
    for (size_t wanted = so_far->taken.count + count;
         so_far->taken.count < wanted && (double)*next < diagram_count(tree); ++*next) {
        uint32_t config[KTUNE_MAX_PARAMETERS];
        diagram_at(tree, (double)*next, config);
        if (search_owns(so_far, config))
            TRY(keyset_add(&so_far->taken, config, NULL));
    }
    return KTUNE_OK;
}

const strategy strategy_exhaustive = {"exhaustive", true, false, propose, free};
