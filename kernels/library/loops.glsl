/* Loops that the driver unrolls, so that the arrays which they index stay in registers. Their bounds must be
 * constants, or specialization constants. */
#pragma once
#extension GL_EXT_control_flow_attributes : require

#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < (count); i++)

/* 1, 2, 4 and so on, below a power of two. Not every driver can count the turns of a loop that only doubles. */
#define DOUBLING(i, limit)                                                                                   \
    [[unroll]] for (int level = 0, i = 1; level < findMSB(int(limit)); level++, i *= 2)
