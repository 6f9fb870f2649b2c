/* The arguments of a shader, from its module's reflection. */
#include "tuner/init/shader.h"

enum { MOST_LANES = 4, MOST_NAMED_ITEMS = 8, HALF_AS_BITS = 0x3f000000, FRACTION_STEPS = 1 << 23 };

/* ---- Scalars ---- */

/* A number that selects a path or a part of the data is best left at its plainest value. */
static void guess_value(draft *state, draft_scalar *scalar, const char *name)
{
    int64_t plainest = name_suggests(name, "flag ^base_ _base$ ^padding_at_ mode$") ? 0
                       : name_suggests(name, "broadcast")                           ? 1
                                                                                    : -1;
    if (scalar->is_real && name_suggests(name, "^eps epsilon _eps"))
        scalar->value.text = "0.00001";
    else if (scalar->is_real && name_suggests(name, "^delta ^dt$ _dt$ timestep time_step"))
        scalar->value.text = "0.01";
    else if (scalar->whole && !scalar->whole->is_given && plainest >= 0)
        scalar->whole->alias = quantity_number(&state->store, plainest);
}

static draft_scalar *add_scalar(draft *state, draft_argument *argument, const char *name, bool is_real,
                                bool is_named)
{
    draft_scalar *scalar = &argument->scalars[argument->scalar_count++];
    *scalar = (draft_scalar){.name = name, .is_real = is_real};
    char *plain = arena_string(&state->memory, name);
    state->store.failed |= !plain;
    for (char *dot = plain; dot && (dot = strchr(dot, '.'));)
        *dot = '_';
    if (plain && is_named && !is_real)
        scalar->whole = draft_add_whole(state, plain);
    guess_value(state, scalar, name);
    return scalar;
}

/* A field of a few whole numbers has a scalar for each. Any other field has one value throughout. */
static void add_scalars(draft *state, draft_argument *argument)
{
    element_type type = argument->declared.type.element;
    argument->scalars =
        ARENA_NEW(&state->memory, draft_scalar, (size_t)element_field_count(type) * MOST_NAMED_ITEMS);
    state->store.failed |= !argument->scalars;
    for (uint32_t i = 0; argument->scalars && i < element_field_count(type); i++) {
        element_field field = element_field_at(type, i);
        const char *name = field.name ? field.name : argument->name;
        bool is_real = field.type.kind == ELEMENT_REAL;
        uint32_t count = field.count * field.type.lanes;
        bool is_split =
            !field.name || (!is_real && count <= MOST_NAMED_ITEMS && !strstr(name, "padding_at_") &&
                            (field.count == 1 || field.type.lanes == 1));
        for (uint32_t k = 0; k < (is_split ? count : 1); k++) {
            const char *own = !is_split || count == 1 ? name
                              : count <= MOST_LANES   ? draft_format(state, "%s_%c", name, "xyzw"[k])
                                                      : draft_format(state, "%s_%u", name, k);
            add_scalar(state, argument, own, is_real, is_split)->field = field.name;
        }
    }
}

/* ---- Buffers ---- */

static void take_words(draft_argument *buffer, element_type scalar)
{
    buffer->declared.type = (code_type){.known = true, .element = scalar};
}

/* A template has no type for an array behind a header, so the buffer is one of scalars. The header's own
 * words get their values by `position`. */
static void read_mixed(draft *state, draft_argument *buffer, const reflected_type *block)
{
    element_type scalar = shader_first_scalar(block);
    if (!shader_is_made_of(block, scalar))
        element_parse("uint32", &scalar);
    take_words(buffer, scalar);
    buffer->is_stand_in = block->member_count == 1;
    buffer->holds_reals =
        scalar.kind != ELEMENT_REAL &&
        shader_first_scalar(block->members[block->member_count - 1].type).kind == ELEMENT_REAL;
    buffer->scalars = ARENA_NEW(&state->memory, draft_scalar, MOST_NAMED_ITEMS);
    state->store.failed |= !buffer->scalars;
    for (size_t i = 0; buffer->scalars && i < block->member_count && buffer->scalar_count < MOST_NAMED_ITEMS;
         i++) {
        const reflected_member *member = &block->members[i];
        if (member->type->lanes != 1 || member->type->is_real || member->type->bytes != scalar.bytes ||
            buffer->known_uses & USE_WRITE)
            continue;
        draft_scalar *added = add_scalar(state, buffer, member->name, false, true);
        added->field = member->name;
        added->position = member->offset / scalar.bytes;
    }
}

/* The items of an array of arrays are those of the inner one, unless that leaves gaps. */
static const reflected_type *innermost(const reflected_type *array)
{
    while (array->item->kind == REFLECTED_ARRAY && array->item->bytes == array->stride)
        array = array->item;
    return array;
}

static void read_buffer(draft *state, draft_argument *buffer, const reflected_type *block)
{
    const reflected_member *first = block->members, *last = &block->members[block->member_count - 1];
    bool is_alone = first == last && !first->offset, ends_in_array = last->type->kind == REFLECTED_ARRAY;
    bool is_fixed = !ends_in_array || (last->type->count && !last->type->count_varies);
    code_type *type = &buffer->declared.type;
    if (is_alone && ends_in_array) {
        const reflected_type *array = innermost(last->type);
        if (!shader_lay_out(state, array->item, array->stride, type))
            read_mixed(state, buffer, block);
    } else if (is_alone && buffer->known_uses & USE_WRITE && first->type->kind == REFLECTED_NUMBER) {
        if (!shader_lay_out(state, first->type, first->type->bytes, type))
            read_mixed(state, buffer, block);
    } else if (!is_fixed || !shader_lay_out(state, block, block->bytes, type)) {
        read_mixed(state, buffer, block);
    } else if (!(buffer->known_uses & USE_WRITE)) {
        add_scalars(state, buffer);
    }
    /* An array of one item often stands for one of any length. */
    if (is_fixed && !(is_alone && ends_in_array && last->type->count == 1))
        buffer->most_count = (block->bytes + type->element.bytes - 1) / type->element.bytes;
    if (buffer->most_count)
        buffer->count = (fact){quantity_number(&state->store, buffer->most_count), NULL, READ};
}

/* A shader often leaves some fields of a struct as they are. */
static void read_access(draft_argument *buffer)
{
    unsigned uses = buffer->known_uses;
    buffer->access = !(uses & USE_WRITE)                                                  ? ACCESS_IN
                     : uses & USE_READ || buffer->declared.type.record || buffer->scalars ? ACCESS_INOUT
                                                                                          : ACCESS_OUT;
    buffer->access_by = READ;
}

/* ---- All of them ---- */

static const char *name_argument(draft *state, const char *name)
{
    for (;; name = draft_format(state, "%s_", name)) {
        bool is_taken = false;
        EACH_ARGUMENT (one, state)
            is_taken |= strcmp(one->name, name) == 0;
        if (!is_taken || state->store.failed)
            return name;
    }
}

static ktune_status add_argument(draft *state, const reflected_parameter *parameter)
{
    const reflected_type *type = parameter->type;
    const char *name = name_argument(state, parameter->name);
    draft_argument *added = &state->arguments[state->argument_count++];
    *added = (draft_argument){.name = name, .kind = parameter->is_buffer ? ARGUMENT_BUFFER : ARGUMENT_SCALAR};
    added->declared.name = name;
    added->known_uses = (parameter->uses & REFLECTED_READ ? USE_READ : 0) |
                        (parameter->uses & REFLECTED_WRITE ? USE_WRITE : 0) |
                        (parameter->uses & REFLECTED_ATOMIC ? USE_ATOMIC : 0);
    if (parameter->is_buffer
            ? type->kind != REFLECTED_STRUCT || (!type->bytes && type->members->type->kind != REFLECTED_ARRAY)
            : type->bytes > ELEMENT_MAX_BYTES ||
                  !shader_lay_out(state, type, type->bytes, &added->declared.type))
        return FAIL(KTUNE_INVALID_INPUT, "%s: a template cannot describe the type of %s",
                    state->request->source, name);
    if (parameter->is_buffer) {
        read_buffer(state, added, type);
        read_access(added);
    } else {
        add_scalars(state, added);
    }
    added->declared.type.pointers = parameter->is_buffer;
    added->type = draft_type_name(state, &added->declared.type);
    return KTUNE_OK;
}

ktune_status shader_read_arguments(draft *state)
{
    const module_reflection *module = state->reflection;
    if (module->parameter_count > TEMPLATE_MAX_ARGUMENTS)
        return FAIL(KTUNE_INVALID_INPUT, "%s takes more than the %d arguments that a template can pass",
                    state->request->source, TEMPLATE_MAX_ARGUMENTS);
    for (size_t i = 0; i < module->parameter_count; i++)
        TRY(add_argument(state, &module->parameters[i]));
    state->passed_count = state->argument_count;
    return KTUNE_OK;
}

void shader_fill_headers(draft *state)
{
    EACH_ARGUMENT (one, state) {
        if (one->kind != ARGUMENT_BUFFER || one->declared.type.record || !one->scalars)
            continue;
        const char *rest = draft_print(state, one->fill);
        text fill = {0};
        for (const draft_scalar *word = one->scalars; word < one->scalars + one->scalar_count; word++)
            text_format(&fill, "(%s) if i == %u else ", draft_print(state, word->value), word->position);
        if (one->holds_reals && !rest) /* from 0.5 to 1 */
            text_format(&fill, "%d + i * 1000003 %% %d", HALF_AS_BITS, FRACTION_STEPS);
        else
            text_add(&fill, rest ? rest : "random");
        const char *all = draft_keep(state, &fill);
        if (one->fill.by != GIVEN && !one->input.path)
            one->fill.text = all;
    }
}
