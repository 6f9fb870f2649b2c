/* What an AMD architecture's compute units hold, which its drivers do not report. */
#ifndef DEVICE_AMD_H
#define DEVICE_AMD_H

#include "device/properties.h"

/* `architecture` is a name such as gfx90a. From gfx10 on, a unit is a work-group processor: a pair of compute
 * units, which the driver counts as one. */
void amd_describe_architecture(const char *architecture, device_properties *device);
/* As that, with the limits and features that a kernel has under HIP. */
void amd_describe_in_full(const char *architecture, device_properties *device);
/* From its units and clock; 0 for an unknown architecture. */
void amd_estimate_peaks(device_properties *device);

/* The waves that a unit's scalar registers hold, if each wave takes so many; 0 where they set no limit. */
int64_t amd_waves_by_scalars(const device_properties *device, int64_t scalar_registers);
/* The fewest waves for each SIMD that leave a thread no more than so many vector registers, or else the most
 * that a SIMD holds. 0 for an unknown architecture. */
int64_t amd_waves_for_registers(const device_properties *device, int64_t wave_size, int64_t registers);

#endif
