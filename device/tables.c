/* The backends and the compilers. */
#include <string.h>

#include "device/backend.h"
#include "device/cuda/compiler.h"
#include "device/hip/compiler.h"
#include "device/opencl/compiler.h"
#include "device/vulkan/compiler.h"

/* The default device is sought in this order. A new backend goes last, so that a program keeps its device. */
const backend *const backends[] = {&backend_cuda, &backend_opencl, &backend_hip, &backend_vulkan, NULL};

const kernel_compiler *const compiler_table[] = {&compiler_cuda_auto,
                                                 &compiler_nvrtc,
                                                 &compiler_nvcc,
                                                 &compiler_hiprtc,
                                                 &compiler_opencl,
                                                 &compiler_glslc,
                                                 NULL};

const backend *backend_named(const char *name)
{
    for (size_t i = 0; backends[i]; i++)
        if (strcmp(backends[i]->name, name) == 0)
            return backends[i];
    return NULL;
}

const kernel_compiler *backend_compiler(const backend *owner)
{
    for (size_t i = 0; compiler_table[i]; i++)
        if (strcmp(compiler_table[i]->backend, owner->name) == 0)
            return compiler_table[i];
    return NULL;
}
