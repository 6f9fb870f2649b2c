/* Accurate sums for the references. A block has THREADS threads, and SHARERS adjacent ones share a sum. */
#include "grid.glsl"
#include "storage.glsl"

layout(local_size_x = THREADS) in;
#define thread gl_LocalInvocationID.x
#define is_first_sharer (thread % SHARERS == 0)
#define sum_number (uint64_t(block_number) * (THREADS / SHARERS) + thread / SHARERS)

/* Runs the statement for this thread's share of the numbers below `count`. Lavapipe 22 ends an invocation's
 * loops after 65,535 turns in all, so a turn takes a `run` of them. */
#define FOR_SHARE(i, count, run)                                                                             \
    for (int64_t first = int64_t(thread % SHARERS * run); first < count; first += SHARERS * run)             \
        [[unroll]] for (uint later = 0, i = uint(first); later < run; later++, i++)                          \
            if (first + int(later) < count)

/* Kahan's summation. */
struct tally {
    computed sum, excess;
};

void tally_add(inout tally so_far, computed item)
{
    precise computed term = item - so_far.excess;
    precise computed next = so_far.sum + term;
    precise computed excess = (next - so_far.sum) - term;
    so_far = tally(next, excess);
}

shared computed shares[THREADS];

/* Gives every sharer the sum, or the largest, of all their items. The whole block must call it. */
computed join_shares(computed item, bool largest)
{
#if SHARERS > 1
    shares[thread] = item;
    barrier();
    for (uint apart = SHARERS / 2; apart > 0; apart /= 2) {
        if (thread % SHARERS < apart) {
            computed other = shares[thread + apart];
            shares[thread] = largest ? max(shares[thread], other) : shares[thread] + other;
        }
        barrier();
    }
    item = shares[thread - thread % SHARERS];
    barrier();
#endif
    return item;
}
