/* Each block reduces one chunk of x. Launched as one block, the same shader reduces the chunks' results.
 * `chunk` is a multiple of STEP. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int BLOCK = 32;
layout(constant_id = 2) const int PER_THREAD = 1;

#define MEMBERS BLOCK
#include "block_reduce.glsl"
#include "monoid_input.glsl"

#if ATOMIC
#define RESULT_BINDING 1
#include "atomic_combine.glsl"
#elif WRITES_TOTALS || STORED_BYTES >= 4
layout(binding = 1) writeonly buffer Results { computed results[]; };
#else
layout(binding = 1) writeonly buffer Results { stored results[]; };
#endif
layout(push_constant) uniform Arguments {
    int64_t n;
    int chunk;
};

const int IN_FLIGHT = VECTOR * PER_THREAD, STEP = BLOCK * IN_FLIGHT;

/* Combines neighbours, and then neighbouring pairs, and so on: in order, yet in short chains. */
computed fold(items leaves)
{
    DOUBLING(apart, VECTOR)
        UNROLLED(lane, VECTOR)
            if (lane % (2 * apart) == 0)
                leaves[lane] = combine(leaves[lane], leaves[lane | apart]);
    return leaves[0];
}

#if IN_ORDER

/* A thread takes one run of adjacent elements. */
computed reduce_share(uint start, int count)
{
    int i = thread * (chunk / BLOCK), end = min(i + chunk / BLOCK, count);
    computed total = IDENTITY;
    [[dont_unroll]] for (; i + IN_FLIGHT <= end; i += IN_FLIGHT)
        UNROLLED(j, PER_THREAD)
            total = combine(total, fold(load(start + i + j * VECTOR)));
    for (; i < end; i++)
        total = combine(total, load_one(start + i));
    return total;
}

#else

/* Neighbouring threads take neighbouring vectors, and every lane keeps a total of its own. */
computed reduce_share(uint start, int count)
{
    int whole = count / STEP * STEP;
    computed totals[PER_THREAD][VECTOR], total = IDENTITY;
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            totals[j][lane] = IDENTITY;
    [[dont_unroll]] for (int i = thread * VECTOR; i < whole; i += STEP) {
        UNROLLED(j, PER_THREAD) {
            items next = load(start + i + j * BLOCK * VECTOR);
            UNROLLED(lane, VECTOR)
                totals[j][lane] = combine(totals[j][lane], next[lane]);
        }
    }
    UNROLLED(j, PER_THREAD)
        total = combine(total, fold(totals[j]));
    for (int i = whole + thread; i < count; i += BLOCK)
        total = combine(total, load_one(start + i));
    return total;
}

#endif

void reduce_chunks()
{
    uint start = gl_WorkGroupID.x * chunk;
    computed total = block_reduce(reduce_share(start, int(min(uint(n) - start, uint(chunk)))), 0);
    if (thread == 0) {
#if ATOMIC
        atomic_combine(total);
#elif WRITES_TOTALS || STORED_BYTES >= 4
        results[gl_WorkGroupID.x] = total;
#else
        WRITE(results[gl_WorkGroupID.x], total);
#endif
    }
}
