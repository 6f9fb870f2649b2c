#include "solver/minimise.h"

#include <math.h>
#include <stdlib.h>

enum { GENERATIONS = 16, PARENTS = 6 };

int costed_compare(const void *left, const void *right)
{
    const costed *a = left, *b = right;
    return a->cost != b->cost ? THREE_WAY(a->cost, b->cost) : THREE_WAY(a->config, b->config);
}

static ktune_status rank_from(cheapest *result, uint32_t first, cost_function cost, void *context)
{
    for (uint32_t i = first; i < result->configs.count; i++) {
        costed entry = {.config = i};
        TRY(cost(context, keyset_key(&result->configs, i), &entry.cost));
        if (isfinite(entry.cost))
            TRY(ARRAY_PUSH(&result->order, entry));
    }
    array_sort(result->order.items, result->order.count, sizeof(costed), costed_compare);
    return KTUNE_OK;
}

ktune_status space_minimise(space *valid, cost_function cost, void *context, size_t budget, cheapest *result)
{
    random_state random = random_seeded(0);
    bool all = space_diagram(valid) && diagram_count(space_diagram(valid)) <= (double)budget;
    TRY(space_sample(valid, &random, all ? budget : (budget + 1) / 2, &result->configs));
    TRY(rank_from(result, 0, cost, context));

    size_t per_generation = budget / 2 / GENERATIONS + 1;
    for (int generation = 0; !all && generation < GENERATIONS && result->order.count; generation++) {
        uint32_t first = result->configs.count;
        for (size_t tries = 0; tries < 4 * per_generation && result->configs.count < first + per_generation;
             tries++) {
            uint32_t config[SYSTEM_MAX_VARIABLES], further[SYSTEM_MAX_VARIABLES];
            size_t parent =
                random_below(&random, 1 + random_below(&random, MINIMUM(PARENTS, result->order.count)));
            if (!space_neighbour(valid, &random, cheapest_at(result, parent), config))
                continue;
            bool twice =
                keyset_has(&result->configs, config) && space_neighbour(valid, &random, config, further);
            TRY(keyset_add(&result->configs, twice ? further : config, NULL));
        }
        TRY(rank_from(result, first, cost, context));
    }
    return KTUNE_OK;
}

void cheapest_free(cheapest *result)
{
    keyset_free(&result->configs);
    free(result->order.items);
    *result = (cheapest){0};
}
