/* Modules and their functions. An image is a real cubin, or the text that the test-only NVRTC
 * writes, or PTX. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/backend/fake/module.h"

enum { FEW_REGISTERS = 16 };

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

/* Refuses what NVRTC leaves to ptxas: the instruction `no_such_instruction`, and the kernel `large_shared`.
 */
static CUresult compile_ptx(const char *ptx, char *log, size_t log_bytes)
{
    const char *error = NULL;
    if (strstr(ptx, "no_such_instruction"))
        error = "ptxas application ptx input, line 20; error   : Not a name of any known instruction";
    else if (strstr(ptx, "large_shared"))
        error = "ptxas error   : Entry function 'large_shared' uses too much shared data";
    if (error && log)
        snprintf(log, log_bytes, "%s", error);
    return error ? CUDA_INVALID_PTX : 0;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                            void **values)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    fake_forbid_in_capture();
    void *given[JIT_ERROR_LOG_BYTES + 1] = {0};
    for (unsigned i = 0; i < count; i++) {
        if (options[i] > JIT_ERROR_LOG_BYTES || !values[i])
            return CUDA_INVALID_VALUE;
        given[options[i]] = values[i];
    }
    size_t length = 0;
    CUresult result = measure_image(image, &length);
    bool is_ptx = strstr(image, ".target");
    if (!result && is_ptx)
        result = compile_ptx(image, given[JIT_ERROR_LOG], (size_t)given[JIT_ERROR_LOG_BYTES]);
    if (result)
        return result;
    *module = object_create(OBJECT_MODULE, sizeof **module + length, NULL);
    (*module)->max_registers = is_ptx ? (int)(intptr_t)given[JIT_MAX_REGISTERS] : 0;
    (*module)->table = fake_allocate(TABLE_BYTES, *module);
    (*module)->length = length;
    memcpy((*module)->image, image, length);
    (*module)->code = fake_read_code(image, length, *module);
    return 0;
}

void fake_release_module(CUmodule module)
{
    ptx_module_close(module->code);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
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
    CUfunction made = *function = object_create(OBJECT_FUNCTION, sizeof **function, module);
    if (module->code && (!kernel->name || fake_setting("FAKE_CUDA_INTERPRET", 1) > 1)) {
        ktune_status status = ptx_module_entry(module->code, name, &made->entry);
        if (status == KTUNE_NOT_FOUND)
            return SYMBOL_NOT_FOUND;
        if (status || made->entry->parameter_bytes > MAX_WIDE_BYTES)
            fake_violation(status ? error_message() : "the kernel's parameters are too large");
        made->interpreted = fake_interpreted_kernel(module->code, made->entry);
        kernel = &made->interpreted;
        module->has_interpreted = true;
    }
    made->module = module;
    made->kernel = kernel;
    made->max_dynamic_shared = STATIC_SHARED_LIMIT - kernel->shared_bytes;
    return 0;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    if (!module_holds(module, name))
        return SYMBOL_NOT_FOUND;
    if (module->has_interpreted) {
        const ptx_variable *variable = ptx_module_variable(module->code, name);
        if (!variable || !variable->data)
            return SYMBOL_NOT_FOUND;
        *address = fake_address_of(variable->data);
        *bytes = variable->bytes;
        return 0;
    }
    /* No imitated kernel reads any other, so it gets all of constant memory. */
    *bytes = strcmp(name, "table") == 0 ? TABLE_BYTES : 1 << 16;
    *address = strcmp(name, "table") == 0 ? module->table : fake_allocate(*bytes, module);
    return 0;
}

CUresult cuFuncGetAttribute(int *answer, CUfunction_attribute attribute, CUfunction function)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_FUNCTION, function);
    const fake_kernel *kernel = function->kernel;
    int registers = kernel->registers ? kernel->registers : FEW_REGISTERS,
        cap = function->module->max_registers;
    const int known[] = {kernel->max_threads, kernel->shared_bytes, 0, kernel->stack_bytes,
                         cap && cap < registers ? cap : registers};
    if (attribute >= sizeof known / sizeof *known)
        return CUDA_INVALID_VALUE;
    *answer = known[attribute];
    return 0;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int setting)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_FUNCTION, function);
    if (attribute == FUNCTION_ALLOWS_LARGE_CLUSTERS && fake_capability() >= 90) {
        function->allows_large_clusters = setting;
        return 0;
    }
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
    if (function->entry) {
        if (index >= function->entry->parameter_count)
            return CUDA_INVALID_VALUE;
        *offset = function->entry->slots.items[index].offset;
        *bytes = function->entry->slots.items[index].bytes;
        return 0;
    }
    if (!widths)
        return NOT_SUPPORTED;
    if (index >= strlen(widths))
        return CUDA_INVALID_VALUE;
    *offset = *bytes = 0;
    for (size_t i = 0; i <= index; i++) {
        size_t width = width_of(function->kernel, i), alignment = width < 8 ? width : 8;
        *offset = (*offset + *bytes + alignment - 1) / alignment * alignment;
        *bytes = width;
    }
    return 0;
}
