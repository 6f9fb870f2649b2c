/* The ROW_THREADS adjacent threads that share a row are a team, and a block has TEAMS of them.
 * team_reduce gives every member the sum, or the largest, of all their items. The whole block must call it,
 * and each of its REDUCTIONS has a `number` of its own. */
#include "shuffle.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int TEAMS = 1;
layout(constant_id = 2) const int ROW_THREADS = 64;
layout(constant_id = 3) const int PER_THREAD = 1;

const int THREADS = TEAMS * ROW_THREADS;
#define member (thread & ROW_THREADS - 1)

/* The vectors that a thread holds at once. */
computed terms[PER_THREAD][VECTOR];

computed team_join(computed a, computed b, bool largest)
{
    return largest ? max(a, b) : a + b;
}

#if SHUFFLES

const int WARPS = ROW_THREADS / WARP;
shared computed slots[REDUCTIONS * THREADS / WARP];

#define BUTTERFLY(lanes) DOUBLING(apart, min(lanes, WARP)) item = team_join(item, shuffle_xor(item, apart), largest)

/* Every warp reduces the warps' results for itself, which saves a second barrier. Where warps are narrow, there
 * are several of those for each of its threads. */
computed team_reduce(computed item, bool largest, int number)
{
    BUTTERFLY(ROW_THREADS);
    if (WARPS > 1) {
        int first = (number * THREADS + thread - member) / WARP;
        if (member % WARP == 0)
            slots[first + member / WARP] = item;
        barrier();
        first += member & min(WARPS, WARP) - 1;
        item = slots[first];
        UNROLLED(i, WARPS / WARP - 1)
            item = team_join(item, slots[first + (i + 1) * WARP], largest);
        BUTTERFLY(WARPS);
    }
    return item;
}

#else

shared computed slots[REDUCTIONS * THREADS];

computed team_reduce(computed item, bool largest, int number)
{
    if (ROW_THREADS == 1)
        return item;
    int own = number * THREADS + thread;
    slots[own] = item;
    barrier();
    DOUBLING(parts, ROW_THREADS) {
        int apart = ROW_THREADS / 2 / parts;
        if (member < apart)
            slots[own] = team_join(slots[own], slots[own + apart], largest);
        barrier();
    }
    return slots[own - member];
}

#endif
