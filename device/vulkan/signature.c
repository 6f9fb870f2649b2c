#include "device/vulkan/signature.h"

#include <stdio.h>

#include "base/array.h"

typedef struct spelling {
    char text[32];
} spelling;

/* A name that the reader of signatures does not know leaves only the size to be checked. */
static spelling spell(const spirv_module *module, const spirv_id *type)
{
    static const char *const integers[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    static const char *const reals[] = {[2] = "half", [4] = "float", [8] = "double"};
    bool is_vector = spirv_opcode(type->definition) == SPV_TYPE_VECTOR;
    const spirv_id *scalar = is_vector ? spirv_operand(module, type->definition, 2) : type;
    uint32_t opcode = spirv_opcode(scalar->definition);
    /* A real with a third operand has another encoding than IEEE's. */
    bool is_ieee = opcode == SPV_TYPE_FLOAT && spirv_length(scalar->definition) == 3;
    const char *stem = opcode == SPV_TYPE_INT ? integers[scalar->bytes]
                       : is_ieee              ? reals[scalar->bytes]
                                              : NULL;
    spelling result = {"compound"};
    if (stem)
        snprintf(result.text, sizeof result.text, "%s%s%.0u",
                 opcode == SPV_TYPE_INT && !spirv_word(scalar->definition, 3) ? "u" : "", stem,
                 is_vector ? spirv_word(type->definition, 3) : 0);
    return result;
}

static uint32_t padded_bytes(const spirv_id *type)
{
    uint64_t unit = MAXIMUM(type->alignment, 1);
    return (uint32_t)MINIMUM((type->bytes + unit - 1) / unit * unit, UINT32_MAX);
}

/* A block with one member is a pointer to that, or to its elements. Any other may hold anything. */
static compiled_parameter describe_buffer(const spirv_module *module, const spirv_id *block, bool is_const,
                                          arena *memory)
{
    const spirv_id *item = spirv_operand(module, block ? block->definition : NULL, 2);
    const char *prefix = is_const ? "const " : "";
    if (!block || spirv_opcode(block->definition) != SPV_TYPE_STRUCT || spirv_length(block->definition) != 3)
        return (compiled_parameter){arena_format(memory, "%svoid *", prefix), sizeof(uint64_t), .name = NULL};
    uint32_t bytes = padded_bytes(item), opcode = spirv_opcode(item->definition);
    if (opcode == SPV_TYPE_ARRAY || opcode == SPV_TYPE_RUNTIME_ARRAY) {
        spirv_decoration(item, SPV_WHOLE, SPV_ARRAY_STRIDE, &bytes);
        item = spirv_operand(module, item->definition, 2);
    }
    return (compiled_parameter){arena_format(memory, "%s%s *", prefix, spell(module, item).text),
                                sizeof(uint64_t), bytes, NULL};
}

static compiled_parameter describe(const spirv_module *module, const shader_parameter *parameter,
                                   arena *memory)
{
    if (parameter->place.kind != KTUNE_PARAMETER_PUSH_CONSTANT)
        return describe_buffer(module, parameter->is_aliased ? NULL : parameter->type, !parameter->is_written,
                               memory);
    if (!parameter->takes_value)
        return describe_buffer(module, spirv_operand(module, parameter->type->definition, 3), false, memory);
    return (compiled_parameter){arena_string(memory, parameter->takes_buffer
                                                         ? "integer_or_address"
                                                         : spell(module, parameter->type).text),
                                parameter->padded_bytes, .name = NULL};
}

ktune_status shader_report_parameters(const shader *self, compile_report *report)
{
    compiled_parameter *all = ARENA_NEW(report->memory, compiled_parameter, self->parameter_count);
    if (!all)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < self->parameter_count; i++) {
        all[i] = describe(&self->module, &self->parameters[i], report->memory);
        if (!all[i].type || !(all[i].name = arena_string(report->memory, self->parameters[i].place.name)))
            return KTUNE_NO_MEMORY;
    }
    report->parameters = all;
    report->parameter_count = self->parameter_count;
    return KTUNE_OK;
}
