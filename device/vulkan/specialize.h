/* Gives a module's specialization constants their values. */
#ifndef DEVICE_VULKAN_SPECIALIZE_H
#define DEVICE_VULKAN_SPECIALIZE_H

#include "device/vulkan/shader.h"

/* Sets them in the module, and lists them in the shader's description. Its `block_ids` must be known. */
ktune_status shader_specialize(shader *self, const compile_request *request, arena *memory);

#endif
