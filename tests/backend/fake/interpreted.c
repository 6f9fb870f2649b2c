/* Runs the real compilers' kernels in ktune's interpreter. That cannot read a cubin, but ktune keeps the PTX
 * right behind it. */
#include <elf.h>
#include <string.h>

#include "tests/backend/fake/fake.h"

static const double STEP_MICROSECONDS =
    0.1; /* about what it takes the host, so that a sweep keeps to its time */

static const char *find_ptx(const char *image, size_t length)
{
    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return strstr(image, ".address_size") ? image : NULL;
    const Elf64_Ehdr *header = (const void *)image;
    return image + MAXIMUM(length, header->e_phoff + (size_t)header->e_phnum * header->e_phentsize);
}

ptx_module *fake_read_code(const char *image, size_t length, const void *owner)
{
    const char *ptx = fake_setting("FAKE_CUDA_INTERPRET", 1) > 0 ? find_ptx(image, length) : NULL;
    ptx_module *code = NULL;
    if (ptx && ptx_module_open(ptx, &code))
        fake_violation(error_message());
    for (size_t i = 0; code && i < code->variables.count; i++) {
        ptx_variable *variable = &code->variables.items[i];
        if (variable->data && variable->bytes)
            variable->data = memcpy(fake_resolve(fake_allocate(variable->bytes, owner), variable->bytes),
                                    variable->data, variable->bytes);
    }
    return code;
}

static CUresult interpret(const kernel_call *call, double *microseconds)
{
    ptx_launch launch = {.module = call->code,
                         .entry = call->entry,
                         .dynamic_shared_bytes = call->shared_bytes,
                         .parameters = (const char *)call->wide,
                         .memory = {fake_find_region, fake_find_texture, NULL, NULL},
                         .is_cooperative = call->is_cooperative};
    uint64_t steps = 0;
    memcpy(launch.grid, call->grid, sizeof launch.grid);
    memcpy(launch.block, call->block, sizeof launch.block);
    memcpy(launch.cluster, call->cluster, sizeof launch.cluster);
    ktune_status status = ptx_run(&launch, &steps);
    *microseconds += STEP_MICROSECONDS * (double)steps;
    if (status && status != KTUNE_KERNEL_FAULT)
        fake_violation(error_message());
    return status ? CUDA_ILLEGAL_ADDRESS : 0;
}

fake_kernel fake_interpreted_kernel(const ptx_module *code, const ptx_function *entry)
{
    fake_kernel kernel = {entry->name, .max_threads = entry->max_threads ? (int)entry->max_threads : 1024,
                          .run = interpret};
    for (const ptx_variable *own = code->variables.items; own < code->variables.items + code->variables.count;
         own++)
        kernel.shared_bytes +=
            own->space == SPACE_SHARED && own->address && !own->is_dynamic ? (int)own->bytes : 0;
    return kernel;
}
