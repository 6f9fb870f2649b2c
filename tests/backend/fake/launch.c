/* Launches, and the limits on them. */
#include <string.h>

#include "base/clock.h"
#include "tests/backend/fake/module.h"

enum { MAX_STACK_BYTES = 38836 }; /* an A100's memory, divided among the threads that it can hold */
enum { PORTABLE_CLUSTER_BLOCKS = 8 };

static CUresult run_kernel(const operation *self, double *microseconds)
{
    *microseconds = 5;
    CUresult result = self->kernel->run ? self->kernel->run(&self->call, microseconds) : 0;
    if ((self->kernel->wide_bytes || self->call.entry) &&
        strncmp(self->kernel->name, "ktune_", strlen("ktune_")) == 0)
        return result; /* the counts and the faults are those of the kernels under test */
    *microseconds = fault_count_launch(*microseconds);
    if (fake_setting("FAKE_CUDA_SLEEP", 0) > 0)
        clock_sleep(fake_setting("FAKE_CUDA_SLEEP", 0) * *microseconds * 1e-6);
    return result;
}

static bool within_limits(const kernel_call *call, const struct cuda_function *function)
{
    static const unsigned max_grid[] = {INT32_MAX, 65535, 65535}, max_block[] = {1024, 1024, 64};
    for (int axis = 0; axis < 3; axis++)
        if (call->grid[axis] - 1 >= max_grid[axis] || call->block[axis] - 1 >= max_block[axis])
            return false;
    return call->block[0] * call->block[1] * call->block[2] <= (unsigned)function->kernel->max_threads &&
           call->shared_bytes <= (unsigned)function->max_dynamic_shared;
}

static bool has_valid_clusters(const kernel_call *call, const struct cuda_function *function)
{
    ptx_launch launch = {.entry = call->entry ? call->entry : &(ptx_function){0}};
    uint32_t shape[3];
    memcpy(launch.grid, call->grid, sizeof launch.grid);
    memcpy(launch.cluster, call->cluster, sizeof launch.cluster);
    return ptx_cluster_shape(&launch, shape) == KTUNE_OK &&
           (shape[0] * shape[1] * shape[2] <= PORTABLE_CLUSTER_BLOCKS || function->allows_large_clusters);
}

static bool is_resident(const kernel_call *call, CUfunction function)
{
    int threads = (int)(call->block[0] * call->block[1] * call->block[2] + 31) / 32 * 32;
    int shared = function->kernel->shared_bytes + (int)call->shared_bytes;
    int by_threads = fake_attribute(DEVICE_UNIT_THREADS) / threads;
    int by_shared = fake_attribute(DEVICE_UNIT_SHARED) /
                    ((shared + fake_attribute(DEVICE_SHARED_RESERVED) + 127) / 128 * 128);
    int blocks = MINIMUM(MINIMUM(by_threads, by_shared), fake_attribute(DEVICE_UNIT_BLOCKS));
    return (double)call->grid[0] * call->grid[1] * call->grid[2] <= blocks * fake_attribute(DEVICE_UNITS);
}

static CUresult launch(CUfunction function, kernel_call call, CUstream stream, void **parameters)
{
    object_require(OBJECT_FUNCTION, function);
    call.table = function->module->table;
    call.code = function->module->code;
    call.entry = function->entry;
    if (!within_limits(&call, function))
        return CUDA_INVALID_VALUE;
    if (!has_valid_clusters(&call, function))
        return CUDA_INVALID_CLUSTER;
    if (call.is_cooperative && !is_resident(&call, function))
        return CUDA_NOT_RESIDENT;
    if (function->kernel->stack_bytes > MAX_STACK_BYTES)
        return CUDA_OUT_OF_MEMORY;
    const char *widths = function->kernel->widths;
    for (size_t i = 0; widths && widths[i]; i++)
        memcpy(widths[i] == 'W' ? (void *)call.wide : &call.parameters[i], parameters[i],
               width_of(function->kernel, i));
    for (uint32_t i = 0; call.entry && i < call.entry->parameter_count; i++)
        memcpy(call.wide + call.entry->slots.items[i].offset, parameters[i],
               call.entry->slots.items[i].bytes);
    CUresult result =
        fake_enqueue(stream, (operation){.run = run_kernel, .kernel = function->kernel, .call = call});
    return !result && fake_setting("CUDA_LAUNCH_BLOCKING", 0) > 0 ? fake_drain() : result;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    kernel_call call = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, .shared_bytes = shared_bytes};
    return extra ? CUDA_INVALID_VALUE : launch(function, call, stream, parameters);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void **parameters)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    kernel_call call = {
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, .is_cooperative = true};
    return launch(function, call, stream, parameters);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    kernel_call call = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                        {config->blockDimX, config->blockDimY, config->blockDimZ},
                        .shared_bytes = config->sharedMemBytes};
    for (const CUlaunchAttribute *next = config->attrs; next < config->attrs + config->numAttrs; next++) {
        if (next->id == LAUNCH_COOPERATIVE) {
            call.is_cooperative = next->value.cooperative;
            continue;
        }
        if (next->id != LAUNCH_CLUSTER)
            return CUDA_INVALID_VALUE;
        if (fake_capability() < 90 || !next->value.clusterDim.x)
            return CUDA_INVALID_CLUSTER;
        memcpy(call.cluster, &next->value.clusterDim, sizeof call.cluster);
    }
    return extra ? CUDA_INVALID_VALUE : launch(function, call, config->hStream, parameters);
}
