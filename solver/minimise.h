/* The cheapest configurations of a space, under any cost. */
#ifndef SOLVER_MINIMISE_H
#define SOLVER_MINIMISE_H

#include "solver/space.h"

/* Gives INFINITY for a configuration that is not to be chosen. */
typedef ktune_status (*cost_function)(void *context, const uint32_t *config, double *cost);

typedef struct costed {
    double cost;
    uint32_t config; /* its number in `configs` */
} costed;

/* For array_sort: the cheapest first, with ties broken by number. */
int costed_compare(const void *left, const void *right);

typedef struct cheapest {
    keyset configs;      /* all that were tried */
    ARRAY(costed) order; /* those with a finite cost, the cheapest first */
} cheapest;

/* Tries every configuration if there are at most `budget`; else that many, half of them drawn at random and
 * half as neighbours of the best so far. The same arguments give the same result.
 * On entry `result` is zero except for `configs`, which has its width and any valid starting points. */
ktune_status space_minimise(space *valid, cost_function cost, void *context, size_t budget, cheapest *result);
void cheapest_free(cheapest *result);

static inline const uint32_t *cheapest_at(const cheapest *result, size_t rank)
{
    return keyset_key(&result->configs, result->order.items[rank].config);
}

#endif
