/* Runs the tuned gemm and dot beside CLBlast: on one OpenCL queue and the same data, in turns, by wall clock.
 *
 *     ktune tune gemm --device opencl:0 && ktune tune dot --device opencl:0
 *     bench_clblast [N]       N as in opencl:N, else 0; the database is the default one, or KTUNE_DB
 *
 * Exits with 1 if a kernel is not tuned, a call fails or the outputs differ. */
#define CL_TARGET_OPENCL_VERSION 120

#include <clblast_c.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "ktune.h"

enum { WARM_UPS = 2, ROUNDS = 15, MAX_PLATFORMS = 32, MAX_DEVICES = 256 };
enum { OURS, THEIRS, SIDES };

typedef struct bench {
    cl_context context;
    cl_command_queue queue;
    ktune_device *device;
} bench;

/* Both kernels take two inputs and an output, and gemm then alpha and beta. */
typedef struct contest {
    const char *kernel;
    int64_t sizes[3];
    size_t size_count, input_counts[2], output_count;
    double work; /* flops or bytes */
    const char *unit;
    double tolerance;
    CLBlastStatusCode (*peer)(const int64_t *sizes, cl_mem *inputs, cl_mem output, cl_command_queue *queue);
} contest;

static void require_opencl(int code, const char *what)
{
    if (code == CL_SUCCESS)
        return;
    fprintf(stderr, "cannot %s: error %d\n", what, code);
    exit(1);
}

static void require(ktune_status status)
{
    if (status == KTUNE_OK)
        return;
    fprintf(stderr, "%s\n", ktune_error_message());
    exit(1);
}

static float *new_floats(size_t count)
{
    float *items = calloc(count, sizeof *items);
    require_opencl(items ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "allocate on the host");
    return items;
}

static cl_mem random_buffer(const bench *on, size_t count, uint64_t seed)
{
    random_state random = random_seeded(seed);
    float *items = new_floats(count);
    for (size_t i = 0; i < count; i++)
        items[i] = (float)(2 * random_unit(&random) - 1);
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(on->context, CL_MEM_COPY_HOST_PTR, count * sizeof *items, items, &code);
    free(items);
    require_opencl(code, "create a buffer");
    return buffer;
}

/* NaN if either has one. */
static double largest_difference(const bench *on, const cl_mem outputs[SIDES], size_t count)
{
    float *items = new_floats(SIDES * count);
    for (size_t side = 0; side < SIDES; side++)
        require_opencl(clEnqueueReadBuffer(on->queue, outputs[side], CL_TRUE, 0, count * sizeof *items,
                                           items + side * count, 0, NULL, NULL),
                       "read an output");
    double largest = 0;
    for (size_t i = 0; i < count && !isnan(largest); i++) {
        double difference = fabs((double)items[i] - items[count + i]);
        largest = difference <= largest ? largest : difference;
    }
    free(items);
    return largest;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int report(const contest *match, double seconds[SIDES][ROUNDS], double difference)
{
    static const char *const names[SIDES] = {"ktune", "CLBlast"};
    printf("%s at", match->kernel);
    for (size_t i = 0; i < match->size_count; i++)
        printf("%s%lld", i ? " x " : " ", (long long)match->sizes[i]);
    printf(", medians of %d\n", ROUNDS);
    for (int side = 0; side < SIDES; side++) {
        qsort(seconds[side], ROUNDS, sizeof(double), by_value);
        double median = seconds[side][ROUNDS / 2];
        printf("  %-8s %9.3f ms  %8.1f %s  (%.3f to %.3f ms)\n", names[side], 1e3 * median,
               1e-9 * match->work / median, match->unit, 1e3 * seconds[side][0],
               1e3 * seconds[side][ROUNDS - 1]);
    }
    bool agree = difference <= match->tolerance;
    printf("  ktune runs at %.2f times CLBlast's speed\n",
           seconds[THEIRS][ROUNDS / 2] / seconds[OURS][ROUNDS / 2]);
    printf("  the outputs %s: they are at most %.3g apart, and may be %.3g\n", agree ? "agree" : "DIFFER",
           difference, match->tolerance);
    return !agree;
}

static int run(bench *on, const contest *match)
{
    ktune_kernel *kernel = NULL;
    ktune_plan plan;
    require(ktune_kernel_open(on->device, match->kernel, NULL, &kernel));
    require(ktune_best(kernel, match->sizes, match->size_count, &plan));
    if (plan.origin != KTUNE_ORIGIN_EXACT) {
        fprintf(stderr, "the plan for %s has the origin '%s'; run `ktune tune %s` on this device first\n",
                match->kernel, ktune_origin_name(plan.origin), match->kernel);
        return 1;
    }
    require(ktune_prepare(&plan, on->queue));

    /* The outputs start different, so that they cannot agree by being left alone. */
    cl_mem inputs[] = {random_buffer(on, match->input_counts[0], 1),
                       random_buffer(on, match->input_counts[1], 2)};
    cl_mem outputs[] = {random_buffer(on, match->output_count, 3), random_buffer(on, match->output_count, 4)};
    cl_mem workspace = plan.workspace_bytes ? random_buffer(on, plan.workspace_bytes / 4 + 1, 5) : NULL;
    float alpha = 1, beta = 0;
    void *arguments[] = {&inputs[0], &inputs[1], &outputs[OURS], &alpha, &beta};

    double seconds[SIDES][ROUNDS];
    for (int round = 0; round < WARM_UPS + ROUNDS; round++) {
        for (int side = 0; side < SIDES; side++) {
            double start = clock_seconds();
            if (side == OURS)
                require(ktune_launch(&plan, on->queue, arguments, workspace));
            else
                require_opencl(match->peer(match->sizes, inputs, outputs[THEIRS], &on->queue), "run CLBlast");
            require_opencl(clFinish(on->queue), "finish the queue");
            if (round >= WARM_UPS)
                seconds[side][round - WARM_UPS] = clock_seconds() - start;
        }
    }
    double difference = largest_difference(on, outputs, match->output_count);
    for (int i = 0; i < 2; i++) {
        clReleaseMemObject(inputs[i]);
        clReleaseMemObject(outputs[i]);
    }
    if (workspace)
        clReleaseMemObject(workspace);
    return report(match, seconds, difference);
}

static CLBlastStatusCode peer_gemm(const int64_t *sizes, cl_mem *inputs, cl_mem output,
                                   cl_command_queue *queue)
{
    size_t m = (size_t)sizes[0], n = (size_t)sizes[1], k = (size_t)sizes[2];
    return CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 1, inputs[0],
                        0, k, inputs[1], 0, n, 0, output, 0, n, queue, NULL);
}

static CLBlastStatusCode peer_dot(const int64_t *sizes, cl_mem *inputs, cl_mem output,
                                  cl_command_queue *queue)
{
    return CLBlastSdot((size_t)sizes[0], output, 0, inputs[0], 0, 1, inputs[1], 0, 1, queue, NULL);
}

/* Numbered across the platforms, as ktune numbers them. */
static cl_device_id opencl_device_number(unsigned long index)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    require_opencl(clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count), "list the OpenCL platforms");
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) != CL_SUCCESS)
            continue;
        if (index < count && index < MAX_DEVICES)
            return devices[index];
        index -= count;
    }
    fprintf(stderr, "there is no such OpenCL device\n");
    exit(1);
}

int main(int count, char **words)
{
    enum { SIDE = 1024, AREA = SIDE * SIDE, LENGTH = 1 << 24 };
    const contest contests[] = {
        {"gemm",
         {SIDE, SIDE, SIDE},
         3,
         {AREA, AREA},
         AREA,
         2.0 * AREA * SIDE,
         "GFLOP/s",
         4e-7 * SIDE,
         peer_gemm},
        {"dot", {LENGTH}, 1, {LENGTH, LENGTH}, 1, 8.0 * LENGTH, "GB/s", 2e-5 * sqrt(LENGTH), peer_dot},
    };
    char *rest = "";
    unsigned long index = count > 1 ? strtoul(words[1], &rest, 10) : 0;
    if (count > 2 || *rest) {
        fprintf(stderr, "usage: %s [number of the OpenCL device]\n", words[0]);
        return 2;
    }
    cl_device_id id = opencl_device_number(index);
    cl_int code = CL_SUCCESS;
    bench on = {.context = clCreateContext(NULL, 1, &id, NULL, NULL, &code)};
    require_opencl(code, "create a context");
    on.queue = clCreateCommandQueue(on.context, id, 0, &code);
    require_opencl(code, "create a queue");
    ktune *kt = NULL;
    require(ktune_open(NULL, &kt));
    require(ktune_device_from_opencl(kt, id, &on.device));
    printf("%s\n", ktune_device_name(on.device));

    int failed = 0;
    for (size_t i = 0; i < sizeof contests / sizeof *contests; i++)
        failed |= run(&on, &contests[i]);
    ktune_close(kt);
    CLBlastClearCache();
    clReleaseCommandQueue(on.queue);
    clReleaseContext(on.context);
    return failed;
}
