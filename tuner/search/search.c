#include "tuner/search/search.h"

#include <stdlib.h>

enum { DRAWS_AT_ONCE = 256 };

bool search_owns(const search *so_far, const uint32_t *config)
{
    return shard_has_config(so_far->part, so_far->instance->kernel, config);
}

ktune_status search_sample(search *so_far, size_t count)
{
    keyset *drawn = &so_far->drawn;
    if (so_far->part.count < 2)
        return space_sample(so_far->valid, &so_far->random, count, &so_far->taken);
    drawn->width = so_far->taken.width;
    for (size_t wanted = so_far->taken.count + count; so_far->taken.count < wanted; so_far->next_drawn++) {
        /* Where Z3 may have to find each one, no more are drawn than this shard is likely to need. */
        size_t more =
            space_diagram(so_far->valid) ? MAXIMUM(drawn->count / 2, DRAWS_AT_ONCE) : so_far->part.count;
        if (so_far->next_drawn == drawn->count)
            TRY(space_sample(so_far->valid, &so_far->random, more, drawn));
        if (so_far->next_drawn == drawn->count)
            break;
        if (search_owns(so_far, keyset_key(drawn, so_far->next_drawn)))
            TRY(keyset_add(&so_far->taken, keyset_key(drawn, so_far->next_drawn), NULL));
    }
    return KTUNE_OK;
}

ktune_status search_rank(search *so_far)
{
    return so_far->ranked.configs.count
               ? KTUNE_OK
               : model_rank(so_far->cost_model, so_far->instance, so_far->valid, &so_far->ranked);
}

ktune_status search_default(search *so_far, uint32_t *config, bool *found)
{
    const bound_kernel *kernel = so_far->instance->kernel;
    uint32_t target[KTUNE_MAX_PARAMETERS], given = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        given += (target[i] = kernel->defaults[i]) != ANY_VALUE;
    bool plannable = kernel->template->stage_count && properties_have_limits(&kernel->device.properties);
    *found = given || plannable;
    if (plannable && given < kernel->parameter_count) {
        TRY(search_rank(so_far));
        for (uint32_t i = 0; so_far->ranked.order.count && i < kernel->parameter_count; i++)
            target[i] = target[i] == ANY_VALUE ? cheapest_at(&so_far->ranked, 0)[i] : target[i];
    }
    return *found ? space_nearest(so_far->valid, target, config) : KTUNE_OK;
}

void search_restart(search *so_far, uint64_t seed)
{
    keyset_free(&so_far->taken);
    keyset_free(&so_far->drawn);
    so_far->scores.count = so_far->stored_scores.count = so_far->pending.count = so_far->next_drawn = 0;
    so_far->random = random_seeded(seed);
}

void search_free(search *so_far)
{
    space_close(so_far->valid);
    keyset_free(&so_far->taken);
    keyset_free(&so_far->drawn);
    cheapest_free(&so_far->ranked);
    free(so_far->pending.items);
    free(so_far->scores.items);
    free(so_far->stored_scores.items);
}
