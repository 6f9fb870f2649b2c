/* A shader as a compute pipeline, and what the driver tells of its machine code. */
#ifndef DEVICE_VULKAN_PIPELINE_H
#define DEVICE_VULKAN_PIPELINE_H

#include "device/vulkan/hardware.h"
#include "device/vulkan/shader.h"

typedef struct vulkan_pipeline {
    VkPipeline handle;
    VkPipelineLayout layout;
    VkDescriptorSetLayout sets[SHADER_MAX_SETS];
    uint32_t set_count;
} vulkan_pipeline;

/* `is_own` says that the device is ktune's, which has statistics enabled. They are added to `used`. A failure
 * leaves nothing to destroy. */
ktune_status pipeline_create(const vulkan_hardware *hardware, VkDevice device, const shader *subject,
                             bool is_own, vulkan_pipeline *result, kernel_usage *used);
void pipeline_destroy(VkDevice device, vulkan_pipeline *pipeline);

static inline uint32_t pipeline_descriptor_type(const ktune_module_parameter *place)
{
    return place->kind == KTUNE_PARAMETER_UNIFORM_BUFFER ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                         : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

#endif
