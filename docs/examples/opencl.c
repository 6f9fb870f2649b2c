/* A dot product through ktune, on the program's own OpenCL queue and buffers.
 *     cc opencl.c $(pkg-config --cflags --libs ktune) -lOpenCL */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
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

static cl_mem make_buffer(cl_context context, size_t bytes, void *contents)
{
    cl_int error = 0;
    cl_mem buffer = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, bytes, contents, &error);
    require(error, "clCreateBuffer");
    return buffer;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id id;
    cl_int error = 0;
    require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, &error);
    require(error, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, &error);
    require(error, "clCreateCommandQueue");

    ktune *kt;
    ktune_device *device;
    ktune_kernel *dot;
    ktune_plan plan;
    int64_t n = N;
    require(ktune_open(NULL, &kt), "ktune_open");
    require(ktune_device_from_opencl(kt, id, &device), "ktune_device_from_opencl");
    require(ktune_kernel_open(device, "dot", NULL, &dot), "ktune_kernel_open");
    require(ktune_best(dot, &n, 1, &plan), "ktune_best");
    require(ktune_prepare(&plan, queue), "ktune_prepare");

    static float twos[N];
    float sum = 0;
    for (int i = 0; i < N; i++)
        twos[i] = 2;
    cl_mem x = make_buffer(context, sizeof twos, twos), result = make_buffer(context, sizeof sum, NULL);
    cl_mem workspace = plan.workspace_bytes ? make_buffer(context, plan.workspace_bytes, NULL) : NULL;
    void *arguments[] = {&x, &x, &result};
    require(ktune_launch(&plan, queue, arguments, workspace), "ktune_launch");
    require(clEnqueueReadBuffer(queue, result, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL), "reading");
    printf("%.0f from a plan of origin %s\n", sum, ktune_origin_name(plan.origin));

    ktune_close(kt);
    if (workspace)
        clReleaseMemObject(workspace);
    clReleaseMemObject(result);
    clReleaseMemObject(x);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
