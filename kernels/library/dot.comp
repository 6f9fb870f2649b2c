/* Each block multiplies one contiguous chunk of x and y, and reduces it to one partial sum. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int BLOCK = 32;
layout(constant_id = 2) const int CHUNK = 256;
layout(constant_id = 3) const int PER_THREAD = 1;

#define MEMBERS BLOCK
#include "block_sum.glsl"
#include "vector.glsl"

INPUT_BUFFER(0, x)
INPUT_BUFFER(1, y)
#if PARTIALS_atomic
#define RESULT_BINDING 2
#include "atomic_combine.glsl"
#else
layout(binding = 2) restrict writeonly buffer Partials { computed partials[]; };
#endif
layout(push_constant) uniform Arguments { int64_t n; };

/* In one step a thread takes PER_THREAD vectors, and neighbouring threads take neighbouring ones. */
const int STRIDE = BLOCK * VECTOR, STEP = STRIDE * PER_THREAD;

computed sum_steps(uint start, int end)
{
    computed sums[PER_THREAD][VECTOR], sum = 0;
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            sums[j][lane] = 0;
    [[dont_unroll]] for (int i = thread * VECTOR; i < end; i += STEP) {
        UNROLLED(j, PER_THREAD) {
            uint at = start + i + j * STRIDE;
            items from_x = unpack(x_fetch(at)), from_y = unpack(y_fetch(at));
            UNROLLED(lane, VECTOR)
                sums[j][lane] = fma(from_x[lane], from_y[lane], sums[j][lane]);
        }
    }
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            sum += sums[j][lane];
    return sum;
}

void dot_chunks()
{
    uint start = gl_WorkGroupID.x * CHUNK;
    int count = int(min(uint(n) - start, uint(CHUNK))), whole = count / STEP * STEP;
    computed sum = sum_steps(start, whole);
    for (int i = whole + thread; i < count; i += BLOCK)
        sum += READ(x[start + i]) * READ(y[start + i]);

    sum = block_reduce(sum, 0);
    if (thread == 0) {
#if PARTIALS_atomic
        atomic_combine(sum);
#else
        partials[gl_WorkGroupID.x] = sum;
#endif
    }
}
