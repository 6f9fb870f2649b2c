/* Gives a module's specialization constants their values. */
#ifndef DEVICE_VULKAN_SPECIALIZE_H
#define DEVICE_VULKAN_SPECIALIZE_H

#include "device/compiler.h"
#include "device/vulkan/spirv.h"

/* Sets them in the module, and lists them in `description`. `local_size` has the id of each axis, or NULL. */
ktune_status spirv_specialize(const spirv_module *module, const spirv_id *const local_size[3],
                              const compile_request *request, arena *memory, ktune_module *description);

/* Sets the report's `constants` and `idle_constants`, after that. */
ktune_status spirv_report_constants(const spirv_module *module, const ktune_module *description,
                                    const compile_request *request, compile_report *report);

#endif
