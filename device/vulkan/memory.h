/* Buffers and transfers, as the backend's table has them. */
#ifndef DEVICE_VULKAN_MEMORY_H
#define DEVICE_VULKAN_MEMORY_H

#include "device/vulkan/commands.h"

/* A session's own small buffers. */
ktune_status memory_open(backend_session *session);
void memory_close(backend_session *session);
/* What a binding gets in place of a null pointer. */
vulkan_buffer memory_placeholder(const backend_session *session);

ktune_status vulkan_allocate(backend_session *session, size_t bytes, device_buffer *buffer);
void vulkan_release(backend_session *session, device_buffer buffer);
ktune_status vulkan_view(device_buffer whole, size_t offset, size_t bytes, device_buffer *part);
void vulkan_release_view(device_buffer part);
ktune_status vulkan_write(backend_session *session, device_buffer buffer, size_t offset, const void *data,
                          size_t bytes);
ktune_status vulkan_read(backend_session *session, device_buffer buffer, size_t offset, void *data,
                         size_t bytes);
ktune_status vulkan_fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes);
ktune_status vulkan_copy(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes);

#endif
