#include "device/hip/module.h"

#include <string.h>

static ktune_status load_binary(const text *binary, size_t symbol_count, hip_module_kernel *result)
{
    const char *name = binary->data + sizeof result->kernel, *image = name;
    memcpy(&result->kernel, binary->data, sizeof result->kernel);
    for (size_t i = 0; i <= symbol_count; i++)
        image += strlen(image) + 1;
    text_append(&result->image, image, binary->length - (size_t)(image - binary->data));
    TRY(text_status(&result->image));
    hipModule_t module = NULL;
    TRY(hip_check(hip.ModuleLoadData(&module, result->image.data), "load the module"));
    result->module = module;
    TRY(hip_check(hip.ModuleGetFunction(&result->entry, module, name), "find the kernel"));
    for (size_t i = 0; i < symbol_count; i++) {
        name += strlen(name) + 1;
        TRY(hip_check(
            hip.ModuleGetGlobal(&result->symbols[i].address, &result->symbols[i].bytes, module, name),
            "find a symbol"));
    }
    return KTUNE_OK;
}

ktune_status hip_module_load(const device_properties *device, const compile_request *request,
                             const text *binary, hip_module_kernel *result)
{
    text compiled = {0};
    ktune_status status =
        binary ? KTUNE_OK : request->compiler->compile(NULL, device, request, &compiled, &(kernel_usage){0});
    if (status)
        goto done;
    hipStreamCaptureMode mode = hip_exchange_capture_mode(HIP_CAPTURE_RELAXED);
    status = load_binary(binary ? binary : &compiled, request->symbol_count, result);
    hip_exchange_capture_mode(mode);
    result->max_dynamic_shared = MAXIMUM(device->shared_bytes - result->kernel.used.shared_bytes, 0);
done:
    text_free(&compiled);
    return status;
}

void hip_module_unload(hip_module_kernel *loaded)
{
    if (loaded->module)
        hip.ModuleUnload(loaded->module);
    text_free(&loaded->image);
    *loaded = (hip_module_kernel){0};
}

/* The runtime reports a block above the launch bounds with the code of a kernel's fault. It does not add
 * static and dynamic shared memory, and checks nothing while it captures a graph. */
static ktune_status check_fit(const hip_module_kernel *loaded, const launch_description *request,
                              uint64_t shared)
{
    double threads = (double)request->block[0] * request->block[1] * request->block[2];
    if (threads > (double)loaded->kernel.used.max_threads)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "a block has %.0f threads; the compiled kernel allows %lld",
                    threads, (long long)loaded->kernel.used.max_threads);
    if (shared > (uint64_t)loaded->max_dynamic_shared)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "a block has %llu bytes of dynamic shared memory; %lld are left",
                    (unsigned long long)shared, (long long)loaded->max_dynamic_shared);
    for (int axis = 0; axis < 3; axis++)
        if ((uint64_t)request->grid[axis] * request->block[axis] > UINT32_MAX)
            return FAIL(KTUNE_OUT_OF_RESOURCES,
                        "HIP takes fewer than 2**32 threads along an axis of the grid");
    if ((uint64_t)request->cluster[0] * request->cluster[1] * request->cluster[2] > 1)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "HIP has no clusters of blocks");
    if (request->cooperative && !hip.LaunchCooperativeKernel)
        return FAIL(KTUNE_OUT_OF_RESOURCES,
                    "this HIP runtime has no cooperative launch of a module's kernel");
    return KTUNE_OK;
}

ktune_status hip_module_launch(const hip_module_kernel *loaded, hipStream_t stream,
                               const launch_description *request)
{
    const uint32_t *grid = request->grid, *block = request->block;
    void *values[LAUNCH_MAX_ARGUMENTS];
    uint64_t shared = launch_list_values(request, values);
    TRY(check_fit(loaded, request, shared));
    hipError_t result =
        request->cooperative
            ? hip.LaunchCooperativeKernel(loaded->entry, grid[0], grid[1], grid[2], block[0], block[1],
                                          block[2], (unsigned)shared, stream, values)
            : hip.LaunchKernel(loaded->entry, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                               (unsigned)shared, stream, values, NULL);
    ktune_status status = hip_check(result, "launch the kernel");
    /* ROCm 7 refuses a shape with the second where earlier versions give the first. */
    return result == HIP_INVALID_VALUE || result == HIP_INVALID_CONFIGURATION ? KTUNE_OUT_OF_RESOURCES
                                                                              : status;
}
