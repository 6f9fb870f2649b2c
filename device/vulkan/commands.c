#include "device/vulkan/commands.h"

#include <stdlib.h>
#include <string.h>

enum { POOL_ROOM = 2 * LAUNCH_MAX_ARGUMENTS };
enum {
    OUR_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    ALL_STAGES = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
};

/* Sessions may share a queue, which one thread may use at a time. */
static pthread_mutex_t submitting = PTHREAD_MUTEX_INITIALIZER;

/* ---- Batches ---- */

static ktune_status create_batch(backend_session *session, vulkan_batch *batch)
{
    VkDevice device = session->on.device;
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = session->on.family};
    if (!session->pool)
        TRY(vulkan_check(vulkan.CreateCommandPool(device, &pool, NULL, &session->pool),
                         "create a command pool"));
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = session->pool, .commandBufferCount = 1};
    *batch = (vulkan_batch){0};
    TRY(vulkan_check(vulkan.AllocateCommandBuffers(device, &one, &batch->commands),
                     "allocate a command buffer"));
    return vulkan_check(vulkan.CreateFence(device,
                                           &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                                           NULL, &batch->fence),
                        "create a fence");
}

static ktune_status await_batch(backend_session *session, vulkan_batch *batch)
{
    if (!batch->is_submitted)
        return KTUNE_OK;
    TRY(vulkan_check(vulkan.WaitForFences(session->on.device, 1, &batch->fence, true, UINT64_MAX),
                     "finish the kernel"));
    batch->is_submitted = false;
    return vulkan_check(vulkan.ResetFences(session->on.device, 1, &batch->fence), "reset a fence");
}

/* The oldest, if it has run or if there is no room for another. It becomes the last. */
static ktune_status take_batch(backend_session *session)
{
    vulkan_batch *all = session->batches;
    bool is_busy = all->is_submitted && vulkan.GetFenceStatus(session->on.device, all->fence) == VK_NOT_READY;
    if (!session->batch_count || (is_busy && session->batch_count < MAX_BATCHES)) {
        TRY(create_batch(session, &all[session->batch_count]));
        session->batch_count++;
        return KTUNE_OK;
    }
    TRY(await_batch(session, all));
    vulkan_batch taken = *all;
    while (taken.pools_in_use)
        vulkan.ResetDescriptorPool(session->on.device, taken.pools.items[--taken.pools_in_use], 0);
    memmove(all, all + 1, (session->batch_count - 1) * sizeof *all);
    all[session->batch_count - 1] = taken;
    return KTUNE_OK;
}

static void add_barrier(VkCommandBuffer commands, uint32_t after, uint32_t before)
{
    const VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vulkan.CmdPipelineBarrier(commands, after, before, 0, 1, &all, 0, NULL, 0, NULL);
}

static ktune_status submit(backend_session *session, const ktune_vulkan_queue *queue)
{
    vulkan_batch *batch = session->open;
    session->open = NULL;
    session->is_timing = false;
    add_barrier(batch->commands, OUR_STAGES, ALL_STAGES | VK_PIPELINE_STAGE_HOST_BIT);
    TRY(vulkan_check(vulkan.EndCommandBuffer(batch->commands), "record the commands"));
    const VkSubmitInfo one = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                              .pCommandBuffers = &batch->commands};
    pthread_mutex_lock(&submitting);
    VkResult code = vulkan.QueueSubmit(queue->queue, 1, &one, batch->fence);
    pthread_mutex_unlock(&submitting);
    batch->is_submitted = code == VK_SUCCESS;
    return vulkan_check(code, "submit the commands");
}

ktune_status commands_begin(backend_session *session, VkCommandBuffer *commands)
{
    if (session->open) {
        add_barrier(*commands = session->open->commands, OUR_STAGES, OUR_STAGES);
        return KTUNE_OK;
    }
    TRY(take_batch(session));
    vulkan_batch *batch = &session->batches[session->batch_count - 1];
    const VkCommandBufferBeginInfo once = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    TRY(vulkan_check(vulkan.BeginCommandBuffer(batch->commands, &once), "record the commands"));
    session->open = batch;
    add_barrier(*commands = batch->commands, ALL_STAGES, OUR_STAGES);
    return KTUNE_OK;
}

ktune_status commands_end(backend_session *session, void *queue)
{
    return session->is_timing ? KTUNE_OK : submit(session, queue);
}

static ktune_status take_pool(backend_session *session, vulkan_batch *batch)
{
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_ROOM},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_ROOM}};
    const VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = POOL_ROOM, .poolSizeCount = COUNT_OF(sizes),
                                             .pPoolSizes = sizes};
    if (batch->pools_in_use == batch->pools.count) {
        TRY(ARRAY_RESERVE(&batch->pools, batch->pools.count + 1));
        TRY(vulkan_check(vulkan.CreateDescriptorPool(session->on.device, &pool, NULL,
                                                     &batch->pools.items[batch->pools.count]),
                         "create a descriptor pool"));
        batch->pools.count++;
    }
    batch->pools_in_use++;
    batch->room = POOL_ROOM;
    return KTUNE_OK;
}

ktune_status commands_allocate_sets(backend_session *session, const VkDescriptorSetLayout *layouts,
                                    uint32_t set_count, uint32_t descriptor_count, VkDescriptorSet *sets)
{
    vulkan_batch *batch = session->open;
    uint32_t need = MAXIMUM(set_count, descriptor_count);
    if (!batch->pools_in_use || batch->room < need)
        TRY(take_pool(session, batch));
    batch->room -= need;
    const VkDescriptorSetAllocateInfo request = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                                 batch->pools.items[batch->pools_in_use - 1], set_count,
                                                 layouts};
    return vulkan_check(vulkan.AllocateDescriptorSets(session->on.device, &request, sets),
                        "allocate descriptors");
}

/* ---- Waiting ---- */

ktune_status commands_drain(backend_session *session)
{
    TRY(session->open ? submit(session, &session->on) : KTUNE_OK);
    for (size_t i = 0; i < session->batch_count; i++)
        TRY(await_batch(session, &session->batches[i]));
    return KTUNE_OK;
}

/* A fence also covers all that was submitted before it. */
ktune_status commands_wait(backend_session *session)
{
    TRY(session->open ? KTUNE_OK : commands_begin(session, &(VkCommandBuffer){NULL}));
    return commands_drain(session);
}

ktune_status vulkan_finish(backend_session *session)
{
    pthread_mutex_lock(&session->lock);
    ktune_status status = commands_wait(session);
    pthread_mutex_unlock(&session->lock);
    return status;
}

void commands_free(backend_session *session)
{
    VkDevice device = session->on.device;
    for (vulkan_batch *batch = session->batches; batch < session->batches + session->batch_count; batch++) {
        for (size_t i = 0; i < batch->pools.count; i++)
            vulkan.DestroyDescriptorPool(device, batch->pools.items[i], NULL);
        free((void *)batch->pools.items);
        vulkan.DestroyFence(device, batch->fence, NULL);
    }
    vulkan.DestroyCommandPool(device, session->pool, NULL);
    vulkan.DestroyQueryPool(device, session->timestamps, NULL);
}

/* ---- Timing. The timed commands are one submission, between two timestamps. ---- */

static uint32_t timestamp_bits(const backend_session *session)
{
    return session->hardware->families[session->on.family].timestampValidBits;
}

static ktune_status start_timer(backend_session *session)
{
    const VkQueryPoolCreateInfo two = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                       .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2};
    VkCommandBuffer commands = NULL;
    if (!timestamp_bits(session))
        return FAIL(KTUNE_DEVICE_FAILED, "the queue has no timestamps, so nothing can be timed on it");
    if (!session->timestamps)
        TRY(vulkan_check(vulkan.CreateQueryPool(session->on.device, &two, NULL, &session->timestamps),
                         "start the timer"));
    TRY(session->open ? submit(session, &session->on) : KTUNE_OK);
    TRY(commands_begin(session, &commands));
    vulkan.CmdResetQueryPool(commands, session->timestamps, 0, 2);
    vulkan.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, session->timestamps, 0);
    session->is_timing = true;
    return KTUNE_OK;
}

static ktune_status stop_timer(backend_session *session, double *milliseconds)
{
    uint64_t ticks[2] = {0};
    if (!session->is_timing)
        return FAIL(KTUNE_DEVICE_FAILED, "the timer is not running");
    vulkan.CmdWriteTimestamp(session->open->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                             session->timestamps, 1);
    TRY(commands_drain(session));
    TRY(vulkan_check(vulkan.GetQueryPoolResults(session->on.device, session->timestamps, 0, 2, sizeof ticks,
                                                ticks, sizeof *ticks,
                                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                     "read the timer"));
    uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - MINIMUM(timestamp_bits(session), 64));
    *milliseconds = (double)elapsed * session->hardware->basic.properties.limits.timestampPeriod * 1e-6;
    return KTUNE_OK;
}

ktune_status vulkan_timer_start(backend_session *session)
{
    pthread_mutex_lock(&session->lock);
    ktune_status status = start_timer(session);
    pthread_mutex_unlock(&session->lock);
    return status;
}

ktune_status vulkan_timer_stop(backend_session *session, double *milliseconds)
{
    pthread_mutex_lock(&session->lock);
    ktune_status status = stop_timer(session, milliseconds);
    pthread_mutex_unlock(&session->lock);
    return status;
}
