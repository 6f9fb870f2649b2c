/* One entry point of a SPIR-V module, with a request's constants: what it takes, and what it needs. */
#ifndef DEVICE_VULKAN_SHADER_H
#define DEVICE_VULKAN_SHADER_H

#include "device/compiler.h"
#include "device/launch.h"
#include "device/vulkan/spirv.h"

enum { SHADER_MAX_SETS = 32, SHADER_MAX_PUSH_BYTES = 4096 };

/* The arguments of a launch go to the bindings, by set and number, and then to the push constants in order.
 */
typedef struct shader_parameter {
    ktune_module_parameter place;
    const spirv_id *type;  /* of a binding, its block */
    uint32_t padded_bytes; /* that a value for a push constant may have too, as a vec3 has 16 */
    bool takes_buffer, takes_value;
    bool is_read, is_written; /* as a binding is declared */
    bool is_aliased;          /* several blocks have this binding */
    bool length_is_read;
} shader_parameter;

typedef struct shader {
    spirv_module module;
    spirv_instruction entry;
    /* Its code, constants and sizes. Its `parameters` are not set. */
    ktune_module description;
    shader_parameter parameters[LAUNCH_MAX_ARGUMENTS];
    size_t parameter_count, binding_count;
    uint32_t set_count;
    const spirv_id *block_ids[3]; /* NULL for an axis that is a literal */
    uint32_t block[3];
    int64_t shared_bytes;
} shader;

/* All that it points to is in `memory`. An axis of the local size that is a specialization constant follows
 * the request's block, unless the request sets that constant. */
ktune_status shader_read(const text *binary, const compile_request *request, arena *memory, shader *result);
/* Asks for the device's usual subgroups where the shader would not get them otherwise: their size may vary
 * from SPIR-V 1.6 on, and cooperative matrices need full ones. */
void shader_fix_subgroups(shader *self, const device_properties *device);
/* Whether a global variable belongs to the entry point. */
bool shader_has_variable(const shader *self, uint32_t variable);
/* KTUNE_OUT_OF_RESOURCES unless it suits the device, and `block` if that is not NULL. */
ktune_status shader_check_limits(const shader *self, const device_properties *device, const uint32_t *block);
ktune_status shader_check_block(const uint32_t local_size[3], const uint32_t block[3]);

#endif
