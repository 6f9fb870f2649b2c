#include "device/vulkan/reflect.h"

#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "device/vulkan/evaluate.h"
#include "device/vulkan/listing.h"
#include "device/vulkan/uses.h"

enum { MAX_DEPTH = 12, MAX_BYTES = 1 << 30, BFLOAT16_ENCODING = 0 };

static const reflected_type OPAQUE = {.kind = REFLECTED_OPAQUE, .name = ""};
static const reflected_type POINTER = {.kind = REFLECTED_POINTER, .bytes = sizeof(uint64_t), .name = ""};

typedef struct mirror {
    shader subject;
    arena *memory;
    const reflected_type **types; /* by id, of those that are defined so far */
    module_reflection *result;
} mirror;

/* ---- Types ---- */

static const reflected_type *type_of(const mirror *state, const spirv_id *id)
{
    const reflected_type *known = state->types[id - state->subject.module.ids];
    return known ? known : spirv_opcode(id->definition) == SPV_TYPE_POINTER ? &POINTER : &OPAQUE;
}

static const reflected_type *type_at(const mirror *state, spirv_instruction at, uint32_t position)
{
    return type_of(state, spirv_operand(&state->subject.module, at, position));
}

static reflected_type read_scalar(spirv_instruction at, uint64_t bytes)
{
    static const char *const names[3][sizeof(uint64_t) + 1] = {
        {[1] = "uint8", [2] = "uint16", [4] = "uint32", [8] = "uint64"},
        {[1] = "int8", [2] = "int16", [4] = "int32", [8] = "int64"},
        {[2] = "half", [4] = "float", [8] = "double"}};
    bool is_real = spirv_opcode(at) == SPV_TYPE_FLOAT;
    const char *name = names[is_real ? 2 : spirv_word(at, 3) != 0][bytes];
    if (is_real && spirv_length(at) > 3) /* it has another encoding than IEEE's */
        name = spirv_word(at, 3) == BFLOAT16_ENCODING && bytes == 2 ? "bfloat16" : names[0][bytes];
    return name ? (reflected_type){REFLECTED_NUMBER, .scalar = name, .lanes = 1, .is_real = is_real} : OPAQUE;
}

static reflected_type make_array(const reflected_type *item, uint32_t stride, uint64_t count)
{
    stride = stride ? stride : item->bytes;
    if (!stride || stride > MAX_BYTES)
        return OPAQUE;
    count = MINIMUM(count, MAX_BYTES / stride);
    return (reflected_type){REFLECTED_ARRAY, (uint32_t)count * stride, item->depth + 1,
                            .item = item,    .stride = stride,         .count = (uint32_t)count};
}

static const reflected_type *keep(mirror *state, reflected_type type)
{
    type.name = type.name ? type.name : "";
    return type.depth > MAX_DEPTH ? &OPAQUE : arena_copy(state->memory, &type, sizeof type);
}

/* A matrix has its layout from the struct that holds it. */
static const reflected_type *read_member_type(mirror *state, const spirv_id *record, uint32_t member)
{
    const spirv_id *id = spirv_operand(&state->subject.module, record->definition, 2 + member);
    const reflected_type *type = type_of(state, id);
    uint32_t stride = 0;
    if (spirv_opcode(id->definition) != SPV_TYPE_MATRIX || type->kind != REFLECTED_ARRAY ||
        !spirv_decoration(record, member, SPV_MATRIX_STRIDE, &stride) || !stride)
        return type;
    return keep(state, make_array(type->item, stride,
                                  spirv_member_bytes(&state->subject.module, record, member) / stride));
}

static ktune_status read_struct(mirror *state, const spirv_id *record, reflected_type *type)
{
    uint32_t count = MAXIMUM(spirv_length(record->definition), 2) - 2;
    reflected_member *members = ARENA_NEW(state->memory, reflected_member, count);
    const char *name = spirv_name(record, SPV_WHOLE);
    *type = (reflected_type){REFLECTED_STRUCT, .name = name_is_identifier(name) ? name : "",
                             .members = members, .member_count = count};
    for (uint32_t i = 0; members && i < count; i++) {
        members[i] = (reflected_member){spirv_label(record, i, "member", i, state->memory),
                                        .type = read_member_type(state, record, i)};
        if (!members[i].name || !members[i].type)
            return KTUNE_NO_MEMORY;
        spirv_decoration(record, i, SPV_OFFSET, &members[i].offset);
        members[i].offset = MINIMUM(members[i].offset, MAX_BYTES);
        type->depth = MAXIMUM(type->depth, members[i].type->depth + 1);
    }
    *type = count ? *type : OPAQUE;
    return members ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_type(mirror *state, spirv_instruction at)
{
    const spirv_module *module = &state->subject.module;
    const spirv_id *id = spirv_operand(module, at, 1), *length = spirv_operand(module, at, 3);
    const reflected_type *item = type_at(state, at, 2);
    reflected_type type = OPAQUE;
    uint32_t opcode = spirv_opcode(at), stride = 0;
    uint64_t unit = MAXIMUM(id->alignment, 1);
    spirv_decoration(id, SPV_WHOLE, SPV_ARRAY_STRIDE, &stride);
    if (opcode == SPV_TYPE_INT || opcode == SPV_TYPE_FLOAT) {
        type = read_scalar(at, id->bytes);
    } else if (opcode == SPV_TYPE_VECTOR && item->lanes == 1 && spirv_word(at, 3) >= 2 &&
               spirv_word(at, 3) <= 4) {
        type = *item;
        type.lanes = spirv_word(at, 3);
    } else if (opcode == SPV_TYPE_MATRIX) {
        type = make_array(item, 0, spirv_word(at, 3));
    } else if (opcode == SPV_TYPE_ARRAY || opcode == SPV_TYPE_RUNTIME_ARRAY) {
        type = make_array(item, stride, opcode == SPV_TYPE_ARRAY ? length->value : 0);
        type.count_varies = opcode == SPV_TYPE_ARRAY && spirv_opcode(length->definition) != SPV_CONSTANT;
    } else if (opcode == SPV_TYPE_STRUCT) {
        TRY(read_struct(state, id, &type));
    } else {
        return KTUNE_OK;
    }
    if (type.kind != REFLECTED_ARRAY)
        type.bytes = (uint32_t)MINIMUM((id->bytes + unit - 1) / unit * unit, MAX_BYTES);
    return (state->types[id - module->ids] = keep(state, type)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* ---- Parameters and constants ---- */

static ktune_status read_parameters(mirror *state)
{
    const shader *subject = &state->subject;
    buffer_use uses[COUNT_OF(subject->parameters)] = {0};
    TRY(shader_find_uses(subject, state->memory, uses));
    for (size_t i = 0; i < subject->parameter_count; i++) {
        const shader_parameter *own = &subject->parameters[i];
        const spirv_id *held = i < subject->binding_count ? own->type
                               : own->takes_value         ? uses[i].target
                                                  : spirv_operand(&subject->module, own->type->definition, 3);
        const spirv_id *described = held ? held : own->type;
        const char *name = name_is_identifier(own->place.name) ? own->place.name
                           : i < subject->binding_count
                               ? arena_format(state->memory, "binding_%u", own->place.binding)
                               : arena_format(state->memory, "member_%zu", i - subject->binding_count);
        if (!name)
            return KTUNE_NO_MEMORY;
        bool is_read_only = i < subject->binding_count && !own->is_written;
        state->result->parameters[state->result->parameter_count++] =
            (reflected_parameter){name, held != NULL, described ? type_of(state, described) : &OPAQUE,
                                  uses[i].uses & (is_read_only ? REFLECTED_READ : ~0U)};
    }
    return KTUNE_OK;
}

static ktune_status read_block(mirror *state, spirv_instruction variable, bool is_listed)
{
    const spirv_module *module = &state->subject.module;
    parameter_range range = shader_parameters_of(&state->subject, variable);
    const spirv_id *type = spirv_operand(module, spirv_operand(module, variable, 1)->definition, 3);
    bool is_array = spirv_opcode(type->definition) == SPV_TYPE_ARRAY;
    reflected_block block = {.name = is_listed ? listing_name(spirv_word(variable, 2), state->memory)
                                               : spirv_name(spirv_operand(module, variable, 2), SPV_WHOLE),
                             .type = is_array ? type_at(state, type->definition, 2) : type_of(state, type),
                             .first = range.first,
                             .count = range.count,
                             .is_array = is_array,
                             .is_by_member = spirv_word(variable, 3) == SPV_PUSH_CONSTANT};
    if (range.count && block.type->kind == REFLECTED_STRUCT)
        state->result->blocks[state->result->block_count++] = block;
    return block.name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static reflected_constant *find_constant(const mirror *state, const spirv_id *id)
{
    uint32_t number = 0;
    bool is_numbered = id && spirv_decoration(id, SPV_WHOLE, SPV_SPEC_ID, &number);
    for (size_t i = 0; is_numbered && i < state->result->constant_count; i++)
        if (state->result->constants[i].number == number)
            return &state->result->constants[i];
    return NULL;
}

/* Of the ids that share a number, the one with a name has the default that its author wrote. */
static ktune_status read_constant(mirror *state, spirv_instruction at)
{
    const spirv_id *id = spirv_operand(&state->subject.module, at, 2);
    const reflected_type *type = type_at(state, at, 1);
    reflected_constant read = {.has_own_name = name_is_identifier(spirv_name(id, SPV_WHOLE)),
                               .is_real = type->is_real,
                               .is_boolean = spirv_opcode(at) != SPV_SPEC_CONSTANT,
                               .integer = (int64_t)id->value};
    reflected_constant *place = find_constant(state, id);
    if (!spirv_decoration(id, SPV_WHOLE, SPV_SPEC_ID, &read.number) ||
        (place && (place->has_own_name || (!read.has_own_name && place->integer != 1))))
        return KTUNE_OK;
    float narrow = 0;
    memcpy(&narrow, &(uint32_t){(uint32_t)id->value}, sizeof narrow);
    memcpy(&read.real, &id->value, sizeof read.real);
    read.real = type->bytes == sizeof read.real ? read.real : narrow;
    if (type->scalar && *type->scalar == 'i' && type->bytes < sizeof(uint64_t))
        read.integer -= (int64_t)(id->value >> (8 * type->bytes - 1) << 8 * type->bytes);
    read.name = spirv_label(id, SPV_WHOLE, "constant", read.number, state->memory);
    *(place ? place : &state->result->constants[state->result->constant_count++]) = read;
    return read.name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_globals(mirror *state, bool is_listed)
{
    SPIRV_EACH_GLOBAL (at, &state->subject.module) {
        uint32_t opcode = spirv_opcode(at);
        if (opcode >= SPV_TYPE_VOID && opcode <= SPV_TYPE_POINTER)
            TRY(read_type(state, at));
        else if (opcode >= SPV_SPEC_CONSTANT_TRUE && opcode <= SPV_SPEC_CONSTANT)
            TRY(read_constant(state, at));
        else if (opcode == SPV_VARIABLE)
            TRY(read_block(state, at, is_listed));
    }
    return KTUNE_OK;
}

ktune_status shader_reflect(const compile_request *request, const text *binary, arena *memory,
                            module_reflection *result)
{
    mirror state = {.memory = memory, .result = result};
    const shader *subject = &state.subject;
    TRY(shader_read(binary, &(compile_request){.module = request->module, .entry = request->entry}, memory,
                    &state.subject));
    size_t definitions = 0;
    SPIRV_EACH_GLOBAL (at, &subject->module)
        definitions += spirv_opcode(at) >= SPV_SPEC_CONSTANT_TRUE && spirv_opcode(at) <= SPV_VARIABLE;
    *result =
        (module_reflection){.entry = subject->description.entry,
                            .parameters = ARENA_NEW(memory, reflected_parameter, subject->parameter_count),
                            .blocks = ARENA_NEW(memory, reflected_block, definitions),
                            .constants = ARENA_NEW(memory, reflected_constant, definitions)};
    state.types = ARENA_NEW(memory, const reflected_type *, subject->module.bound);
    if (!result->parameters || !result->blocks || !result->constants || !state.types)
        return KTUNE_NO_MEMORY;
    TRY(read_globals(&state, request->module != NULL));
    TRY(read_parameters(&state));
    for (int axis = 0; axis < 3; axis++) {
        result->local_size[axis] = subject->block[axis];
        result->local_size_constants[axis] = find_constant(&state, subject->block_ids[axis]);
    }
    return request->module ? listing_write(subject, result, memory, &result->listing) : KTUNE_OK;
}
