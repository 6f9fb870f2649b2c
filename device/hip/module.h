/* A loaded code object, and launches of its kernel. All of these need its device to be current. */
#ifndef DEVICE_HIP_MODULE_H
#define DEVICE_HIP_MODULE_H

#include "device/hip/binary.h"
#include "device/hip/runtime.h"

/* All zeros is not loaded. */
typedef struct hip_module_kernel {
    text image; /* the runtime reads it in place for as long as the module lives */
    hipModule_t module;
    hipFunction_t entry;
    hip_kernel kernel;
    int64_t max_dynamic_shared;
    struct {
        void *address;
        size_t bytes;
    } symbols[LAUNCH_MAX_ARGUMENTS];
} hip_module_kernel;

/* Compiles the source where `binary` is NULL. Unload the result whatever the outcome. */
ktune_status hip_module_load(const device_properties *device, const compile_request *request,
                             const text *binary, hip_module_kernel *result);
void hip_module_unload(hip_module_kernel *loaded);
ktune_status hip_module_launch(const hip_module_kernel *loaded, hipStream_t stream,
                               const launch_description *request);

#endif
