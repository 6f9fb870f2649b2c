/* What both ways of transposing share. Nothing is converted, so that every bit is kept. */
#include "grid.glsl"
#include "vector.glsl"

layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const int THREADS_X = 8;
layout(constant_id = 3) const int THREADS_Y = 8;

INPUT_BUFFER(0, from)
DECLARE_BUFFER(1, restrict writeonly, to)
DEFINE_PUT(to)

/* A block's tile. */
struct corner {
    uint from_at, to_at;
    int height, width; /* that the input has left; a spare block has no height */
};

corner corner_of_block(ivec2 matrix, ivec2 tile)
{
    uint across = uint(matrix.y + tile.y - 1) / tile.y;
    uint row = block_number / across * tile.x, column = block_number % across * tile.y;
    return corner(row * matrix.y + column, column * matrix.x + row, matrix.x - int(row), matrix.y - int(column));
}

/* Whether every vector of both matrices is aligned. */
#define ALL_ALIGNED (uint(rows | columns) % VECTOR == 0)
