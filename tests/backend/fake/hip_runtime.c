/* The HIP runtime of ROCm 5 or 7, as ROCM_MAJOR says. Where it differs from the CUDA driver, it follows the
 * sources of ROCm's. Its two devices share one memory and one clock. */
#include <elf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tests/backend/fake/hip.h"

enum { DEVICES = 2, SHARED_BYTES = 65536, LAST_DEFAULT_STREAM = 2 };

static _Thread_local int current_device;
static _Thread_local hipError_t last_error;

static void start_once(void)
{
    cuInit(0);
}

/* There is no call that starts the runtime, and no context. */
static void start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUcontext context = NULL;
    pthread_once(&once, start_once);
    if (cuCtxGetCurrent(&context) == 0 && !context && cuDevicePrimaryCtxRetain(&context, 0) == 0)
        cuCtxSetCurrent(context);
}

/* The codes are the same in both. */
static hipError_t finish(CUresult result)
{
    if (result == CUDA_ILLEGAL_ADDRESS && ROCM_MAJOR < 7) {
        fprintf(stderr, "Memory access fault by GPU node-%d\n", current_device + 1);
        abort();
    }
    last_error = result ? result : last_error;
    return result;
}

#define FORWARD(call) (start(), finish(call))

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;
    last_error = 0;
    return error;
}

const char *hipGetErrorName(hipError_t error)
{
    return error == HIP_ILLEGAL_ADDRESS  ? "hipErrorIllegalAddress"
           : error == CUDA_OUT_OF_MEMORY ? "hipErrorOutOfMemory"
                                         : "hipErrorUnknown";
}

/* ---- Devices ---- */

hipError_t hipRuntimeGetVersion(int *version)
{
    *version = ROCM_MAJOR * 10000000 + 2 * 100000 + 21153;
    return 0;
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = (int)fake_setting("FAKE_HIP_DEVICES", DEVICES);
    return finish(*count ? 0 : HIP_NO_DEVICE);
}

hipError_t hipGetDevice(int *device)
{
    *device = current_device;
    return 0;
}

hipError_t hipSetDevice(int device)
{
    if (device < 0 || device >= DEVICES)
        return finish(INVALID_DEVICE);
    current_device = device;
    return 0;
}

static const char *architecture(void)
{
    const char *chosen = getenv("FAKE_HIP_ARCHITECTURE");
    return chosen ? chosen : "gfx90a:sramecc+:xnack-";
}

hipError_t hipDeviceGetName(char *name, int capacity, int device)
{
    return device < DEVICES ? FORWARD(cuDeviceGetName(name, capacity, 0)) : finish(INVALID_DEVICE);
}

/* So little that flushing the cache, which takes at most half of it, is quick. */
hipError_t hipDeviceTotalMem(size_t *bytes, int device)
{
    *bytes = 16 << 20;
    return finish(device < DEVICES ? 0 : INVALID_DEVICE);
}

hipError_t hipDeviceGetAttribute(int *answer, hipDeviceAttribute_t attribute, int device)
{
    const int known[][2] = {{5, 1700000},       {10, 1},
                            {19, 1 << 20},      {26, 1024},
                            {27, 1024},         {28, 1024},
                            {56, 1024},         {63, 104},
                            {74, SHARED_BYTES}, {87, architecture()[3] == '9' ? 64 : 32}};
    for (size_t i = 0; i < COUNT_OF(known) && device < DEVICES; i++) {
        if (known[i][0] == (int)attribute) {
            *answer = known[i][1];
            return 0;
        }
    }
    return finish(HIP_INVALID_VALUE);
}

static hipError_t write_properties(hipDeviceProp_t *properties, int device, size_t bytes,
                                   size_t architecture_at)
{
    memset(properties, '?', bytes);
    snprintf(properties->bytes + architecture_at, 256, "%s", architecture());
    return finish(device < DEVICES ? 0 : INVALID_DEVICE);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    return write_properties(properties, device, 792, 396);
}

#if ROCM_MAJOR > 5
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t *properties, int device)
{
    return write_properties(properties, device, 1472, 1160);
}
#endif

/* ---- Streams and events ---- */

static CUstream inner(hipStream_t stream)
{
    return (uintptr_t)stream <= LAST_DEFAULT_STREAM ? NULL : (CUstream)stream;
}

/* A stream is one byte, which the driver leaves alone. */
int hipGetStreamDeviceId(hipStream_t stream)
{
    if (!inner(stream))
        return current_device;
    CUresult entered = fake_enter(__func__, NEEDS_NOTHING);
    int device = object_holds(OBJECT_STREAM, stream, 1) ? *(char *)stream : -1;
    fake_leave(&entered);
    return device;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    CUstream made = NULL;
    hipError_t result = FORWARD(cuStreamCreate(&made, flags));
    if (made)
        *(char *)made = (char)current_device;
    *stream = (hipStream_t)made;
    return result;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    return FORWARD(cuStreamDestroy_v2(inner(stream)));
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return FORWARD(cuStreamSynchronize(inner(stream)));
}

typedef struct callback {
    hipStreamCallback_t function;
    hipStream_t stream;
    void *context;
} callback;

static void call_back(void *context)
{
    callback own = *(callback *)context;
    free(context);
    own.function(own.stream, 0, own.context);
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t function, void *context,
                                unsigned flags)
{
    callback *own = flags ? NULL : malloc(sizeof *own);
    if (!own)
        return finish(HIP_INVALID_VALUE);
    *own = (callback){function, stream, context};
    hipError_t result = FORWARD(cuLaunchHostFunc(inner(stream), call_back, own));
    if (result)
        free(own);
    return result;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status)
{
    return FORWARD(cuStreamIsCapturing(inner(stream), status));
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    return FORWARD(cuThreadExchangeStreamCaptureMode(mode));
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    return FORWARD(cuEventCreate((CUevent *)event, 0));
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    return FORWARD(cuEventDestroy_v2((CUevent)event));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    return FORWARD(cuEventRecord((CUevent)event, inner(stream)));
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t first, hipEvent_t last)
{
    return FORWARD(cuEventElapsedTime_v2(milliseconds, (CUevent)first, (CUevent)last));
}

/* ---- Memory ---- */

hipError_t hipMalloc(void **address, size_t bytes)
{
    CUdeviceptr made = 0;
    hipError_t result = bytes ? FORWARD(cuMemAlloc_v2(&made, bytes)) : 0;
    *address = (void *)(uintptr_t)made;
    return result;
}

hipError_t hipFree(void *address)
{
    return address ? FORWARD(cuMemFree_v2((uintptr_t)address)) : 0;
}

hipError_t hipPointerGetAttribute(void *answer, hipPointer_attribute which, void *address)
{
    return FORWARD(cuPointerGetAttribute(answer, which, (uintptr_t)address));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream)
{
    if (kind == HIP_TO_DEVICE)
        return FORWARD(cuMemcpyHtoDAsync_v2((uintptr_t)to, from, bytes, inner(stream)));
    if (kind == HIP_TO_HOST)
        return FORWARD(cuMemcpyDtoHAsync_v2(to, (uintptr_t)from, bytes, inner(stream)));
    return FORWARD(cuMemcpyDtoDAsync_v2((uintptr_t)to, (uintptr_t)from, bytes, inner(stream)));
}

hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t stream)
{
    return FORWARD(cuMemsetD8Async((uintptr_t)to, (unsigned char)byte, bytes, inner(stream)));
}

/* ---- Modules ---- */

/* The driver gets the device's number and the image's strings, among which it finds the kernels' names. */
hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    const Elf64_Ehdr *header = image;
    bool is_real = strncmp(image, ELFMAG, SELFMAG) == 0;
    size_t length = is_real ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : strlen(image);
    char target[64];
    snprintf(target, sizeof target, "amdhsa--%.*s", (int)strcspn(architecture(), ":"), architecture());
    if (!memmem(image, length, target, strlen(target)))
        return finish(HIP_NO_BINARY);
    text strings = {0};
    text_format(&strings, "%d .target ", current_device);
    for (const char *at = image; at < (const char *)image + length; at++)
        text_append(&strings, *at ? at : " ", 1);
    hipError_t result = FORWARD(cuModuleLoadData((CUmodule *)module, text_string(&strings)));
    text_free(&strings);
    return result;
}

hipError_t hipModuleUnload(hipModule_t module)
{
    return FORWARD(cuModuleUnload((CUmodule)module));
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name)
{
    CUfunction found = NULL;
    hipError_t result = FORWARD(cuModuleGetFunction(&found, (CUmodule)module, name));
    if (found)
        found->max_dynamic_shared = SHARED_BYTES;
    *function = (hipFunction_t)found;
    return result;
}

hipError_t hipModuleGetGlobal(void **address, size_t *bytes, hipModule_t module, const char *name)
{
    CUdeviceptr found = 0;
    hipError_t result = FORWARD(cuModuleGetGlobal_v2(&found, bytes, (CUmodule)module, name));
    *address = (void *)(uintptr_t)found;
    return result;
}

static hipError_t check_launch(CUfunction function, const unsigned grid[3], const unsigned block[3],
                               unsigned shared, hipStream_t stream)
{
    unsigned threads = block[0] * block[1] * block[2];
    if (function->module->image[0] - '0' != hipGetStreamDeviceId(stream))
        fake_violation("the module and the stream are on different devices");
    if ((uint64_t)grid[0] * block[0] > UINT32_MAX)
        return HIP_INVALID_CONFIGURATION;
    if (threads > 1024 || shared > SHARED_BYTES)
        return ROCM_MAJOR < 7 ? HIP_INVALID_VALUE : HIP_INVALID_CONFIGURATION;
    if (shared + (unsigned)function->kernel->shared_bytes > SHARED_BYTES)
        fake_violation("static and dynamic shared memory together are too much");
    return threads > (unsigned)function->kernel->max_threads ? HIP_LAUNCH_FAILURE : 0;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned x, unsigned y, unsigned z, unsigned shared, hipStream_t stream,
                                 void **parameters, void **extra)
{
    CUfunction own = (CUfunction)function;
    hipError_t refusal =
        check_launch(own, (unsigned[]){grid_x, grid_y, grid_z}, (unsigned[]){x, y, z}, shared, stream);
    return FORWARD(refusal ? refusal
                           : cuLaunchKernel(own, grid_x, grid_y, grid_z, x, y, z, shared, inner(stream),
                                            parameters, extra));
}

#if ROCM_MAJOR > 5
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                            unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                            unsigned shared, hipStream_t stream, void **parameters)
{
    CUfunction own = (CUfunction)function;
    hipError_t refusal =
        check_launch(own, (unsigned[]){grid_x, grid_y, grid_z}, (unsigned[]){x, y, z}, shared, stream);
    return FORWARD(refusal ? refusal
                           : cuLaunchCooperativeKernel(own, grid_x, grid_y, grid_z, x, y, z, shared,
                                                       inner(stream), parameters));
}
#endif
