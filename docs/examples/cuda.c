/* A dot product through ktune, on the program's own CUDA stream and buffers.
 *     cc cuda.c $(pkg-config --cflags --libs ktune) -I$CUDA_PATH/include -L$CUDA_PATH/lib64 -lcudart */
#include <cuda_runtime_api.h>
#include <ktune.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 100000 };

static void require(int failed, const char *what)
{
    if (failed) {
        fprintf(stderr, "%s failed (%d). %s\n", what, failed, ktune_error_message());
        exit(1);
    }
}

int main(void)
{
    cudaStream_t stream;
    require(cudaSetDevice(0), "cudaSetDevice");
    require(cudaStreamCreate(&stream), "cudaStreamCreate");

    ktune *kt;
    ktune_device *device;
    ktune_kernel *dot;
    ktune_plan plan;
    int64_t n = N;
    require(ktune_open(NULL, &kt), "ktune_open");
    require(ktune_device_from_cuda(kt, 0, &device), "ktune_device_from_cuda");
    require(ktune_kernel_open(device, "dot", NULL, &dot), "ktune_kernel_open");
    require(ktune_best(dot, &n, 1, &plan), "ktune_best");
    require(ktune_prepare(&plan, stream), "ktune_prepare");

    static float twos[N];
    float sum = 0;
    for (int i = 0; i < N; i++)
        twos[i] = 2;
    void *x, *result, *workspace = NULL;
    require(cudaMalloc(&x, sizeof twos), "cudaMalloc");
    require(cudaMalloc(&result, sizeof sum), "cudaMalloc");
    if (plan.workspace_bytes)
        require(cudaMalloc(&workspace, plan.workspace_bytes), "cudaMalloc");
    require(cudaMemcpyAsync(x, twos, sizeof twos, cudaMemcpyHostToDevice, stream), "writing");
    void *arguments[] = {&x, &x, &result};
    require(ktune_launch(&plan, stream, arguments, workspace), "ktune_launch");
    require(cudaMemcpyAsync(&sum, result, sizeof sum, cudaMemcpyDeviceToHost, stream), "reading");
    require(cudaStreamSynchronize(stream), "the kernel");
    printf("%.0f from a plan of origin %s\n", sum, ktune_origin_name(plan.origin));

    ktune_close(kt);
    cudaFree(workspace);
    cudaFree(result);
    cudaFree(x);
    cudaStreamDestroy(stream);
    return 0;
}
