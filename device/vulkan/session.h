/* What a Vulkan session holds. */
#ifndef DEVICE_VULKAN_SESSION_H
#define DEVICE_VULKAN_SESSION_H

#include <pthread.h>

#include "base/array.h"
#include "device/vulkan/hardware.h"

/* A ktune_vulkan_buffer, with what ktune keeps in its reserved words. A device_buffer points to one. */
typedef struct __attribute__((may_alias)) vulkan_buffer {
    VkBuffer buffer;
    uint64_t offset, bytes;
    uint64_t beyond;       /* bytes after it that are ktune's own, such as a guard band */
    VkDeviceMemory memory; /* that it owns */
    char *mapped;
    uint64_t reserved[2];
} vulkan_buffer;

_Static_assert(sizeof(vulkan_buffer) == sizeof(ktune_vulkan_buffer), "one stands for the other");

/* One submission, with all that must live until it has run. */
typedef struct vulkan_batch {
    VkCommandBuffer commands;
    VkFence fence;
    bool is_submitted;
    ARRAY(VkDescriptorPool) pools;
    size_t pools_in_use;
    uint32_t room; /* for sets, and for descriptors of each type, in the last pool in use */
} vulkan_batch;

enum { MAX_BATCHES = 256 };

struct backend_session {
    const vulkan_hardware *hardware;
    ktune_vulkan_queue on;
    void *queue; /* the caller's struct, else `on` */
    bool is_own_device;

    pthread_mutex_t lock; /* of all below */
    VkCommandPool pool;
    vulkan_batch batches[MAX_BATCHES]; /* the one that was used longest ago comes first */
    size_t batch_count;
    vulkan_batch *open; /* the one being recorded, or NULL */
    VkQueryPool timestamps;
    bool is_timing; /* so `open` stays open */

    vulkan_buffer staging;
    vulkan_buffer patterns; /* each byte value a few times over, and then room for a null buffer */
};

#endif
