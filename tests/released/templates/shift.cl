#include "beside.inc"

/* It is wrong where FAULTY. */
__kernel void shift(__global uchar *y, __global const uchar *x, int n)
{
    if (get_global_id(0) < n)
        y[get_global_id(0)] = x[get_global_id(0)] + OFFSET * BESIDE + FAULTY;
}
