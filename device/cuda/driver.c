#include "device/cuda/driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/symbols.h"
#include "device/nvidia.h"

cuda_api cuda;

static char failure[512];

ktune_status cuda_check(CUresult result, const char *action)
{
    if (!result)
        return KTUNE_OK;
    const char *name = NULL, *hint = "";
    if (cuda.GetErrorName(result, &name) || !name)
        name = "an unknown error";
    if (result == CUDA_PTX_TOO_NEW || result == CUDA_INVALID_IMAGE)
        hint = "; NVRTC may be newer than the driver, and KTUNE_NVRTC can name an older one";
    error_set("CUDA could not %s: %s (%u)%s", action, name, result, hint);
    if (result == CUDA_ILLEGAL_ADDRESS || result == CUDA_WATCHDOG || result == CUDA_ASSERTION ||
        result == CUDA_CONTAINED || result == CUDA_TENSOR_MEMORY_LEAK ||
        (result >= CUDA_FIRST_EXCEPTION && result <= CUDA_LAST_EXCEPTION))
        return KTUNE_KERNEL_FAULT;
    if (result == CUDA_LAUNCH_TOO_LARGE || result == CUDA_INVALID_CLUSTER || result == CUDA_NOT_RESIDENT)
        return KTUNE_OUT_OF_RESOURCES;
    return result == CUDA_INVALID_PTX ? KTUNE_COMPILE_FAILED : KTUNE_DEVICE_FAILED;
}

static ktune_status initialise(void)
{
#define ENTRY(member, name, optional, parameters) {#name, offsetof(cuda_api, member), optional},
    static const symbol symbols[] = {CUDA_FUNCTIONS(ENTRY)};
#undef ENTRY
    void *handle = NULL;
    if (symbols_load("libcuda.so.1", symbols, COUNT_OF(symbols), &cuda, &handle)) {
        error_append(
            "; for an NVIDIA GPU, install its driver (nvidia-driver), or start the container with its GPUs");
        return FAIL_AT(KTUNE_NO_DEVICE, "no NVIDIA driver: ");
    }
    if (!cuda.EventElapsedTime)
        cuda.EventElapsedTime = cuda.EventElapsedTimeBefore128;
    CUresult result = cuda.Init(0);
    if (result == CUDA_STUB_LIBRARY)
        return FAIL(KTUNE_NO_DEVICE, "libcuda.so.1 is the toolkit's stub, and not a driver; install NVIDIA's "
                                     "driver, and take the stubs off the loader's path");
    if (result == CUDA_NO_DEVICE)
        return FAIL(KTUNE_NO_DEVICE, "the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES");
    if (result == CUDA_DRIVER_MISMATCH || result == CUDA_COMPAT_MISMATCH)
        return FAIL(KTUNE_NO_DEVICE,
                    "libcuda.so.1 does not match the NVIDIA kernel module (error %u); reboot, or install "
                    "both in one version",
                    result);
    return cuda_check(result, "start");
}

static void load_once(void)
{
    if (initialise())
        snprintf(failure, sizeof failure, "%.500s", error_message());
}

ktune_status cuda_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return *failure ? FAIL(KTUNE_NO_DEVICE, "%s", failure) : KTUNE_OK;
}

ktune_status cuda_count(int *count)
{
    *count = 0;
    TRY(cuda_load());
    TRY(cuda_check(cuda.DeviceGetCount(count), "count the devices"));
    return *count ? KTUNE_OK : FAIL(KTUNE_NO_DEVICE, "the NVIDIA driver sees no GPU");
}

ktune_status cuda_device(int index, CUdevice *id)
{
    int count = 0;
    TRY(cuda_count(&count));
    if (index < 0 || index >= count)
        return FAIL(KTUNE_NO_DEVICE, "there is no cuda:%d; the last is cuda:%d", index, count - 1);
    return cuda_check(cuda.DeviceGet(id, index), "find the device");
}

int64_t cuda_attribute(CUdevice id, int which, int64_t otherwise)
{
    int answer = 0;
    return cuda.DeviceGetAttribute(&answer, (CUdevice_attribute)which, id) == 0 ? answer : otherwise;
}

ktune_status cuda_describe_native(const void *native, device_properties *device)
{
    TRY(cuda_load());
    CUdevice id = *(const CUdevice *)native;
    int version = 0;
    size_t memory = 0;
    *device = (device_properties){.backend = "cuda"};
    TRY(cuda_check(cuda.DeviceGetName(device->name, PROPERTY_TEXT - 1, id), "describe the device"));
    TRY(cuda_check(cuda.DeviceTotalMem(&memory, id), "describe the device"));
    TRY(cuda_check(cuda.DriverGetVersion(&version), "tell its version"));
    snprintf(device->driver, PROPERTY_TEXT, "%d.%d", version / 1000, version % 1000 / 10);
    nvidia_describe_architecture(
        10 * cuda_attribute(id, DEVICE_MAJOR, 0) + cuda_attribute(id, DEVICE_MINOR, 0), device);

    const struct {
        int attribute;
        int64_t *field;
    } reported[] = {
        {DEVICE_MAX_THREADS, &device->max_threads},
        {DEVICE_SHARED, &device->static_shared_bytes},
        {DEVICE_SHARED_OPT_IN, &device->shared_bytes},
        {DEVICE_CONSTANT, &device->constant_bytes},
        {DEVICE_WARP, &device->warp_size},
        {DEVICE_UNITS, &device->compute_units},
        {DEVICE_CACHE, &device->cache_bytes},
        {DEVICE_UNIT_THREADS, &device->threads_per_unit},
        {DEVICE_UNIT_SHARED, &device->shared_per_unit},
        {DEVICE_UNIT_REGISTERS, &device->registers_per_unit},
        {DEVICE_UNIT_BLOCKS, &device->blocks_per_unit},
        {DEVICE_SHARED_RESERVED, &device->shared_reserved},
        {DEVICE_COOPERATIVE_LAUNCH, &device->has_cooperative_launch},
        {DEVICE_TENSOR_MAPS, &device->has_tensor_maps},
    };
    for (size_t i = 0; i < COUNT_OF(reported); i++)
        *reported[i].field = cuda_attribute(id, reported[i].attribute, *reported[i].field);
    for (int axis = 0; axis < 3; axis++) {
        device->max_block[axis] = cuda_attribute(id, DEVICE_MAX_BLOCK_X + axis, device->max_block[axis]);
        device->max_grid[axis] = cuda_attribute(id, DEVICE_MAX_GRID_X + axis, device->max_grid[axis]);
    }
    device->shared_bytes = MAXIMUM(device->shared_bytes, device->static_shared_bytes);
    device->memory_bytes = device->max_buffer_bytes = (int64_t)memory;
    device->clock_mhz = cuda_attribute(id, DEVICE_CLOCK, 0) / 1000;
    device->peak_gflops = 2 * nvidia_lanes_per_unit(device->compute_capability) * device->compute_units *
                          device->clock_mhz / 1000;
    device->peak_tensor_gflops = nvidia_peak_tensor_gflops(device);
    device->has_tensor_maps = device->has_tensor_maps && cuda.TensorMapEncodeTiled;
    if (!cuda.LaunchKernelEx || !cuda_attribute(id, DEVICE_CLUSTER_LAUNCH, 1))
        device->max_cluster_blocks = 0;
    /* Kilohertz, times two transfers a cycle, times bits. */
    device->peak_gigabytes_per_second = 2 * cuda_attribute(id, DEVICE_MEMORY_CLOCK, 0) *
                                        cuda_attribute(id, DEVICE_BUS_WIDTH, 0) / 8 / 1000000;
    return KTUNE_OK;
}

ktune_status cuda_describe(int index, device_properties *device)
{
    CUdevice id = 0;
    TRY(cuda_device(index, &id));
    return cuda_describe_native(&id, device);
}

void cuda_warn_before_tuning(int index, const logger *log)
{
    CUdevice id = 0;
    if (cuda_device(index, &id) == KTUNE_OK && cuda_attribute(id, DEVICE_MPS_ENABLED, 0))
        log_write(log, KTUNE_LOG_WARNING,
                  "cuda:%d is shared through MPS. A kernel that crashes, or is killed at its time limit, can "
                  "corrupt the work of the other MPS clients, and their work disturbs the timings",
                  index);
    if (cuda_launches_block())
        log_write(log, KTUNE_LOG_WARNING,
                  "CUDA_LAUNCH_BLOCKING is set, so the times include the host's launch overhead");
}

ktune_status cuda_retain_context(CUdevice id, CUcontext *context)
{
    ktune_status status = cuda_check(cuda.PrimaryCtxRetain(context, id), "open the device");
    int64_t mode = status ? cuda_attribute(id, DEVICE_COMPUTE_MODE, 0) : 0;
    if (mode == MODE_EXCLUSIVE_PROCESS)
        error_append(
            "; its compute mode is EXCLUSIVE_PROCESS, so no other process may be using it. A program "
            "that uses it and also tunes must tune in process");
    else if (mode == MODE_PROHIBITED)
        error_append("; its compute mode is PROHIBITED, which an administrator can change with nvidia-smi");
    return status;
}

unsigned long long cuda_context_id(CUcontext context)
{
    unsigned long long id = 0;
    return cuda.CtxGetId && cuda.CtxGetId(context, &id) == 0 ? id : 0;
}

bool cuda_launches_block(void)
{
    const char *setting = getenv("CUDA_LAUNCH_BLOCKING");
    return setting && strtol(setting, NULL, 10) != 0;
}

CUstreamCaptureMode cuda_exchange_capture_mode(CUstreamCaptureMode mode)
{
    cuda.ExchangeCaptureMode(&mode);
    return mode;
}

bool cuda_may_be_capturing(CUstream stream)
{
    CUstreamCaptureStatus capture = CAPTURE_NONE;
    return cuda.StreamIsCapturing(stream, &capture) || capture != CAPTURE_NONE;
}

ktune_status cuda_device_of_address(const void *address, void *native)
{
    int ordinal = -1;
    TRY(cuda_load());
    if (cuda.PointerGetAttribute(&ordinal, POINTER_DEVICE, (uintptr_t)address) || ordinal < 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the address %p is not in the memory of a CUDA device", address);
    return cuda_device(ordinal, native);
}
