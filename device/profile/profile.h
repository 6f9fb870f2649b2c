/* Profiles: descriptions of devices that need not be present. */
#ifndef DEVICE_PROFILE_PROFILE_H
#define DEVICE_PROFILE_PROFILE_H

#include "base/json.h"
#include "base/json_writer.h"
#include "device/properties.h"

/* The name of built-in profile number `index`; NULL past the last. */
const char *profile_name(size_t index);

/* The built-in profile whose name is part of this name of a device, such as "rtx3090" for "RTX_3090"; else
 * NULL. */
const char *profile_suggested_by(const char *device_name);

/* A built-in's name; or a file as `ktune devices --json` writes it, of which it takes the first device, or
 * with "FILE#N" device number N; or a file with one device object. */
ktune_status profile_open(const char *name, device_properties *result);

/* Gives an AMD GPU what its driver does not report, if a built-in profile has its architecture and its number
 * of units: its last-level cache and its peaks. */
void profile_complete(device_properties *device);

/* Writes a device's properties into the open JSON object. */
void profile_write(const device_properties *properties, json_writer *writer);

#endif
