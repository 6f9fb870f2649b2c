/* What `clear` does for a sum: it gives atomics something to start from. */
#include "monoid.glsl"

layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Result { computed result; };

void reduce_start()
{
    result = IDENTITY;
}
