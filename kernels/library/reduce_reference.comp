/* What reduce is verified against. */
#include "monoid_reference.glsl"

layout(binding = 1) writeonly buffer Result { stored result; };
layout(push_constant) uniform Arguments { int64_t n; };

void reduce_reference()
{
    computed total = total_of_shares(n, thread == 0 ? THREADS : 0);
    if (thread == 0)
        WRITE(result, total);
}
