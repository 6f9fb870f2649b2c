/* A block reads its tile row by row into shared memory, and writes it out column by column, so that its warps
 * touch adjacent memory both times. Padding puts the elements of a column into different banks.
 * Narrow elements share a word there, and the padding is a whole word. */
#include "transpose_tile.glsl"

layout(constant_id = 4) const int TILE_ROWS = 16;
layout(constant_id = 5) const int TILE_COLUMNS = 16;
layout(constant_id = 6) const int PADDING = 0;
layout(push_constant) uniform Arguments { int rows, columns; };

const int THREADS = THREADS_X * THREADS_Y, MOVES = TILE_ROWS * TILE_COLUMNS / (THREADS * VECTOR);
const int PER_WORD = STORED_BYTES < 4 ? 4 / STORED_BYTES : 1, PITCH = TILE_COLUMNS / PER_WORD + PADDING;

shared bits tile[TILE_ROWS * PITCH];

/* The line, and the place in it, at which this thread's vector number `i` starts. */
ivec2 place_in_tile(int i, uint line_length)
{
    uint index = (i * THREADS + gl_LocalInvocationIndex) * VECTOR;
    return ivec2(index / line_length, index % line_length);
}

bits tile_element(int row, int column)
{
    bits word = tile[row * PITCH + column / PER_WORD];
#if STORED_BYTES < 4
    word = bitfieldExtract(word, column % PER_WORD * 8 * STORED_BYTES, 8 * STORED_BYTES);
#endif
    return word;
}

void transpose_shared()
{
    corner own = corner_of_block(ivec2(rows, columns), ivec2(TILE_ROWS, TILE_COLUMNS));

    /* All the loads are on their way before the first is needed. */
    raw share[MOVES];
    if (own.height >= TILE_ROWS && own.width >= TILE_COLUMNS && ALL_ALIGNED) {
        UNROLLED(i, MOVES) {
            ivec2 at = place_in_tile(i, TILE_COLUMNS);
            share[i] = from_fetch(own.from_at + uint(at.x) * columns + at.y);
        }
    } else {
        UNROLLED(i, MOVES) {
            ivec2 at = place_in_tile(i, TILE_COLUMNS);
            share[i] = from_fetch_first(own.from_at + uint(at.x) * columns + at.y,
                                        at.x < own.height ? own.width - at.y : 0);
        }
    }
    UNROLLED(i, MOVES) {
        ivec2 at = place_in_tile(i, TILE_COLUMNS);
        UNROLLED(word, VECTOR / PER_WORD)
            tile[at.x * PITCH + at.y / PER_WORD + word] =
                STORED_BYTES < 4 ? bits(share[i][word]) : get_lane(share[i], word);
    }
    barrier();

    UNROLLED(i, MOVES) {
        ivec2 at = place_in_tile(i, TILE_ROWS);
        raw turned = raw(0);
        UNROLLED(lane, VECTOR)
            set_lane(turned, lane, tile_element(at.y + lane, at.x));
        to_put_first(own.to_at + uint(at.x) * rows + at.y, turned, at.x < own.width ? own.height - at.y : 0);
    }
}
