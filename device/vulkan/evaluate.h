/* The values of a module's constants and the sizes of its types, which may depend on each other. */
#ifndef DEVICE_VULKAN_EVALUATE_H
#define DEVICE_VULKAN_EVALUATE_H

#include "device/vulkan/spirv.h"

/* Fills in every id, with the specialization constants that are set. KTUNE_COMPILE_FAILED if they leave an
 * array without elements, which a driver need not survive. An array whose length it cannot work out has 0
 * bytes. */
ktune_status spirv_evaluate(spirv_module *module);

/* Of a member of a struct that has been evaluated, without padding at its end. */
uint64_t spirv_member_bytes(const spirv_module *module, const spirv_id *record, uint32_t member);

#endif
