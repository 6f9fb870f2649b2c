/* The built-ins on an NVIDIA GPU, beside cuBLAS in plain fp32 and in bfloat16, CUB and a device copy, all on
 * one stream. tests/gpu/run tunes, and then runs this. Where bandwidth counts, the sizes are far beyond any
 * GPU's cache. */
#include <cstdio>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "tests/bench/kernels/harness.h"

static const size_t CUB_SCRATCH_BYTES = 64 << 20;
static const float ONE = 1, ZERO = 0;

static cudaStream_t stream;
static cublasHandle_t blas;
static void *cub_scratch;

static ktune_device *open_device(ktune *kt, int number, void **queue)
{
    ktune_device *device = nullptr;
    int version = 0;
    bench_require(cudaSetDevice(number), "select the GPU");
    bench_require(cudaStreamCreate(&stream), "create a stream");
    bench_require(cudaMalloc(&cub_scratch, CUB_SCRATCH_BYTES), "allocate");
    bench_require(cublasCreate(&blas), "start cuBLAS");
    bench_require(cublasSetStream(blas, stream), "give cuBLAS the stream");
    /* This mode never rounds fp32 to TF32. */
    bench_require(cublasSetMathMode(blas, CUBLAS_DEFAULT_MATH), "set cuBLAS's precision");
    bench_require(cublasGetVersion(blas, &version), "ask for cuBLAS's version");
    bench_require(ktune_device_from_cuda(kt, number, &device), "open the device");
    printf("%s; cuBLAS %d, CUB %d\n", ktune_device_name(device), version, CUB_VERSION);
    *queue = stream;
    return device;
}

static bench_buffer allocate(size_t count)
{
    void *memory = nullptr;
    bench_require(cudaMalloc(&memory, 4 * count), "allocate");
    return {memory, static_cast<float *>(memory), count};
}

static void release(bench_buffer buffer)
{
    bench_require(cudaFree(buffer.handle), "free");
}

static void write_buffer(bench_buffer to, const float *from)
{
    bench_require(cudaMemcpy(to.items, from, 4 * to.count, cudaMemcpyHostToDevice), "write");
}

static void read_buffer(float *to, bench_buffer from)
{
    bench_require(cudaMemcpy(to, from.items, 4 * from.count, cudaMemcpyDeviceToHost), "read");
}

static void finish()
{
    bench_require(cudaStreamSynchronize(stream), "finish the stream");
}

/* cuBLAS is column-major, so it sees every matrix transposed. */
static void cublas_gemm(const bench_operands *data)
{
    int m = data->sizes[0], n = data->sizes[1], k = data->sizes[2];
    bench_require(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &ONE, data->inputs[1].items, n,
                             data->inputs[0].items, k, &ZERO, data->output.items, n),
                 "run cuBLAS");
}

static void cublas_bfloat16_gemm(const bench_operands *data)
{
    int m = data->sizes[0], n = data->sizes[1], k = data->sizes[2];
    bench_require(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &ONE, data->inputs[1].items,
                              CUDA_R_16BF, n, data->inputs[0].items, CUDA_R_16BF, k, &ZERO,
                              data->output.items, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                 "run cuBLAS");
}

static void cublas_gemv(const bench_operands *data)
{
    int m = data->sizes[0], n = data->sizes[1];
    bench_require(cublasSgemv(blas, CUBLAS_OP_T, n, m, &ONE, data->inputs[0].items, n, data->inputs[1].items,
                             1, &ZERO, data->output.items, 1),
                 "run cuBLAS");
}

static void cublas_transpose(const bench_operands *data)
{
    int rows = data->sizes[0], columns = data->sizes[1];
    bench_require(cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, &ONE, data->inputs[0].items,
                             columns, &ZERO, data->output.items, rows, data->output.items, rows),
                 "run cuBLAS");
}

/* Like ktune's, its result stays on the device, and nothing waits for it. */
static void cublas_dot(const bench_operands *data)
{
    bench_require(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE), "set cuBLAS's pointer mode");
    bench_require(cublasSdot(blas, data->sizes[0], data->inputs[0].items, 1, data->inputs[1].items, 1,
                            data->output.items),
                 "run cuBLAS");
    bench_require(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST), "set cuBLAS's pointer mode");
}

static void cub_reduce(const bench_operands *data)
{
    size_t bytes = CUB_SCRATCH_BYTES;
    bench_require(cub::DeviceReduce::Sum(cub_scratch, bytes, data->inputs[0].items, data->output.items,
                                        static_cast<int>(data->sizes[0]), stream),
                 "run CUB");
}

static void cub_scan(const bench_operands *data)
{
    size_t bytes = CUB_SCRATCH_BYTES;
    bench_require(cub::DeviceScan::InclusiveSum(cub_scratch, bytes, data->inputs[0].items, data->output.items,
                                               static_cast<int>(data->sizes[0]), stream),
                 "run CUB");
}

static void device_copy(const bench_operands *data)
{
    bench_require(cudaMemcpyAsync(data->output.items, data->inputs[0].items, 4 * data->output.count,
                                 cudaMemcpyDeviceToDevice, stream),
                 "copy");
}

enum { LENGTH = 1 << 26, SIDE = 8192, CUBE = 4096 };

/* clang-format off */
/* The results reach about 128, where a bfloat16 has steps of 1. */
#define BFLOAT16_GEMM(m, n, k, share) \
    {"gemm" BENCH_BFLOAT16, {m, n, k}, 2.0 * (m) * (n) * (k), "GFLOP/s", 2, \
     {{"cuBLAS", cublas_bfloat16_gemm, share}}}
#define ROWS_OF(kernel, rows, columns, share) \
    {kernel, {rows, columns}, 8.0 * (rows) * (columns), "GB/s", 0, \
     {{"device copy", device_copy, share, true}}}, \
    {kernel BENCH_BFLOAT16, {rows, columns}, 4.0 * (rows) * (columns), "GB/s", 0, \
     {{"device copy", device_copy, share, true}}}
/* Rows that exceed the cache are read twice, so the last case will miss its target. */
#define ROW_CASES(kernel) ROWS_OF(kernel, LENGTH / 128, 128, 0.9), ROWS_OF(kernel, SIDE, SIDE, 0.9), \
    ROWS_OF(kernel, 4, LENGTH / 4, 0.9)

static const bench_case cases[] = {
    {"dot", {LENGTH}, 8.0 * LENGTH, "GB/s", 0.5, {{"cuBLAS", cublas_dot, 0.95}}},
    {"reduce", {LENGTH}, 4.0 * LENGTH, "GB/s", 0.5, {{"CUB", cub_reduce, 0.95}}},
    {"scan", {LENGTH}, 8.0 * LENGTH, "GB/s", 0.5,
     {{"CUB", cub_scan, 0.95}, {"device copy", device_copy, 0, true}}},
    {"gemv", {SIDE, SIDE}, 4.0 * SIDE * SIDE, "GB/s", 2e-3, {{"cuBLAS", cublas_gemv, 0.95}}},
    {"gemv", {16, LENGTH / 16}, 4.25 * LENGTH, "GB/s", 0.5, {{"cuBLAS", cublas_gemv, 0.95}}},
    ROW_CASES("softmax"),
    ROW_CASES("rmsnorm"),
    {"transpose", {SIDE, SIDE}, 8.0 * SIDE * SIDE, "GB/s", 0,
     {{"cuBLAS", cublas_transpose, 0.95}, {"device copy", device_copy, 0.95, true}}},
    /* TF32 would be ten times further off than this tolerance. */
    {"gemm", {CUBE, CUBE, CUBE}, 2.0 * CUBE * CUBE * CUBE, "GFLOP/s", 4e-7 * CUBE,
     {{"cuBLAS", cublas_gemm, 0.95}}},
    BFLOAT16_GEMM(CUBE, CUBE, CUBE, 0.95),
    BFLOAT16_GEMM(4000, 3999, 4001, 1),
    BFLOAT16_GEMM(64, 2 * CUBE, CUBE, 1),
    {"gemm", {64, 2 * CUBE, CUBE}, 256.0 * CUBE * CUBE, "GFLOP/s", 4e-7 * CUBE, {{"cuBLAS", cublas_gemm, 1}}},
};
/* clang-format on */

int main(int count, char **words)
{
    const bench_backend backend = {open_device, allocate, release, write_buffer, read_buffer, finish, 0, 10};
    return bench_main(count, words, &backend, cases, sizeof cases / sizeof *cases);
}
