#include "device/cuda/interpreter/session.h"

#include <stdlib.h>
#include <string.h>

#include "device/cuda/binary.h"
#include "device/cuda/interpreter/heap.h"
#include "device/cuda/interpreter/tensor_map.h"
#include "device/nvidia.h"

typedef struct ptx_session {
    ptx_heap heap;
    interpreter_task *task;
} ptx_session;

typedef struct loaded_kernel {
    ptx_module *module;
    ptx_function *entry;
    int64_t registers;
    ptx_variable *symbols[LAUNCH_MAX_ARGUMENTS];
} loaded_kernel;

static ptx_session *session_of(backend_session *session)
{
    return (ptx_session *)session;
}

static ptx_heap *heap_of(backend_session *session)
{
    return &session_of(session)->heap;
}

static ktune_status open_session(int index, backend_session **result)
{
    ptx_session *session = calloc(1, sizeof *session);
    (void)index;
    if (!(*result = (backend_session *)session))
        return FAIL_MEMORY();
    return KTUNE_OK;
}

static void close_session(backend_session *session)
{
    if (session)
        heap_free(heap_of(session));
    free(session);
}

static void assign(backend_session *session, interpreter_task *task)
{
    session_of(session)->task = task;
}

static void *queue_of(backend_session *session)
{
    return session;
}

/* All work is done as it is enqueued. */
static ktune_status finish(backend_session *session)
{
    (void)session;
    return KTUNE_OK;
}

/* ---- Kernels ---- */

static void unload(backend_session *session, backend_function *function)
{
    (void)session;
    if (function)
        ptx_module_close(((loaded_kernel *)function)->module);
    free(function);
}

static ktune_status read_binary(const compile_request *request, const text *binary, loaded_kernel *kernel,
                                kernel_usage *used)
{
    cuda_binary parts = cuda_binary_read(binary, request->symbol_count);
    const char *name = parts.names;
    *used = parts.used;
    kernel->registers = used->registers;
    TRY(ptx_module_open(parts.ptx, &kernel->module));
    TRY(ptx_module_entry(kernel->module, name, &kernel->entry));
    for (size_t i = 0; i < request->symbol_count; i++) {
        name += strlen(name) + 1;
        if (!(kernel->symbols[i] = ptx_module_variable(kernel->module, name)) || !kernel->symbols[i]->data)
            return FAIL(KTUNE_NOT_FOUND, "the PTX has no variable named %s", name);
    }
    return KTUNE_OK;
}

static ktune_status load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    text compiled = {0};
    loaded_kernel *kernel = calloc(1, sizeof *kernel);
    ktune_status status = kernel ? KTUNE_OK : FAIL_MEMORY();
    if (status || (!binary && (status = request->compiler->compile(NULL, device, request, &compiled, used))))
        goto done;
    status = read_binary(request, binary ? binary : &compiled, kernel, used);
    if (status == KTUNE_INVALID_INPUT || status == KTUNE_NOT_FOUND)
        status = FAIL_AT(KTUNE_UNDECIDED, "the interpreter cannot read the compiler's output: ");
done:
    text_free(&compiled);
    if (status)
        unload(session, (backend_function *)kernel);
    *result = status ? NULL : (backend_function *)kernel;
    return status;
}

static ktune_status check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit)
{
    const ptx_function *entry = ((loaded_kernel *)function)->entry;
    size_t passed = 0;
    for (size_t i = 0; i < count; i++)
        passed += arguments[i].kind != ARGUMENT_SHARED;
    *culprit = count;
    if (passed != entry->parameter_count)
        return FAIL(KTUNE_INVALID_INPUT, "the kernel takes %u arguments, and the stage passes %zu",
                    entry->parameter_count, passed);
    const ptx_slot *slot = entry->slots.items;
    for (*culprit = 0; *culprit < count; ++*culprit)
        if (arguments[*culprit].kind != ARGUMENT_SHARED && (slot++)->bytes != arguments[*culprit].bytes)
            return FAIL(KTUNE_INVALID_INPUT,
                        "the kernel's parameter is %u bytes wide, and the stage passes %zu", slot[-1].bytes,
                        arguments[*culprit].bytes);
    return KTUNE_OK;
}

static ktune_status launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request)
{
    loaded_kernel *kernel = (loaded_kernel *)function;
    interpreter_task plain = {0}, *task = session_of(session)->task ? session_of(session)->task : &plain;
    (void)queue;
    TRY(check_arguments(function, request->arguments, request->argument_count, &(size_t){0}));
    if (task->has_run_part)
        return KTUNE_OK;
    task->has_run_part =
        task->may_run_part && (double)request->grid[0] * request->grid[1] * request->grid[2] > PART_BLOCKS;
    char *parameters = calloc(kernel->entry->parameter_bytes + 1, 1);
    if (!parameters)
        return FAIL_MEMORY();
    ptx_launch run = {.module = kernel->module,
                      .entry = kernel->entry,
                      .parameters = parameters,
                      .memory = heap_memory(heap_of(session)),
                      .max_steps = task->max_steps,
                      .registers = kernel->registers,
                      .seed = task->seed,
                      .found = task->found,
                      .watch = task->watch,
                      .runs_part = task->has_run_part,
                      .is_cooperative = request->cooperative};
    memcpy(run.cluster, request->cluster, sizeof run.cluster);
    memcpy(run.grid, request->grid, sizeof run.grid);
    memcpy(run.block, request->block, sizeof run.block);
    const ptx_slot *slot = kernel->entry->slots.items;
    for (const launch_argument *next = request->arguments;
         next < request->arguments + request->argument_count; next++) {
        if (next->kind == ARGUMENT_SHARED)
            run.dynamic_shared_bytes += next->bytes;
        else
            memcpy(parameters + slot++->offset, next->data, next->bytes);
    }
    ktune_status status = task->counts  ? ptx_count(&run, task->counts, &task->steps)
                          : task->found ? ptx_run_checked(&run, &task->steps)
                                        : ptx_run(&run, &task->steps);
    free(parameters);
    return status;
}

/* ---- Buffers ---- */

static ktune_status allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    return heap_allocate(heap_of(session), bytes, NULL, &buffer->address);
}

static ktune_status allocate_lazily(backend_session *session, size_t bytes, buffer_source source,
                                    device_buffer *buffer)
{
    return heap_allocate(heap_of(session), bytes, &source, &buffer->address);
}

static void name_buffer(backend_session *session, device_buffer buffer, const char *name)
{
    heap_name(heap_of(session), buffer.address, name);
}

static ktune_status view(device_buffer whole, size_t offset, size_t bytes, device_buffer *part)
{
    (void)bytes;
    part->address = whole.address + offset;
    return KTUNE_OK;
}

static void release_view(device_buffer part)
{
    (void)part;
}

static void release(backend_session *session, device_buffer buffer)
{
    heap_release(heap_of(session), buffer.address);
}

static ktune_status write_buffer(backend_session *session, device_buffer buffer, size_t offset,
                                 const void *data, size_t bytes)
{
    char *to = NULL;
    TRY(bytes ? heap_reach(heap_of(session), buffer.address + offset, bytes, &to) : KTUNE_OK);
    if (to)
        memmove(to, data, bytes);
    return KTUNE_OK;
}

static ktune_status read_buffer(backend_session *session, device_buffer buffer, size_t offset, void *data,
                                size_t bytes)
{
    char *from = NULL;
    TRY(bytes ? heap_reach(heap_of(session), buffer.address + offset, bytes, &from) : KTUNE_OK);
    if (from)
        memmove(data, from, bytes);
    return KTUNE_OK;
}

static ktune_status fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes)
{
    (void)queue;
    return bytes ? heap_fill(heap_of(session), buffer.address, byte, bytes) : KTUNE_OK;
}

static ktune_status copy(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes)
{
    char *data = NULL;
    (void)queue;
    TRY(bytes ? heap_reach(heap_of(session), to.address, bytes, &data) : KTUNE_OK);
    return read_buffer(session, from, 0, data, bytes);
}

static ktune_status set_symbol(backend_session *session, void *queue, backend_function *function,
                               size_t index, device_buffer from, size_t bytes)
{
    const ptx_variable *symbol = ((loaded_kernel *)function)->symbols[index];
    (void)queue;
    if (bytes > symbol->bytes)
        return FAIL(KTUNE_INVALID_INPUT, "a buffer of %zu bytes does not fit its symbol, which has %zu",
                    bytes, symbol->bytes);
    return read_buffer(session, from, 0, symbol->data, bytes);
}

static ktune_status borrow_texture(backend_session *session, void *queue, const ktune_texture *description,
                                   device_buffer buffer, backend_texture **texture, uint64_t *handle)
{
    (void)queue;
    TRY(heap_add_texture(heap_of(session), description, buffer.address, handle));
    *texture = (backend_texture *)(uintptr_t)*handle;
    return KTUNE_OK;
}

static ktune_status update_texture(backend_session *session, backend_texture *texture)
{
    return heap_update_texture(heap_of(session), (uintptr_t)texture);
}

static void return_texture(backend_session *session, backend_texture *texture, bool keep)
{
    (void)keep;
    heap_release(heap_of(session), (uintptr_t)texture);
}

static ktune_status make_tensor_map(backend_session *session, const ktune_tensor_map *description,
                                    uint64_t address, void *map)
{
    _Static_assert((int)MAP_BYTES == (int)TENSOR_MAP_BYTES, "a kernel takes it in place of the driver's");
    (void)session;
    ptx_tensor_map_describe(description, address, map);
    return KTUNE_OK;
}

static const backend interpreted = {
    .name = "cuda",
    .language = "cuda",
    .interpreter = &ptx_interpreter,
    .open = open_session,
    .close = close_session,
    .queue = queue_of,
    .load = load,
    .unload = unload,
    .check_arguments = check_arguments,
    .has_addresses = true,
    .allocate = allocate,
    .view = view,
    .release_view = release_view,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .fill = fill,
    .copy = copy,
    .set_symbol = set_symbol,
    .launch = launch,
    .borrow_texture = borrow_texture,
    .update_texture = update_texture,
    .return_texture = return_texture,
    .make_tensor_map = make_tensor_map,
    .await_start = finish,
    .finish = finish,
};

const interpreter ptx_interpreter = {&interpreted,    nvidia_unit_rates, assign,        name_buffer,
                                     allocate_lazily, "cuda:0",          "profile:h100"};
