/* What gemv is verified against: a thread for each row, or a block for each long one. */
#include "reference_sum.glsl"

layout(binding = 0) readonly buffer A { stored a[]; };
layout(binding = 1) readonly buffer X { stored x[]; };
layout(binding = 2) buffer Y { stored y[]; };
layout(push_constant) uniform Arguments {
    computed alpha, beta;
    int m, n, lda;
};

void gemv_reference()
{
    if (sum_number >= uint(m))
        return;
    uint row = uint(sum_number);
    tally own = tally(0, 0);
    FOR_SHARE(i, n, 4)
        tally_add(own, READ(a[row * lda + i]) * READ(x[i]));
    computed sum = join_shares(own.sum, false);
    if (is_first_sharer)
        UPDATE(y[row], alpha, sum, beta);
}
