/* What softmax is verified against: the definition, with a thread for each row, or a block for each long one. */
#include "reference_sum.glsl"
#include "row_math.glsl"

layout(binding = 0) readonly buffer X { stored x[]; };
layout(binding = 1) writeonly buffer Y { stored y[]; };
layout(push_constant) uniform Arguments { int rows, columns, x_pitch, y_pitch; };

void softmax_reference()
{
    if (sum_number >= uint(rows))
        return;
    uint x_at = uint(sum_number) * x_pitch, y_at = uint(sum_number) * y_pitch;
    computed peak = MINUS_INFINITY;
    FOR_SHARE(i, columns, 8)
        peak = max(peak, READ(x[x_at + i]));
    peak = join_shares(peak, true);
    tally own = tally(0, 0);
    FOR_SHARE(i, columns, 8)
        tally_add(own, decay(READ(x[x_at + i]), peak));
    computed factor = reciprocal(join_shares(own.sum, false));
    FOR_SHARE(i, columns, 8)
        WRITE(y[y_at + i], decay(READ(x[x_at + i]), peak) * factor);
}
