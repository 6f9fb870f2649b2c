/* Adds up the products of the spans of k, always in the same order. A block takes SHARE adjacent elements. */
#include "storage.glsl"

layout(local_size_x = SHARE) in;
layout(binding = 0) restrict readonly buffer Partials { computed partials[]; };
layout(binding = 1) restrict buffer C { stored c[]; };
layout(push_constant) uniform Arguments {
    computed alpha, beta;
    int m, n, ldc, spans;
    int64_t stride_c;
};

void gemm_gather()
{
    uint area = uint(m) * n, blocks = (area + SHARE - 1) / SHARE;
    uint matrix = BATCHED != 0 ? gl_WorkGroupID.x / blocks : 0;
    uint i = (gl_WorkGroupID.x - matrix * blocks) * SHARE + gl_LocalInvocationID.x;
    if (i >= area)
        return;
    computed sum = 0;
    for (int span = 0; span < spans; span++)
        sum += partials[(matrix * spans + span) * area + i];
    uint at = matrix * uint(stride_c) + i / n * ldc + i % n;
    UPDATE(c[at], alpha, sum, beta);
}
