/* Modules, buffers, launches and timing on the CUDA driver API. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "device/address_view.h"
#include "device/cuda/binary.h"
#include "device/cuda/interpreter/session.h"
#include "device/cuda/launch.h"
#include "device/cuda/store.h"
#include "device/cuda/texture_cache.h"
#include "device/stream_gate.h"

struct backend_session {
    CUcontext context;
    CUstream stream;
    bool owns_stream, owns_context;
    CUdevice device;
    CUevent start, stop;
    atomic_bool gate_open;
    unsigned long long context_id;
    cuda_store store;
    texture_cache textures;
};

struct backend_function {
    CUmodule module;
    CUfunction entry;
    unsigned long long context_id; /* when it was loaded */
    int64_t stack_bytes;
    struct {
        CUdeviceptr address;
        size_t bytes;
    } symbols[LAUNCH_MAX_ARGUMENTS];
};

/* Pushes the session's context. `leave` restores whatever was current on the caller's thread. */
static ktune_status enter(const backend_session *session)
{
    return cuda_check(cuda.CtxPushCurrent(session->context), "use the context");
}

static ktune_status leave(ktune_status outcome)
{
    CUcontext popped = NULL;
    cuda.CtxPopCurrent(&popped);
    return outcome;
}

static ktune_status finish(backend_session *session)
{
    atomic_store(&session->gate_open, true);
    TRY(enter(session));
    return leave(cuda_check(cuda.StreamSynchronize(session->stream), "finish the kernel"));
}

static backend_session *new_session(void)
{
    backend_session *session = calloc(1, sizeof *session);
    if (session)
        pthread_mutex_init(&session->textures.lock, NULL);
    return session;
}

/* If the application has reset the device, the driver's objects are gone already. */
static void release_helpers(backend_session *session)
{
    bool entered = (session->store.module || session->textures.newest) &&
                   cuda_context_id(session->context) == session->context_id && enter(session) == KTUNE_OK;
    texture_cache_clear(&session->textures, entered);
    pthread_mutex_destroy(&session->textures.lock);
    if (entered && session->store.module)
        cuda.ModuleUnload(session->store.module);
    if (entered)
        leave(KTUNE_OK);
}

static void close_session(backend_session *session)
{
    if (!session)
        return;
    if (session->owns_stream && !atomic_load(&session->gate_open))
        finish(session); /* the gate may still be reading the session */
    release_helpers(session);
    if (session->owns_stream && enter(session) == KTUNE_OK) {
        if (session->start)
            cuda.EventDestroy(session->start);
        if (session->stop)
            cuda.EventDestroy(session->stop);
        cuda.StreamDestroy(session->stream);
        leave(KTUNE_OK);
    }
    if (session->owns_context)
        cuda.PrimaryCtxRelease(session->device);
    free(session);
}

/* In the current context. */
static ktune_status create_stream(backend_session *session)
{
    atomic_init(&session->gate_open, true);
    TRY(cuda_check(cuda.StreamCreate(&session->stream, STREAM_NON_BLOCKING), "create a stream"));
    session->owns_stream = true;
    TRY(cuda_check(cuda.EventCreate(&session->start, 0), "create an event"));
    return cuda_check(cuda.EventCreate(&session->stop, 0), "create an event");
}

static ktune_status retain_primary_context(int index, backend_session *session)
{
    TRY(cuda_device(index, &session->device));
    TRY(cuda_retain_context(session->device, &session->context));
    session->owns_context = true;
    session->context_id = cuda_context_id(session->context);
    return KTUNE_OK;
}

static ktune_status start_session(int index, backend_session *session)
{
    TRY(retain_primary_context(index, session));
    TRY(enter(session));
    return leave(create_stream(session));
}

static int index_of(const void *native)
{
    CUdevice id = 0;
    for (int index = 0; cuda_device(index, &id) == KTUNE_OK; index++)
        if (id == *(const CUdevice *)native)
            return index;
    return -1;
}

static ktune_status open_session(int index, backend_session **result)
{
    backend_session *session = new_session();
    ktune_status status = session ? start_session(index, session) : FAIL_MEMORY();
    if (status)
        close_session(session);
    *result = status ? NULL : session;
    return status;
}

static ktune_status context_of(void *queue, const void *identity[2])
{
    CUcontext context = NULL;
    TRY(cuda_load());
    if (cuda_check(cuda.StreamGetCtx(queue, &context),
                   "find the stream's context (the default stream needs a current one)"))
        return KTUNE_INVALID_ARGUMENT;
    identity[0] = context;
    identity[1] = (const void *)(uintptr_t)cuda_context_id(context);
    return KTUNE_OK;
}

static ktune_status attach(void *queue, backend_session **result)
{
    const void *identity[2];
    TRY(context_of(queue, identity));
    if (!(*result = new_session()))
        return FAIL_MEMORY();
    (*result)->context = (CUcontext)identity[0];
    (*result)->context_id = cuda_context_id((*result)->context);
    (*result)->stream = queue;
    return KTUNE_OK;
}

static ktune_status start_beside(int index, backend_session *session)
{
    if (cuda.CtxGetDevice && cuda.CtxGetDevice(&session->device) == 0 && index_of(&session->device) != index)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the stream is on another device than the kernel");
    return create_stream(session);
}

static ktune_status open_beside(void *queue, int index, backend_session **result)
{
    backend_session *session = NULL;
    TRY(attach(queue, &session));
    ktune_status status = enter(session);
    if (status || (status = leave(start_beside(index, session))))
        close_session(session);
    *result = status ? NULL : session;
    return status;
}

/* Whether the stream has a context, which is on that device. */
static bool is_on_device(void *queue, int index)
{
    backend_session probe = {0};
    if (cuda.StreamGetCtx(queue, &probe.context) || enter(&probe))
        return false;
    bool is_there =
        !cuda.CtxGetDevice || (cuda.CtxGetDevice(&probe.device) == 0 && index_of(&probe.device) == index);
    leave(KTUNE_OK);
    return is_there;
}

static ktune_status adopt(void *queue, int index, backend_session **result)
{
    enum { LAST_DEFAULT_STREAM = 2 }; /* NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD */
    if (is_on_device(queue, index))
        return attach(queue, result);
    if ((uintptr_t)queue > LAST_DEFAULT_STREAM)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the stream is on another device than the kernel");
    backend_session *session = new_session();
    ktune_status status = session ? retain_primary_context(index, session) : FAIL_MEMORY();
    if (status)
        close_session(session);
    else
        session->stream = queue;
    *result = status ? NULL : session;
    return status;
}

static ktune_status enter_session(backend_session *session)
{
    return enter(session);
}

static void leave_session(backend_session *session)
{
    (void)session;
    leave(KTUNE_OK);
}

static bool is_capturing(backend_session *session)
{
    if (enter(session))
        return false;
    bool captures = cuda_may_be_capturing(session->stream);
    leave(KTUNE_OK);
    return captures;
}

static void *queue_of(backend_session *session)
{
    return session->stream;
}

static ktune_status read_resources(const backend_function *function, kernel_usage *used)
{
    const struct {
        int attribute;
        int64_t *field;
    } wanted[] = {{FUNCTION_REGISTERS, &used->registers},
                  {FUNCTION_SHARED, &used->shared_bytes},
                  {FUNCTION_LOCAL, &used->local_bytes},
                  {FUNCTION_MAX_THREADS, &used->max_threads}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        int answer = 0;
        TRY(cuda_check(
            cuda.FuncGetAttribute(&answer, (CUfunction_attribute)wanted[i].attribute, function->entry),
            "read the kernel's resources"));
        *wanted[i].field = answer;
    }
    return KTUNE_OK;
}

/* The driver compiles PTX here, so only here does the register cap apply to it, and do the errors of ptxas
 * show. A cubin ignores the options. */
static ktune_status load_image(const char *image, int64_t max_registers, CUmodule *module)
{
    char log[ERROR_CAPACITY] = "";
    CUjit_option options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES, JIT_MAX_REGISTERS};
    void *values[] = {log, (void *)sizeof log, (void *)(uintptr_t)max_registers};
    unsigned count = COUNT_OF(options) - (max_registers == 0);
    ktune_status status =
        cuda_check(cuda.ModuleLoadDataEx(module, image, count, options, values), "load the module");
    if (status != KTUNE_COMPILE_FAILED || !*log)
        return status;
    return FAIL(strstr(log, "uses too much") ? KTUNE_OUT_OF_RESOURCES : KTUNE_COMPILE_FAILED, "%s", log);
}

static ktune_status load_module(const device_properties *device, const compile_request *request,
                                const text *binary, backend_function *function, kernel_usage *used)
{
    cuda_binary parts = cuda_binary_read(binary, request->symbol_count);
    const char *names = parts.names;
    *used = parts.used;
    /* The driver reads a cubin in place, and so needs it aligned. */
    text aligned = {0};
    text_append(&aligned, parts.image, parts.image_bytes);
    ktune_status status =
        aligned.failed ? FAIL_MEMORY() : load_image(aligned.data, request->max_registers, &function->module);
    text_free(&aligned);
    TRY(status);
    TRY(cuda_check(cuda.ModuleGetFunction(&function->entry, function->module, names), "find the kernel"));
    for (size_t i = 0; i < request->symbol_count; i++) {
        names += strlen(names) + 1;
        TRY(cuda_check(cuda.ModuleGetGlobal(&function->symbols[i].address, &function->symbols[i].bytes,
                                            function->module, names),
                       "find a symbol"));
    }
    TRY(read_resources(function, used));
    function->stack_bytes = used->local_bytes;
    /* Allow all the remaining shared memory now, so that no launch needs another driver call. */
    if (!request->dynamic_shared ||
        device->shared_bytes <= MAXIMUM(device->static_shared_bytes, used->shared_bytes))
        return KTUNE_OK;
    return cuda_check(cuda.FuncSetAttribute(function->entry, FUNCTION_MAX_DYNAMIC_SHARED,
                                            (int)(device->shared_bytes - used->shared_bytes)),
                      "allow more shared memory");
}

static void unload(backend_session *session, backend_function *function)
{
    /* If the application has reset the device, the module is gone already. */
    if (function && function->module && cuda_context_id(session->context) == function->context_id &&
        enter(session) == KTUNE_OK) {
        cuda.ModuleUnload(function->module);
        leave(KTUNE_OK);
    }
    free(function);
}

static ktune_status load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    *result = NULL;
    backend_function *function = calloc(1, sizeof *function);
    if (!function)
        return FAIL_MEMORY();
    function->context_id = cuda_context_id(session->context);
    text compiled = {0};
    ktune_status status = KTUNE_OK;
    if (!binary && (status = request->compiler->compile(session, device, request, &compiled, used)))
        goto done;
    if ((status = enter(session)))
        goto done;
    CUstreamCaptureMode mode = cuda_exchange_capture_mode(CAPTURE_RELAXED);
    status = leave(load_module(device, request, binary ? binary : &compiled, function, used));
    cuda_exchange_capture_mode(mode);
done:
    text_free(&compiled);
    if (status)
        unload(session, function);
    else
        *result = function;
    return status;
}

static ktune_status check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit)
{
    size_t offset = 0, bytes = 0, declared = 0, widths[LAUNCH_MAX_ARGUMENTS];
    if (!cuda.FuncGetParamInfo) /* before CUDA 12.4 */
        return KTUNE_OK;
    CUresult result = 0;
    for (; (result = cuda.FuncGetParamInfo(function->entry, declared, &offset, &bytes)) == 0; declared++)
        if (declared < COUNT_OF(widths))
            widths[declared] = bytes;
    return result == CUDA_INVALID_VALUE ? launch_check_widths(widths, declared, arguments, count, culprit)
                                        : KTUNE_OK;
}

static ktune_status allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    CUdeviceptr address = 0;
    TRY(enter(session));
    CUstreamCaptureMode mode = cuda_exchange_capture_mode(CAPTURE_RELAXED);
    CUresult result = cuda.MemAlloc(&address, bytes);
    cuda_exchange_capture_mode(mode);
    TRY(leave(cuda_check(result, "allocate a buffer")));
    buffer->address = address;
    return KTUNE_OK;
}

static void release(backend_session *session, device_buffer buffer)
{
    if (enter(session) == KTUNE_OK) {
        cuda.MemFree(buffer.address);
        leave(KTUNE_OK);
    }
}

static ktune_status write_buffer(backend_session *session, device_buffer buffer, size_t offset,
                                 const void *data, size_t bytes)
{
    TRY(enter(session));
    CUresult result = bytes ? cuda.MemcpyHtoDAsync(buffer.address + offset, data, bytes, session->stream) : 0;
    TRY(leave(cuda_check(result, "write a buffer")));
    return finish(session);
}

static ktune_status read_buffer(backend_session *session, device_buffer buffer, size_t offset, void *data,
                                size_t bytes)
{
    TRY(enter(session));
    CUresult result = bytes ? cuda.MemcpyDtoHAsync(data, buffer.address + offset, bytes, session->stream) : 0;
    TRY(leave(cuda_check(result, "read a buffer")));
    return finish(session);
}

static ktune_status fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes)
{
    TRY(enter(session));
    return leave(bytes ? cuda_check(cuda.MemsetD8Async(buffer.address, byte, bytes, queue), "fill a buffer")
                       : KTUNE_OK);
}

static ktune_status copy(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes)
{
    TRY(enter(session));
    return leave(
        bytes ? cuda_check(cuda.MemcpyDtoDAsync(to.address, from.address, bytes, queue), "copy a buffer")
              : KTUNE_OK);
}

static ktune_status set_symbol(backend_session *session, void *queue, backend_function *function,
                               size_t index, device_buffer from, size_t bytes)
{
    if (bytes > function->symbols[index].bytes)
        return FAIL(KTUNE_INVALID_INPUT, "a buffer of %zu bytes does not fit its symbol, which has %zu",
                    bytes, function->symbols[index].bytes);
    return copy(session, queue, (device_buffer){function->symbols[index].address}, from, bytes);
}

static ktune_status prepare_store(backend_session *session)
{
    TRY(enter(session));
    return leave(cuda_store_load(&session->store));
}

static ktune_status store(backend_session *session, void *queue, device_buffer to, const void *data,
                          size_t bytes)
{
    TRY(enter(session));
    return leave(cuda_store_enqueue(&session->store, queue, to.address, data, bytes));
}

static ktune_status borrow_texture(backend_session *session, void *queue, const ktune_texture *description,
                                   device_buffer buffer, backend_texture **texture, uint64_t *handle)
{
    TRY(enter(session));
    TRY(leave(texture_cache_borrow(&session->textures, queue, description, buffer.address, texture)));
    *handle = (*texture)->made.handle;
    return KTUNE_OK;
}

static ktune_status update_texture(backend_session *session, backend_texture *texture)
{
    TRY(enter(session));
    return leave(cuda_texture_update(&texture->made, texture->stream));
}

static void return_texture(backend_session *session, backend_texture *texture, bool keep)
{
    if (enter(session) == KTUNE_OK) {
        texture_cache_return(&session->textures, texture, keep);
        leave(KTUNE_OK);
    }
}

static ktune_status launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request)
{
    TRY(enter(session));
    return leave(cuda_launch(function->entry, function->stack_bytes, queue, request));
}

static ktune_status make_tensor_map(backend_session *session, const ktune_tensor_map *description,
                                    uint64_t address, void *map)
{
    TRY(enter(session));
    return leave(cuda_make_tensor_map(description, address, map));
}

static ktune_status timer_start(backend_session *session)
{
    TRY(enter(session));
    atomic_store(&session->gate_open, false);
    /* A launch that blocks would sit behind the gate until that opens by itself. */
    CUresult result = cuda_launches_block()
                          ? 0
                          : cuda.LaunchHostFunc(session->stream, stream_gate_wait, &session->gate_open);
    return leave(
        cuda_check(result ? result : cuda.EventRecord(session->start, session->stream), "start the timer"));
}

static ktune_status timer_stop(backend_session *session, double *milliseconds)
{
    float elapsed = 0;
    TRY(enter(session));
    CUresult result = cuda.EventRecord(session->stop, session->stream);
    ktune_status status = finish(session); /* cuEventElapsedTime may not report a kernel's fault */
    if (status)
        goto done;
    status = cuda_check(result ? result : cuda.EventElapsedTime(&elapsed, session->start, session->stop),
                        "read the timer");
done:
    *milliseconds = elapsed;
    return leave(status);
}

static ktune_status await_start(backend_session *session)
{
    (void)session; /* the code exists before the launch call returns */
    return KTUNE_OK;
}

const backend backend_cuda = {
    .name = "cuda",
    .language = "cuda",
    .count = cuda_count,
    .describe = cuda_describe,
    .describe_native = cuda_describe_native,
    .index_of = index_of,
    .device_of_address = cuda_device_of_address,
    .warn_before_tuning = cuda_warn_before_tuning,
    .sanitizer = &sanitizer_cuda,
    .interpreter = &ptx_interpreter,
    .open = open_session,
    .attach = attach,
    .open_beside = open_beside,
    .adopt = adopt,
    .enter = enter_session,
    .leave = leave_session,
    .is_capturing = is_capturing,
    .context_of = context_of,
    .close = close_session,
    .queue = queue_of,
    .code_bytes = cuda_binary_code_bytes,
    .load = load,
    .unload = unload,
    .check_arguments = check_arguments,
    .has_addresses = true,
    .allocate = allocate,
    .view = address_view,
    .release_view = address_release_view,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .fill = fill,
    .copy = copy,
    .set_symbol = set_symbol,
    .launch = launch,
    .store = store,
    .prepare_store = prepare_store,
    .borrow_texture = borrow_texture,
    .update_texture = update_texture,
    .return_texture = return_texture,
    .make_tensor_map = make_tensor_map,
    .timer_start = timer_start,
    .timer_stop = timer_stop,
    .await_start = await_start,
    .finish = finish,
};
