/* The parts of Vulkan that ktune uses, declared here so that it builds without the headers. Members that
 * start with `unused` stand for runs of the real ones. tests/e2e/test_vulkan_declarations.py compares all the
 * rest with the real header. */
#ifndef DEVICE_VULKAN_DECLARATIONS_H
#define DEVICE_VULKAN_DECLARATIONS_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */

typedef int32_t VkResult;
typedef void *VkInstance, *VkPhysicalDevice, *VkDevice, *VkQueue, *VkCommandBuffer, *VkCommandPool, *VkFence,
    *VkBuffer, *VkDeviceMemory, *VkQueryPool, *VkShaderModule, *VkPipeline, *VkPipelineLayout,
    *VkDescriptorSetLayout, *VkDescriptorPool, *VkDescriptorSet;

_Static_assert(sizeof(void *) == sizeof(uint64_t), "most handles have 64 bits on every machine");

enum {
    VK_SUCCESS = 0,
    VK_NOT_READY = 1,
    VK_INCOMPLETE = 5,
    VK_ERROR_OUT_OF_HOST_MEMORY = -1,
    VK_ERROR_OUT_OF_DEVICE_MEMORY = -2,
    VK_ERROR_INITIALIZATION_FAILED = -3,
    VK_ERROR_DEVICE_LOST = -4,
    VK_ERROR_MEMORY_MAP_FAILED = -5,
    VK_ERROR_LAYER_NOT_PRESENT = -6,
    VK_ERROR_FEATURE_NOT_PRESENT = -8,
    VK_ERROR_INCOMPATIBLE_DRIVER = -9,
    VK_ERROR_TOO_MANY_OBJECTS = -10,
    VK_ERROR_UNKNOWN = -13,

    VK_API_VERSION_1_2 = 0x402000,
    VK_API_VERSION_1_3 = 0x403000,
    VK_PHYSICAL_DEVICE_TYPE_CPU = 4,
    VK_QUEUE_COMPUTE_BIT = 2,
    VK_SHADER_STAGE_COMPUTE_BIT = 0x20,
    VK_SUBGROUP_FEATURE_SHUFFLE_BIT = 0x10,
    VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT = 0x20,
    VK_MEMORY_HEAP_DEVICE_LOCAL_BIT = 1,
    VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT = 1,
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT = 2,
    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT = 4,
    VK_MEMORY_PROPERTY_HOST_CACHED_BIT = 8,
    VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT = 2,
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT = 1,
    VK_BUFFER_USAGE_TRANSFER_DST_BIT = 2,
    VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT = 0x10,
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT = 0x20,
    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT = 0x20000,
    VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER = 6,
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER = 7,
    VK_PIPELINE_BIND_POINT_COMPUTE = 1,
    VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR = 0x40,
    VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT = 2,
    VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR = 1,
    VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR = 2,
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT = 0x800,
    VK_PIPELINE_STAGE_TRANSFER_BIT = 0x1000,
    VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT = 0x2000,
    VK_PIPELINE_STAGE_HOST_BIT = 0x4000,
    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT = 0x10000,
    VK_ACCESS_MEMORY_READ_BIT = 0x8000,
    VK_ACCESS_MEMORY_WRITE_BIT = 0x10000,
    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT = 2,
    VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT = 1,
    VK_QUERY_TYPE_TIMESTAMP = 2,
    VK_QUERY_RESULT_64_BIT = 1,
    VK_QUERY_RESULT_WAIT_BIT = 2,

    VK_STRUCTURE_TYPE_APPLICATION_INFO = 0,
    VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO = 1,
    VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO = 2,
    VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO = 3,
    VK_STRUCTURE_TYPE_SUBMIT_INFO = 4,
    VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO = 5,
    VK_STRUCTURE_TYPE_FENCE_CREATE_INFO = 8,
    VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO = 11,
    VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO = 12,
    VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO = 16,
    VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO = 18,
    VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO = 29,
    VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO = 30,
    VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO = 32,
    VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO = 33,
    VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO = 34,
    VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET = 35,
    VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO = 39,
    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO = 40,
    VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO = 42,
    VK_STRUCTURE_TYPE_MEMORY_BARRIER = 46,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES = 49,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES = 51,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES = 53,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 = 1000059000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2 = 1000059001,
    VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO = 1000060000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES = 1000071004,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES = 1000094000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR = 1000141000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV = 1000154001,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES = 1000168000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR = 1000181000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES = 1000196000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES = 1000225000,
    VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO = 1000225001,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD = 1000227000,
    VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO = 1000244001,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV = 1000249000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT = 1000260000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR = 1000269000,
    VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR = 1000269003,
    VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR = 1000269004,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT = 1000273000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR = 1000323000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR = 1000336000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES = 1000416000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR = 1000434000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR = 1000506000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES = 1000528000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES = 1000544000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT8_FEATURES_EXT = 1000567000,
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV = 1000593000,
};

#define VK_CHAINED uint32_t sType; const void *pNext

/* ---- Devices ---- */

typedef struct {
    VK_CHAINED; const char *pApplicationName; uint32_t applicationVersion; const char *pEngineName;
    uint32_t engineVersion, apiVersion;
} VkApplicationInfo;
typedef struct {
    VK_CHAINED; uint32_t flags; const VkApplicationInfo *pApplicationInfo; uint64_t unused[4];
} VkInstanceCreateInfo;
typedef struct {
    uint32_t unused_images[6], maxUniformBufferRange, maxStorageBufferRange, maxPushConstantsSize,
        unused_memory[7], maxBoundDescriptorSets, unused_samplers, maxPerStageDescriptorUniformBuffers,
        maxPerStageDescriptorStorageBuffers, unused_graphics[34], maxComputeSharedMemorySize,
        maxComputeWorkGroupCount[3], maxComputeWorkGroupInvocations, maxComputeWorkGroupSize[3], unused_pixels[18];
    uint64_t minUniformBufferOffsetAlignment, minStorageBufferOffsetAlignment; uint32_t unused_samples[22];
    float timestampPeriod; uint32_t unused_rest[19];
} VkPhysicalDeviceLimits;
typedef struct {
    uint32_t apiVersion, driverVersion, vendorID, deviceID, deviceType; char deviceName[256];
    uint8_t pipelineCacheUUID[16]; VkPhysicalDeviceLimits limits; uint32_t unused[5];
} VkPhysicalDeviceProperties;
typedef struct { VK_CHAINED; VkPhysicalDeviceProperties properties; } VkPhysicalDeviceProperties2;
typedef struct { VK_CHAINED; uint8_t deviceUUID[16], driverUUID[16], unused[16]; } VkPhysicalDeviceIDProperties;
typedef struct {
    VK_CHAINED; uint32_t driverID; char driverName[256], driverInfo[256], unused[4];
} VkPhysicalDeviceDriverProperties;
typedef struct {
    VK_CHAINED; uint32_t subgroupSize, supportedStages, supportedOperations, unused;
} VkPhysicalDeviceSubgroupProperties;
typedef struct {
    VK_CHAINED; uint32_t minSubgroupSize, maxSubgroupSize, maxComputeWorkgroupSubgroups, requiredSubgroupSizeStages;
} VkPhysicalDeviceSubgroupSizeControlProperties;
typedef struct { VK_CHAINED; uint32_t unused; uint64_t maxMemoryAllocationSize; } VkPhysicalDeviceMaintenance3Properties;
typedef struct { VK_CHAINED; uint32_t shaderSMCount, shaderWarpsPerSM; } VkPhysicalDeviceShaderSMBuiltinsPropertiesNV;
typedef struct { VK_CHAINED; uint32_t unused, activeComputeUnitCount; } VkPhysicalDeviceShaderCoreProperties2AMD;
typedef struct { uint32_t propertyFlags, heapIndex; } VkMemoryType;
typedef struct { uint64_t size; uint32_t flags; } VkMemoryHeap;
typedef struct {
    uint32_t memoryTypeCount; VkMemoryType memoryTypes[32]; uint32_t memoryHeapCount; VkMemoryHeap memoryHeaps[16];
} VkPhysicalDeviceMemoryProperties;
typedef struct { uint32_t queueFlags, queueCount, timestampValidBits, unused[3]; } VkQueueFamilyProperties;
typedef struct { char extensionName[256]; uint32_t specVersion; } VkExtensionProperties;
typedef struct {
    VK_CHAINED; uint32_t flags, queueFamilyIndex, queueCount; const float *pQueuePriorities;
} VkDeviceQueueCreateInfo;
typedef struct {
    VK_CHAINED; uint32_t flags, queueCreateInfoCount; const VkDeviceQueueCreateInfo *pQueueCreateInfos;
    uint64_t unused_layers[2]; uint32_t enabledExtensionCount; const char *const *ppEnabledExtensionNames;
    const void *pEnabledFeatures;
} VkDeviceCreateInfo;

/* ---- Memory ---- */

typedef struct { VK_CHAINED; uint32_t flags; uint64_t size; uint32_t usage, unused[5]; } VkBufferCreateInfo;
typedef struct { uint64_t size, alignment; uint32_t memoryTypeBits; } VkMemoryRequirements;
typedef struct { VK_CHAINED; uint64_t allocationSize; uint32_t memoryTypeIndex; } VkMemoryAllocateInfo;
typedef struct { VK_CHAINED; uint32_t flags, deviceMask; } VkMemoryAllocateFlagsInfo;
typedef struct { VK_CHAINED; VkBuffer buffer; } VkBufferDeviceAddressInfo;
typedef struct { uint64_t srcOffset, dstOffset, size; } VkBufferCopy;

/* ---- Pipelines ---- */

typedef struct { VK_CHAINED; uint32_t flags; size_t codeSize; const uint32_t *pCode; } VkShaderModuleCreateInfo;
typedef struct {
    uint32_t binding, descriptorType, descriptorCount, stageFlags; const void *pImmutableSamplers;
} VkDescriptorSetLayoutBinding;
typedef struct {
    VK_CHAINED; uint32_t flags, bindingCount; const VkDescriptorSetLayoutBinding *pBindings;
} VkDescriptorSetLayoutCreateInfo;
typedef struct { uint32_t stageFlags, offset, size; } VkPushConstantRange;
typedef struct {
    VK_CHAINED; uint32_t flags, setLayoutCount; const VkDescriptorSetLayout *pSetLayouts;
    uint32_t pushConstantRangeCount; const VkPushConstantRange *pPushConstantRanges;
} VkPipelineLayoutCreateInfo;
typedef struct { uint32_t constantID, offset; size_t size; } VkSpecializationMapEntry;
typedef struct {
    uint32_t mapEntryCount; const VkSpecializationMapEntry *pMapEntries; size_t dataSize; const void *pData;
} VkSpecializationInfo;
typedef struct { VK_CHAINED; uint32_t requiredSubgroupSize; } VkPipelineShaderStageRequiredSubgroupSizeCreateInfo;
typedef struct {
    VK_CHAINED; uint32_t flags, stage; VkShaderModule module; const char *pName;
    const VkSpecializationInfo *pSpecializationInfo;
} VkPipelineShaderStageCreateInfo;
typedef struct {
    VK_CHAINED; uint32_t flags; VkPipelineShaderStageCreateInfo stage; VkPipelineLayout layout; uint64_t unused[2];
} VkComputePipelineCreateInfo;
typedef struct { VK_CHAINED; VkPipeline pipeline; uint32_t executableIndex; } VkPipelineExecutableInfoKHR;
typedef struct { uint64_t u64; } VkPipelineExecutableStatisticValueKHR;
typedef struct {
    VK_CHAINED; char name[256], description[256]; uint32_t format; VkPipelineExecutableStatisticValueKHR value;
} VkPipelineExecutableStatisticKHR;

/* ---- Commands ---- */

typedef struct { uint32_t type, descriptorCount; } VkDescriptorPoolSize;
typedef struct {
    VK_CHAINED; uint32_t flags, maxSets, poolSizeCount; const VkDescriptorPoolSize *pPoolSizes;
} VkDescriptorPoolCreateInfo;
typedef struct {
    VK_CHAINED; VkDescriptorPool descriptorPool; uint32_t descriptorSetCount; const VkDescriptorSetLayout *pSetLayouts;
} VkDescriptorSetAllocateInfo;
typedef struct { VkBuffer buffer; uint64_t offset, range; } VkDescriptorBufferInfo;
typedef struct {
    VK_CHAINED; VkDescriptorSet dstSet; uint32_t dstBinding, dstArrayElement, descriptorCount, descriptorType;
    const void *pImageInfo; const VkDescriptorBufferInfo *pBufferInfo; const void *pTexelBufferView;
} VkWriteDescriptorSet;
typedef struct { VK_CHAINED; uint32_t flags, queueFamilyIndex; } VkCommandPoolCreateInfo;
typedef struct { VK_CHAINED; VkCommandPool commandPool; uint32_t level, commandBufferCount; } VkCommandBufferAllocateInfo;
typedef struct { VK_CHAINED; uint32_t flags; const void *pInheritanceInfo; } VkCommandBufferBeginInfo;
typedef struct { VK_CHAINED; uint32_t srcAccessMask, dstAccessMask; } VkMemoryBarrier;
typedef struct { VK_CHAINED; uint32_t flags; } VkFenceCreateInfo;
typedef struct { VK_CHAINED; uint32_t flags, queryType, queryCount, pipelineStatistics; } VkQueryPoolCreateInfo;
typedef struct {
    VK_CHAINED; uint64_t unused_waits[3]; uint32_t commandBufferCount; const VkCommandBuffer *pCommandBuffers;
    uint64_t unused_signals[2];
} VkSubmitInfo;

/* A struct of features is a run of flags. These give the struct, the member, and its index in that run. */
#define VULKAN_FEATURES(X)                                                                                   \
    X(Features2, robustBufferAccess, 0)                                                                      \
    X(Features2, shaderFloat64, 39)                                                                          \
    X(Features2, shaderInt64, 40)                                                                            \
    X(Features2, shaderInt16, 41)                                                                            \
    X(Vulkan11Features, storageBuffer16BitAccess, 0)                                                         \
    X(Vulkan11Features, uniformAndStorageBuffer16BitAccess, 1)                                               \
    X(Vulkan11Features, storagePushConstant16, 2)                                                            \
    X(Vulkan11Features, variablePointersStorageBuffer, 7)                                                    \
    X(Vulkan11Features, variablePointers, 8)                                                                 \
    X(Vulkan11Features, protectedMemory, 9)                                                                  \
    X(Vulkan12Features, storageBuffer8BitAccess, 2)                                                          \
    X(Vulkan12Features, uniformAndStorageBuffer8BitAccess, 3)                                                \
    X(Vulkan12Features, storagePushConstant8, 4)                                                             \
    X(Vulkan12Features, shaderBufferInt64Atomics, 5)                                                         \
    X(Vulkan12Features, shaderFloat16, 7)                                                                    \
    X(Vulkan12Features, shaderInt8, 8)                                                                       \
    X(Vulkan12Features, bufferDeviceAddress, 38)                                                             \
    X(Vulkan12Features, bufferDeviceAddressCaptureReplay, 39)                                                \
    X(Vulkan12Features, vulkanMemoryModel, 41)                                                               \
    X(Vulkan13Features, robustImageAccess, 0)                                                                \
    X(Vulkan13Features, subgroupSizeControl, 7)                                                              \
    X(Vulkan13Features, computeFullSubgroups, 8)                                                             \
    X(Vulkan13Features, shaderIntegerDotProduct, 13)

/* What the loader exports, without "vk". ktune passes no allocator, and a struct of features as `void *`. */
#define VULKAN_FUNCTIONS(X)                                                                                  \
    X(VkResult, CreateInstance, (const VkInstanceCreateInfo *, const void *, VkInstance *))                  \
    X(VkResult, EnumeratePhysicalDevices, (VkInstance, uint32_t *, VkPhysicalDevice *))                      \
    X(VkResult, EnumerateDeviceExtensionProperties, (VkPhysicalDevice, const char *, uint32_t *, VkExtensionProperties *)) \
    X(void, GetPhysicalDeviceProperties, (VkPhysicalDevice, VkPhysicalDeviceProperties *))                   \
    X(void, GetPhysicalDeviceProperties2, (VkPhysicalDevice, VkPhysicalDeviceProperties2 *))                 \
    X(void, GetPhysicalDeviceFeatures2, (VkPhysicalDevice, void *))                                          \
    X(void, GetPhysicalDeviceMemoryProperties, (VkPhysicalDevice, VkPhysicalDeviceMemoryProperties *))       \
    X(void, GetPhysicalDeviceQueueFamilyProperties, (VkPhysicalDevice, uint32_t *, VkQueueFamilyProperties *)) \
    X(VkResult, CreateDevice, (VkPhysicalDevice, const VkDeviceCreateInfo *, const void *, VkDevice *))      \
    X(void *, GetDeviceProcAddr, (VkDevice, const char *))                                                   \
    X(void, GetDeviceQueue, (VkDevice, uint32_t, uint32_t, VkQueue *))                                       \
    X(VkResult, CreateBuffer, (VkDevice, const VkBufferCreateInfo *, const void *, VkBuffer *))              \
    X(void, DestroyBuffer, (VkDevice, VkBuffer, const void *))                                               \
    X(void, GetBufferMemoryRequirements, (VkDevice, VkBuffer, VkMemoryRequirements *))                       \
    X(VkResult, AllocateMemory, (VkDevice, const VkMemoryAllocateInfo *, const void *, VkDeviceMemory *))    \
    X(void, FreeMemory, (VkDevice, VkDeviceMemory, const void *))                                            \
    X(VkResult, BindBufferMemory, (VkDevice, VkBuffer, VkDeviceMemory, uint64_t))                            \
    X(VkResult, MapMemory, (VkDevice, VkDeviceMemory, uint64_t, uint64_t, uint32_t, void **))                \
    X(uint64_t, GetBufferDeviceAddress, (VkDevice, const VkBufferDeviceAddressInfo *))                       \
    X(VkResult, CreateShaderModule, (VkDevice, const VkShaderModuleCreateInfo *, const void *, VkShaderModule *)) \
    X(void, DestroyShaderModule, (VkDevice, VkShaderModule, const void *))                                   \
    X(VkResult, CreateDescriptorSetLayout, (VkDevice, const VkDescriptorSetLayoutCreateInfo *, const void *, VkDescriptorSetLayout *)) \
    X(void, DestroyDescriptorSetLayout, (VkDevice, VkDescriptorSetLayout, const void *))                     \
    X(VkResult, CreatePipelineLayout, (VkDevice, const VkPipelineLayoutCreateInfo *, const void *, VkPipelineLayout *)) \
    X(void, DestroyPipelineLayout, (VkDevice, VkPipelineLayout, const void *))                               \
    X(VkResult, CreateComputePipelines, (VkDevice, void *, uint32_t, const VkComputePipelineCreateInfo *, const void *, VkPipeline *)) \
    X(void, DestroyPipeline, (VkDevice, VkPipeline, const void *))                                           \
    X(VkResult, CreateDescriptorPool, (VkDevice, const VkDescriptorPoolCreateInfo *, const void *, VkDescriptorPool *)) \
    X(VkResult, ResetDescriptorPool, (VkDevice, VkDescriptorPool, uint32_t))                                 \
    X(void, DestroyDescriptorPool, (VkDevice, VkDescriptorPool, const void *))                               \
    X(VkResult, AllocateDescriptorSets, (VkDevice, const VkDescriptorSetAllocateInfo *, VkDescriptorSet *))  \
    X(void, UpdateDescriptorSets, (VkDevice, uint32_t, const VkWriteDescriptorSet *, uint32_t, const void *)) \
    X(VkResult, CreateCommandPool, (VkDevice, const VkCommandPoolCreateInfo *, const void *, VkCommandPool *)) \
    X(void, DestroyCommandPool, (VkDevice, VkCommandPool, const void *))                                     \
    X(VkResult, AllocateCommandBuffers, (VkDevice, const VkCommandBufferAllocateInfo *, VkCommandBuffer *))  \
    X(VkResult, BeginCommandBuffer, (VkCommandBuffer, const VkCommandBufferBeginInfo *))                     \
    X(VkResult, EndCommandBuffer, (VkCommandBuffer))                                                         \
    X(VkResult, CreateFence, (VkDevice, const VkFenceCreateInfo *, const void *, VkFence *))                 \
    X(VkResult, ResetFences, (VkDevice, uint32_t, const VkFence *))                                          \
    X(VkResult, GetFenceStatus, (VkDevice, VkFence))                                                         \
    X(VkResult, WaitForFences, (VkDevice, uint32_t, const VkFence *, uint32_t, uint64_t))                    \
    X(void, DestroyFence, (VkDevice, VkFence, const void *))                                                 \
    X(VkResult, QueueSubmit, (VkQueue, uint32_t, const VkSubmitInfo *, VkFence))                             \
    X(VkResult, CreateQueryPool, (VkDevice, const VkQueryPoolCreateInfo *, const void *, VkQueryPool *))     \
    X(VkResult, GetQueryPoolResults, (VkDevice, VkQueryPool, uint32_t, uint32_t, size_t, void *, uint64_t, uint32_t)) \
    X(void, DestroyQueryPool, (VkDevice, VkQueryPool, const void *))                                         \
    X(void, CmdPipelineBarrier, (VkCommandBuffer, uint32_t, uint32_t, uint32_t, uint32_t, const VkMemoryBarrier *, uint32_t, const void *, uint32_t, const void *)) \
    X(void, CmdResetQueryPool, (VkCommandBuffer, VkQueryPool, uint32_t, uint32_t))                           \
    X(void, CmdWriteTimestamp, (VkCommandBuffer, uint32_t, VkQueryPool, uint32_t))                           \
    X(void, CmdFillBuffer, (VkCommandBuffer, VkBuffer, uint64_t, uint64_t, uint32_t))                        \
    X(void, CmdCopyBuffer, (VkCommandBuffer, VkBuffer, VkBuffer, uint32_t, const VkBufferCopy *))            \
    X(void, CmdBindPipeline, (VkCommandBuffer, uint32_t, VkPipeline))                                        \
    X(void, CmdBindDescriptorSets, (VkCommandBuffer, uint32_t, VkPipelineLayout, uint32_t, uint32_t, const VkDescriptorSet *, uint32_t, const uint32_t *)) \
    X(void, CmdPushConstants, (VkCommandBuffer, VkPipelineLayout, uint32_t, uint32_t, uint32_t, const void *)) \
    X(void, CmdDispatch, (VkCommandBuffer, uint32_t, uint32_t, uint32_t))

/* clang-format on */

#endif
