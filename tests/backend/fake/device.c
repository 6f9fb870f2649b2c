/* Start-up, the one device, and its primary context. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/backend/fake/fake.h"

enum { MAX_PUSHED = 4 };

static struct cuda_context {
    int references;
    unsigned long long id; /* 0 while it is destroyed */
} primary;

/* Slot 0 is the one that cuCtxSetCurrent fills while nothing is pushed. */
static _Thread_local CUcontext stack[MAX_PUSHED + 1];
static _Thread_local int pushed;

__attribute__((destructor)) static void check_balance(void)
{
    if (pushed)
        fake_violation("a context was pushed and never popped");
}

CUcontext fake_current_context(void)
{
    return primary.id ? stack[pushed] : NULL;
}

int fake_capability(void)
{
    return (int)fake_setting("FAKE_CUDA_CAPABILITY", 80);
}

int fake_shared_opt_in(void)
{
    return fake_capability() == 90 ? 232448 : 166912;
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    static pid_t first_process;
    if (!first_process)
        first_process = getpid();
    if (first_process != getpid() && fake_setting("FAKE_CUDA_BREAKS_AT_FORK", 0) > 0)
        return NOT_INITIALISED;
    fake_initialised |= !flags;
    return flags ? CUDA_INVALID_VALUE : 0;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(NEEDS_NOTHING);
    *version = (int)fake_setting("FAKE_CUDA_VERSION", 13000);
    return 0;
}

CUresult cuGetErrorName(CUresult result, const char **name)
{
    static const struct {
        CUresult code;
        const char *name;
    } names[] = {
        {1, "CUDA_ERROR_INVALID_VALUE"},
        {2, "CUDA_ERROR_OUT_OF_MEMORY"},
        {46, "CUDA_ERROR_DEVICE_UNAVAILABLE"},
        {201, "CUDA_ERROR_INVALID_CONTEXT"},
        {209, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
        {500, "CUDA_ERROR_NOT_FOUND"},
        {700, "CUDA_ERROR_ILLEGAL_ADDRESS"},
        {719, "CUDA_ERROR_LAUNCH_FAILED"},
        {720, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"},
        {912, "CUDA_ERROR_INVALID_CLUSTER_SIZE"},
    };
    *name = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].code == result)
            *name = names[i].name;
    return *name ? 0 : CUDA_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    *count = 1;
    return 0;
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    ENTER(NEEDS_INIT);
    *device = 0;
    return index ? INVALID_DEVICE : 0;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    ENTER(NEEDS_INIT);
    snprintf(name, (size_t)capacity, "%s", getenv("FAKE_CUDA_NAME") ? getenv("FAKE_CUDA_NAME") : "Fake GPU");
    return device ? INVALID_DEVICE : 0;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    ENTER(NEEDS_INIT);
    *bytes = (size_t)8 << 30;
    return device ? INVALID_DEVICE : 0;
}

/* The figures of an A100, or an H100's limits, with a small cache so that flushing it is quick. */
int fake_attribute(CUdevice_attribute attribute)
{
    const int known[][2] = {
        {1, 1024},
        {2, 1024},
        {3, 1024},
        {4, 64},
        {5, INT32_MAX},
        {6, 65535},
        {7, 65535},
        {8, 49152},
        {9, 65536},
        {10, 32},
        {13, 1410000},
        {14, FAKE_TEXTURE_ALIGNMENT},
        {16, fake_capability() == 90 ? 132 : 108},
        {21, FAKE_MAX_TEXTURE_EXTENT},
        {22, FAKE_MAX_TEXTURE_EXTENT},
        {23, FAKE_MAX_TEXTURE_EXTENT},
        {24, FAKE_MAX_TEXTURE_EXTENT},
        {25, FAKE_MAX_TEXTURE_EXTENT},
        {26, FAKE_MAX_TEXTURE_EXTENT},
        {70, FAKE_MAX_TEXTURE_EXTENT},
        {71, FAKE_MAX_TEXTURE_EXTENT},
        {51, FAKE_PITCH_ALIGNMENT},
        {33, 0x3b},
        {34, 0x1a},
        {50, 2},
        {36, 1215000},
        {37, 5120},
        {38, 1 << 20},
        {39, 2048},
        {81, fake_shared_opt_in() + 1024},
        {82, 65536},
        {106, 32},
        {111, 1024},
        {75, fake_capability() / 10},
        {76, fake_capability() % 10},
        {95, 1},
        {120, fake_capability() >= 90},
        {127, fake_capability() >= 90},
        {97, fake_shared_opt_in()},
        {20, (int)fake_setting("FAKE_CUDA_COMPUTE_MODE", 0)},
        {133, (int)fake_setting("FAKE_CUDA_MPS", 0)},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i][0] == (int)attribute)
            return known[i][1];
    return -1;
}

CUresult cuDeviceGetAttribute(int *answer, CUdevice_attribute attribute, CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (device || fake_attribute(attribute) < 0)
        return device ? INVALID_DEVICE : CUDA_INVALID_VALUE;
    *answer = fake_attribute(attribute);
    return 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (device)
        return INVALID_DEVICE;
    static unsigned long long last_id;
    primary.references++;
    if (!primary.id)
        primary.id = ++last_id;
    *context = &primary;
    return 0;
}

static void destroy_primary(void)
{
    fake_drain();
    object_destroy_all();
    primary.id = 0;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (device || !primary.references)
        fake_violation("the context was not retained");
    if (--primary.references == 0)
        destroy_primary();
    return 0;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (device)
        return INVALID_DEVICE;
    destroy_primary();
    return 0;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER(NEEDS_INIT);
    if (context != &primary)
        fake_violation("that is no context");
    *id = primary.id;
    return primary.id ? 0 : CONTEXT_DESTROYED;
}

static void require_context(CUcontext context)
{
    if (context != &primary || !primary.references)
        fake_violation("the context is not live");
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER(NEEDS_INIT);
    if (context)
        require_context(context);
    stack[pushed] = context;
    return 0;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ENTER(NEEDS_INIT);
    *context = stack[pushed];
    return 0;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(NEEDS_CONTEXT);
    *device = 0;
    return 0;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    ENTER(NEEDS_INIT);
    require_context(context);
    if (pushed == MAX_PUSHED)
        fake_violation("contexts are pushed and not popped");
    stack[++pushed] = context;
    return 0;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    ENTER(NEEDS_INIT);
    if (!pushed)
        fake_violation("nothing was pushed");
    *context = stack[pushed--];
    return 0;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER(NEEDS_INIT);
    if (stream)
        object_require(OBJECT_STREAM, stream);
    *context = stream ? &primary : fake_current_context();
    return *context ? 0 : INVALID_CONTEXT;
}
