// C = A * B, in tiles. /* __kernel void commented_out(int n) {} */
#include "real.h"
#ifndef TS
#define TS 8
#endif

__kernel __attribute__((reqd_work_group_size(TS, TS, 1)))
void matmul(const int M, const int N, const int K, const __global real *restrict A, global const real *B,
            __global real *C)
{
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int col = TS * get_group_id(0) + tx;
    const int row = TS * get_group_id(1) + ty;
    __local real a[TS][TS + PAD], b[TS][TS];
    real sum = 0;
    for (int t = 0; t < K; t += TS) {
        a[ty][tx] = row < M && t + tx < K ? A[row * K + t + tx] : 0;
        b[ty][tx] = col < N && t + ty < K ? B[(t + ty) * N + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TS; k++)
#if FUSED
            sum = mad(a[ty][k], b[k][tx], sum);
#else
            sum += a[ty][k] * b[k][tx];
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < M && col < N)
        C[row * N + col] = sum;
}
