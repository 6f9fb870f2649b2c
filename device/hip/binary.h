/* What hipRTC's compiler makes: a `hip_kernel`; the lowered names of the entry and of each symbol, each
 * ending in a zero byte; and the code object. */
#ifndef DEVICE_HIP_BINARY_H
#define DEVICE_HIP_BINARY_H

#include "device/compiler.h"
#include "device/launch.h"

/* From the code object's metadata, so that loading needs only the runtime. */
typedef struct hip_kernel {
    kernel_usage used;
    size_t parameter_count;
    size_t widths[LAUNCH_MAX_ARGUMENTS]; /* of the first parameters, in bytes */
} hip_kernel;

#endif
