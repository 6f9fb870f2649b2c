/* One block adds up the partial sums, always in the same order. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int FINAL_BLOCK = 64;

#define MEMBERS FINAL_BLOCK
#include "block_sum.glsl"

layout(binding = 0) restrict readonly buffer Partials { computed partials[]; };
layout(binding = 1) restrict writeonly buffer Result { stored result; };
layout(push_constant) uniform Arguments { int count; };

void dot_final()
{
    computed sum = 0;
    for (int i = thread; i < count; i += 4 * FINAL_BLOCK) {
        computed terms[4];
        UNROLLED(j, 4)
            terms[j] = partials[min(i + j * FINAL_BLOCK, count - 1)];
        UNROLLED(j, 4)
            sum += i + j * FINAL_BLOCK < count ? terms[j] : 0;
    }
    sum = block_reduce(sum, 0);
    if (thread == 0)
        WRITE(result, sum);
}
