#include "device/vulkan/uses.h"

#include "base/array.h"

enum {
    POINTER_ACCESS_CHAIN = 67,
    COMPOSITE_CONSTRUCT = 80,
    COPY_OBJECT = 83,
    TO_ADDRESS = 117,
    TO_POINTER = 120,
    BITCAST = 124,
    I_ADD = 128,
    SELECT = 169,
    ATOMIC_LOAD = 227,
    ATOMIC_STORE = 228,
    PHI = 245,
    COPY_LOGICAL = 400,
    MATRIX_LOAD = 4457,
    MATRIX_STORE = 4458,
    NV_MATRIX_LOAD = 5359,
    NV_MATRIX_STORE = 5360,
    NV_TENSOR_LOAD = 5367,
    NV_TENSOR_STORE = 5368,
};

enum { MAX_PASSES = 16, MAX_FOLLOWED = 64 };

/* Each mask has a bit for a parameter. */
typedef struct origin {
    uint64_t points_into;
    uint64_t holds; /* the addresses that may be stored where it points */
    spirv_instruction function;
} origin;

typedef struct flow {
    const shader *subject;
    origin *ids;
    buffer_use *result;
    bool has_changed;
} flow;

parameter_range shader_parameters_of(const shader *self, spirv_instruction variable)
{
    const spirv_id *id = spirv_operand(&self->module, variable, 2);
    uint32_t storage = spirv_word(variable, 3), set = 0, binding = 0;
    parameter_range range = {0};
    if (spirv_opcode(variable) != SPV_VARIABLE || !shader_has_variable(self, spirv_word(variable, 2)))
        return range;
    if (storage == SPV_PUSH_CONSTANT)
        return (parameter_range){self->binding_count, self->parameter_count - self->binding_count};
    if (storage != SPV_STORAGE_BUFFER && storage != SPV_UNIFORM)
        return range;
    spirv_decoration(id, SPV_WHOLE, SPV_DESCRIPTOR_SET, &set);
    spirv_decoration(id, SPV_WHOLE, SPV_BINDING, &binding);
    for (size_t i = self->binding_count; i-- > 0;)
        if (self->parameters[i].place.set == set && self->parameters[i].place.binding == binding)
            range = (parameter_range){i, range.count + 1};
    return range;
}

static origin *origin_at(const flow *state, spirv_instruction at, uint32_t position)
{
    return &state->ids[spirv_operand(&state->subject->module, at, position) - state->subject->module.ids];
}

static uint64_t bit_of(uint64_t parameter)
{
    return parameter < MAX_FOLLOWED ? (uint64_t)1 << parameter : 0;
}

static void add(flow *state, origin *to, uint64_t points_into, uint64_t holds)
{
    if (to == state->ids)
        return;
    state->has_changed |= (points_into & ~to->points_into) || (holds & ~to->holds);
    to->points_into |= points_into;
    to->holds |= holds;
}

static void note_use(flow *state, const origin *pointer, unsigned uses)
{
    for (size_t i = 0; i < state->subject->parameter_count; i++)
        state->result[i].uses |= pointer->points_into & bit_of(i) ? uses : 0;
}

/* A constant index picks one of the push constants, or one buffer of an array. */
static void follow_chain(flow *state, spirv_instruction at)
{
    const shader *subject = state->subject;
    const origin *base = origin_at(state, at, 3);
    const spirv_id *index = spirv_operand(&subject->module, at, 4);
    parameter_range range = shader_parameters_of(subject, spirv_operand(&subject->module, at, 3)->definition);
    uint64_t mask =
        spirv_opcode(index->definition) == SPV_CONSTANT && index->value < range.count && range.count > 1
            ? bit_of(range.first + index->value)
            : UINT64_MAX;
    add(state, origin_at(state, at, 2), base->points_into & mask, base->holds & mask);
}

static void follow_call(flow *state, spirv_instruction at)
{
    spirv_instruction next = origin_at(state, at, 3)->function;
    for (uint32_t position = 4; next && position < spirv_length(at); position++) {
        next += spirv_length(next);
        if (next >= state->subject->module.end || spirv_opcode(next) != SPV_FUNCTION_PARAMETER)
            return;
        const origin *passed = origin_at(state, at, position);
        add(state, origin_at(state, next, 2), passed->points_into, passed->holds);
    }
}

static void follow_value(flow *state, spirv_instruction at, uint32_t end)
{
    const spirv_module *module = &state->subject->module;
    origin *result = origin_at(state, at, 2);
    spirv_instruction type = spirv_operand(module, at, 1)->definition;
    for (uint32_t position = 3; position < end; position++)
        add(state, result, origin_at(state, at, position)->points_into,
            origin_at(state, at, position)->holds);
    bool makes_pointer = (spirv_opcode(at) == TO_POINTER || spirv_opcode(at) == BITCAST) &&
                         spirv_opcode(type) == SPV_TYPE_POINTER;
    for (size_t i = 0; makes_pointer && i < state->subject->parameter_count; i++)
        if (result->points_into & bit_of(i) && !state->result[i].target)
            state->result[i].target = spirv_operand(module, type, 3);
}

static void follow(flow *state, spirv_instruction at)
{
    switch (spirv_opcode(at)) {
    case SPV_FUNCTION:
        origin_at(state, at, 2)->function = at;
        break;
    case SPV_FUNCTION_CALL:
        follow_call(state, at);
        break;
    case SPV_ACCESS_CHAIN:
    case SPV_IN_BOUNDS_ACCESS_CHAIN:
        follow_chain(state, at);
        break;
    case SPV_LOAD:
    case ATOMIC_LOAD:
    case MATRIX_LOAD:
    case NV_MATRIX_LOAD:
    case NV_TENSOR_LOAD:
        note_use(state, origin_at(state, at, 3), REFLECTED_READ);
        add(state, origin_at(state, at, 2), origin_at(state, at, 3)->holds, 0);
        break;
    case SPV_COPY_MEMORY:
        note_use(state, origin_at(state, at, 2), REFLECTED_READ);
        note_use(state, origin_at(state, at, 1), REFLECTED_WRITE);
        break;
    case SPV_STORE:
    case ATOMIC_STORE:
    case MATRIX_STORE:
    case NV_MATRIX_STORE:
    case NV_TENSOR_STORE:
        note_use(state, origin_at(state, at, 1), REFLECTED_WRITE);
        add(state, origin_at(state, at, 1), 0, origin_at(state, at, 2)->points_into);
        break;
    case POINTER_ACCESS_CHAIN:
    case SPV_COMPOSITE_EXTRACT:
    case COPY_OBJECT:
    case COPY_LOGICAL:
    case TO_ADDRESS:
    case TO_POINTER:
    case BITCAST:
    case I_ADD: /* an offset is added to an address, and not the reverse */
        follow_value(state, at, 4);
        break;
    case COMPOSITE_CONSTRUCT:
    case SELECT:
    case PHI:
        follow_value(state, at, spirv_length(at));
        break;
    default:
        if (spirv_is_atomic(spirv_opcode(at)))
            note_use(state, origin_at(state, at, 3), REFLECTED_READ | REFLECTED_WRITE | REFLECTED_ATOMIC);
    }
}

ktune_status shader_find_uses(const shader *self, arena *memory, buffer_use *result)
{
    flow state = {self, ARENA_NEW(memory, origin, self->module.bound), result, true};
    if (!state.ids)
        return KTUNE_NO_MEMORY;
    SPIRV_EACH_GLOBAL (at, &self->module) {
        parameter_range range = shader_parameters_of(self, at);
        for (size_t i = range.first; i < range.first + range.count; i++)
            add(&state, origin_at(&state, at, 2), i < self->binding_count ? bit_of(i) : 0,
                i >= self->binding_count && self->parameters[i].takes_buffer ? bit_of(i) : 0);
    }
    for (int pass = 0; pass < MAX_PASSES && state.has_changed; pass++) {
        state.has_changed = false;
        SPIRV_EACH_IN_FUNCTIONS (at, &self->module)
            follow(&state, at);
    }
    return KTUNE_OK;
}
