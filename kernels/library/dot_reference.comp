/* What dot is verified against. */
#define SHARERS THREADS
#include "reference_sum.glsl"

layout(binding = 0) readonly buffer X { stored x[]; };
layout(binding = 1) readonly buffer Y { stored y[]; };
layout(binding = 2) writeonly buffer Result { stored result; };
layout(push_constant) uniform Arguments { int64_t n; };

void dot_reference()
{
    tally own = tally(0, 0);
    FOR_SHARE(i, n, 4)
        tally_add(own, READ(x[i]) * READ(y[i]));
    computed sum = join_shares(own.sum, false);
    if (is_first_sharer)
        WRITE(result, sum);
}
