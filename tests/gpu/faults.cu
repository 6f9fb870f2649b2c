/* Doubles x in modes 0 and 7. Mode 1 does not compile, 2 crashes, 3 hangs, 4 writes zeros, 5 writes half of y
 * and 6 writes one element past its end.
 *
 * The test-only libcuda imitates this kernel from its arguments, so the mode is one of them. `microseconds` is
 * how long it takes there, and means nothing on a real device. */
#if MODE == 1
#error "this configuration does not compile"
#endif

extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= (mode == 5 ? n / 2 : n))
        return;
    if (mode == 2)
        y[(1LL << 44) + i] = 1.0f;
    while (mode == 3 && ((volatile const float *)x)[0] > -1e30f) {
    }
    if (mode == 6 && i == n - 1)
        y[n] = 0.0f;
    y[i] = mode == 4 ? 0.0f : 2.0f * x[i];
}
