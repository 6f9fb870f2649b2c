/* What both variants of gemm share: their arguments, a block's part of the product, and the register tile.
 * That is ROWS by COLUMNS elements of c, which one thread accumulates. Its rows are adjacent. Its columns come in
 * vectors that interleave with those of the threads beside it, of which there are NEIGHBOURS, so that a warp
 * touches adjacent memory. */
#include "grid.glsl"
#include "vector.glsl"

layout(constant_id = 10) const int ROWS = 4;
layout(constant_id = 11) const int COLUMNS = 4;
layout(constant_id = 12) const int UNROLL = 1;
layout(constant_id = 13) const int SPLIT_K = 1;
layout(constant_id = 14) const int SPARE_BLOCKS = 0;

/* A vector of sums, as the workspace and shared memory hold it. */
#if VECTOR == 1
#define reals computed
#define LANE(vector, lane) vector
#else
#if type_double
#define reals dvec2
#elif VECTOR == 2
#define reals vec2
#else
#define reals vec4
#endif
#define LANE(vector, lane) vector[lane]
#endif

INPUT_BUFFER(0, a)
INPUT_BUFFER(1, b)
DECLARE_BUFFER(2, , c)
DEFINE_FETCH(c)
DEFINE_PUT(c)
layout(binding = 3) writeonly buffer Partials { computed partials[]; };
layout(binding = 3) writeonly buffer PartialVectors { reals partial_vectors[]; };

layout(push_constant) uniform Arguments {
    computed alpha, beta;
    int m, n, k, lda, ldb, ldc, span;
#ifdef TILE_IS_ARGUMENT
    int tile_m, tile_n, tile_k;
#endif
    int64_t stride_a, stride_b, stride_c;
};

/* From a matrix's first element to another. `p` counts along k. */
#define A_AT(row, p) (transpose_a != 0 ? uint(p) * lda + (row) : uint(row) * lda + (p))
#define B_AT(p, column) (transpose_b != 0 ? uint(column) * ldb + (p) : uint(p) * ldb + (column))

struct block_part {
    uint a_at, b_at, c_at, partials_at; /* the block's own corner of each */
    int rows, columns, depth;           /* that are left from there on; the depth is the block's own */
};

bool is_spare_block()
{
    return SPARE_BLOCKS > 0 && block_number >= gl_NumWorkGroups.x * gl_NumWorkGroups.z - SPARE_BLOCKS;
}

/* Blocks are numbered down the columns of c and then through the batch. Along y they split k into spans. If
 * there are several, each writes a plain product of its own for gemm_gather. */
block_part part_of_block(uint height, uint width)
{
    uint down = (m + height - 1) / height, block = block_number, matrix = 0;
#if BATCHED
    uint blocks = down * ((n + width - 1) / width);
    matrix = block / blocks;
    block %= blocks;
#endif
    uint row = block % down * height, column = block / down * width, skipped = gl_WorkGroupID.y * span;
    return block_part(matrix * uint(stride_a) + A_AT(row, skipped), matrix * uint(stride_b) + B_AT(skipped, column),
                      matrix * uint(stride_c) + row * ldc + column,
                      ((matrix * gl_NumWorkGroups.y + gl_WorkGroupID.y) * m + row) * n + column,
                      m - int(row), n - int(column), min(span, k - int(skipped)));
}

const int VECTORS = COLUMNS / VECTOR, VECTOR_STRIDE = NEIGHBOURS * VECTOR;

computed sums[ROWS][COLUMNS];

void tile_clear()
{
    UNROLLED(r, ROWS)
        UNROLLED(j, COLUMNS)
            sums[r][j] = 0;
}

/* The tile's vectors, in a matrix that has `rows` and `columns` left from `corner` on. */
#define FOR_TILE(r, v) UNROLLED(r, ROWS) UNROLLED(v, VECTORS)
#define VECTOR_AT(r, v, pitch) (corner + uint(r) * pitch + v * VECTOR_STRIDE)
#define VECTOR_COUNT(r, v) (r < rows ? columns - v * VECTOR_STRIDE : 0)

void tile_store_partials(uint corner, int rows, int columns)
{
    FOR_TILE(r, v) {
        uint at = VECTOR_AT(r, v, n);
        reals result;
        UNROLLED(lane, VECTOR)
            LANE(result, lane) = sums[r][v * VECTOR + lane];
        if (VECTOR > 1 && VECTOR_COUNT(r, v) >= VECTOR && at % VECTOR == 0)
            partial_vectors[at / VECTOR] = result;
        else
            UNROLLED(lane, VECTOR)
                if (lane < VECTOR_COUNT(r, v))
                    partials[at + lane] = LANE(result, lane);
    }
}

/* `whole` promises that the tile lies within c, in aligned vectors. All the loads go before the first store, or
 * each would have to wait for the one before it. */
void tile_store_results(uint corner, int rows, int columns, bool whole)
{
    UNROLLED(r, ROWS)
        UNROLLED(j, COLUMNS)
            sums[r][j] *= alpha;
    /* As in the BLAS, c may hold anything when beta is 0, even NaN. */
    if (beta != 0) {
        FOR_TILE(r, v) {
            uint at = VECTOR_AT(r, v, ldc);
            items before = unpack(whole ? c_fetch(at) : c_fetch_first(at, VECTOR_COUNT(r, v)));
            UNROLLED(lane, VECTOR)
                sums[r][v * VECTOR + lane] += beta * before[lane];
        }
    }
    FOR_TILE(r, v) {
        items result;
        UNROLLED(lane, VECTOR)
            result[lane] = sums[r][v * VECTOR + lane];
        if (whole)
            c_put(VECTOR_AT(r, v, ldc), pack(result));
        else
            c_put_first(VECTOR_AT(r, v, ldc), pack(result), VECTOR_COUNT(r, v));
    }
}

/* The register tile starts at `row` and `column` of the block's. */
void tile_store(block_part part, int row, int column)
{
    uint corner = part.c_at + uint(row) * ldc + column;
    int rows = part.rows - row, columns = part.columns - column;
    if (SPLIT_K > 1 && span < k)
        tile_store_partials(part.partials_at + uint(row) * n + column, rows, columns);
    else if (rows >= ROWS && columns >= (VECTORS - 1) * VECTOR_STRIDE + VECTOR && (corner | ldc) % VECTOR == 0)
        tile_store_results(corner, rows, columns, true);
    else
        tile_store_results(corner, rows, columns, false);
}
