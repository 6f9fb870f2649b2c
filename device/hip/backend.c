/* Sessions, buffers and timing on the HIP runtime. It has no contexts: a thread has a current device. */
#include <stdlib.h>

#include "device/address_view.h"
#include "device/hip/store.h"
#include "device/stream_gate.h"

struct backend_session {
    int device;
    hipStream_t stream;
    bool owns_stream;
    hipEvent_t start, stop;
    atomic_bool gate_open;
    hip_module_kernel store;
};

struct backend_function {
    hip_module_kernel loaded;
};

/* ---- The current device ---- */

enum { MAX_NESTING = 16 };

/* The devices that this thread had, and the ones that it has in their place. */
static _Thread_local struct {
    int before, during;
} visits[MAX_NESTING];
static _Thread_local int visit_count;

static ktune_status enter(backend_session *session)
{
    int before = 0;
    if (visit_count == MAX_NESTING)
        return FAIL(KTUNE_INVALID_ARGUMENT, "calls on HIP devices are nested more than %d deep", MAX_NESTING);
    TRY(hip_check(hip.GetDevice(&before), "find the current device"));
    TRY(before == session->device ? KTUNE_OK : hip_check(hip.SetDevice(session->device), "use the device"));
    visits[visit_count].before = before;
    visits[visit_count++].during = session->device;
    return KTUNE_OK;
}

static ktune_status leave(ktune_status outcome)
{
    visit_count--;
    if (visits[visit_count].before != visits[visit_count].during)
        hip.SetDevice(visits[visit_count].before);
    return outcome;
}

static void leave_session(backend_session *session)
{
    (void)session;
    leave(KTUNE_OK);
}

/* ---- Sessions ---- */

static ktune_status describe_native(const void *native, device_properties *device)
{
    return hip_describe(*(const int *)native, device);
}

static int index_of(const void *native)
{
    return *(const int *)native;
}

static ktune_status finish(backend_session *session)
{
    atomic_store(&session->gate_open, true);
    TRY(enter(session));
    return leave(hip_check(hip.StreamSynchronize(session->stream), "finish the kernel"));
}

static void close_session(backend_session *session)
{
    if (!session)
        return;
    if (!atomic_load(&session->gate_open))
        finish(session); /* the gate may still be reading the session */
    if (enter(session) == KTUNE_OK) {
        hip_module_unload(&session->store);
        hipEvent_t events[] = {session->start, session->stop};
        for (size_t i = 0; i < COUNT_OF(events); i++)
            if (events[i])
                hip.EventDestroy(events[i]);
        if (session->owns_stream)
            hip.StreamDestroy(session->stream);
        leave(KTUNE_OK);
    }
    text_free(&session->store.image);
    free(session);
}

static ktune_status new_session(int index, void *queue, backend_session **result)
{
    *result = NULL;
    TRY(hip_require_device(index));
    if (!(*result = calloc(1, sizeof **result)))
        return FAIL_MEMORY();
    (*result)->device = index;
    (*result)->stream = queue;
    atomic_init(&(*result)->gate_open, true);
    return KTUNE_OK;
}

static ktune_status add_stream(backend_session *session)
{
    TRY(hip_check(hip.StreamCreate(&session->stream, HIP_NON_BLOCKING), "create a stream"));
    session->owns_stream = true;
    TRY(hip_check(hip.EventCreate(&session->start), "create an event"));
    return hip_check(hip.EventCreate(&session->stop), "create an event");
}

static ktune_status open_session(int index, backend_session **result)
{
    TRY(new_session(index, NULL, result));
    ktune_status status = enter(*result);
    if (status || (status = leave(add_stream(*result)))) {
        close_session(*result);
        *result = NULL;
    }
    return status;
}

static ktune_status attach(void *queue, backend_session **result)
{
    int index = 0;
    TRY(hip_device_of_stream(queue, &index));
    return new_session(index, queue, result);
}

static ktune_status require_on_device(void *queue, int index)
{
    int found = 0;
    TRY(hip_device_of_stream(queue, &found));
    return found == index ? KTUNE_OK
                          : FAIL(KTUNE_INVALID_ARGUMENT, "the stream is on another device than the kernel");
}

static ktune_status open_beside(void *queue, int index, backend_session **result)
{
    TRY(require_on_device(queue, index));
    return open_session(index, result);
}

static ktune_status adopt(void *queue, int index, backend_session **result)
{
    TRY(hip_is_default_stream(queue) ? KTUNE_OK : require_on_device(queue, index));
    return new_session(index, queue, result);
}

static ktune_status context_of(void *queue, const void *identity[2])
{
    int index = 0;
    TRY(hip_device_of_stream(queue, &index));
    identity[0] = &hip;
    identity[1] = (const void *)(uintptr_t)index;
    return KTUNE_OK;
}

static bool is_capturing(backend_session *session)
{
    hipStreamCaptureStatus capture = HIP_CAPTURE_NONE;
    if (enter(session))
        return false;
    /* The call fails for the default stream while another one captures. */
    return leave(hip_check(hip.StreamIsCapturing(session->stream, &capture), "ask about a capture")) ||
           capture != HIP_CAPTURE_NONE;
}

static void *queue_of(backend_session *session)
{
    return session->stream;
}

/* ---- Kernels ---- */

static void unload(backend_session *session, backend_function *function)
{
    if (!function)
        return;
    if (enter(session) == KTUNE_OK) {
        hip_module_unload(&function->loaded);
        leave(KTUNE_OK);
    }
    text_free(&function->loaded.image);
    free(function);
}

static ktune_status load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    if (!(*result = calloc(1, sizeof **result)))
        return FAIL_MEMORY();
    ktune_status status = enter(session);
    if (status || (status = leave(hip_module_load(device, request, binary, &(*result)->loaded)))) {
        unload(session, *result);
        *result = NULL;
        return status;
    }
    *used = (*result)->loaded.kernel.used;
    return KTUNE_OK;
}

static ktune_status check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit)
{
    const hip_kernel *kernel = &function->loaded.kernel;
    return launch_check_widths(kernel->widths, kernel->parameter_count, arguments, count, culprit);
}

static ktune_status launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request)
{
    TRY(enter(session));
    return leave(hip_module_launch(&function->loaded, queue, request));
}

/* ---- Buffers ---- */

static void *pointer_into(device_buffer buffer, size_t offset)
{
    return (void *)(uintptr_t)(buffer.address + offset);
}

static ktune_status allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    TRY(enter(session));
    hipStreamCaptureMode mode = hip_exchange_capture_mode(HIP_CAPTURE_RELAXED);
    ktune_status status = hip_check(hip.Malloc(&buffer->object, bytes), "allocate a buffer");
    hip_exchange_capture_mode(mode);
    return leave(status);
}

static void release(backend_session *session, device_buffer buffer)
{
    if (enter(session))
        return;
    hip.Free(buffer.object);
    leave(KTUNE_OK);
}

static ktune_status transfer(backend_session *session, void *queue, void *to, const void *from, size_t bytes,
                             hipMemcpyKind kind)
{
    static const char *const actions[] = {[HIP_TO_DEVICE] = "write a buffer",
                                          [HIP_TO_HOST] = "read a buffer",
                                          [HIP_ON_DEVICE] = "copy a buffer"};
    TRY(enter(session));
    return leave(hip_check(bytes ? hip.MemcpyAsync(to, from, bytes, kind, queue) : 0, actions[kind]));
}

static ktune_status write_buffer(backend_session *session, device_buffer buffer, size_t offset,
                                 const void *data, size_t bytes)
{
    TRY(transfer(session, session->stream, pointer_into(buffer, offset), data, bytes, HIP_TO_DEVICE));
    return finish(session);
}

static ktune_status read_buffer(backend_session *session, device_buffer buffer, size_t offset, void *data,
                                size_t bytes)
{
    TRY(transfer(session, session->stream, data, pointer_into(buffer, offset), bytes, HIP_TO_HOST));
    return finish(session);
}

static ktune_status copy(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes)
{
    return transfer(session, queue, to.object, from.object, bytes, HIP_ON_DEVICE);
}

static ktune_status fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes)
{
    TRY(enter(session));
    return leave(hip_check(bytes ? hip.MemsetAsync(buffer.object, byte, bytes, queue) : 0, "fill a buffer"));
}

static ktune_status set_symbol(backend_session *session, void *queue, backend_function *function,
                               size_t index, device_buffer from, size_t bytes)
{
    size_t room = function->loaded.symbols[index].bytes;
    if (bytes > room)
        return FAIL(KTUNE_INVALID_INPUT, "a buffer of %zu bytes does not fit its symbol, which has %zu",
                    bytes, room);
    return transfer(session, queue, function->loaded.symbols[index].address, from.object, bytes,
                    HIP_ON_DEVICE);
}

static ktune_status prepare_store(backend_session *session)
{
    TRY(enter(session));
    return leave(hip_store_load(session->device, &session->store));
}

static ktune_status store(backend_session *session, void *queue, device_buffer to, const void *data,
                          size_t bytes)
{
    TRY(enter(session));
    return leave(hip_store_enqueue(&session->store, queue, to, data, bytes));
}

/* ---- Timing ---- */

static void hold_stream(hipStream_t stream, hipError_t outcome, void *gate_open)
{
    (void)stream;
    (void)outcome;
    stream_gate_wait(gate_open);
}

static ktune_status timer_start(backend_session *session)
{
    hipError_t result = 0;
    TRY(enter(session));
    /* A launch that blocks would sit behind the gate until that opens by itself. */
    if (!hip_launches_block()) {
        atomic_store(&session->gate_open, false);
        result = hip.StreamAddCallback(session->stream, hold_stream, &session->gate_open, 0);
    }
    return leave(
        hip_check(result ? result : hip.EventRecord(session->start, session->stream), "start the timer"));
}

static ktune_status read_timer(backend_session *session, float *elapsed)
{
    hipError_t recorded = hip.EventRecord(session->stop, session->stream);
    TRY(finish(session));
    TRY(hip_check(recorded, "stop the timer"));
    return hip_check(hip.EventElapsedTime(elapsed, session->start, session->stop), "read the timer");
}

static ktune_status timer_stop(backend_session *session, double *milliseconds)
{
    float elapsed = 0;
    TRY(enter(session));
    ktune_status status = leave(read_timer(session, &elapsed));
    *milliseconds = elapsed;
    return status;
}

/* A code object is machine code already. */
static ktune_status await_start(backend_session *session)
{
    (void)session;
    return KTUNE_OK;
}

const backend backend_hip = {
    .name = "hip",
    .language = "hip",
    .count = hip_count,
    .describe = hip_describe,
    .describe_native = describe_native,
    .index_of = index_of,
    .device_of_address = hip_device_of_address,
    .warn_before_tuning = hip_warn_before_tuning,
    .min_gpu_flush_bytes =
        512 << 20, /* the runtime reports the L2 cache, and not the Infinity Cache behind it */
    .open = open_session,
    .attach = attach,
    .open_beside = open_beside,
    .adopt = adopt,
    .enter = enter,
    .leave = leave_session,
    .is_capturing = is_capturing,
    .context_of = context_of,
    .close = close_session,
    .queue = queue_of,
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
    .timer_start = timer_start,
    .timer_stop = timer_stop,
    .await_start = await_start,
    .finish = finish,
};
