/* Sessions on Vulkan, and the backend's table. */
#include <stdlib.h>

#include "device/vulkan/launch.h"
#include "device/vulkan/memory.h"
#include "device/vulkan/probe.h"

static void close_session(backend_session *session)
{
    if (!session)
        return;
    (void)commands_drain(session);
    commands_free(session);
    memory_close(session);
    pthread_mutex_destroy(&session->lock);
    free(session);
}

static ktune_status open_on(const vulkan_hardware *hardware, const ktune_vulkan_queue *queue,
                            backend_session **result)
{
    backend_session *session = calloc(1, sizeof *session);
    if (!session)
        return FAIL_MEMORY();
    session->hardware = hardware;
    session->on = *queue;
    session->queue = &session->on;
    pthread_mutex_init(&session->lock, NULL);
    ktune_status status = memory_open(session);
    if (status)
        close_session(session);
    *result = status ? NULL : session;
    return status;
}

static ktune_status open_session(int index, backend_session **result)
{
    const vulkan_hardware *hardware = NULL;
    ktune_vulkan_queue own;
    TRY(hardware_describe(index, &hardware));
    TRY(hardware_open(hardware, &own));
    TRY(open_on(hardware, &own, result));
    (*result)->is_own_device = true;
    return KTUNE_OK;
}

/* A command pool serves one family of queues. */
static ktune_status context_of(void *queue, const void *identity[2])
{
    const ktune_vulkan_queue *given = queue;
    if (!given || !given->physical_device || !given->device || !given->queue)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the queue must be a ktune_vulkan_queue with its three handles set");
    identity[0] = given->device;
    identity[1] = (const void *)(uintptr_t)(2 * (uint64_t)given->family + (given->has_addresses != 0));
    return KTUNE_OK;
}

/* `index` is -1 for any device. */
static ktune_status open_beside(void *queue, int index, backend_session **result)
{
    const ktune_vulkan_queue *given = queue;
    const vulkan_hardware *hardware = NULL;
    TRY(context_of(queue, (const void *[2]){NULL}));
    TRY(vulkan_count(&(int){0}));
    int found = vulkan_index_of((const void *)&given->physical_device);
    if (found < 0 || (index >= 0 && found != index))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the queue is on another device than the kernel");
    TRY(hardware_describe(found, &hardware));
    if (given->family >= COUNT_OF(hardware->families) ||
        !(hardware->families[given->family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the queues of family %u do not compute", given->family);
    return open_on(hardware, given, result);
}

static ktune_status adopt(void *queue, int index, backend_session **result)
{
    if (!queue)
        return open_session(index, result);
    TRY(open_beside(queue, index, result));
    (*result)->queue = queue;
    return KTUNE_OK;
}

static ktune_status attach(void *queue, backend_session **result)
{
    TRY(context_of(queue, (const void *[2]){NULL}));
    return adopt(queue, -1, result);
}

static void *queue_of(backend_session *session)
{
    return session->queue;
}

/* Machine code is made as a shader is loaded. */
static ktune_status await_start(backend_session *session)
{
    (void)session;
    return KTUNE_OK;
}

const backend backend_vulkan = {
    .name = "vulkan",
    .language = "vulkan",
    .is_last_resort = true,
    .count = vulkan_count,
    .describe = vulkan_describe,
    .describe_native = vulkan_describe_native,
    .index_of = vulkan_index_of,
    .min_gpu_flush_bytes = 256 << 20, /* Vulkan reports no cache */
    .open = open_session,
    .attach = attach,
    .open_beside = open_beside,
    .adopt = adopt,
    .context_of = context_of,
    .close = close_session,
    .queue = queue_of,
    .load = vulkan_load,
    .unload = vulkan_unload,
    .check_arguments = vulkan_check_arguments,
    .allocate = vulkan_allocate,
    .view = vulkan_view,
    .release_view = vulkan_release_view,
    .release = vulkan_release,
    .write = vulkan_write,
    .read = vulkan_read,
    .fill = vulkan_fill,
    .copy = vulkan_copy,
    .launch = vulkan_launch,
    .timer_start = vulkan_timer_start,
    .timer_stop = vulkan_timer_stop,
    .await_start = await_start,
    .finish = vulkan_finish,
};
