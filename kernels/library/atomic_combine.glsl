/* Combines an item of 32 bits with the one at binding RESULT_BINDING. A compare-and-swap loop takes any
 * operator, and needs no extension for floats. */
#include "monoid.glsl"

layout(binding = RESULT_BINDING) coherent buffer Result { uint result; };

/* The first exchange guesses the identity, as a plain read would race. */
void atomic_combine(computed item)
{
    uint expected, found = to_bits(IDENTITY);
    do {
        expected = found;
        found = atomicCompSwap(result, expected, to_bits(combine(from_bits(expected), item)));
    } while (found != expected);
}
