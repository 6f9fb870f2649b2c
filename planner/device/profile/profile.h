/* Devices that are described and need not be present. */
#ifndef PLANNER_DEVICE_PROFILE_PROFILE_H
#define PLANNER_DEVICE_PROFILE_PROFILE_H

#include "base/json.h"
#include "base/json_writer.h"
#include "kernels/target.h"

/* The name of built-in profile number `index`; NULL past the last. */
const char *profile_name(size_t index);

/* A built-in's name; or a file as `ktune devices --json` writes it, of which it takes the first device, or
 * with "FILE#N" device number N; or a file with one device object. */
ktune_status profile_open(const char *name, target *result);

/* One device object, as members of the object that is open. */
void profile_write(const target *facts, json_writer *writer);

#endif
