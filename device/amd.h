/* What an AMD architecture's compute units hold, which its OpenCL driver does not report. */
#ifndef DEVICE_AMD_H
#define DEVICE_AMD_H

#include "device/properties.h"

/* `architecture` is a name such as gfx90a. From gfx10 on, a unit is a work-group processor: a pair of compute
 * units, which the driver counts as one. */
void amd_describe_architecture(const char *architecture, device_properties *device);

#endif
