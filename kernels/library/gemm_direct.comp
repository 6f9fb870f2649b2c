/* gemm through the caches. Each thread has one register tile, and keeps it for the block's whole depth.
 * b is never transposed. */
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const int THREADS_N = 8;

#define NEIGHBOURS THREADS_N
#define TILE_IS_ARGUMENT
#include "gemm_block.glsl"

/* Adds the product of a column of a and a row of b. Rows and columns past the edge repeat the last one, which
 * keeps tests out of the loop. They are not stored. `wide` promises whole and aligned vectors of b. */
void multiply(uint a_at, int rows, uint b_at, int columns, bool wide)
{
    computed from_b[VECTORS][VECTOR];
    UNROLLED(v, VECTORS) {
        if (wide)
            from_b[v] = unpack(b_fetch(b_at + v * VECTOR_STRIDE));
        else
            UNROLLED(lane, VECTOR)
                from_b[v][lane] = READ(b[b_at + min(v * VECTOR_STRIDE + lane, columns - 1)]);
    }
    UNROLLED(r, ROWS) {
        computed from_a = READ(a[a_at + A_AT(min(r, rows - 1), 0)]);
        UNROLLED(j, COLUMNS)
            sums[r][j] = fma(from_a, from_b[j / VECTOR][j % VECTOR], sums[r][j]);
    }
}

void gemm_direct()
{
    block_part part = part_of_block(tile_m, tile_n);
    int row = int(gl_LocalInvocationID.y) * ROWS, column = int(gl_LocalInvocationID.x) * VECTOR;
    int rows = part.rows - row, columns = part.columns - column, p = 0;
    if (is_spare_block() || rows <= 0 || columns <= 0)
        return;
    uint a_at = part.a_at + A_AT(row, 0), b_at = part.b_at + column;

    tile_clear();
    if (VECTOR > 1 && part.columns >= tile_n && (part.b_at | ldb) % VECTOR == 0)
        [[dont_unroll]] for (; p + UNROLL <= part.depth; p += UNROLL)
            UNROLLED(i, UNROLL)
                multiply(a_at + A_AT(0, p + i), rows, b_at + B_AT(p + i, 0), columns, true);
    else if (UNROLL > 1)
        [[dont_unroll]] for (; p + UNROLL <= part.depth; p += UNROLL)
            UNROLLED(i, UNROLL)
                multiply(a_at + A_AT(0, p + i), rows, b_at + B_AT(p + i, 0), columns, false);
    [[dont_unroll]] for (; p < part.depth; p++)
        multiply(a_at + A_AT(0, p), rows, b_at + B_AT(p, 0), columns, false);
    tile_store(part, row, column);
}
