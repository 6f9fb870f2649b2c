/* The test-only CUDA driver imitates this kernel by its name, with the fault and the duration of its arguments. */
#if MODE == 1
#error "this variant does not compile"
#endif
extern "C" __global__ void twice(float *y, const float *x, int n, int mode, float microseconds) {}
