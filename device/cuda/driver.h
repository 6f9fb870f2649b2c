/* The CUDA driver, loaded on first use, and the devices that it reports. */
#ifndef DEVICE_CUDA_DRIVER_H
#define DEVICE_CUDA_DRIVER_H

#include "device/backend.h"
#include "device/cuda/declarations.h"

typedef struct cuda_api {
#define MEMBER(member, name, optional, parameters)                                                           \
    CUresult(*member) parameters; /* NOLINT(bugprone-macro-parentheses) */
    CUDA_FUNCTIONS(MEMBER)
#undef MEMBER
} cuda_api;

extern cuda_api cuda;

/* Thread-safe. `cuda` may be used once this has succeeded. */
ktune_status cuda_load(void);
/* Turns a result into a status and a message. */
ktune_status cuda_check(CUresult result, const char *action);

ktune_status cuda_count(int *count);
ktune_status cuda_device(int index, CUdevice *id);
int64_t cuda_attribute(CUdevice id, int which, int64_t otherwise);
ktune_status cuda_describe(int index, device_properties *device);
ktune_status cuda_describe_native(const void *native, device_properties *device);
void cuda_warn_before_tuning(int index, const logger *log);

/* Retains the primary context. A failure names the compute mode, where that may be its cause. */
ktune_status cuda_retain_context(CUdevice id, CUcontext *context);
/* A device reset keeps the primary context's handle, but not its id. 0 if the context is destroyed, and for
 * all contexts before CUDA 12. */
unsigned long long cuda_context_id(CUcontext context);
/* Whether CUDA_LAUNCH_BLOCKING makes each launch wait for its kernel. */
bool cuda_launches_block(void);
/* While any thread captures a graph, the driver refuses allocations and queries unless the mode is relaxed.
 * Returns the mode before. */
CUstreamCaptureMode cuda_exchange_capture_mode(CUstreamCaptureMode mode);
bool cuda_may_be_capturing(CUstream stream); /* in the current context */
/* `native` points to a CUdevice. */
ktune_status cuda_device_of_address(const void *address, void *native);

#endif
