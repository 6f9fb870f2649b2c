/* What gemm is verified against: the definition. A thread takes a square of SIDE by SIDE elements, so that each
 * load serves several. If k is long, a whole block shares one square. */
#include "reference_sum.glsl"

layout(binding = 0) readonly buffer A { stored a[]; };
layout(binding = 1) readonly buffer B { stored b[]; };
layout(binding = 2) buffer C { stored c[]; };
layout(push_constant) uniform Arguments {
    computed alpha, beta;
    int m, n, k, lda, ldb, ldc, batch;
    int64_t stride_a, stride_b, stride_c;
};

const int SIDE = 4;

computed sums[SIDE * SIDE];

/* Rows and columns past the edge repeat the last one. */
void add_products(uint matrix, uint row, uint column, uint p)
{
    computed from_a[SIDE], from_b[SIDE];
    UNROLLED(i, SIDE) {
        uint r = min(row + i, uint(m) - 1), j = min(column + i, uint(n) - 1);
        from_a[i] = READ(a[matrix * uint(stride_a) + (transpose_a != 0 ? p * lda + r : r * lda + p)]);
        from_b[i] = READ(b[matrix * uint(stride_b) + (transpose_b != 0 ? j * ldb + p : p * ldb + j)]);
    }
    UNROLLED(i, SIDE * SIDE)
        sums[i] += from_a[i / SIDE] * from_b[i % SIDE];
}

void gemm_reference()
{
    uint down = (m + SIDE - 1) / SIDE, across = (n + SIDE - 1) / SIDE;
    if (sum_number >= uint64_t(batch) * down * across)
        return;
    uint square = uint(sum_number), matrix = square / across / down;
    uint row = square / across % down * SIDE, column = square % across * SIDE;

    UNROLLED(i, SIDE * SIDE)
        sums[i] = 0;
    FOR_SHARE(p, k, (SHARERS > 1 ? 4 : 1))
        add_products(matrix, row, column, p);
    UNROLLED(i, SIDE * SIDE) {
        computed sum = join_shares(sums[i], false);
        uint r = row + i / SIDE, j = column + i % SIDE, at = matrix * uint(stride_c) + r * ldc + j;
        if (r < m && j < n && is_first_sharer)
            UPDATE(c[at], alpha, sum, beta);
    }
}
