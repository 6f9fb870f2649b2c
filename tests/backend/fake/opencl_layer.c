/* A layer for the OpenCL loader that gives a CPU device the answers and limits of a GPU's driver. README.md
 * beside it lists its variables. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#define EXPORTED __attribute__((visibility("default")))

enum { LONGEST_FILL = 1 << 24 };

static cl_icd_dispatch layer;
static const cl_icd_dispatch *below;

/* FAKE_OPENCL_DEVICE has lines of "0xCODE=VALUE". */
static const char *device_setting(cl_device_info property)
{
    char key[16];
    const char *all = getenv("FAKE_OPENCL_DEVICE");
    snprintf(key, sizeof key, "%#x=", property);
    const char *found = all ? strstr(all, key) : NULL;
    return found ? found + strlen(key) : NULL;
}

static cl_int get_device_info(cl_device_id device, cl_device_info property, size_t room, void *answer,
                              size_t *size)
{
    const char *setting = device_setting(property);
    if (!setting || !answer)
        return below->clGetDeviceInfo(device, property, room, answer, size);
    size_t length = strcspn(setting, "\n");
    if (strspn(setting, "0123456789") < length) {
        snprintf(answer, room, "%.*s", (int)length, setting);
        return CL_SUCCESS;
    }
    /* A list of sizes gets the number in each place. */
    cl_ulong number = strtoull(setting, NULL, 10);
    for (size_t at = 0; at + sizeof number <= room; at += sizeof number)
        memcpy((char *)answer + at, &number, sizeof number);
    if (size)
        *size = sizeof number;
    return CL_SUCCESS;
}

static cl_int get_work_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info property,
                                  size_t room, void *answer, size_t *size)
{
    const char *setting = getenv("FAKE_OPENCL_KERNEL_THREADS");
    cl_int code = below->clGetKernelWorkGroupInfo(kernel, device, property, room, answer, size);
    if (code == CL_SUCCESS && setting && property == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)answer = strtoul(setting, NULL, 10);
    return code;
}

/* The lock lasts as long as the process. */
static bool takes_device(void)
{
    static int lock = -1;
    const char *path = getenv("FAKE_OPENCL_EXCLUSIVE");
    if (path && lock < 0)
        lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return !path || flock(lock, LOCK_EX | LOCK_NB) == 0;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *code)
{
    if (takes_device())
        return below->clCreateContext(properties, count, devices, notify, data, code);
    *code = CL_INVALID_DEVICE;
    return NULL;
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_bytes,
                          size_t offset, size_t bytes, cl_uint wait_count, const cl_event *wait_for,
                          cl_event *event)
{
    const char *path = getenv("FAKE_OPENCL_FILLS");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%zu\n", bytes);
        fclose(log);
        bytes = bytes < LONGEST_FILL ? bytes : LONGEST_FILL;
    }
    return below->clEnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, offset, bytes, wait_count,
                                      wait_for, event);
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                            cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    cl_uint known = sizeof layer / sizeof(void *);
    below = target_dispatch;
    layer.clGetDeviceInfo = get_device_info;
    layer.clGetKernelWorkGroupInfo = get_work_group_info;
    layer.clCreateContext = create_context;
    layer.clEnqueueFillBuffer = fill_buffer;
    *num_entries_ret = num_entries < known ? num_entries : known;
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
