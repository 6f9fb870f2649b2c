/* Programs, buffers, launches and timing on OpenCL. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/opencl/api.h"

struct backend_session {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool owns_queue; /* and so may ask for events */
    cl_event gate;   /* set while the timer runs */
    cl_event first, last;
};

struct backend_function {
    cl_kernel kernel;
    int64_t static_shared, shared_limit;
    pthread_mutex_t lock; /* a kernel's arguments are shared state */
};

static ktune_status no_compiler_version(text *version)
{
    (void)version;
    return KTUNE_OK;
}

static void forget_event(cl_event *event)
{
    if (*event)
        opencl.ReleaseEvent(*event);
    *event = NULL;
}

static void open_gate(backend_session *session)
{
    if (session->gate)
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
    if (session->queue && session->owns_queue)
        opencl.ReleaseCommandQueue(session->queue);
    if (session->context)
        opencl.ReleaseContext(session->context);
    free(session);
}

static ktune_status open_session(int index, backend_session **result)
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
        session->queue =
            opencl.CreateCommandQueue(session->context, device, CL_QUEUE_PROFILING_ENABLE, &code);
    if (opencl_check(code, "open the device")) {
        close_session(session);
        return KTUNE_DEVICE_FAILED;
    }
    *result = session;
    return KTUNE_OK;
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

static void *queue_of(backend_session *session)
{
    return session->queue;
}

static void append_build_log(const backend_session *session, cl_program built)
{
    size_t length = 0;
    text log = {0};
    opencl.GetProgramBuildInfo(built, session->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
    char *room = text_extend(&log, length);
    if (room && length > 1 &&
        opencl.GetProgramBuildInfo(built, session->device, CL_PROGRAM_BUILD_LOG, length, room, NULL) ==
            CL_SUCCESS)
        error_set("%s", room);
    text_free(&log);
}

/* The caller releases `built` whatever the outcome. */
static ktune_status build(backend_session *session, const compile_request *request, const text *binary,
                          cl_program *built)
{
    cl_int code = CL_SUCCESS;
    const char *source = request->source;
    const unsigned char *image = binary ? (const unsigned char *)binary->data : NULL;
    *built = binary ? opencl.CreateProgramWithBinary(session->context, 1, &session->device, &binary->length,
                                                     &image, NULL, &code)
                    : opencl.CreateProgramWithSource(session->context, 1, &source, NULL, &code);
    TRY(opencl_check(code, "create the program"));

    text options = {0};
    char vendor[256] = "";
    text_add(&options, "-cl-kernel-arg-info");
    for (size_t i = 0; i < request->option_count; i++)
        text_join(&options, " ", request->options[i]);
    opencl.GetDeviceInfo(session->device, CL_DEVICE_VENDOR, sizeof vendor - 1, vendor, NULL);
    if (request->max_registers && strstr(vendor, "NVIDIA"))
        text_format(&options, " -cl-nv-maxrregcount=%lld", (long long)request->max_registers);
    ktune_status status = text_status(&options);
    if (!status)
        status = opencl_check(opencl.BuildProgram(*built, 1, &session->device, options.data, NULL, NULL),
                              "build the program");
    if (status == KTUNE_COMPILE_FAILED)
        append_build_log(session, *built);
    text_free(&options);
    return status;
}

static ktune_status create_kernel(backend_session *session, cl_program built, const char *entry,
                                  cl_kernel *kernel, kernel_usage *used)
{
    cl_int code = CL_SUCCESS;
    *kernel = opencl.CreateKernel(built, entry, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return FAIL(KTUNE_COMPILE_FAILED, "the source has no kernel named '%s'", entry);
    TRY(opencl_check(code, "create the kernel"));
    size_t threads = 0;
    cl_ulong shared = 0, stack = 0;
    opencl.GetKernelWorkGroupInfo(*kernel, session->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads,
                                  &threads, NULL);
    opencl.GetKernelWorkGroupInfo(*kernel, session->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared, &shared,
                                  NULL);
    opencl.GetKernelWorkGroupInfo(*kernel, session->device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof stack, &stack,
                                  NULL);
    *used = (kernel_usage){
        .shared_bytes = (int64_t)shared, .local_bytes = (int64_t)stack, .max_threads = (int64_t)threads};
    return KTUNE_OK;
}

/* A program has a binary for each device of its context, and only ours is built. */
static ktune_status read_binary(const backend_session *session, cl_program built, text *binary)
{
    enum { MOST = 64 };
    cl_device_id devices[MOST] = {0};
    size_t sizes[MOST] = {0}, bytes = 0, ours = 0;
    unsigned char *images[MOST] = {0};
    TRY(opencl_check(
        opencl.GetProgramInfo(built, CL_PROGRAM_DEVICES, sizeof devices, (void *)devices, &bytes),
        "list the program's devices"));
    size_t count = bytes / sizeof(cl_device_id);
    TRY(opencl_check(
        opencl.GetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL),
        "size the binary"));
    while (ours + 1 < count && devices[ours] != session->device)
        ours++;
    if (!(images[ours] = (unsigned char *)text_extend(binary, sizes[ours])))
        return FAIL_MEMORY();
    return opencl_check(
        opencl.GetProgramInfo(built, CL_PROGRAM_BINARIES, count * sizeof *images, (void *)images, NULL),
        "read the binary");
}

static ktune_status compile(backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used)
{
    (void)device;
    cl_program built = NULL;
    cl_kernel kernel = NULL;
    ktune_status status = build(session, request, NULL, &built);
    if (!status)
        status = create_kernel(session, built, request->entry, &kernel, used);
    if (!status)
        status = read_binary(session, built, binary);
    if (kernel)
        opencl.ReleaseKernel(kernel);
    if (built)
        opencl.ReleaseProgram(built);
    return status;
}

static ktune_status load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    if (request->symbol_count)
        return FAIL(KTUNE_INVALID_INPUT,
                    "OpenCL cannot set a symbol; pass the buffer as a __constant argument");
    cl_program built = NULL;
    backend_function *function = calloc(1, sizeof *function);
    ktune_status status = function ? build(session, request, binary, &built) : FAIL_MEMORY();
    if (!status)
        status = create_kernel(session, built, request->entry, &function->kernel, used);
    if (built)
        opencl.ReleaseProgram(built);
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

static ktune_status check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit)
{
    static const char *const kinds[] = {"a scalar", "a buffer", "local memory"};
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
        int wanted = where == CL_KERNEL_ARG_ADDRESS_PRIVATE ? 0
                     : where == CL_KERNEL_ARG_ADDRESS_LOCAL ? 2
                                                            : 1;
        int passed = !given->data ? 2 : given->is_buffer;
        if (wanted != passed)
            return FAIL(KTUNE_INVALID_INPUT, "the kernel takes %s, and the stage passes %s", kinds[wanted],
                        kinds[passed]);
        if (!passed &&
            opencl.SetKernelArg(function->kernel, (cl_uint)*culprit, given->bytes, given->data) != CL_SUCCESS)
            return FAIL(KTUNE_INVALID_INPUT, "the kernel's parameter is not %zu bytes wide", given->bytes);
    }
    return KTUNE_OK;
}

static ktune_status allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    cl_int code = CL_SUCCESS;
    *buffer = (device_buffer){0};
    buffer->object = opencl.CreateBuffer(session->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return opencl_check(code, "allocate a buffer") ? KTUNE_DEVICE_FAILED : KTUNE_OK;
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
    unsigned char pattern[128]; /* drivers are slow on short ones */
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

static ktune_status launch(backend_session *session, void *queue, backend_function *function,
                           const launch_request *request)
{
    size_t global[3], local[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = request->block[axis];
        global[axis] = local[axis] * request->grid[axis];
    }
    int64_t shared = function->static_shared;
    for (size_t i = 0; i < request->argument_count; i++)
        shared += request->arguments[i].data ? 0 : (int64_t)request->arguments[i].bytes;
    /* PoCL accepts such a launch, and then overruns its memory or aborts the process. */
    if (function->shared_limit && shared > function->shared_limit)
        return FAIL(KTUNE_OUT_OF_RESOURCES,
                    "the launch needs %lld bytes of local memory, and the device has %lld", (long long)shared,
                    (long long)function->shared_limit);
    ktune_status status = KTUNE_OK;
    pthread_mutex_lock(&function->lock);
    for (cl_uint i = 0; i < request->argument_count && !status; i++) {
        const launch_argument *argument = &request->arguments[i];
        size_t bytes = argument->is_buffer ? sizeof(cl_mem) : MAXIMUM(argument->bytes, 1);
        status =
            opencl_check(opencl.SetKernelArg(function->kernel, i, bytes, argument->data), "pass an argument");
    }
    if (!status) {
        ordering order = next_command(session);
        status = opencl_check(opencl.EnqueueNDRangeKernel(queue, function->kernel, 3, NULL, global, local,
                                                          order.wait_count, order.wait_for, order.event),
                              "launch the kernel");
    }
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
    TRY(opencl_check(opencl.Flush(session->queue), "start the kernel"));
    /* A GPU's driver may never report the running state. */
    while (!(type & CL_DEVICE_TYPE_GPU) && status_of(session->last) > CL_RUNNING)
        clock_sleep(0.001);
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

static ktune_status timer_stop(backend_session *session, double *milliseconds)
{
    TRY(finish(session));
    cl_ulong start = 0, end = 0;
    if (session->first) {
        TRY(opencl_check(opencl.GetEventProfilingInfo(session->first, CL_PROFILING_COMMAND_START,
                                                      sizeof start, &start, NULL),
                         "read the timer"));
        TRY(opencl_check(opencl.GetEventProfilingInfo(session->last ? session->last : session->first,
                                                      CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
                         "read the timer"));
    }
    *milliseconds = (double)(int64_t)(end - start) * 1e-6;
    return KTUNE_OK;
}

const backend backend_opencl = {
    .name = "opencl",
    .dialect = LANGUAGE_OPENCL,
    .count = opencl_count,
    .describe = opencl_describe,
    .describe_native = opencl_describe_native,
    .compiler = no_compiler_version,
    .open = open_session,
    .attach = attach,
    .context_of = context_of,
    .close = close_session,
    .queue = queue_of,
    .compile = compile,
    .load = load,
    .unload = unload,
    .check_arguments = check_arguments,
    .allocate = allocate,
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
    .finish = finish,
};
