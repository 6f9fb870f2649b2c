/* Each thread takes its neighbour's element. Without SYNC, a barrier is missing. */
extern "C" __global__ void rotate(float *y, const float *x, int n)
{
    __shared__ float tile[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    tile[t] = i < n ? x[i] : 0;
    if (SYNC) __syncthreads();
    if (i < n) y[i] = tile[(t + 1) % BLOCK];
}
