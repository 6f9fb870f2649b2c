/* Repeatable random numbers (SplitMix64). The state is any 64-bit seed. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include "base/hash.h"

typedef struct random_state {
    uint64_t counter;
} random_state;

/* Element `index` of the stream `seed`, without drawing those before it. */
static inline uint64_t random_at(uint64_t seed, uint64_t index)
{
    return hash_mix(seed + (index + 1) * 0x9e3779b97f4a7c15U);
}

static inline random_state random_seeded(uint64_t seed)
{
    return (random_state){hash_mix(seed + 1)};
}

static inline uint64_t random_next(random_state *state)
{
    return hash_mix(state->counter += 0x9e3779b97f4a7c15U);
}

/* Uniform in [0, limit). */
static inline uint64_t random_below(random_state *state, uint64_t limit)
{
    __extension__ unsigned __int128 product = (unsigned __int128)random_next(state) * limit;
    return (uint64_t)(product >> 64);
}

/* Uniform in [0, 1). */
static inline double random_unit(random_state *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

#endif
