/* A queue that has a workspace, and takes arrays on the host. */
#include <stdlib.h>
#include <string.h>

#include "planner/api/handles.h"

struct ktune_queue {
    device_info device;
    backend_session *session;
    pid_t process;
    pthread_mutex_t lock; /* held while a plan is enqueued, since all plans share the workspace */
    /* The last is the largest. Work in the queue, or a captured graph, may still use the others. */
    ARRAY(device_buffer) workspaces;
    uint64_t workspace_bytes;
};

static ktune_status check_process(pid_t opener)
{
    return opener == fork_guard_process()
               ? KTUNE_OK
               : FAIL(KTUNE_NO_DEVICE,
                      "the device was opened before a fork, and a driver does not survive one");
}

ktune_status ktune_queue_open(const ktune_kernel *handle, void *native, ktune_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(handle);
    const device_info *device = &handle->scope.kernel->device;
    if (device->kind != DEVICE_PRESENT)
        return FAIL(KTUNE_NO_DEVICE, "'%s' is only a description, and nothing can run on it", device->name);
    TRY(check_process(device->process));
    ktune_queue *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return FAIL_MEMORY();
    *fresh = (ktune_queue){.device = *device, .process = device->process, .lock = PTHREAD_MUTEX_INITIALIZER};
    ktune_status status = device->backend->adopt(native, device->index, &fresh->session);
    if (status)
        free(fresh);
    else
        *queue = fresh;
    return status;
}

void ktune_queue_close(ktune_queue *queue)
{
    if (!queue)
        return;
    if (queue->process == fork_guard_process()) {
        for (size_t i = 0; i < queue->workspaces.count; i++)
            queue->device.backend->release(queue->session, queue->workspaces.items[i]);
        queue->device.backend->close(queue->session);
    }
    free(queue->workspaces.items);
    free(queue);
}

/* Call `leave` if it succeeds. */
static ktune_status enter(ktune_queue *queue, const ktune_plan *plan)
{
    REQUIRE(queue);
    TRY(check_process(queue->process));
    TRY(plan_check(plan));
    const char *name = plan->kernel->scope.kernel->device.name;
    if (strcmp(name, queue->device.name) != 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the plan is for %s, and the queue is on %s", name,
                    queue->device.name);
    return queue->device.backend->enter ? queue->device.backend->enter(queue->session) : KTUNE_OK;
}

static void leave(const ktune_queue *queue)
{
    if (queue->device.backend->leave)
        queue->device.backend->leave(queue->session);
}

/* The lock is held. Growing by at least a half keeps the old ones to twice the size of the last. */
static ktune_status reserve_workspace(ktune_queue *queue, uint64_t bytes)
{
    device_buffer fresh;
    if (bytes <= queue->workspace_bytes)
        return KTUNE_OK;
    bytes = MAXIMUM(bytes, queue->workspace_bytes / 2 * 3);
    TRY(ARRAY_RESERVE(&queue->workspaces, queue->workspaces.count + 1));
    ktune_status status = queue->device.backend->allocate(queue->session, bytes, &fresh);
    if (status)
        return FAIL_AT(status, "a workspace of %llu bytes: ", (unsigned long long)bytes);
    queue->workspaces.items[queue->workspaces.count++] = fresh;
    queue->workspace_bytes = bytes;
    return KTUNE_OK;
}

ktune_status ktune_queue_prepare(ktune_queue *queue, const ktune_plan *plan)
{
    TRY(enter(queue, plan));
    ktune_status status = ktune_prepare(plan, queue->device.backend->queue(queue->session));
    pthread_mutex_lock(&queue->lock);
    if (!status)
        status = reserve_workspace(queue, plan->workspace_bytes);
    pthread_mutex_unlock(&queue->lock);
    leave(queue);
    return status;
}

/* ---- Launching ---- */

typedef struct array_launch {
    ktune_queue *queue;
    const ktune_plan *plan;
    uint64_t copies, views, results; /* a bit for each argument: what to release, and what to read back */
    device_buffer buffers[TEMPLATE_MAX_ARGUMENTS];
    uint64_t bytes[TEMPLATE_MAX_ARGUMENTS];
    void *addresses[TEMPLATE_MAX_ARGUMENTS];
} array_launch;

/* A CPU works in place, if the array is aligned as a kernel may assume. An output is copied there too, since
 * what the kernel does not write must come back as it was. */
static ktune_status place_host_array(array_launch *state, size_t at, const template_argument *declared,
                                     char *data)
{
    const device_info *device = &state->queue->device;
    backend_session *session = state->queue->session;
    bool is_written = argument_is_output(declared) || declared->is_unchecked;
    bool in_place = device->properties.is_cpu && device->backend->wrap &&
                    (uintptr_t)data % (uint64_t)MAXIMUM(device->properties.buffer_alignment, 1) == 0;
    if (ktune_queue_is_capturing(state->queue))
        return FAIL(KTUNE_INVALID_ARGUMENT, "it is on the host, so a graph cannot capture the launch");
    if (in_place && state->bytes[at])
        TRY(device->backend->wrap(session, data, state->bytes[at], is_written, &state->buffers[at]));
    else
        TRY(device->backend->allocate(session, MAXIMUM(state->bytes[at], 1), &state->buffers[at]));
    state->copies |= 1ULL << at;
    state->results |= (uint64_t)is_written << at;
    return in_place ? KTUNE_OK
                    : device->backend->write(session, state->buffers[at], 0, data, state->bytes[at]);
}

static ktune_status place_array(array_launch *state, size_t at, const template_argument *declared,
                                const ktune_array *given)
{
    const backend *driver = state->queue->device.backend;
    state->addresses[at] = given->data;
    if (!given->data || !argument_is_buffer(declared))
        return KTUNE_OK;
    state->addresses[at] = &state->buffers[at];
    state->buffers[at] = (device_buffer){.object = given->data};
    if (!given->on_host && !given->offset)
        return KTUNE_OK;
    TRY(ktune_plan_buffer_bytes(state->plan, declared->name, &state->bytes[at]));
    if (given->on_host)
        return place_host_array(state, at, declared, (char *)given->data + given->offset);
    TRY(driver->view(state->buffers[at], given->offset, MAXIMUM(state->bytes[at], 1), &state->buffers[at]));
    state->views |= 1ULL << at;
    return KTUNE_OK;
}

/* The lock is held. */
static ktune_status launch_arrays(array_launch *state, const ktune_array *given, size_t count)
{
    ktune_queue *queue = state->queue;
    const kernel_template *template = state->plan->kernel->scope.kernel->template;
    size_t at = 0;
    for (const template_argument *next = template->arguments;
         next < template->arguments + template->argument_count; next++) {
        if (argument_origin(next) != KTUNE_ARGUMENT_CALLER)
            continue;
        ktune_status status = place_array(state, at, next, at < count ? &given[at] : &(ktune_array){0});
        if (status)
            return FAIL_AT(status, "argument '%s': ", next->name);
        at++;
    }
    if (count > at)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes %zu arguments, and got %zu", template->name, at, count);
    TRY(reserve_workspace(queue, state->plan->workspace_bytes));
    TRY(ktune_launch(state->plan, queue->device.backend->queue(queue->session), state->addresses,
                     queue->workspaces.count ? queue->workspaces.items[queue->workspaces.count - 1].object
                                             : NULL));
    EACH_BIT (index, state->results)
        TRY(queue->device.backend->read(queue->session, state->buffers[index], 0,
                                        (char *)given[index].data + given[index].offset,
                                        state->bytes[index]));
    return KTUNE_OK;
}

ktune_status ktune_queue_launch(ktune_queue *queue, const ktune_plan *plan, const ktune_array *arguments,
                                size_t count)
{
    if (count)
        REQUIRE(arguments);
    TRY(enter(queue, plan));
    const backend *driver = queue->device.backend;
    array_launch state; /* too large to zero for every launch */
    state.queue = queue;
    state.plan = plan;
    state.copies = state.views = state.results = 0;
    pthread_mutex_lock(&queue->lock);
    ktune_status status = launch_arrays(&state, arguments, count);
    /* Even after a failure, a stage may be at work on the host's memory. */
    ktune_status finished = state.copies ? driver->finish(queue->session) : KTUNE_OK;
    EACH_BIT (index, state.copies)
        driver->release(queue->session, state.buffers[index]);
    EACH_BIT (index, state.views)
        driver->release_view(state.buffers[index]);
    pthread_mutex_unlock(&queue->lock);
    leave(queue);
    return finished ? finished : status;
}

/* ---- Waiting. Sessions of this kind keep no state for these, so they take no lock. ---- */

ktune_status ktune_queue_read(ktune_queue *queue, const ktune_array *buffer, void *data, size_t bytes)
{
    REQUIRE(queue);
    REQUIRE(buffer);
    REQUIRE(data);
    TRY(check_process(queue->process));
    if (buffer->on_host || !buffer->data)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the buffer to read is not on the device");
    return queue->device.backend->read(queue->session, (device_buffer){.object = buffer->data},
                                       buffer->offset, data, bytes);
}

ktune_status ktune_queue_wait(ktune_queue *queue)
{
    REQUIRE(queue);
    TRY(check_process(queue->process));
    return queue->device.backend->finish(queue->session);
}

int ktune_queue_is_capturing(ktune_queue *queue)
{
    return queue && queue->process == fork_guard_process() && queue->device.backend->is_capturing &&
           queue->device.backend->is_capturing(queue->session);
}
