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
ktune_status cuda_describe(int index, device_properties *device);
ktune_status cuda_describe_native(const void *native, device_properties *device);

#endif
