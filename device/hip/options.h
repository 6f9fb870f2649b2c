/* A template's options as hipRTC takes them. They may have been written for hipcc, nvcc or NVRTC. */
#ifndef DEVICE_HIP_OPTIONS_H
#define DEVICE_HIP_OPTIONS_H

#include "base/array.h"
#include "device/compiler.h"

/* All zeros is empty. */
typedef struct hip_options {
    ARRAY(const char *) words;
    arena memory;
    int64_t max_registers; /* the request's, or else that of --maxrregcount; 0 for no limit */
    int64_t wave_size;
} hip_options;

/* `headers` is ROCm's include folder, or NULL. */
ktune_status hip_options_make(const device_properties *device, const compile_request *request,
                              const char *headers, hip_options *result);
void hip_options_free(hip_options *list);

#endif
