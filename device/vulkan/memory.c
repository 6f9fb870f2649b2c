#include "device/vulkan/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD_BYTES = 4, /* what vkCmdFillBuffer fills */
    PATTERN_BYTES = 256 * WORD_BYTES,
    PLACEHOLDER_BYTES = 1024,
    LEAST_STAGING_BYTES = 64 << 10,
    MOST_STAGING_BYTES = 8 << 20,
    ON_HOST = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
};

/* ---- Allocation ---- */

/* A driver lists the better of two types first. */
static ktune_status choose_type(const vulkan_hardware *hardware, uint32_t allowed, uint32_t wanted,
                                VkMemoryAllocateInfo *request)
{
    const VkPhysicalDeviceMemoryProperties *memory = &hardware->memory;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        const VkMemoryType *type = &memory->memoryTypes[i];
        request->memoryTypeIndex = i;
        if (allowed >> i & 1 && (type->propertyFlags & wanted) == wanted &&
            request->allocationSize <= memory->memoryHeaps[type->heapIndex].size)
            return KTUNE_OK;
    }
    /* The host reads cached memory much faster, but a device need not have any. */
    return wanted & VK_MEMORY_PROPERTY_HOST_CACHED_BIT
               ? choose_type(hardware, allowed, ON_HOST, request)
               : FAIL(KTUNE_DEVICE_FAILED, "Vulkan could not allocate a buffer: no heap is large enough");
}

static void destroy(backend_session *session, vulkan_buffer *buffer)
{
    vulkan.DestroyBuffer(session->on.device, buffer->buffer, NULL);
    vulkan.FreeMemory(session->on.device, buffer->memory, NULL);
    *buffer = (vulkan_buffer){0};
}

static ktune_status give_memory(backend_session *session, uint32_t properties, bool has_address,
                                vulkan_buffer *buffer)
{
    VkDevice device = session->on.device;
    VkMemoryRequirements needs;
    vulkan.GetBufferMemoryRequirements(device, buffer->buffer, &needs);
    const VkMemoryAllocateFlagsInfo addressed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, has_address ? &addressed : NULL,
                                    .allocationSize = needs.size};
    VkDeviceMemory memory = NULL;
    TRY(choose_type(session->hardware, needs.memoryTypeBits, properties, &request));
    TRY(vulkan_check(vulkan.AllocateMemory(device, &request, NULL, &memory), "allocate a buffer"));
    buffer->memory = memory;
    TRY(vulkan_check(vulkan.BindBufferMemory(device, buffer->buffer, memory, 0), "allocate a buffer"));
    if (!(properties & ON_HOST))
        return KTUNE_OK;
    void *mapped = NULL;
    TRY(vulkan_check(vulkan.MapMemory(device, memory, 0, UINT64_MAX, 0, &mapped), "map a buffer"));
    buffer->mapped = mapped;
    return KTUNE_OK;
}

static ktune_status create(backend_session *session, size_t bytes, uint32_t properties, vulkan_buffer *result)
{
    uint64_t most = session->hardware->allocations.maxMemoryAllocationSize;
    bool has_address = session->on.has_addresses && !(properties & ON_HOST);
    const VkBufferCreateInfo request = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = (MAXIMUM(bytes, 1) + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 (has_address ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0)};
    if (bytes > most)
        return FAIL(KTUNE_DEVICE_FAILED, "Vulkan could not allocate a buffer: the largest has %llu bytes",
                    (unsigned long long)most);
    VkBuffer handle = NULL;
    TRY(vulkan_check(vulkan.CreateBuffer(session->on.device, &request, NULL, &handle), "allocate a buffer"));
    *result = (vulkan_buffer){.buffer = handle, .bytes = bytes, .beyond = request.size - bytes};
    ktune_status status = give_memory(session, properties, has_address, result);
    if (status)
        destroy(session, result);
    return status;
}

ktune_status memory_open(backend_session *session)
{
    TRY(create(session, PATTERN_BYTES + PLACEHOLDER_BYTES, ON_HOST, &session->patterns));
    for (size_t i = 0; i < session->patterns.bytes; i++)
        session->patterns.mapped[i] = (char)(i < PATTERN_BYTES ? i / WORD_BYTES : 0);
    return KTUNE_OK;
}

void memory_close(backend_session *session)
{
    destroy(session, &session->patterns);
    destroy(session, &session->staging);
}

vulkan_buffer memory_placeholder(const backend_session *session)
{
    return (vulkan_buffer){
        .buffer = session->patterns.buffer, .offset = PATTERN_BYTES, .bytes = PLACEHOLDER_BYTES};
}

ktune_status vulkan_allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    vulkan_buffer *made = malloc(sizeof *made);
    ktune_status status =
        made ? create(session, bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, made) : FAIL_MEMORY();
    if (status)
        free(made);
    *buffer = (device_buffer){.object = status ? NULL : made};
    return status;
}

/* Another session on the queue may still use it. */
void vulkan_release(backend_session *session, device_buffer buffer)
{
    (void)vulkan_finish(session);
    destroy(session, buffer.object);
    free(buffer.object);
}

static ktune_status check_range(const vulkan_buffer *buffer, size_t offset, size_t bytes)
{
    uint64_t held = buffer ? buffer->bytes : 0;
    return buffer && offset <= held && bytes <= held - offset
               ? KTUNE_OK
               : FAIL(KTUNE_INVALID_ARGUMENT, "a buffer has %llu bytes, and needs %zu",
                      (unsigned long long)held, offset + bytes);
}

ktune_status vulkan_view(device_buffer whole, size_t offset, size_t bytes, device_buffer *part)
{
    const vulkan_buffer *parent = whole.object;
    TRY(check_range(parent, offset, bytes));
    vulkan_buffer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    bool is_own = parent->memory || parent->beyond;
    *made = (vulkan_buffer){parent->buffer, parent->offset + offset, bytes,
                            .beyond = is_own ? parent->bytes + parent->beyond - offset - bytes : 0};
    *part = (device_buffer){.object = made};
    return KTUNE_OK;
}

void vulkan_release_view(device_buffer part)
{
    free(part.object);
}

/* ---- Transfers. They go through the staging buffer, since a caller's memory need not be mappable. ---- */

static void record_copy(VkCommandBuffer commands, const vulkan_buffer *to, uint64_t to_offset,
                        const vulkan_buffer *from, uint64_t from_offset, uint64_t bytes)
{
    if (bytes)
        vulkan.CmdCopyBuffer(commands, from->buffer, to->buffer, 1,
                             &(VkBufferCopy){from->offset + from_offset, to->offset + to_offset, bytes});
}

/* One of `from` and `to` is NULL. */
static ktune_status transfer(backend_session *session, const vulkan_buffer *buffer, size_t offset,
                             const char *from, char *to, size_t bytes)
{
    vulkan_buffer *staging = &session->staging;
    TRY(check_range(buffer, offset, bytes));
    if (!staging->mapped || staging->bytes < MINIMUM(bytes, MOST_STAGING_BYTES)) {
        destroy(session, staging);
        TRY(create(session, bytes > LEAST_STAGING_BYTES ? MOST_STAGING_BYTES : LEAST_STAGING_BYTES,
                   ON_HOST | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, staging));
    }
    for (size_t done = 0, part = 0; done < bytes; done += part) {
        VkCommandBuffer commands = NULL;
        part = MINIMUM(bytes - done, staging->bytes);
        TRY(commands_begin(session, &commands));
        if (from) {
            memcpy(staging->mapped, from + done, part);
            record_copy(commands, buffer, offset + done, staging, 0, part);
        } else {
            record_copy(commands, staging, 0, buffer, offset + done, part);
        }
        TRY(commands_drain(session));
        if (to)
            memcpy(to + done, staging->mapped, part);
    }
    return KTUNE_OK;
}

ktune_status vulkan_write(backend_session *session, device_buffer buffer, size_t offset, const void *data,
                          size_t bytes)
{
    pthread_mutex_lock(&session->lock);
    ktune_status status = bytes ? transfer(session, buffer.object, offset, data, NULL, bytes) : KTUNE_OK;
    pthread_mutex_unlock(&session->lock);
    return status;
}

ktune_status vulkan_read(backend_session *session, device_buffer buffer, size_t offset, void *data,
                         size_t bytes)
{
    pthread_mutex_lock(&session->lock);
    ktune_status status = bytes ? transfer(session, buffer.object, offset, NULL, data, bytes) : KTUNE_OK;
    pthread_mutex_unlock(&session->lock);
    return status;
}

/* The bytes before the first whole word and after the last are copied from the patterns. */
static void record_fill(const backend_session *session, VkCommandBuffer commands, const vulkan_buffer *buffer,
                        unsigned char byte, uint64_t bytes)
{
    uint64_t head = MINIMUM((WORD_BYTES - buffer->offset % WORD_BYTES) % WORD_BYTES, bytes);
    uint64_t tail = (bytes - head) % WORD_BYTES, words = bytes - head - tail;
    record_copy(commands, buffer, 0, &session->patterns, (uint64_t)byte * WORD_BYTES, head);
    if (words)
        vulkan.CmdFillBuffer(commands, buffer->buffer, buffer->offset + head, words, byte * 0x01010101U);
    record_copy(commands, buffer, bytes - tail, &session->patterns, (uint64_t)byte * WORD_BYTES, tail);
}

/* A copy, or without `from` a fill. */
static ktune_status enqueue(backend_session *session, void *queue, const vulkan_buffer *to,
                            const vulkan_buffer *from, unsigned char byte, size_t bytes)
{
    VkCommandBuffer commands = NULL;
    TRY(check_range(to, 0, bytes));
    pthread_mutex_lock(&session->lock);
    ktune_status status = commands_begin(session, &commands);
    if (status)
        goto done;
    if (from)
        record_copy(commands, to, 0, from, 0, bytes);
    else
        record_fill(session, commands, to, byte, bytes);
    status = commands_end(session, queue);
done:
    pthread_mutex_unlock(&session->lock);
    return status;
}

ktune_status vulkan_fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes)
{
    return bytes ? enqueue(session, queue, buffer.object, NULL, byte, bytes) : KTUNE_OK;
}

ktune_status vulkan_copy(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes)
{
    if (!bytes)
        return KTUNE_OK;
    TRY(check_range(from.object, 0, bytes));
    return enqueue(session, queue, to.object, from.object, 0, bytes);
}
