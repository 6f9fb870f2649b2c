#include "planner/lookup/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A configuration that a device does not list counts as this much slower than its slowest. */
static const double UNLISTED_PENALTY = 1.25;
/* This very GPU under another backend outweighs several other GPUs, unless its sizes are far away. */
static const double SAME_HARDWARE_WEIGHT = 16;

static int by_regret(const void *left, const void *right)
{
    const pool_entry *a = left, *b = right;
    return a->regret != b->regret ? THREE_WAY(a->regret, b->regret) : THREE_WAY(a->config, b->config);
}

/* Counts from the penalty down, so that configurations which this entry lacks need no update. */
static ktune_status add_size_entry(const catalog *known, const series_entry *series, const size_entry *from,
                                   double weight, pool *result)
{
    candidate next;
    double best = INFINITY, worst = 0;
    for (size_t cursor = 0; size_entry_next(known, series, from, &cursor, &next);) {
        best = fmin(best, next.score);
        worst = fmax(worst, next.score);
    }
    result->devices += worst > 0;
    for (size_t cursor = 0; size_entry_next(known, series, from, &cursor, &next);) {
        uint32_t number = 0;
        TRY(keyset_add(&result->configs, next.config, &number));
        if (number == result->order.count)
            TRY(ARRAY_PUSH(&result->order, (pool_entry){.config = number}));
        pool_entry *entry = &result->order.items[number];
        double gain = weight * (worst * UNLISTED_PENALTY - next.score) / best;
        entry->regret -= gain;
        if (weight * best / next.score > entry->best_gain)
            *entry = (pool_entry){number, entry->regret, series, from, weight * best / next.score};
    }
    return KTUNE_OK;
}

static bool has_earlier_series(const catalog *known, size_t index)
{
    const device_key *device = &known->series.items[index].series->key.device;
    for (size_t i = 0; i < index; i++) {
        const device_key *other = &known->series.items[i].series->key.device;
        if (strcmp(device->model, other->model) == 0 && strcmp(device->backend, other->backend) == 0 &&
            device->compute_units == other->compute_units)
            return true;
    }
    return false;
}

ktune_status pool_build(const catalog *known, const int64_t *sizes, pool *result)
{
    const bound_kernel *kernel = known->scope.kernel;
    *result = (pool){.configs.width = kernel->parameter_count};
    for (size_t i = 0; i < known->series.count; i++) {
        const series_entry *series = &known->series.items[i];
        const size_entry *nearest = NULL;
        if (series->origin != KTUNE_ORIGIN_SIMILAR || has_earlier_series(known, i) ||
            !series_entry_nearest(known, series, sizes, &nearest, 1))
            continue;
        const device_key *ours = &kernel->key.device, *theirs = &series->series->key.device;
        double weight =
            device_similarity(ours, theirs) / (1 + sizes_distance(kernel, sizes, nearest->sizes) / 4);
        if (!device_key_same_backend(ours, theirs) && device_key_same_hardware(ours, theirs))
            weight *= SAME_HARDWARE_WEIGHT;
        TRY(add_size_entry(known, series, nearest, weight, result));
    }
    array_sort(result->order.items, result->order.count, sizeof(pool_entry), by_regret);
    return KTUNE_OK;
}

void pool_free(pool *pooled)
{
    keyset_free(&pooled->configs);
    free(pooled->order.items);
}
