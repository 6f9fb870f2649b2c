/* A Vulkan device's properties. */
#ifndef DEVICE_VULKAN_PROBE_H
#define DEVICE_VULKAN_PROBE_H

#include "device/properties.h"
#include "device/vulkan/hardware.h"

ktune_status vulkan_describe(int index, device_properties *device);
ktune_status vulkan_describe_native(const void *native, device_properties *device);
/* The first device that is present with this name and driver, or NULL. */
const vulkan_hardware *vulkan_find_hardware(const device_properties *device);

#endif
