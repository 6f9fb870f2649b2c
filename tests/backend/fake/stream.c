/* Streams, events and the virtual clock. All streams share one queue, which is an order that the API allows.
 *
 * The host's clock advances with each enqueue. The device starts an operation once it is enqueued and all
 * before it has ended, so it idles between launches unless a host function held it back meanwhile. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "tests/backend/fake/fake.h"

enum { QUEUE_CAPACITY = 4096, GRAPH_CAPACITY = 16 };

struct cuda_graph {
    size_t count;
    operation nodes[GRAPH_CAPACITY];
};

struct cuda_event {
    enum { NEVER_RECORDED, PENDING, REACHED } state;
    double at;
};

typedef struct host_call {
    pthread_t thread;
    CUhostFn function;
    void *context;
    atomic_bool started;
    double returned_at;
} host_call;

static operation queue[QUEUE_CAPACITY];
static size_t queued;
static CUgraph capture;           /* takes what is enqueued, in place of the queue */
static _Atomic double host_clock; /* both in microseconds */
static double device_clock;

static CUresult run_host_call(const operation *self, double *microseconds)
{
    host_call *call = self->to;
    pthread_join(call->thread, NULL);
    *microseconds = fmax(call->returned_at - device_clock, 0);
    free(call);
    return 0;
}

bool fake_is_capturing(void)
{
    return capture != NULL;
}

static _Thread_local CUstreamCaptureMode capture_mode;

void fake_forbid_in_capture(void)
{
    if (capture && capture_mode != CAPTURE_RELAXED)
        fake_violation("this call is unsafe during graph capture");
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    CUstreamCaptureMode earlier = capture_mode;
    capture_mode = *mode;
    *mode = earlier;
    return 0;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER(NEEDS_CONTEXT);
    if (stream)
        object_require(OBJECT_STREAM, stream);
    *status = capture != NULL;
    return 0;
}

CUresult fake_drain(void)
{
    if (capture)
        fake_violation("the host waited for the device during graph capture");
    for (size_t i = 0; i < queued; i++) {
        if (fake_sticky_error && queue[i].run != run_host_call)
            continue;
        double microseconds = 0;
        device_clock = fmax(device_clock, queue[i].enqueued_at);
        CUresult result = queue[i].run(&queue[i], &microseconds);
        device_clock += microseconds;
        if (!fake_sticky_error)
            fake_sticky_error = fault_device_broken() ? CUDA_LAST_EXCEPTION : result;
    }
    queued = 0;
    host_clock = fmax(host_clock, device_clock);
    return fake_sticky_error;
}

CUresult fake_enqueue(CUstream stream, operation work)
{
    if (stream)
        object_require(OBJECT_STREAM, stream);
    if (capture) {
        if (capture->count == GRAPH_CAPACITY)
            return CUDA_OUT_OF_MEMORY;
        capture->nodes[capture->count++] = work;
        return 0;
    }
    if (queued == QUEUE_CAPACITY)
        fake_drain();
    work.enqueued_at = host_clock + (work.kernel ? fault_host_overhead() : 0);
    host_clock = work.enqueued_at;
    queue[queued++] = work;
    return 0;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    if (flags > STREAM_NON_BLOCKING)
        return CUDA_INVALID_VALUE;
    *stream = object_create(OBJECT_STREAM, 1, NULL);
    return 0;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (stream)
        object_require(OBJECT_STREAM, stream);
    return fake_drain();
}

/* As in the real driver, what is enqueued stays enqueued. */
CUresult cuStreamDestroy_v2(CUstream stream)
{
    ENTER(NEEDS_INIT);
    for (size_t i = 0; i < queued; i++)
        if (queue[i].run == run_host_call)
            fake_violation("a host function may still use its owner's memory");
    object_destroy(OBJECT_STREAM, stream);
    return 0;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_STREAM, stream);
    if (capture || mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        return NOT_SUPPORTED;
    capture = object_create(OBJECT_GRAPH, sizeof *capture, NULL);
    return 0;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER(NEEDS_CONTEXT);
    object_require(OBJECT_STREAM, stream);
    object_require(OBJECT_GRAPH, capture);
    *graph = capture;
    capture = NULL;
    return 0;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_GRAPH, graph);
    *executable = graph;
    return flags ? NOT_SUPPORTED : 0;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_GRAPH, graph);
    for (size_t i = 0; i < graph->count; i++)
        fake_enqueue(stream, graph->nodes[i]);
    return 0;
}

static void *host_thread(void *context)
{
    host_call *call = context;
    fake_in_host_function = true;
    call->started = true;
    call->function(call->context);
    call->returned_at = host_clock;
    return NULL;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *context)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    host_call *call = calloc(1, sizeof *call);
    if (!call)
        return CUDA_OUT_OF_MEMORY;
    call->function = function;
    call->context = context;
    if (pthread_create(&call->thread, NULL, host_thread, call))
        fake_violation("the host is out of threads");
    /* Gives a host function that does not block the stream time to return, so that it is not taken for a
     * gate. */
    do
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    while (!call->started);
    return fake_enqueue(stream, (operation){.run = run_host_call, .to = call});
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    if (flags && flags != EVENT_WITHOUT_TIMING)
        return NOT_SUPPORTED;
    *event = object_create(OBJECT_EVENT, sizeof **event, NULL);
    return 0;
}

static CUresult run_event(const operation *self, double *microseconds)
{
    *(struct cuda_event *)self->to = (struct cuda_event){REACHED, device_clock};
    *microseconds = 0;
    return 0;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_HEALTHY_CONTEXT);
    object_require(OBJECT_EVENT, event);
    event->state = PENDING;
    return fake_enqueue(stream, (operation){.run = run_event, .to = event});
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(NEEDS_INIT);
    fake_forbid_in_capture();
    object_require(OBJECT_EVENT, event);
    return event->state == PENDING ? NOT_FINISHED : 0;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(NEEDS_INIT);
    object_require(OBJECT_EVENT, event);
    return event->state == PENDING ? fake_drain() : 0;
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent stop)
{
    ENTER(NEEDS_INIT);
    object_require(OBJECT_EVENT, start);
    object_require(OBJECT_EVENT, stop);
    if (start->state == NEVER_RECORDED || stop->state == NEVER_RECORDED)
        return INVALID_HANDLE;
    if (start->state == PENDING || stop->state == PENDING)
        return NOT_FINISHED;
    if (stop->at < start->at)
        fake_violation("the stop event was recorded before the start event");
    *milliseconds = fault_timer_reading((float)((stop->at - start->at) * 1e-3));
    return 0;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop)
{
    (void)start;
    (void)stop;
    *milliseconds = 0;
    fake_violation("cuEventElapsedTime was called although its _v2 exists");
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER(NEEDS_INIT);
    object_require(OBJECT_EVENT, event);
    for (size_t i = 0; i < queued; i++) {
        static struct cuda_event forgotten;
        if (queue[i].to == event)
            queue[i].to = &forgotten;
    }
    object_destroy(OBJECT_EVENT, event);
    return 0;
}
