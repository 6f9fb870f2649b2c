/* What transpose is verified against: the definition, with a thread for each element. */
#include "grid.glsl"
#include "storage.glsl"

layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer From { stored from[]; };
layout(binding = 1) writeonly buffer To { stored to[]; };
layout(push_constant) uniform Arguments { int rows, columns; };

void transpose_reference()
{
    uint64_t index = uint64_t(block_number) * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index >= uint64_t(rows) * uint(columns))
        return;
    uint column = uint(index) / rows, row = uint(index) % rows;
    to[uint(index)] = stored(bits(from[row * columns + column]));
}
