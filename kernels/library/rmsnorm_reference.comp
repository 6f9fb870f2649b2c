/* What rmsnorm is verified against: the definition, with a thread for each row, or a block for each long one. */
#include "reference_sum.glsl"
#include "row_math.glsl"

layout(binding = 0) readonly buffer X { stored x[]; };
layout(binding = 1) readonly buffer Weight { stored weight[]; };
layout(binding = 2) writeonly buffer Y { stored y[]; };
layout(push_constant) uniform Arguments {
    computed epsilon;
    int rows, columns, x_pitch, y_pitch;
};

void rmsnorm_reference()
{
    if (sum_number >= uint(rows))
        return;
    uint x_at = uint(sum_number) * x_pitch, y_at = uint(sum_number) * y_pitch;
    tally own = tally(0, 0);
    FOR_SHARE(i, columns, 8)
        tally_add(own, READ(x[x_at + i]) * READ(x[x_at + i]));
    computed factor = inverse_root(join_shares(own.sum, false) * reciprocal(computed(columns)) + epsilon);
    FOR_SHARE(i, columns, 8)
        WRITE(y[y_at + i], READ(x[x_at + i]) * factor * READ(weight[i]));
}
