/* Why an OpenCL device is missing or compiles nothing, which neither the loader nor a driver tells. */
#ifndef DEVICE_OPENCL_DIAGNOSIS_H
#define DEVICE_OPENCL_DIAGNOSIS_H

#include "device/opencl/api.h"

/* These append to the error message, each finding after a semicolon. */

/* The drivers that the loader is told of and that cannot be loaded. Returns how many it is told of. */
size_t opencl_explain_drivers(void);
/* For a platform that has no device. */
void opencl_explain_platform(cl_platform_id platform);
/* Returns whether the platform needs a cache folder that it cannot write. */
bool opencl_explain_cache(cl_platform_id platform);

#endif
