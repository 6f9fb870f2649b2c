/* The built-ins on an OpenCL CPU, beside OpenBLAS, CLBlast and the CPU's own limits. The device works on host
 * memory, so all of them read the same bytes. tests/bench/kernels.py tunes, and then runs this. */
#define CL_TARGET_OPENCL_VERSION 120

#include <cblas.h>
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/kernels/native.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256, PAGE = 4096 };

static cl_context context;
static cl_command_queue queue;

/* Numbered across the platforms, as ktune numbers them. */
static cl_device_id find_device(cl_uint number)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    bench_require(clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count), "list the OpenCL platforms");
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) != CL_SUCCESS)
            continue;
        if (number < count && number < MAX_DEVICES)
            return devices[number];
        number -= count;
    }
    fprintf(stderr, "there is no such OpenCL device\n");
    exit(1);
}

static ktune_device *open_device(ktune *kt, int number, void **opened)
{
    cl_device_id id = find_device((cl_uint)number);
    cl_device_type type = 0;
    cl_int code = clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    bench_require(code, "ask for the device's type");
    bench_require(type & CL_DEVICE_TYPE_CPU ? CL_SUCCESS : CL_INVALID_DEVICE_TYPE, "use a device as a CPU");
    context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    bench_require(code, "create a context");
    *opened = queue = clCreateCommandQueue(context, id, 0, &code);
    bench_require(code, "create a queue");
    ktune_device *device = NULL;
    bench_require((int)ktune_device_from_opencl(kt, id, &device), "open the device");
    printf("%s; %s, on %d threads\n", ktune_device_name(device), openblas_get_config(),
           openblas_get_num_threads());
    return device;
}

static bench_buffer allocate(size_t count)
{
    bench_buffer buffer = {.items = aligned_alloc(PAGE, (4 * count + PAGE - 1) / PAGE * PAGE),
                           .count = count};
    cl_int code = CL_OUT_OF_HOST_MEMORY;
    if (buffer.items)
        buffer.handle = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4 * count, buffer.items, &code);
    bench_require(code, "create a buffer");
    return buffer;
}

static void release(bench_buffer buffer)
{
    clReleaseMemObject(buffer.handle);
    free(buffer.items);
}

static void write_buffer(bench_buffer to, const float *from)
{
    bench_require(clEnqueueWriteBuffer(queue, to.handle, CL_TRUE, 0, 4 * to.count, from, 0, NULL, NULL),
                  "write");
}

static void read_buffer(float *to, bench_buffer from)
{
    bench_require(clEnqueueReadBuffer(queue, from.handle, CL_TRUE, 0, 4 * from.count, to, 0, NULL, NULL),
                  "read");
}

static void finish(void)
{
    bench_require(clFinish(queue), "finish the queue");
}

static void openblas_gemm(const bench_operands *data)
{
    int m = (int)data->sizes[0], n = (int)data->sizes[1], k = (int)data->sizes[2];
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, data->inputs[0].items, k,
                data->inputs[1].items, n, 0, data->output.items, n);
}

static void openblas_gemv(const bench_operands *data)
{
    int m = (int)data->sizes[0], n = (int)data->sizes[1];
    cblas_sgemv(CblasRowMajor, CblasNoTrans, m, n, 1, data->inputs[0].items, n, data->inputs[1].items, 1, 0,
                data->output.items, 1);
}

static void openblas_dot(const bench_operands *data)
{
    data->output.items[0] =
        cblas_sdot((int)data->sizes[0], data->inputs[0].items, 1, data->inputs[1].items, 1);
}

static void clblast_gemm(const bench_operands *data)
{
    size_t m = (size_t)data->sizes[0], n = (size_t)data->sizes[1], k = (size_t)data->sizes[2];
    bench_require(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 1,
                               data->inputs[0].handle, 0, k, data->inputs[1].handle, 0, n, 0,
                               data->output.handle, 0, n, &queue, NULL),
                  "run CLBlast");
}

static void clblast_gemv(const bench_operands *data)
{
    size_t m = (size_t)data->sizes[0], n = (size_t)data->sizes[1];
    bench_require(CLBlastSgemv(CLBlastLayoutRowMajor, CLBlastTransposeNo, m, n, 1, data->inputs[0].handle, 0,
                               n, data->inputs[1].handle, 0, 1, 0, data->output.handle, 0, 1, &queue, NULL),
                  "run CLBlast");
}

static void clblast_dot(const bench_operands *data)
{
    bench_require(CLBlastSdot((size_t)data->sizes[0], data->output.handle, 0, data->inputs[0].handle, 0, 1,
                              data->inputs[1].handle, 0, 1, &queue, NULL),
                  "run CLBlast");
}

static void clblast_sum(const bench_operands *data)
{
    bench_require(CLBlastSsum((size_t)data->sizes[0], data->output.handle, 0, data->inputs[0].handle, 0, 1,
                              &queue, NULL),
                  "run CLBlast");
}

static void clblast_transpose(const bench_operands *data)
{
    size_t rows = (size_t)data->sizes[0], columns = (size_t)data->sizes[1];
    bench_require(CLBlastSomatcopy(CLBlastLayoutRowMajor, CLBlastTransposeYes, rows, columns, 1,
                                   data->inputs[0].handle, 0, columns, data->output.handle, 0, rows, &queue,
                                   NULL),
                  "run CLBlast");
}

/* One image of one channel, and one filter. */
static void clblast_conv2d(const bench_operands *data)
{
    enum { FILTER = 15 };
    bench_require(CLBlastSconvgemm(CLBlastKernelModeCrossCorrelation, 1, (size_t)data->sizes[1] + FILTER - 1,
                                   (size_t)data->sizes[0] + FILTER - 1, FILTER, FILTER, 0, 0, 1, 1, 1, 1, 1,
                                   1, data->inputs[0].handle, 0, data->inputs[1].handle, 0,
                                   data->output.handle, 0, &queue, NULL),
                  "run CLBlast");
}

/* clang-format off */
#define PEER(label, function, share) {.name = (label), .run = (function), .target = (share)}
#define LIMIT(label, function, share, own_work) {(label), (function), (share), true, (own_work)}
#define GEMM(m, n, k, share) {"gemm", {m, n, k}, 2.0 * (m) * (n) * (k), "GFLOP/s", 4e-7 * (k), \
    {PEER("OpenBLAS", openblas_gemm, share), PEER("CLBlast", clblast_gemm, 3)}}
#define COPIES(share) LIMIT("memcpy", native_copy_by_memcpy, share, 0), \
    LIMIT("streaming copy", native_copy_by_streaming, share, 0)
#define ROWS_OF(kernel, rows, columns) \
    {kernel, {rows, columns}, 8.0 * (rows) * (columns), "GB/s", 0, {COPIES(0.5)}}, \
    {kernel BENCH_BFLOAT16, {rows, columns}, 4.0 * (rows) * (columns), "GB/s", 0, {COPIES(0.5)}}
#define ROW_CASES(kernel) \
    ROWS_OF(kernel, 1 << 17, 128), ROWS_OF(kernel, SIDE, SIDE), ROWS_OF(kernel, 2, 1 << 23)

enum { LENGTH = 1 << 24, SIDE = 4096, BODIES = 16384 };

static const bench_case cases[] = {
    GEMM(1024, 1024, 1024, 0.85),
    GEMM(2048, 2048, 2048, 0.85),
    GEMM(1000, 999, 1001, 0.7),
    GEMM(64, 4096, 1024, 0.7),
    {"dot", {LENGTH}, 8.0 * LENGTH, "GB/s", 0.15,
     {PEER("OpenBLAS", openblas_dot, 1), PEER("CLBlast", clblast_dot, 3)}},
    {"gemv", {SIDE, SIDE}, 4.0 * SIDE * SIDE, "GB/s", 1e-3,
     {PEER("OpenBLAS", openblas_gemv, 1), PEER("CLBlast", clblast_gemv, 3)}},
    {"gemv", {2, LENGTH / 2}, 6.0 * LENGTH, "GB/s", 0.5,
     {PEER("OpenBLAS", openblas_gemv, 1), PEER("CLBlast", clblast_gemv, 3)}},
    ROW_CASES("softmax"),
    ROW_CASES("rmsnorm"),
    {"reduce", {LENGTH}, 4.0 * LENGTH, "GB/s", 0.15,
     {LIMIT("read, 1 stream", native_read_one_stream, 0.85, 0),
      LIMIT("read, 4 streams", native_read_four_streams, 0.85, 0),
      PEER("CLBlast", clblast_sum, 3), PEER("loop in double", native_reduce, 0)}},
    {"scan", {LENGTH}, 8.0 * LENGTH, "GB/s", 0.15, {COPIES(0.5), PEER("loop in double", native_scan, 0)}},
    {"transpose", {SIDE, SIDE}, 8.0 * SIDE * SIDE, "GB/s", 0,
     {COPIES(0.5), PEER("CLBlast", clblast_transpose, 1.5)}},
    {"conv2d", {SIDE, SIDE}, 2.0 * 15 * 15 * SIDE * SIDE, "GFLOP/s", 1e-4,
     {LIMIT("FMA peak", native_fma_peak, 0.5, NATIVE_FMA_FLOPS), PEER("CLBlast", clblast_conv2d, 3),
      PEER("loop in double", native_conv2d, 0)}},
    /* An interaction counts as 20 operations, by convention. */
    {"nbody", {BODIES}, 20.0 * BODIES * BODIES, "GFLOP/s", 0.02,
     {LIMIT("FMA peak", native_fma_peak, 0.25, NATIVE_FMA_FLOPS), PEER("loop in double", native_nbody, 0)}},
};
/* clang-format on */

int main(int count, char **words)
{
    const bench_backend backend = {open_device, allocate, release, write_buffer,
                                   read_buffer, finish,   0.15,    1};
    return bench_main(count, words, &backend, cases, sizeof cases / sizeof *cases);
}
