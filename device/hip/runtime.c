#include "device/hip/runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "device/amd.h"
#include "device/hip/rocm.h"
#include "device/profile/profile.h"

hip_api hip;

static char failure[512];
static int device_count;

/* The runtime keeps a failure for the thread's next hipGetLastError, where the application would take it for
 * its own. */
static bool has_failed(hipError_t result)
{
    if (result)
        hip.GetLastError();
    return result != 0;
}

ktune_status hip_check(hipError_t result, const char *action)
{
    if (!has_failed(result))
        return KTUNE_OK;
    error_set("HIP could not %s: %s (%u)", action, hip.GetErrorName(result), result);
    switch (result) {
    case HIP_ILLEGAL_ADDRESS:
    case HIP_WATCHDOG:
    case HIP_ASSERTION:
    case HIP_LAUNCH_FAILURE:
        return KTUNE_KERNEL_FAULT;
    case HIP_LAUNCH_TOO_LARGE:
    case HIP_NOT_RESIDENT:
        return KTUNE_OUT_OF_RESOURCES;
    case HIP_INVALID_IMAGE:
    case HIP_NO_BINARY:
        error_append("; hipRTC may be newer than the runtime, and KTUNE_HIPRTC can name another");
        return KTUNE_DEVICE_FAILED;
    default:
        return KTUNE_DEVICE_FAILED;
    }
}

static ktune_status explain_no_device(void)
{
    static const char node[] = "/dev/kfd";
    error_set("the HIP runtime sees no GPU; ");
    if (access(node, F_OK))
        error_append("there is no %s, which the amdgpu kernel driver makes and a container must be given",
                     node);
    else if (access(node, R_OK | W_OK))
        error_append("%s is closed to this user, who usually needs the group render", node);
    else
        error_append("check HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES");
    return KTUNE_NO_DEVICE;
}

static ktune_status initialise(void)
{
#define ENTRY(result, member, name, optional, parameters) {#name, offsetof(hip_api, member), optional},
    static const symbol symbols[] = {HIP_FUNCTIONS(ENTRY) HIP_NEWER_FUNCTIONS(ENTRY)};
#undef ENTRY
    static const rocm_library runtime = {
        "KTUNE_HIP",
        {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
        "libamdhip64 is not on the loader's path, under ROCM_PATH or in /opt/rocm; for an AMD GPU, install "
        "ROCm's hip-runtime-amd",
        symbols,
        COUNT_OF(symbols)};
    if (rocm_load(&runtime, &hip, &(void *){NULL}))
        return FAIL_AT(KTUNE_NO_DEVICE, "no HIP runtime: ");
    if (!hip.Properties && !hip.PropertiesInRocm5)
        return FAIL(KTUNE_NO_DEVICE, "this HIP runtime is too new: it lacks hipGetDevicePropertiesR0600");
    hipError_t result = hip.GetDeviceCount(&device_count);
    ktune_status status = hip_check(result, "count the devices");
    return result == HIP_NO_DEVICE || (!status && !device_count) ? explain_no_device() : status;
}

static void initialise_once(void)
{
    if (initialise())
        snprintf(failure, sizeof failure, "%.500s", error_message());
}

ktune_status hip_count(int *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise_once);
    *count = *failure ? 0 : device_count;
    return *failure ? FAIL(KTUNE_NO_DEVICE, "%s", failure) : KTUNE_OK;
}

ktune_status hip_require_device(int index)
{
    int count = 0;
    TRY(hip_count(&count));
    if (index < 0 || index >= count)
        return FAIL(KTUNE_NO_DEVICE, "there is no hip:%d; the last is hip:%d", index, count - 1);
    return KTUNE_OK;
}

static void read_attributes(int index, device_properties *device)
{
    const struct {
        hipDeviceAttribute_t attribute;
        int64_t *field;
    } reported[] = {
        {HIP_MAX_THREADS, &device->max_threads},  {HIP_MAX_BLOCK_X, &device->max_block[0]},
        {HIP_MAX_BLOCK_Y, &device->max_block[1]}, {HIP_MAX_BLOCK_Z, &device->max_block[2]},
        {HIP_SHARED, &device->shared_bytes},      {HIP_WARP, &device->warp_size},
        {HIP_UNITS, &device->compute_units},      {HIP_CACHE, &device->cache_bytes},
        {HIP_CLOCK, &device->clock_mhz},          {HIP_COOPERATIVE_LAUNCH, &device->has_cooperative_launch},
    };
    for (size_t i = 0; i < COUNT_OF(reported); i++) {
        int answer = 0;
        if (!has_failed(hip.DeviceGetAttribute(&answer, reported[i].attribute, index)))
            *reported[i].field = answer;
    }
    device->clock_mhz /= 1000;
    device->static_shared_bytes = device->shared_bytes;
    device->has_cooperative_launch = device->has_cooperative_launch && hip.LaunchCooperativeKernel;
}

ktune_status hip_describe(int index, device_properties *device)
{
    static const char action[] = "describe the device";
    hipDeviceProp_t all = {{0}};
    int version = 0;
    size_t memory = 0;
    TRY(hip_require_device(index));
    TRY(hip_check((hip.Properties ? hip.Properties : hip.PropertiesInRocm5)(&all, index), action));
    char *architecture = all.bytes + (hip.Properties ? ARCHITECTURE_AT : ARCHITECTURE_AT_IN_ROCM_5);
    architecture[ARCHITECTURE_BYTES - 1] = '\0';
    amd_describe_in_full(architecture, device);
    property_set_text(device->backend, "hip");
    TRY(hip_check(hip.DeviceGetName(device->name, PROPERTY_TEXT - 1, index), action));
    if (!*device->name) /* where libdrm has no list of product names */
        property_set_text(device->name, architecture);
    TRY(hip_check(hip.DeviceTotalMem(&memory, index), action));
    device->memory_bytes = device->max_buffer_bytes = (int64_t)memory;
    TRY(hip_check(hip.RuntimeGetVersion(&version), "tell its version"));
    snprintf(device->driver, PROPERTY_TEXT, "%d.%d", version / 10000000, version / 100000 % 100);
    read_attributes(index, device);
    amd_estimate_peaks(device);
    profile_complete(device);
    return KTUNE_OK;
}

bool hip_launches_block(void)
{
    static const char *const variables[] = {"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"};
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *setting = getenv(variables[i]);
        any = any || (setting && strtol(setting, NULL, 10));
    }
    return any;
}

void hip_warn_before_tuning(int index, const logger *log)
{
    (void)index;
    if (hip_launches_block())
        log_write(
            log, KTUNE_LOG_WARNING,
            "HIP_LAUNCH_BLOCKING or AMD_SERIALIZE_KERNEL is set, so the times include the host's launch "
            "overhead");
}

bool hip_is_default_stream(const void *stream)
{
    return (uintptr_t)stream <= 2;
}

ktune_status hip_device_of_stream(void *stream, int *index)
{
    TRY(hip_count(&(int){0}));
    if (hip_is_default_stream(stream))
        return hip_check(hip.GetDevice(index), "find the current device");
    *index = hip.GetStreamDeviceId(stream);
    return *index < 0 ? FAIL(KTUNE_INVALID_ARGUMENT, "%p is not a stream of the HIP runtime", stream)
                      : KTUNE_OK;
}

ktune_status hip_device_of_address(const void *address, void *index)
{
    int ordinal = -1;
    TRY(hip_count(&(int){0}));
    if (has_failed(hip.PointerGetAttribute(&ordinal, HIP_POINTER_DEVICE, (void *)address)) || ordinal < 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the address %p is not in the memory of a HIP device", address);
    *(int *)index = ordinal;
    return KTUNE_OK;
}

hipStreamCaptureMode hip_exchange_capture_mode(hipStreamCaptureMode mode)
{
    if (hip.ExchangeCaptureMode)
        has_failed(hip.ExchangeCaptureMode(&mode));
    return mode;
}
