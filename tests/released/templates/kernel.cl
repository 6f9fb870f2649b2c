/* Each way of including, and a line that is continued. */
#include "beside.inc"
#include <searched.inc>
#include <left_to_the_compiler.h>
#ifndef BLOCK
#define BLOCK 32
#endif
#define TWICE(x) \
    (2 * (x))

__kernel void everything(__global const TYPE *x) {}
__kernel void staged(__global float *y, __local float *tile) {}
