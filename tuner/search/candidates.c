#include "tuner/search/candidates.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE = 6000, MAX_SAMPLES = 64, BEST_PER_PRIOR = 200, CHUNK = 256 };

/* The weight of the cost model's prior, with cost terms and without. A past study's is at most 1. */
static const double MODEL_WEIGHT = 0.15, MODEL_WEIGHT_WITHOUT_COSTS = 0.03;

static float power_of_two_share(const feature_set *features, const float *point)
{
    float sum = 0, flags = 0;
    for (size_t i = 0; i < features->count; i++) {
        sum += features->items[i].kind == FEATURE_POWER_OF_TWO ? point[i] : 0;
        flags += features->items[i].kind == FEATURE_POWER_OF_TWO;
    }
    return flags > 0 ? sum / flags : 0;
}

static ktune_status describe_chunk(candidates *pool, size_t first, size_t count)
{
    float *points[CHUNK];
    for (size_t i = 0; i < count; i++) {
        double predicted = 0;
        /* A recomputed entry reuses its point. */
        points[i] = first + i < pool->placed ? pool->entries.items[first + i].point
                                             : ARENA_NEW(&pool->memory, float, pool->width);
        if (!points[i])
            return KTUNE_NO_MEMORY;
        TRY(features_of(&pool->features, keyset_key(&pool->configs, first + i), points[i], &predicted));
        if (pool->best_predicted > 0)
            points[i][pool->width - 1] = (float)fmin(pool->best_predicted / predicted, 1.5);
    }
    for (size_t p = 0; p < pool->past.count; p++)
        TRY(past_study_predict(&pool->past.items[p], &pool->features, &pool->configs, first, points, count,
                               pool->features.count + p));
    double model_weight =
        model_has_costs(pool->so_far->instance->kernel) ? MODEL_WEIGHT : MODEL_WEIGHT_WITHOUT_COSTS;
    for (size_t i = 0; i < count; i++) {
        double sum = 0, weights = 0.02; /* shrinks the mean towards 0 where all priors are weak */
        for (size_t p = 0; p < pool->prior_count; p++) {
            double weight = p < pool->past.count ? pool->past.items[p].weight : model_weight;
            sum += weight * points[i][pool->features.count + p];
            weights += weight;
        }
        TRY(ARRAY_PUSH(&pool->entries, (candidate){points[i], (float)(sum / weights),
                                                   power_of_two_share(&pool->features, points[i])}));
    }
    return KTUNE_OK;
}

ktune_status candidates_describe(candidates *pool)
{
    /* Compiler reports correct the cost model, so recompute all entries whenever their number quadruples. */
    int reports = 0;
    for (size_t i = 0; i < KTUNE_MAX_STAGES; i++)
        reports += pool->so_far->cost_model->register_reports[i];
    pool->placed = pool->entries.count;
    if (reports > 4 * pool->reports) {
        pool->reports = reports;
        pool->entries.count = 0;
    }
    while (pool->entries.count < pool->configs.count)
        TRY(describe_chunk(pool, pool->entries.count,
                           MINIMUM(pool->configs.count - pool->entries.count, CHUNK)));
    return KTUNE_OK;
}

static ktune_status add_best_of_model(candidates *pool)
{
    const bound_kernel *kernel = pool->so_far->instance->kernel;
    const cheapest *ranked = &pool->so_far->ranked;
    if (!kernel->template->stage_count || !properties_have_limits(&kernel->device.properties))
        return KTUNE_OK;
    TRY(search_rank(pool->so_far));
    for (size_t i = 0; i < MINIMUM(ranked->order.count, BEST_PER_PRIOR); i++)
        TRY(keyset_add(&pool->configs, cheapest_at(ranked, i), NULL));
    pool->best_predicted = ranked->order.count ? ranked->order.items[0].cost : 0;
    return KTUNE_OK;
}

/* Most of a sample belongs to other shards. Where sampling is cheap, draw more to make up for them. */
static ktune_status add_shard_sample(candidates *pool)
{
    search *so_far = pool->so_far;
    if (so_far->part.count < 2 || !space_diagram(so_far->valid))
        return KTUNE_OK;
    keyset drawn = {.width = pool->configs.width};
    ktune_status status = space_sample(so_far->valid, &so_far->random,
                                       (size_t)SAMPLE * MINIMUM(so_far->part.count - 1, MAX_SAMPLES), &drawn);
    for (uint32_t i = 0; i < drawn.count && !status; i++)
        if (search_owns(so_far, keyset_key(&drawn, i)))
            status = keyset_add(&pool->configs, keyset_key(&drawn, i), NULL);
    keyset_free(&drawn);
    return status;
}

/* Adds each past study's fastest configurations. The first that is valid here becomes a seed. */
static ktune_status add_best_of_past_studies(candidates *pool, keyset *winners)
{
    for (size_t p = 0; p < pool->past.count; p++) {
        const past_study *earlier = &pool->past.items[p];
        for (size_t i = 0, added = 0;
             i < earlier->order.count && added < BEST_PER_PRIOR && earlier->speeds.items[i] > 0; i++) {
            const uint32_t *config = keyset_key(&earlier->configs, i);
            if (!space_contains(pool->so_far->valid, config))
                continue;
            TRY(keyset_add(&pool->configs, config, NULL));
            if (added++ == 0)
                TRY(keyset_add(winners, config, NULL));
        }
    }
    return KTUNE_OK;
}

ktune_status candidates_gather(candidates *pool, search *so_far)
{
    *pool = (candidates){
        .so_far = so_far, .configs.width = so_far->taken.width, .seed_configs.width = so_far->taken.width};
    /* Where Z3 has to find each one, a small sample must do. */
    TRY(space_sample(so_far->valid, &so_far->random, space_diagram(so_far->valid) ? SAMPLE : SAMPLE / 4,
                     &pool->configs));
    TRY(features_choose(&pool->features, so_far, &pool->configs));
    TRY(add_shard_sample(pool));
    TRY(history_load(&pool->past, so_far));
    TRY(add_best_of_model(pool));
    TRY(add_best_of_past_studies(pool, &pool->seed_configs));
    pool->prior_count = pool->past.count + (pool->best_predicted > 0);
    pool->width = pool->features.count + pool->prior_count;
    return candidates_describe(pool);
}

void candidates_free(candidates *pool)
{
    history_free(&pool->past);
    keyset_free(&pool->configs);
    keyset_free(&pool->seed_configs);
    free(pool->entries.items);
    arena_free(&pool->features.memory);
    arena_free(&pool->memory);
}
