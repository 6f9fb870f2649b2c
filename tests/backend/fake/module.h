/* What a launch needs to know of a module and its functions. */
#ifndef TESTS_BACKEND_FAKE_MODULE_H
#define TESTS_BACKEND_FAKE_MODULE_H

#include "tests/backend/fake/fake.h"

struct cuda_module {
    int max_registers; /* that PTX was compiled with; 0 for no cap */
    CUdeviceptr table;
    ptx_module *code;     /* NULL unless the interpreter can run it */
    bool has_interpreted; /* a function */
    size_t length;
    char image[];
};

struct cuda_function {
    CUmodule module;
    const fake_kernel *kernel;
    int max_dynamic_shared;
    bool allows_large_clusters;
    ptx_function *entry; /* NULL unless it is interpreted */
    fake_kernel interpreted;
};

static inline size_t width_of(const fake_kernel *kernel, size_t index)
{
    return kernel->widths[index] == 'W' ? kernel->wide_bytes : (size_t)(kernel->widths[index] - '0');
}

#endif
