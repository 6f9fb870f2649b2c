/* What a shader's code does with each of its buffers. */
#ifndef DEVICE_VULKAN_USES_H
#define DEVICE_VULKAN_USES_H

#include "device/vulkan/shader.h"

typedef struct buffer_use {
    unsigned uses;          /* a sum of REFLECTED_READ and its kin */
    const spirv_id *target; /* what the code takes a push constant to point to; else NULL */
} buffer_use;

/* The parameters that a global variable stands for. `count` is 0 if it has none. */
typedef struct parameter_range {
    size_t first, count;
} parameter_range;

parameter_range shader_parameters_of(const shader *self, spirv_instruction variable);
/* Sets one for each parameter. */
ktune_status shader_find_uses(const shader *self, arena *memory, buffer_use *result);

#endif
