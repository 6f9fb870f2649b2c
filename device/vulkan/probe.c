#include "device/vulkan/probe.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

enum {
    USUAL_COMPUTE_UNITS = 16, /* Vulkan does not count them, but for two vendors' extensions */
    AMD_VENDOR = 0x1002,
};

static void name_vendor(uint32_t id, device_properties *device)
{
    static const struct {
        uint32_t id;
        const char *name;
    } vendors[] = {{AMD_VENDOR, "AMD"},  {0x1010, "Imagination"}, {0x106b, "Apple"},
                   {0x10de, "NVIDIA"},   {0x13b5, "Arm"},         {0x14e4, "Broadcom"},
                   {0x5143, "Qualcomm"}, {0x8086, "Intel"},       {0x10005, "Mesa"}};
    snprintf(device->vendor, sizeof device->vendor, "0x%x", id);
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].id == id)
            property_set_text(device->vendor, vendors[i].name);
}

static void describe_units(const vulkan_hardware *hardware, device_properties *device)
{
    device->compute_units = USUAL_COMPUTE_UNITS;
    if (device->is_cpu) {
        device->compute_units = MAXIMUM(sysconf(_SC_NPROCESSORS_ONLN), 1);
        device->cache_bytes =
            MAXIMUM(MAXIMUM(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)), 0);
    } else if (hardware->nvidia.shaderSMCount) {
        device->compute_units = hardware->nvidia.shaderSMCount;
        device->threads_per_unit = hardware->nvidia.shaderWarpsPerSM * device->warp_size;
    } else if (hardware->amd.activeComputeUnitCount) {
        device->compute_units = hardware->amd.activeComputeUnitCount;
    }
}

static void describe_limits(const vulkan_hardware *hardware, device_properties *device)
{
    const VkPhysicalDeviceLimits *limits = &hardware->basic.properties.limits;
    device->max_threads = limits->maxComputeWorkGroupInvocations;
    for (int axis = 0; axis < 3; axis++) {
        device->max_block[axis] = limits->maxComputeWorkGroupSize[axis];
        device->max_grid[axis] = MINIMUM(limits->maxComputeWorkGroupCount[axis], (uint32_t)INT32_MAX);
    }
    device->shared_bytes = device->static_shared_bytes = limits->maxComputeSharedMemorySize;
    device->max_argument_bytes = limits->maxPushConstantsSize;
    for (const VkMemoryHeap *heap = hardware->memory.memoryHeaps;
         heap < hardware->memory.memoryHeaps + hardware->memory.memoryHeapCount; heap++)
        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            device->memory_bytes = MAXIMUM(device->memory_bytes, (int64_t)heap->size);
    uint64_t largest = MINIMUM(limits->maxStorageBufferRange, hardware->allocations.maxMemoryAllocationSize);
    device->max_buffer_bytes = MINIMUM((int64_t)largest, device->memory_bytes);
    uint64_t alignment =
        MAXIMUM(limits->minStorageBufferOffsetAlignment, limits->minUniformBufferOffsetAlignment);
    device->buffer_alignment = MAXIMUM((int64_t)alignment, 16);
    if (hardware_controls_subgroups(hardware)) {
        device->min_warp_size = hardware->subgroup_sizes.minSubgroupSize;
        device->max_warp_size = hardware->subgroup_sizes.maxSubgroupSize;
    }
}

ktune_status vulkan_describe(int index, device_properties *device)
{
    const uint32_t shuffles = VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
    const vulkan_hardware *hardware = NULL;
    TRY(hardware_describe(index, &hardware));
    const VkPhysicalDeviceProperties *basic = &hardware->basic.properties;
    *device =
        (device_properties){.backend = "vulkan",
                            .is_cpu = basic->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
                            .has_double = hardware_has(hardware, FEATURE_shaderFloat64),
                            .has_shuffle = (hardware->subgroups.supportedOperations & shuffles) == shuffles,
                            .warp_size = MAXIMUM(hardware->subgroups.subgroupSize, 1),
                            .vector_width = 1,
                            .max_registers = basic->vendorID == AMD_VENDOR ? 256 : 255};
    device->emulates_gpu = device->is_cpu;
    property_set_text(device->name, basic->deviceName);
    property_set_text(device->arch, device->is_cpu ? "cpu" : "gpu");
    snprintf(device->driver, sizeof device->driver, "%.40s %.80s", hardware->driver.driverName,
             hardware->driver.driverInfo);
    name_vendor(basic->vendorID, device);
    describe_units(hardware, device);
    describe_limits(hardware, device);
    return KTUNE_OK;
}

ktune_status vulkan_describe_native(const void *native, device_properties *device)
{
    TRY(vulkan_count(&(int){0}));
    int index = vulkan_index_of(native);
    return index < 0 ? FAIL(KTUNE_NO_DEVICE, "the Vulkan loader does not list this physical device")
                     : vulkan_describe(index, device);
}

const vulkan_hardware *vulkan_find_hardware(const device_properties *device)
{
    const vulkan_hardware *hardware = NULL;
    device_properties other;
    int count = 0;
    (void)vulkan_count(&count);
    for (int index = 0; index < count; index++)
        if (!vulkan_describe(index, &other) && strcmp(other.name, device->name) == 0 &&
            strcmp(other.driver, device->driver) == 0 && !hardware_describe(index, &hardware))
            return hardware;
    return NULL;
}
