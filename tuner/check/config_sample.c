#include "tuner/check/config_sample.h"

enum { LEAST = 8, MOST = 32, DRAWS = 1000 };

static bool has_value(const keyset *configs, uint32_t parameter, uint32_t index)
{
    for (size_t i = 0; i < configs->count; i++)
        if (keyset_key(configs, i)[parameter] == index)
            return true;
    return false;
}

/* A value may be valid in so few configurations that no draw has it. */
static ktune_status add_rare_values(space *valid, keyset *candidates)
{
    const constraint_system *system = space_system(valid);
    uint32_t target[SYSTEM_MAX_VARIABLES], nearest[SYSTEM_MAX_VARIABLES];
    for (uint32_t i = 0; i < system->variable_count; i++)
        target[i] = ANY_VALUE;
    for (uint32_t i = 0; i < system->variable_count && space_diagram(valid); i++) {
        for (target[i] = 0; target[i] < system->variables[i].count && system->variables[i].count <= MOST;
             target[i]++) {
            if (has_value(candidates, i, target[i]))
                continue;
            TRY(space_nearest(valid, target, nearest));
            TRY(keyset_add(candidates, nearest, NULL));
        }
        target[i] = ANY_VALUE;
    }
    return KTUNE_OK;
}

typedef struct novelty {
    size_t new_values, distance; /* the second from the nearest that is chosen, in parameters */
} novelty;

static novelty novelty_of(const keyset *chosen, const uint32_t *config)
{
    novelty result = {0, chosen->width + 1};
    for (uint32_t k = 0; k < chosen->width; k++)
        result.new_values += !has_value(chosen, k, config[k]);
    for (size_t i = 0; i < chosen->count; i++) {
        size_t differing = 0;
        for (size_t k = 0; k < chosen->width; k++)
            differing += keyset_key(chosen, i)[k] != config[k];
        result.distance = MINIMUM(result.distance, differing);
    }
    return result;
}

static ktune_status choose_among(const keyset *candidates, size_t count, keyset *chosen)
{
    while (chosen->count < (count ? count : MOST)) {
        const uint32_t *best = NULL;
        novelty most = {0, 0};
        for (size_t i = 0; i < candidates->count; i++) {
            novelty own = novelty_of(chosen, keyset_key(candidates, i));
            if (own.new_values > most.new_values ||
                (own.new_values == most.new_values && own.distance > most.distance)) {
                best = keyset_key(candidates, i);
                most = own;
            }
        }
        if (!best || (!count && !most.new_values && chosen->count >= LEAST))
            break;
        TRY(keyset_add(chosen, best, NULL));
    }
    return KTUNE_OK;
}

ktune_status config_sample(space *valid, uint64_t seed, size_t count, keyset *chosen)
{
    random_state random = random_seeded(seed);
    keyset candidates = {.width = chosen->width};
    ktune_status status =
        space_sample(valid, &random, MAXIMUM(space_diagram(valid) ? DRAWS : 2 * MOST, count), &candidates);
    if (status || (status = add_rare_values(valid, &candidates)))
        goto done;
    for (size_t i = 0; count >= DRAWS && chosen->count < count && i < candidates.count && !status; i++)
        status = keyset_add(chosen, keyset_key(&candidates, i), NULL);
    if (!status)
        status = choose_among(&candidates, count, chosen);
done:
    keyset_free(&candidates);
    return status;
}
