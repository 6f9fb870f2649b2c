/* The Vulkan loader, which is opened when first needed, and ktune's instance with its physical devices. */
#ifndef DEVICE_VULKAN_API_H
#define DEVICE_VULKAN_API_H

#include "base/error.h"
#include "device/vulkan/declarations.h"

enum { VULKAN_MAX_DEVICES = 64 };

typedef struct vulkan_api {
#define MEMBER(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    VULKAN_FUNCTIONS(MEMBER)
#undef MEMBER
} vulkan_api;

extern vulkan_api vulkan; /* filled in once vulkan_count has succeeded */

/* All of these are thread-safe. */
ktune_status vulkan_count(int *count);
ktune_status vulkan_physical_device(int index, VkPhysicalDevice *physical);
/* `native` points to a VkPhysicalDevice of any instance of Vulkan 1.1 or later. -1 if ktune does not see it.
 */
int vulkan_index_of(const void *native);

/* A lost device is KTUNE_KERNEL_FAULT, wherever it shows. */
ktune_status vulkan_fail(VkResult code, const char *action);

static inline ktune_status vulkan_check(VkResult code, const char *action)
{
    if (code == VK_SUCCESS)
        return KTUNE_OK;
    ktune_status status = vulkan_fail(code, action);
    return status ? status : KTUNE_DEVICE_FAILED;
}

#endif
