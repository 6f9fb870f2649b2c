/* gemm through shared memory. The threads of a block stage a slab of a and one of b together, TILE_K deep,
 * and each multiplies its own register tile out of them while the next slabs are on their way. With two
 * buffers those can arrive at any time, which saves a barrier.
 * A warp's threads cover a compact part of the block's tile, so that they read few different words. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int THREADS = 64;
layout(constant_id = 2) const int TILE_M = 32;
layout(constant_id = 3) const int TILE_N = 32;
layout(constant_id = 4) const int TILE_K = 8;
layout(constant_id = 5) const int WARP_COLUMNS = 4;
layout(constant_id = 6) const int BUFFERS = 1;
layout(constant_id = 7) const int PADDING = 0;

#define NEIGHBOURS WARP_COLUMNS
#include "gemm_block.glsl"

#define thread gl_LocalInvocationID.x
const int WARP_TILE_M = WARP / WARP_COLUMNS * ROWS, WARP_TILE_N = WARP_COLUMNS * COLUMNS;
const int WARPS_N = TILE_N / WARP_TILE_N;
const int A_LOADS = TILE_M * TILE_K / (THREADS * VECTOR), B_LOADS = TILE_K * TILE_N / (THREADS * VECTOR);
/* The length of a slab's rows in global memory. */
const int A_WIDTH = transpose_a != 0 ? TILE_M : TILE_K, B_WIDTH = transpose_b != 0 ? TILE_K : TILE_N;
/* In shared memory both slabs have a row for each step along k, so that a thread's rows of a are adjacent.
 * Padding spreads the writes over the banks where that takes transposing. A pitch counts vectors. */
const int A_PITCH = (TILE_M + PADDING) / VECTOR, B_PITCH = (TILE_N + transpose_b * PADDING) / VECTOR;

shared reals a_slabs[BUFFERS * TILE_K * A_PITCH], b_slabs[BUFFERS * TILE_K * B_PITCH];

/* This thread's share of the slabs, on its way from global to shared memory. */
raw a_share[A_LOADS], b_share[B_LOADS];

/* The threads cover a few whole rows of a slab at a time. A thread's vector number `i` starts here. */
#define SHARE_ROW(i, width) (thread * VECTOR / (width) + (i) * (THREADS * VECTOR / (width)))
#define SHARE_COLUMN(width) (thread * VECTOR % (width))

/* `left` has the rows and columns that the stored matrix has from `corner` on. Past them, the slab is zero. */
#define FETCH_SHARE(name, loads, width, corner, pitch, left)                                                 \
    UNROLLED(i, loads) {                                                                                     \
        int row = int(SHARE_ROW(i, width)), column = int(SHARE_COLUMN(width));                               \
        uint at = corner + uint(row) * pitch + column;                                                       \
        name##_share[i] = whole ? name##_fetch(at) : name##_fetch_first(at, row < left.x ? left.y - column : 0); \
    }

/* Staging has two halves, and the arithmetic on the slabs before goes between them. `whole` promises that the
 * slabs lie within the matrices, in aligned vectors. */
void start_staging(block_part part, int done, bool whole)
{
    uint a_at = part.a_at + A_AT(0, done), b_at = part.b_at + B_AT(done, 0);
    ivec3 left = ivec3(part.rows, part.columns, part.depth - done);
    ivec2 a_left = transpose_a != 0 ? left.zx : left.xz, b_left = transpose_b != 0 ? left.yz : left.zy;
    FETCH_SHARE(a, A_LOADS, A_WIDTH, a_at, lda, a_left)
    FETCH_SHARE(b, B_LOADS, B_WIDTH, b_at, ldb, b_left)
}

#define PUT_SHARE(name, loads, width, first_row, pitch, runs_along_k)                                        \
    UNROLLED(i, loads) {                                                                                     \
        uint row = SHARE_ROW(i, width), column = SHARE_COLUMN(width);                                        \
        reals share;                                                                                         \
        UNROLLED(lane, VECTOR)                                                                               \
            LANE(share, lane) = widen(get_lane(name##_share[i], lane));                                      \
        if (runs_along_k)                                                                                    \
            UNROLLED(lane, VECTOR)                                                                           \
                LANE(name##_slabs[(first_row + column + lane) * pitch + row / VECTOR], row % VECTOR) =       \
                    LANE(share, lane);                                                                       \
        else                                                                                                 \
            name##_slabs[(first_row + row) * pitch + column / VECTOR] = share;                               \
    }

/* The buffers follow each other, so one is named by its first row. */
void finish_staging(int first_row)
{
    PUT_SHARE(a, A_LOADS, A_WIDTH, first_row, A_PITCH, transpose_a == 0)
    PUT_SHARE(b, B_LOADS, B_WIDTH, first_row, B_PITCH, transpose_b != 0)
}

/* One step along k. The register tile's corner is counted in vectors. */
void multiply(int p, uint row, uint column)
{
    reals from_b[VECTORS];
    UNROLLED(v, VECTORS)
        from_b[v] = b_slabs[p * B_PITCH + column + v * NEIGHBOURS];
    UNROLLED(v, ROWS / VECTOR) {
        reals from_a = a_slabs[p * A_PITCH + row + v];
        UNROLLED(lane, VECTOR)
            UNROLLED(j, COLUMNS)
                sums[v * VECTOR + lane][j] =
                    fma(LANE(from_a, lane), LANE(from_b[j / VECTOR], j % VECTOR), sums[v * VECTOR + lane][j]);
    }
}

void multiply_slabs(block_part part, int first, int end, uint row, uint column, bool whole)
{
    start_staging(part, first, whole);
    [[dont_unroll]] for (int done = first, now = 0; done < end; done += TILE_K) {
        finish_staging(now);
        barrier();
        if (done + TILE_K < end)
            start_staging(part, done + TILE_K, whole);
        [[dont_unroll]] for (int p = 0; p < TILE_K; p += UNROLL) {
            UNROLLED(i, UNROLL)
                multiply(now + p + i, row, column);
            if (UNROLL == TILE_K) /* so the driver sees that there is no loop */
                break;
        }
        if (BUFFERS == 1)
            barrier();
        now = (BUFFERS - 1) * TILE_K - now;
    }
}

void gemm_shared()
{
    if (is_spare_block())
        return;
    block_part part = part_of_block(TILE_M, TILE_N);
    uint warp = thread / WARP, lane = thread % WARP;
    uint row = warp / WARPS_N * WARP_TILE_M + lane / WARP_COLUMNS * ROWS;
    uint column = warp % WARPS_N * WARP_TILE_N + lane % WARP_COLUMNS * VECTOR;

    tile_clear();
    /* The usual case is decided once for the whole block, and leaves nothing but wide loads in its loop. */
    bool is_inside = part.rows >= TILE_M && part.columns >= TILE_N;
    int whole = is_inside && (part.a_at | part.b_at | lda | ldb) % VECTOR == 0 ? part.depth & -TILE_K : 0;
    if (whole > 0)
        multiply_slabs(part, 0, whole, row / VECTOR, column / VECTOR, true);
    if (whole < part.depth) {
        barrier();
        multiply_slabs(part, whole, part.depth, row / VECTOR, column / VECTOR, false);
    }
    tile_store(part, int(row), int(column));
}
