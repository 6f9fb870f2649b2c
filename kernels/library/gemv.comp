/* ROW_THREADS adjacent threads are a team. They share ROWS adjacent rows of a, so that each piece of x that they
 * load serves that many times. The block has one axis, because only that gives full subgroups.
 * With IS_SPLIT, the blocks along y each take `span` columns, and leave their sums to gemv_gather. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int BLOCK_ROWS = 1;
layout(constant_id = 2) const int ROW_THREADS = 64;
layout(constant_id = 3) const int ROWS = 1;
layout(constant_id = 4) const int UNROLL = 1;

#define MEMBERS ROW_THREADS
#define REDUCTIONS BLOCK_ROWS
#include "block_sum.glsl"
#include "grid.glsl"
#include "vector.glsl"

INPUT_BUFFER(0, a)
INPUT_BUFFER(1, x)
layout(binding = 2) restrict buffer Y { stored y[]; };
layout(binding = 3) restrict writeonly buffer Partials { computed partials[]; };
layout(push_constant) uniform Arguments {
    computed alpha, beta;
    int m, n, lda, span;
};

const int STRIDE = ROW_THREADS * VECTOR;

uint row_starts[ROWS];
computed sums[ROWS][VECTOR];

/* `aligned` is about the rows. A vector of x always is. */
void add_vector(uint column, bool aligned)
{
    items from_x = unpack(x_fetch(column));
    UNROLLED(r, ROWS) {
        items from_a;
        if (aligned)
            from_a = unpack(a_fetch(row_starts[r] + column));
        else
            UNROLLED(lane, VECTOR)
                from_a[lane] = READ(a[row_starts[r] + column + lane]);
        UNROLLED(lane, VECTOR)
            sums[r][lane] = fma(from_a[lane], from_x[lane], sums[r][lane]);
    }
}

/* This thread's share of the columns from `first` to `end`, which are multiples of VECTOR. */
void add_vectors(int first, int end, bool aligned)
{
    int i = first + member * VECTOR;
    if (UNROLL > 1)
        [[dont_unroll]] for (; i + (UNROLL - 1) * STRIDE < end; i += UNROLL * STRIDE)
            UNROLLED(j, UNROLL)
                add_vector(i + j * STRIDE, aligned);
    [[dont_unroll]] for (; i < end; i += STRIDE)
        add_vector(i, aligned);
}

void gemv()
{
    int first = int(gl_WorkGroupID.y) * span, end = min(first + span, n), whole = end / VECTOR * VECTOR;
    int in_block = thread / ROW_THREADS * ROWS, first_row = int(block_number) * BLOCK_ROWS + in_block;

    /* Rows past the edge repeat the last one, which keeps tests out of the loop. They are not stored. */
    UNROLLED(r, ROWS) {
        row_starts[r] = uint(min(first_row + r, m - 1)) * lda;
        UNROLLED(lane, VECTOR)
            sums[r][lane] = 0;
    }
    if (lda % VECTOR == 0)
        add_vectors(first, whole, true);
    else
        add_vectors(first, whole, false);
    for (int i = whole + member; i < end; i += ROW_THREADS)
        UNROLLED(r, ROWS)
            sums[r][0] += READ(a[row_starts[r] + i]) * READ(x[i]);

    UNROLLED(r, ROWS) {
        computed sum = 0;
        UNROLLED(lane, VECTOR)
            sum += sums[r][lane];
        sum = block_reduce(sum, in_block + r);
        int row = first_row + r;
        if (member == 0 && row < m) {
#if IS_SPLIT
            partials[row * gl_NumWorkGroups.y + gl_WorkGroupID.y] = sum;
#else
            UPDATE(y[row], alpha, sum, beta);
#endif
        }
    }
}
