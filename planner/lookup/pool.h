/* Other devices' results, pooled: configurations in the order of their total slowdown over those devices. */
#ifndef PLANNER_LOOKUP_POOL_H
#define PLANNER_LOOKUP_POOL_H

#include "planner/lookup/catalog.h"

typedef struct pool_entry {
    uint32_t config; /* its number in `configs` */
    double regret;   /* less is better */
    /* The entry that contributes most to its rank. */
    const series_entry *best_series;
    const size_entry *best_size;
    double best_gain;
} pool_entry;

typedef struct pool {
    keyset configs;
    ARRAY(pool_entry) order;
    size_t devices;
} pool;

/* Uses each device's tuned size nearest to `sizes`. Call pool_free whatever the outcome. */
ktune_status pool_build(const catalog *known, const int64_t *sizes, pool *result);
void pool_free(pool *pooled);

#endif
