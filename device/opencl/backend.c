/* Programs, buffers, launches and timing on OpenCL. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/opencl/compiler.h"
#include "device/opencl/pocl.h"

struct backend_function {
    cl_kernel kernel;
    int64_t static_shared, shared_limit;
    pthread_mutex_t lock; /* a kernel's arguments are shared state */
    /* The scalars of 4 or 8 bytes that the kernel holds. Buffers are always set again, since a driver may
     * reuse a handle. */
    uint8_t held_bytes[LAUNCH_MAX_ARGUMENTS]; /* 0 for none */
    uint64_t scalars[LAUNCH_MAX_ARGUMENTS];
};

static void forget_event(cl_event *event)
{
    if (*event)
        opencl.ReleaseEvent(*event);
    *event = NULL;
}

static void open_gate(backend_session *session)
{
    if (!session->gate)
        return;
    session->gate_opened = clock_seconds();
    opencl.SetUserEventStatus(session->gate, CL_COMPLETE);
    forget_event(&session->gate);
}

static void close_session(backend_session *session)
{
    if (!session)
        return;
    open_gate(session);
    forget_event(&session->first);
    forget_event(&session->last);
    for (size_t i = 0; i < COUNT_OF(session->kept); i++)
        if (session->kept[i].program)
            opencl.ReleaseProgram(session->kept[i].program);
    if (session->queue && session->owns_queue)
        opencl.ReleaseCommandQueue(session->queue);
    if (session->context)
        opencl.ReleaseContext(session->context);
    free(session);
}

static int index_of(const void *native)
{
    cl_device_id id = NULL;
    for (int index = 0; opencl_device(index, &id) == KTUNE_OK; index++)
        if (id == *(const cl_device_id *)native)
            return index;
    return -1;
}

static ktune_status open_session_with(int index, cl_command_queue_properties properties,
                                      backend_session **result)
{
    cl_device_id device = NULL;
    TRY(opencl_device(index, &device));
    backend_session *session = calloc(1, sizeof *session);
    if (!session)
        return FAIL_MEMORY();
    cl_int code = CL_SUCCESS;
    *session = (backend_session){.device = device,
                                 .context = opencl.CreateContext(NULL, 1, &device, NULL, NULL, &code),
                                 .owns_queue = true};
    if (code == CL_SUCCESS)
        session->queue = opencl.CreateCommandQueue(session->context, device, properties, &code);
    if (opencl_check(code, "open the device")) {
        if (code == CL_INVALID_DEVICE || code == CL_DEVICE_NOT_AVAILABLE)
            error_append("; another process may hold it in exclusive mode");
        close_session(session);
        return KTUNE_DEVICE_FAILED;
    }
    *result = session;
    return KTUNE_OK;
}

static ktune_status open_session(int index, backend_session **result)
{
    return open_session_with(index, CL_QUEUE_PROFILING_ENABLE, result);
}

static ktune_status context_of(void *queue, const void *identity[2])
{
    TRY(opencl_load());
    cl_command_queue_properties properties = 0;
    TRY(opencl_check(
        opencl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), (void *)&identity[0], NULL),
        "use the queue"));
    TRY(opencl_check(
        opencl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), (void *)&identity[1], NULL),
        "use the queue"));
    TRY(opencl_check(
        opencl.GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL),
        "use the queue"));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return FAIL(KTUNE_INVALID_ARGUMENT, "stages run in order, so the queue must be an in-order one");
    return KTUNE_OK;
}

static ktune_status attach(void *queue, backend_session **result)
{
    const void *identity[2];
    TRY(context_of(queue, identity));
    if (!(*result = calloc(1, sizeof **result)))
        return FAIL_MEMORY();
    **result = (backend_session){
        .device = (cl_device_id)identity[1], .context = (cl_context)identity[0], .queue = queue};
    opencl.RetainContext((*result)->context);
    return KTUNE_OK;
}

static ktune_status attach_on(void *queue, int index, backend_session **result)
{
    TRY(attach(queue, result));
    if (index_of((const void *)&(*result)->device) == index)
        return KTUNE_OK;
    close_session(*result);
    return FAIL(KTUNE_INVALID_ARGUMENT, "the queue is on another device than the kernel");
}

static ktune_status adopt(void *queue, int index, backend_session **result)
{
    return queue ? attach_on(queue, index, result) : open_session_with(index, 0, result);
}

static ktune_status open_beside(void *queue, int index, backend_session **result)
{
    backend_session *session = NULL;
    cl_int code = CL_SUCCESS;
    TRY(attach_on(queue, index, &session));
    session->queue =
        opencl.CreateCommandQueue(session->context, session->device, CL_QUEUE_PROFILING_ENABLE, &code);
    session->owns_queue = true;
    ktune_status status = opencl_check(code, "create a queue");
    if (status)
        close_session(session);
    *result = status ? NULL : session;
    return status;
}

static void *queue_of(backend_session *session)
{
    return session->queue;
}

static ktune_status load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    if (request->symbol_count)
        return FAIL(KTUNE_INVALID_INPUT,
                    "OpenCL cannot set a symbol; pass the buffer as a __constant argument");
    backend_function *function = calloc(1, sizeof *function);
    if (!function)
        return FAIL_MEMORY();
    ktune_status status = opencl_create_kernel(session, request, binary, &function->kernel, used);
    if (status) {
        free(function);
        return status;
    }
    function->static_shared = used->shared_bytes;
    function->shared_limit = device->shared_bytes;
    pthread_mutex_init(&function->lock, NULL);
    *result = function;
    return KTUNE_OK;
}

static void unload(backend_session *session, backend_function *function)
{
    (void)session;
    opencl.ReleaseKernel(function->kernel);
    pthread_mutex_destroy(&function->lock);
    free(function);
}

static inline cl_int set_argument(backend_function *function, cl_uint index, const launch_argument *argument)
{
    size_t bytes = argument->kind == ARGUMENT_BUFFER ? sizeof(cl_mem) : MAXIMUM(argument->bytes, 1);
    uint32_t narrow = 0;
    uint64_t bits = 0;
    if (argument->kind != ARGUMENT_SCALAR || (bytes != sizeof narrow && bytes != sizeof bits))
        return opencl.SetKernelArg(function->kernel, index, bytes, argument->data);
    if (bytes == sizeof narrow)
        memcpy(&narrow, argument->data, sizeof narrow);
    else
        memcpy(&bits, argument->data, sizeof bits);
    bits |= narrow;
    if (function->held_bytes[index] == bytes && function->scalars[index] == bits)
        return CL_SUCCESS;
    cl_int code = opencl.SetKernelArg(function->kernel, index, bytes, argument->data);
    function->held_bytes[index] = code == CL_SUCCESS ? (uint8_t)bytes : 0;
    function->scalars[index] = bits;
    return code;
}

static argument_kind kind_of(cl_kernel_arg_address_qualifier space)
{
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
        return ARGUMENT_SCALAR;
    return space == CL_KERNEL_ARG_ADDRESS_LOCAL ? ARGUMENT_SHARED : ARGUMENT_BUFFER;
}

static ktune_status check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit)
{
    static const char *const kinds[] = {
        [ARGUMENT_BUFFER] = "a buffer", [ARGUMENT_SCALAR] = "a scalar", [ARGUMENT_SHARED] = "local memory"};
    cl_uint declared = 0;
    TRY(opencl_check(
        opencl.GetKernelInfo(function->kernel, CL_KERNEL_NUM_ARGS, sizeof declared, &declared, NULL),
        "count the arguments"));
    *culprit = count;
    if (declared != count)
        return FAIL(KTUNE_INVALID_INPUT, "the kernel takes %u arguments, and the stage passes %zu", declared,
                    count);
    for (*culprit = 0; *culprit < count; ++*culprit) {
        const launch_argument *given = &arguments[*culprit];
        cl_kernel_arg_address_qualifier where = 0;
        if (opencl.GetKernelArgInfo(function->kernel, (cl_uint)*culprit, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                    sizeof where, &where, NULL) != CL_SUCCESS)
            continue;
        argument_kind wanted = kind_of(where);
        if (wanted != given->kind)
            return FAIL(KTUNE_INVALID_INPUT, "the kernel takes %s, and the stage passes %s", kinds[wanted],
                        kinds[given->kind]);
        if (given->kind == ARGUMENT_SCALAR && set_argument(function, (cl_uint)*culprit, given) != CL_SUCCESS)
            return FAIL(KTUNE_INVALID_INPUT, "the kernel's parameter is not %zu bytes wide", given->bytes);
    }
    return KTUNE_OK;
}

static ktune_status create_buffer(backend_session *session, cl_mem_flags flags, size_t bytes, void *data,
                                  device_buffer *buffer)
{
    cl_int code = CL_SUCCESS;
    *buffer = (device_buffer){0};
    buffer->object = opencl.CreateBuffer(session->context, flags, bytes, data, &code);
    return opencl_check(code, "allocate a buffer") ? KTUNE_DEVICE_FAILED : KTUNE_OK;
}

static ktune_status allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    return create_buffer(session, CL_MEM_READ_WRITE, bytes, NULL, buffer);
}

static ktune_status wrap(backend_session *session, const void *data, size_t bytes, bool writable,
                         device_buffer *buffer)
{
    return create_buffer(session, (writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY) | CL_MEM_USE_HOST_PTR,
                         bytes, (void *)data, buffer);
}

static ktune_status view(device_buffer whole, size_t offset, size_t bytes, device_buffer *part)
{
    /* A sub-buffer cannot be divided again, but its parent can. */
    cl_mem parent = NULL;
    size_t start = 0, size = 0;
    TRY(opencl_check(opencl.GetMemObjectInfo(whole.object, CL_MEM_SIZE, sizeof size, &size, NULL),
                     "use the buffer"));
    if (offset + bytes > size)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a buffer has %zu bytes, and needs %zu", size, offset + bytes);
    opencl.GetMemObjectInfo(whole.object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), (void *)&parent, NULL);
    if (parent)
        opencl.GetMemObjectInfo(whole.object, CL_MEM_OFFSET, sizeof start, &start, NULL);
    cl_int code = CL_SUCCESS;
    *part = (device_buffer){0};
    part->object = opencl.CreateSubBuffer(parent ? parent : whole.object, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                          &(cl_buffer_region){start + offset, bytes}, &code);
    return opencl_check(code, "divide a buffer");
}

static void release_view(device_buffer part)
{
    opencl.ReleaseMemObject(part.object);
}

static void release(backend_session *session, device_buffer buffer)
{
    (void)session;
    opencl.ReleaseMemObject(buffer.object);
}

static ktune_status write_buffer(backend_session *session, device_buffer buffer, size_t offset,
                                 const void *data, size_t bytes)
{
    return !bytes || !opencl_check(opencl.EnqueueWriteBuffer(session->queue, buffer.object, CL_TRUE, offset,
                                                             bytes, data, 0, NULL, NULL),
                                   "write a buffer")
               ? KTUNE_OK
               : KTUNE_DEVICE_FAILED;
}

static ktune_status read_buffer(backend_session *session, device_buffer buffer, size_t offset, void *data,
                                size_t bytes)
{
    return !bytes || !opencl_check(opencl.EnqueueReadBuffer(session->queue, buffer.object, CL_TRUE, offset,
                                                            bytes, data, 0, NULL, NULL),
                                   "read a buffer")
               ? KTUNE_OK
               : KTUNE_DEVICE_FAILED;
}

/* The last three arguments of an enqueue. The first command of a timed span waits for the gate. */
typedef struct ordering {
    cl_uint wait_count;
    const cl_event *wait_for;
    cl_event *event;
} ordering;

static ordering next_command(backend_session *session)
{
    if (!session->owns_queue)
        return (ordering){0};
    if (session->gate && !session->first)
        return (ordering){1, &session->gate, &session->first};
    forget_event(&session->last);
    return (ordering){0, NULL, &session->last};
}

static ktune_status fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes)
{
    if (!bytes)
        return KTUNE_OK;
    unsigned char pattern[128]; /* drivers fill slowly with a short pattern */
    memset(pattern, byte, sizeof pattern);
    ordering order = next_command(session);
    return opencl_check(opencl.EnqueueFillBuffer(queue, buffer.object, pattern,
                                                 MINIMUM(bytes & (~bytes + 1), sizeof pattern), 0, bytes,
                                                 order.wait_count, order.wait_for, order.event),
                        "fill a buffer");
}

static ktune_status copy(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes)
{
    if (!bytes)
        return KTUNE_OK;
    ordering order = next_command(session);
    return opencl_check(opencl.EnqueueCopyBuffer(queue, from.object, to.object, 0, 0, bytes, order.wait_count,
                                                 order.wait_for, order.event),
                        "copy a buffer");
}

static ktune_status set_arguments(backend_function *function, const launch_description *request)
{
    for (cl_uint i = 0; i < request->argument_count; i++)
        TRY(opencl_check(set_argument(function, i, &request->arguments[i]), "pass an argument"));
    return KTUNE_OK;
}

static ktune_status launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request)
{
    size_t global[3], local[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = request->block[axis];
        global[axis] = local[axis] * request->grid[axis];
    }
    int64_t shared = function->static_shared;
    for (size_t i = 0; i < request->argument_count; i++)
        if (request->arguments[i].kind == ARGUMENT_SHARED)
            shared += (int64_t)request->arguments[i].bytes;
    /* PoCL accepts such a launch, and then overruns its memory or aborts the process. */
    if (function->shared_limit && shared > function->shared_limit)
        return FAIL(KTUNE_OUT_OF_RESOURCES,
                    "the launch needs %lld bytes of local memory, and the device has %lld", (long long)shared,
                    (long long)function->shared_limit);
    pthread_mutex_lock(&function->lock);
    ktune_status status = set_arguments(function, request);
    if (status)
        goto done;
    ordering order = next_command(session);
    status = opencl_check(opencl.EnqueueNDRangeKernel(queue, function->kernel, 3, NULL, global, local,
                                                      order.wait_count, order.wait_for, order.event),
                          "launch the kernel");
done:
    pthread_mutex_unlock(&function->lock);
    return status;
}

static cl_int status_of(cl_event event)
{
    cl_int state = CL_COMPLETE;
    if (event)
        opencl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state;
}

/* Drivers report a kernel's crash under many codes, but always here. */
static ktune_status finish(backend_session *session)
{
    open_gate(session);
    cl_int code = opencl.Finish(session->queue);
    return opencl_check(code ? code : MINIMUM(status_of(session->last), 0), "finish the kernel")
               ? KTUNE_KERNEL_FAULT
               : KTUNE_OK;
}

static ktune_status await_start(backend_session *session)
{
    cl_device_type type = 0;
    opencl.GetDeviceInfo(session->device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    open_gate(session);
    TRY(opencl_check(opencl.Flush(session->queue), "start the kernel"));
    /* A GPU's driver may never report the running state. */
    cl_event latest = session->last ? session->last : session->first;
    for (int polls = 1; !(type & CL_DEVICE_TYPE_GPU) && status_of(latest) > CL_RUNNING; polls++)
        clock_sleep(1e-5 * MINIMUM(polls, 100));
    return KTUNE_OK;
}

static ktune_status timer_start(backend_session *session)
{
    cl_int code = CL_SUCCESS;
    open_gate(session);
    forget_event(&session->first);
    forget_event(&session->last);
    session->gate = opencl.CreateUserEvent(session->context, &code);
    return opencl_check(code, "start the timer");
}

static bool has_clock(const backend_session *session)
{
    size_t resolution = 1;
    opencl.GetDeviceInfo(session->device, CL_DEVICE_PROFILING_TIMER_RESOLUTION, sizeof resolution,
                         &resolution, NULL);
    return resolution > 0;
}

static ktune_status timer_stop(backend_session *session, double *milliseconds)
{
    TRY(finish(session));
    double on_host = clock_seconds() - session->gate_opened;
    cl_ulong start = 0, end = 0;
    if (session->first) {
        TRY(opencl_check(opencl.GetEventProfilingInfo(session->first, CL_PROFILING_COMMAND_START,
                                                      sizeof start, &start, NULL),
                         "read the timer"));
        TRY(opencl_check(opencl.GetEventProfilingInfo(session->last ? session->last : session->first,
                                                      CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
                         "read the timer"));
    }
    /* rusticl 22 has no clock, and gives every command the same two timestamps. */
    *milliseconds =
        end - start == 1 && !has_clock(session) ? on_host * 1e3 : (double)(int64_t)(end - start) * 1e-6;
    return KTUNE_OK;
}

const backend backend_opencl = {
    .name = "opencl",
    .language = "opencl",
    .count = opencl_count,
    .describe = opencl_describe,
    .describe_native = opencl_describe_native,
    .index_of = index_of,
    .min_gpu_flush_bytes = 512 << 20, /* AMD's and NVIDIA's drivers report their L1 caches */
    .sanitizer = &sanitizer_opencl,
    .open = open_session,
    .attach = attach,
    .open_beside = open_beside,
    .adopt = adopt,
    .context_of = context_of,
    .close = close_session,
    .queue = queue_of,
    .load = load,
    .unload = unload,
    .check_arguments = check_arguments,
    .allocate = allocate,
    .wrap = wrap,
    .view = view,
    .release_view = release_view,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .fill = fill,
    .copy = copy,
    .set_symbol = NULL, /* `load` refuses symbols */
    .launch = launch,
    .timer_start = timer_start,
    .timer_stop = timer_stop,
    .await_start = await_start,
    .shares_machine_code = pocl_caches_code,
    .shrink_for_rehearsal = pocl_shrink_for_rehearsal,
    .finish = finish,
};
