/* The OpenCL 1.2 functions that ktune uses, from the ICD loader, and what the backend's files share. */
#ifndef DEVICE_OPENCL_API_H
#define DEVICE_OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "device/backend.h"

/* clang-format off */
#define OPENCL_FUNCTIONS(X) \
    X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) \
    X(CreateContext) X(RetainContext) X(ReleaseContext) \
    X(CreateCommandQueue) X(GetCommandQueueInfo) X(ReleaseCommandQueue) \
    X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramBuildInfo) \
    X(GetProgramInfo) X(ReleaseProgram) \
    X(CreateKernel) X(GetKernelInfo) X(GetKernelArgInfo) X(GetKernelWorkGroupInfo) X(SetKernelArg) X(ReleaseKernel) \
    X(CreateBuffer) X(CreateSubBuffer) X(GetMemObjectInfo) X(ReleaseMemObject) \
    X(EnqueueWriteBuffer) X(EnqueueReadBuffer) X(EnqueueFillBuffer) X(EnqueueCopyBuffer) X(EnqueueNDRangeKernel) \
    X(CreateUserEvent) X(SetUserEventStatus) X(GetEventInfo) X(GetEventProfilingInfo) X(ReleaseEvent) \
    X(Flush) X(Finish)
/* clang-format on */

/* What to install, for messages. */
#define OPENCL_DRIVERS                                                                                       \
    "the GPU's OpenCL driver (nvidia-opencl-icd, rocm-opencl-runtime, intel-opencl-icd or "                  \
    "mesa-opencl-icd), or pocl-opencl-icd for the CPU"

typedef struct opencl_api {
#define MEMBER(name) __typeof__(cl##name) *(name);
    OPENCL_FUNCTIONS(MEMBER)
#undef MEMBER
} opencl_api;

extern opencl_api opencl;

/* Thread-safe. `opencl` may be used once this has succeeded. */
ktune_status opencl_load(void);
/* Turns an error code into a status and a message. */
ktune_status opencl_fail(cl_int code, const char *action);

static inline ktune_status opencl_check(cl_int code, const char *action)
{
    return code == CL_SUCCESS ? KTUNE_OK : opencl_fail(code, action);
}

ktune_status opencl_count(int *count);
ktune_status opencl_device(int index, cl_device_id *id);
ktune_status opencl_describe(int index, device_properties *device);
ktune_status opencl_describe_native(const void *native, device_properties *device);

#endif
