/* faults.cu as OpenCL C, so that tests/gpu/run can itself be tested without an NVIDIA GPU. */
#if MODE == 1
#error "this configuration does not compile"
#endif

__kernel void twice(__global float *y, __global const float *x, int n, int mode, float microseconds)
{
    int i = get_global_id(0);
    if (i >= (mode == 5 ? n / 2 : n))
        return;
    if (mode == 2)
        y[(1L << 44) + i] = 1.0f;
    while (mode == 3 && ((volatile __global const float *)x)[0] > -1e30f) {
    }
    if (mode == 6 && i == n - 1)
        y[n] = 0.0f;
    y[i] = mode == 4 ? 0.0f : 2.0f * x[i];
}
