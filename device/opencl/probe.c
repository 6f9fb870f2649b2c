/* Which OpenCL devices there are, and what each can do. */
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "device/amd.h"
#include "device/nvidia.h"
#include "device/opencl/diagnosis.h"
#include "device/profile/profile.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256 };

/* Vendors' extensions that older headers lack. */
enum {
    NVIDIA_MAJOR = 0x4000,
    NVIDIA_MINOR = 0x4001,
    NVIDIA_WARP_SIZE = 0x4003,
    AMD_BOARD_NAME = 0x4038,
    AMD_WAVE_SIZE = 0x4043
};
enum { PREFERRED_GROUP_MULTIPLE = 0x1067 /* OpenCL 3.0 */ };

/* Some drivers crash when two threads enumerate devices at once. */
static pthread_mutex_t discovery = PTHREAD_MUTEX_INITIALIZER;

/* Drivers start when they are first asked for their devices, and PoCL's LLVM then replaces the program's
 * signal handlers. They are put back, except the one by which a CPU driver survives a kernel's division by
 * zero. */
static void start_drivers(void)
{
    struct sigaction before[NSIG] = {0};
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    for (int cause = 1; cause < SIGRTMIN; cause++)
        sigaction(cause, NULL, &before[cause]);
    if (opencl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < MINIMUM(count, MAX_PLATFORMS); i++)
        opencl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0});
    for (int cause = 1; cause < SIGRTMIN; cause++) {
        struct sigaction now;
        if (cause != SIGFPE && sigaction(cause, NULL, &now) == 0 &&
            now.sa_handler != before[cause].sa_handler)
            sigaction(cause, &before[cause], NULL);
    }
}

/* Fails, with all the reasons that can be found, unless there is a device `index`. */
static ktune_status list_devices(int index, cl_device_id *devices, cl_uint *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(opencl_load());
    pthread_once(&once, start_drivers);
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    bool has_device[MAX_PLATFORMS] = {0};
    *count = 0;
    pthread_mutex_lock(&discovery);
    if (opencl.GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    for (cl_uint i = 0; i < MINIMUM(platform_count, MAX_PLATFORMS) && *count < MAX_DEVICES; i++) {
        cl_uint found = 0;
        if (opencl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_DEVICES - *count, devices + *count,
                                &found) == CL_SUCCESS)
            *count = MINIMUM(*count + found, MAX_DEVICES);
        has_device[i] = found > 0;
    }
    pthread_mutex_unlock(&discovery);
    if (index >= 0 && (cl_uint)index < *count)
        return KTUNE_OK;
    if (*count)
        error_set("there is no opencl:%d; the last is opencl:%u", index, *count - 1);
    else
        error_set("the OpenCL drivers report no %s", platform_count ? "device" : "platform");
    for (cl_uint i = 0; i < MINIMUM(platform_count, MAX_PLATFORMS); i++)
        if (!has_device[i])
            opencl_explain_platform(platforms[i]);
    if (!opencl_explain_drivers() && !platform_count)
        error_set("no OpenCL platform is installed; install " OPENCL_DRIVERS);
    else if (!*count && platform_count)
        error_append("; other hardware needs " OPENCL_DRIVERS);
    return KTUNE_NO_DEVICE;
}

ktune_status opencl_count(int *count)
{
    cl_device_id devices[MAX_DEVICES];
    cl_uint found = 0;
    ktune_status status = list_devices(0, devices, &found);
    *count = (int)found;
    return status;
}

ktune_status opencl_device(int index, cl_device_id *id)
{
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    TRY(list_devices(index, devices, &count));
    *id = devices[index];
    return KTUNE_OK;
}

/* Any unsigned property; 0 if the device lacks it. */
static int64_t number(cl_device_id id, cl_device_info property)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } answer = {.wide = 0};
    size_t size = 0;
    if (opencl.GetDeviceInfo(id, property, sizeof answer, &answer, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof answer.narrow ? answer.narrow : (int64_t)MINIMUM(answer.wide, INT64_MAX);
}

static void read_text(cl_device_id id, cl_device_info property, char field[PROPERTY_TEXT])
{
    char answer[1024] = "";
    if (opencl.GetDeviceInfo(id, property, sizeof answer - 1, answer, NULL) == CL_SUCCESS && *answer)
        property_set_text(field, answer);
}

static void describe_vendor(cl_device_id id, device_properties *device)
{
    int64_t capability = 10 * number(id, NVIDIA_MAJOR) + number(id, NVIDIA_MINOR),
            wave = number(id, AMD_WAVE_SIZE);
    if (device->is_cpu) {
        property_set_text(device->arch, "cpu");
        device->warp_size = device->vector_width;
        /* The vector register file: 16 registers with AVX2, and 32 with AVX-512 or NEON. */
        device->max_registers = device->vector_width * (device->vector_width == 8 ? 16 : 32);
    } else if (capability) {
        nvidia_describe_architecture(capability, device);
        device->warp_size = number(id, NVIDIA_WARP_SIZE);
    } else if (wave) {
        amd_describe_architecture(device->name, device);
        read_text(id, AMD_BOARD_NAME, device->name);
        device->warp_size = wave;
    }
    if (number(id, PREFERRED_GROUP_MULTIPLE) && !capability && !wave)
        device->warp_size = number(id, PREFERRED_GROUP_MULTIPLE);
}

ktune_status opencl_describe_native(const void *native, device_properties *device)
{
    TRY(opencl_load());
    cl_device_id id = *(const cl_device_id *)native;
    size_t axes[16] = {0};
    TRY(opencl_check(opencl.GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof axes, axes, NULL),
                     "describe the device"));
    int64_t type = number(id, CL_DEVICE_TYPE);
    *device = (device_properties){.backend = "opencl", .arch = "gpu", .warp_size = 32, .max_registers = 255};
    device->is_cpu = (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
    device->vector_width = device->is_cpu ? MAXIMUM(number(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 1) : 1;
    read_text(id, CL_DEVICE_NAME, device->name);
    read_text(id, CL_DEVICE_VENDOR, device->vendor);
    read_text(id, CL_DRIVER_VERSION, device->driver);
    describe_vendor(id, device);

    /* OpenCL C 1.2 has none of these, whatever the chip has. */
    device->compute_capability = device->has_shuffle = device->has_async_copy = 0;
    device->emulates_gpu = device->is_cpu && strstr(device->name, "llvmpipe");
    /* On a CPU, each started work-group has an OS thread, so it makes progress. But llvmpipe ends any loop
     * after 65,535 rounds, so a group cannot wait for another. */
    device->has_forward_progress = device->is_cpu && !device->emulates_gpu;
    device->has_double = number(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    device->compute_units = number(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    device->max_threads = number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    for (int axis = 0; axis < 3; axis++) {
        device->max_block[axis] = (int64_t)axes[axis];
        device->max_grid[axis] = INT32_MAX;
    }
    device->shared_bytes = device->static_shared_bytes = number(id, CL_DEVICE_LOCAL_MEM_SIZE);
    device->constant_bytes = number(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    device->memory_bytes = number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    device->max_buffer_bytes = number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    device->cache_bytes = number(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    device->buffer_alignment = MAXIMUM(number(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 128);
    device->clock_mhz = number(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    profile_complete(device);
    return KTUNE_OK;
}

ktune_status opencl_describe(int index, device_properties *device)
{
    cl_device_id id = NULL;
    TRY(opencl_device(index, &id));
    return opencl_describe_native(&id, device);
}
