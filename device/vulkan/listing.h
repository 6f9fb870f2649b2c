/* A module's code as text, for those who analyse sources. See `listing` in device/reflection.h. */
#ifndef DEVICE_VULKAN_LISTING_H
#define DEVICE_VULKAN_LISTING_H

#include "device/vulkan/shader.h"

/* What the text calls an id. NULL if memory ran out. */
const char *listing_name(uint32_t id, arena *memory);
/* The constants have their names from the reflection, and the blocks are left undeclared. */
ktune_status listing_write(const shader *subject, const module_reflection *reflection, arena *memory,
                           const char **result);

#endif
