/* A shader's parameters as the types of C, which a stage's arguments are checked against. */
#ifndef DEVICE_VULKAN_SIGNATURE_H
#define DEVICE_VULKAN_SIGNATURE_H

#include "device/vulkan/shader.h"

/* Sets the report's `parameters`. */
ktune_status shader_report_parameters(const shader *self, compile_report *report);

#endif
