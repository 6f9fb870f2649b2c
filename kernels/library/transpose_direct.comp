/* A thread transposes squares of VECTOR by VECTOR elements in its registers, so both its loads and its stores
 * are vectors. The block's tile bounds only outer loops, so it comes as arguments. */
#include "transpose_tile.glsl"

layout(push_constant) uniform Arguments { int rows, columns, tile_rows, tile_columns; };

/* Unless `aligned`, the input has only `height` and `width` left. */
void move_square(uint from_at, uint to_at, int height, int width, bool aligned)
{
    raw square[VECTOR];
    UNROLLED(i, VECTOR)
        square[i] = aligned ? from_fetch(from_at + uint(i) * columns)
                            : from_fetch_first(from_at + uint(i) * columns, i < height ? width : 0);
    UNROLLED(j, VECTOR) {
        raw turned = raw(0);
        UNROLLED(i, VECTOR)
            set_lane(turned, i, get_lane(square[i], j));
        if (aligned)
            to_put(to_at + uint(j) * rows, turned);
        else
            to_put_first(to_at + uint(j) * rows, turned, j < width ? height : 0);
    }
}

void move_tile(corner own, bool aligned)
{
    ivec2 first = ivec2(gl_LocalInvocationID.xy) * VECTOR;
    int height = min(own.height, tile_rows), width = min(own.width, tile_columns);
    [[dont_unroll]] for (int row = first.y; row < height; row += THREADS_Y * VECTOR)
        [[dont_unroll]] for (int column = first.x; column < width; column += THREADS_X * VECTOR)
            move_square(own.from_at + uint(row) * columns + column, own.to_at + uint(column) * rows + row,
                        height - row, width - column, aligned);
}

void transpose_direct()
{
    corner own = corner_of_block(ivec2(rows, columns), ivec2(tile_rows, tile_columns));
    if (ALL_ALIGNED)
        move_tile(own, true);
    else
        move_tile(own, false);
}
