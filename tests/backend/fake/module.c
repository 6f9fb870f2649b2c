/* Modules, their functions, and launches. An image is a real cubin, or the text that the test-only NVRTC
 * writes, or PTX; all that is read from one is which names it holds. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tests/backend/fake/fake.h"

struct cuda_module {
    CUdeviceptr table;
    size_t length;
    char image[];
};

struct cuda_function {
    CUmodule module;
    const fake_kernel *kernel;
    int max_dynamic_shared;
};

static CUresult measure_image(const char *image, size_t *length)
{
    static const char fake_cubin[] = "// sm_";
    if (strncmp(image, ELFMAG, SELFMAG) != 0) {
        *length = strlen(image);
        if (strncmp(image, fake_cubin, strlen(fake_cubin)) == 0)
            return strtol(image + strlen(fake_cubin), NULL, 10) == fake_capability() ? 0 : NO_BINARY_FOR_GPU;
        return strstr(image, ".target") ? 0 : CUDA_INVALID_IMAGE;
    }
    if ((uintptr_t)image % _Alignof(Elf64_Ehdr))
        fake_violation("the cubin is not aligned");
    const Elf64_Ehdr *header = (const void *)image;
    *length = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return header->e_machine == EM_CUDA ? 0 : CUDA_INVALID_IMAGE;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    size_t length = 0;
    CUresult result = measure_image(image, &length);
    if (result)
        return result;
    *module = object_create(OBJECT_MODULE, sizeof **module + length, NULL);
    (*module)->table = fake_allocate(TABLE_BYTES, *module);
    (*module)->length = length;
    memcpy((*module)->image, image, length);
    return 0;
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER(NEEDS_CONTEXT);
    CUresult result = fake_drain();
    object_destroy(OBJECT_MODULE, module);
    return result;
}

static bool module_holds(CUmodule module, const char *name)
{
    object_require(OBJECT_MODULE, module);
    return memmem(module->image, module->length, name, strlen(name));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    if (!module_holds(module, name))
        return SYMBOL_NOT_FOUND;
    const fake_kernel *kernel = fake_find_kernel(name);
    *function = object_create(OBJECT_FUNCTION, sizeof **function, module);
    **function = (struct cuda_function){module, kernel, STATIC_SHARED_LIMIT - kernel->shared_bytes};
    return 0;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    if (!module_holds(module, name) || strcmp(name, "table") != 0)
        return SYMBOL_NOT_FOUND;
    *address = module->table;
    *bytes = TABLE_BYTES;
    return 0;
}

CUresult cuFuncGetAttribute(int *answer, CUfunction_attribute attribute, CUfunction function)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_FUNCTION, function);
    const int known[] = {function->kernel->max_threads, function->kernel->shared_bytes, 0, 0, 16};
    if (attribute >= sizeof known / sizeof *known)
        return CUDA_INVALID_VALUE;
    *answer = known[attribute];
    return 0;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int setting)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_FUNCTION, function);
    if (attribute != FUNCTION_MAX_DYNAMIC_SHARED || setting < 0 ||
        setting > fake_shared_opt_in() - function->kernel->shared_bytes)
        return CUDA_INVALID_VALUE;
    function->max_dynamic_shared = setting;
    return 0;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    ENTER(NEEDS_INIT);
    object_require(OBJECT_FUNCTION, function);
    const char *widths = function->kernel->widths;
    if (!widths)
        return NOT_SUPPORTED;
    if (index >= strlen(widths))
        return CUDA_INVALID_VALUE;
    *offset = *bytes = 0;
    for (size_t i = 0; i <= index; i++) {
        size_t width = (size_t)(widths[i] - '0');
        *offset = (*offset + *bytes + width - 1) / width * width;
        *bytes = width;
    }
    return 0;
}

static CUresult run_kernel(const operation *self, double *microseconds)
{
    *microseconds = 5;
    CUresult result = self->kernel->run ? self->kernel->run(&self->call, microseconds) : 0;
    *microseconds = fault_count_launch(*microseconds);
    if (fake_setting("FAKE_CUDA_SLEEP", 0) > 0)
        clock_sleep(fake_setting("FAKE_CUDA_SLEEP", 0) * *microseconds * 1e-6);
    return result;
}

static bool within_limits(const kernel_call *call, const struct cuda_function *function)
{
    static const unsigned max_grid[] = {INT32_MAX, 65535, 65535}, max_block[] = {1024, 1024, 64};
    for (int axis = 0; axis < 3; axis++)
        if (call->grid[axis] - 1 >= max_grid[axis] || call->block[axis] - 1 >= max_block[axis])
            return false;
    return call->block[0] * call->block[1] * call->block[2] <= (unsigned)function->kernel->max_threads &&
           call->shared_bytes <= (unsigned)function->max_dynamic_shared;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_FUNCTION, function);
    kernel_call call = {.grid = {grid_x, grid_y, grid_z},
                        .block = {block_x, block_y, block_z},
                        .shared_bytes = shared_bytes,
                        .table = function->module->table};
    if (extra || !within_limits(&call, function))
        return CUDA_INVALID_VALUE;
    const char *widths = function->kernel->widths;
    for (size_t i = 0; widths && widths[i]; i++)
        memcpy(&call.parameters[i], parameters[i], (size_t)(widths[i] - '0'));
    return fake_enqueue(stream, (operation){.run = run_kernel, .kernel = function->kernel, .call = call});
}
