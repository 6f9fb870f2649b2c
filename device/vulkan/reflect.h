/* A module's reflection, as the compiler table gives it. */
#ifndef DEVICE_VULKAN_REFLECT_H
#define DEVICE_VULKAN_REFLECT_H

#include "device/compiler.h"

ktune_status shader_reflect(const compile_request *request, const text *binary, arena *memory,
                            module_reflection *result);

#endif
