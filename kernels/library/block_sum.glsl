/* block_reduce, for plain sums. */
#define operator a + b
#define identity 0
#include "block_reduce.glsl"
