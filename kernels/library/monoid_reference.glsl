/* What the references of reduce and scan share. Each thread of one block walks through its share of x, from
 * left to right. Lavapipe 22 ends an invocation's loops after 65,535 turns in all, so a turn takes 8 elements. */
#include "monoid.glsl"

layout(local_size_x = THREADS) in;
layout(binding = 0) readonly buffer X { stored x[]; };

#define thread int(gl_LocalInvocationID.x)
#define FOR_SHARE(i, n)                                                                                      \
    for (int64_t first = n * thread / THREADS, end = n * (thread + 1) / THREADS; first < end; first += 8)    \
        [[unroll]] for (uint later = 0, i = uint(first); later < 8; later++, i++)                            \
            if (first + int(later) < end)

/* A running total. It takes in its elements in batches, so that a long sum of reals stays accurate. */
struct tally {
    computed settled, batch;
    int count;
};

#define NO_TALLY tally(IDENTITY, IDENTITY, 0)

computed tally_total(tally so_far)
{
    return combine(so_far.settled, so_far.batch);
}

void tally_add(inout tally so_far, computed item)
{
    so_far.batch = combine(so_far.batch, item);
    if (++so_far.count == 256)
        so_far = tally(tally_total(so_far), IDENTITY, 0);
}

shared computed totals[THREADS];

/* The total of the shares of the first `threads` threads. */
computed total_of_shares(int64_t count, int threads)
{
    tally own = NO_TALLY, before = NO_TALLY;
    FOR_SHARE(i, count)
        tally_add(own, READ(x[i]));
    totals[thread] = tally_total(own);
    barrier();
    for (int i = 0; i < threads; i++)
        tally_add(before, totals[i]);
    return tally_total(before);
}
