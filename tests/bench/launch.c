/* What ktune_best and ktune_launch cost beside the bare OpenCL calls that they make.
 *
 * usage: launch TEMPLATE N      for saxpy(y, x, a), at a size that is tuned
 *
 * Both sides set the arguments and enqueue, in batches that take turns. Waiting for a batch is not timed. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

enum { BATCHES = 2001, LAUNCHES = 50 };

#define MUST(call)                                                                                           \
    do {                                                                                                     \
        if (call) {                                                                                          \
            fprintf(stderr, "launch: %s failed. %s\n", #call, ktune_error_message());                        \
            exit(1);                                                                                         \
        }                                                                                                    \
    } while (0)

typedef struct subject {
    cl_context context;
    cl_command_queue queue;
    cl_mem y, x;
    float factor;
    int64_t n;
    ktune_kernel *saxpy;
    cl_kernel bare;
    size_t global[3], local[3];
} subject;

static void launch_bare(subject *on)
{
    int32_t n = (int32_t)on->n;
    MUST(clSetKernelArg(on->bare, 0, sizeof(cl_mem), (void *)&on->y));
    MUST(clSetKernelArg(on->bare, 1, sizeof(cl_mem), (void *)&on->x));
    MUST(clSetKernelArg(on->bare, 2, sizeof on->factor, &on->factor));
    MUST(clSetKernelArg(on->bare, 3, sizeof n, &n));
    MUST(clEnqueueNDRangeKernel(on->queue, on->bare, 1, NULL, on->global, on->local, 0, NULL, NULL));
}

static void launch_through_ktune(subject *on)
{
    ktune_plan plan;
    MUST(ktune_best(on->saxpy, &on->n, 1, &plan));
    MUST(ktune_launch(&plan, on->queue, (void *[]){(void *)&on->y, (void *)&on->x, &on->factor}, NULL));
}

/* A queue that `is_held` runs nothing meanwhile, so the driver's threads stay asleep and its call is
 * cheapest. */
static double time_batch(subject *on, void (*launch)(subject *), int is_held)
{
    cl_event gate = clCreateUserEvent(on->context, NULL);
    if (is_held)
        MUST(clEnqueueMarkerWithWaitList(on->queue, 1, &gate, NULL));
    double start = clock_seconds();
    for (int i = 0; i < LAUNCHES; i++)
        launch(on);
    double seconds = clock_seconds() - start;
    MUST(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(on->queue) || clReleaseEvent(gate));
    return 1e9 * seconds / LAUNCHES;
}

static int ascending(const void *left, const void *right)
{
    return THREE_WAY(*(const double *)left, *(const double *)right);
}

static void build_bare(subject *on, const ktune_plan *plan)
{
    ktune_source *source = NULL;
    MUST(ktune_plan_source(plan, 0, &source));
    cl_program program = clCreateProgramWithSource(on->context, 1, &source->text, NULL, NULL);
    MUST(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    on->bare = clCreateKernel(program, source->entry, NULL);
    on->local[0] = plan->stages[0].block[0];
    on->global[0] = on->local[0] * plan->stages[0].grid[0];
    ktune_source_free(source);
}

int main(int count, char **words)
{
    MUST(count != 3);
    cl_platform_id platform = NULL;
    cl_device_id id = NULL;
    MUST(clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    subject on = {.context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL),
                  .n = strtoll(words[2], NULL, 10)};
    on.queue = clCreateCommandQueue(on.context, id, 0, NULL);
    on.y = clCreateBuffer(on.context, CL_MEM_READ_WRITE, (size_t)on.n * sizeof(float), NULL, NULL);
    on.x = clCreateBuffer(on.context, CL_MEM_READ_WRITE, (size_t)on.n * sizeof(float), NULL, NULL);
    ktune *kt = NULL;
    ktune_device *device = NULL;
    ktune_plan plan;
    MUST(ktune_open(NULL, &kt) || ktune_device_from_opencl(kt, id, &device));
    MUST(ktune_kernel_open(device, words[1], NULL, &on.saxpy) || ktune_best(on.saxpy, &on.n, 1, &plan));
    MUST(plan.origin != KTUNE_ORIGIN_EXACT || ktune_prepare(&plan, on.queue));
    build_bare(&on, &plan);
    for (int is_held = 0; is_held < 2; is_held++) {
        static double bare[BATCHES], ours[BATCHES];
        for (int i = 0; i < BATCHES; i++) {
            bare[i] = time_batch(&on, launch_bare, is_held);
            ours[i] = time_batch(&on, launch_through_ktune, is_held);
        }
        qsort(bare, BATCHES, sizeof *bare, ascending);
        qsort(ours, BATCHES, sizeof *ours, ascending);
        printf("C, %s queue: driver %.0f ns, ktune %.0f ns; %.2f times\n", is_held ? "held" : "running",
               bare[BATCHES / 2], ours[BATCHES / 2], ours[BATCHES / 2] / bare[BATCHES / 2]);
    }
    ktune_close(kt);
    return 0;
}
