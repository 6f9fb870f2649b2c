/* The limits that follow from an NVIDIA compute capability. */
#ifndef DEVICE_NVIDIA_H
#define DEVICE_NVIDIA_H

#include "device/counts.h"
#include "device/properties.h"

/* `capability` is 90 for sm_90. One that is not in the table gets the limits of the nearest below it. */
void nvidia_describe_architecture(int64_t capability, device_properties *device);
int64_t nvidia_lanes_per_unit(int64_t capability); /* of fp32 arithmetic */
unit_rates nvidia_unit_rates(const device_properties *device);
/* From the name, the capability, the units and the clock. */
int64_t nvidia_peak_tensor_gflops(const device_properties *device);

#endif
