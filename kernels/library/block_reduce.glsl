/* block_reduce combines one item from each of MEMBERS adjacent threads, in their order, and only the first of
 * them gets the result. MEMBERS is a power of two. A block makes REDUCTIONS of these, each with a `number` of
 * its own. The whole block must call it. */
#include "monoid.glsl"
#include "shuffle.glsl"

#ifndef REDUCTIONS
#define REDUCTIONS 1
#endif
#define member (thread & MEMBERS - 1)
const int WARPS = (MEMBERS + WARP - 1) / WARP;

#if REDUCTION_shuffle

shared computed slots[REDUCTIONS * WARPS];

#define WARP_REDUCE(item, lanes) DOUBLING(apart, min(lanes, WARP)) item = combine(item, shuffle_down(item, apart))

/* Each warp reduces in registers, and the first warp then reduces the warps' results. Where warps are narrow,
 * there are several of those for each of its threads. */
computed block_reduce(computed item, int number)
{
    WARP_REDUCE(item, MEMBERS);
    if (WARPS > 1) {
        const int each = (WARPS + WARP - 1) / WARP;
        if (member % WARP == 0)
            slots[number * WARPS + member / WARP] = item;
        barrier();
        item = IDENTITY;
        if (member * each < WARPS)
            UNROLLED(i, each)
                item = combine(item, slots[number * WARPS + member * each + i]);
        WARP_REDUCE(item, WARPS);
    }
    return item;
}

#elif REDUCTION_warps

shared computed slots[REDUCTIONS * (MEMBERS + WARPS)];

/* The same two levels through shared memory: one thread for each warp, and then one for them all. */
computed block_reduce(computed item, int number)
{
    int own = number * (MEMBERS + WARPS) + member, of_warps = own - member + MEMBERS;
    slots[own] = item;
    barrier();
    if (member % WARP == 0) {
        for (int lane = 1; lane < min(WARP, MEMBERS); lane++)
            item = combine(item, slots[own + lane]);
        slots[of_warps + member / WARP] = item;
    }
    barrier();
    if (member == 0)
        for (int warp = 1; warp < WARPS; warp++)
            item = combine(item, slots[of_warps + warp]);
    return item;
}

#else

shared computed slots[REDUCTIONS * MEMBERS];

/* At each level of a tree, every second thread that is left hands its item to the one before it. */
computed block_reduce(computed item, int number)
{
    int own = number * MEMBERS + member;
    DOUBLING(apart, MEMBERS) {
        int place = member & (2 * apart - 1);
        if (place == apart)
            slots[own] = item;
        barrier();
        if (place == 0)
            item = combine(item, slots[own + apart]);
    }
    return item;
}

#endif
