/* What a physical device offers, and the one logical device that ktune opens on it. */
#ifndef DEVICE_VULKAN_HARDWARE_H
#define DEVICE_VULKAN_HARDWARE_H

#include <stdbool.h>

#include "device/vulkan/api.h"

typedef enum vulkan_feature {
#define NAME(owner, member, index) FEATURE_##member,
    VULKAN_FEATURES(NAME)
#undef NAME
} vulkan_feature;

/* Any struct of features, with room to spare. */
typedef struct feature_flags {
    VK_CHAINED;
    uint32_t flags[56];
} feature_flags;

enum { MAX_FEATURE_STRUCTS = 32 };

/* It lives as long as the process, and does not change. */
typedef struct vulkan_hardware {
    int index;
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties2 basic;
    VkPhysicalDeviceDriverProperties driver;
    VkPhysicalDeviceSubgroupProperties subgroups;
    VkPhysicalDeviceMaintenance3Properties allocations;
    /* These three are zero where the device does not report them. */
    VkPhysicalDeviceSubgroupSizeControlProperties subgroup_sizes;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia;
    VkPhysicalDeviceShaderCoreProperties2AMD amd;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties families[16];
    uint32_t family; /* of ktune's own queue */
    bool has_statistics, has_extension[MAX_FEATURE_STRUCTS];
    feature_flags features[MAX_FEATURE_STRUCTS]; /* a chain; sType is 0 where the device lacks the struct */
} vulkan_hardware;

/* Both are thread-safe. The first refuses a device that ktune cannot use. */
ktune_status hardware_describe(int index, const vulkan_hardware **hardware);
/* The device has all of the hardware's features but those that cost speed, such as robust buffer access. It
 * is made once and never destroyed, as a primary context is in CUDA. */
ktune_status hardware_open(const vulkan_hardware *hardware, ktune_vulkan_queue *queue);

bool hardware_has(const vulkan_hardware *hardware, vulkan_feature feature);
/* Whether a pipeline can ask for a subgroup size. */
bool hardware_controls_subgroups(const vulkan_hardware *hardware);

/* What the hardware lacks for a capability or an extension of SPIR-V, or NULL. An unknown capability passes,
 * and an unknown extension, which ktune has not enabled, does not.
 */
const char *hardware_lacks_capability(const vulkan_hardware *hardware, uint32_t capability);
const char *hardware_lacks_extension(const vulkan_hardware *hardware, const char *extension);

#endif
