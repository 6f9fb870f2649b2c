/* GLSL, by the program glslc, and SPIR-V as it is. */
#ifndef DEVICE_VULKAN_COMPILER_H
#define DEVICE_VULKAN_COMPILER_H

#include "device/compiler.h"

extern const kernel_compiler compiler_glslc;

/* Refuses what Vulkan has no means for. */
ktune_status vulkan_check_request(const compile_request *request);

#endif
