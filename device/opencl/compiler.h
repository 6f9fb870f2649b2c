/* The compiler in a device's OpenCL driver. */
#ifndef DEVICE_OPENCL_COMPILER_H
#define DEVICE_OPENCL_COMPILER_H

#include "device/opencl/session.h"

extern const kernel_compiler compiler_opencl;

/* Builds `binary`, or the request's source if that is NULL, and creates the kernel of its entry. */
ktune_status opencl_create_kernel(backend_session *session, const compile_request *request,
                                  const text *binary, cl_kernel *kernel, kernel_usage *used);

#endif
