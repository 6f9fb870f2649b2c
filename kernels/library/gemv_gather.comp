/* A block adds up the partial sums of one row, always in the same order. */
#define MEMBERS THREADS
#include "block_sum.glsl"

layout(local_size_x = THREADS) in;
layout(binding = 0) restrict readonly buffer Partials { computed partials[]; };
layout(binding = 1) restrict buffer Y { stored y[]; };
layout(push_constant) uniform Arguments {
    computed alpha, beta;
    int spans;
};

void gemv_gather()
{
    computed sum = 0;
    for (int i = thread; i < spans; i += THREADS)
        sum += partials[gl_WorkGroupID.x * spans + i];
    sum = block_reduce(sum, 0);
    if (thread == 0)
        UPDATE(y[gl_WorkGroupID.x], alpha, sum, beta);
}
