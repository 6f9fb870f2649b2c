/* A module's types, whose members have explicit offsets, as the structs of a template, which are laid out as
 * in C. */
#include <stdlib.h>

#include "tuner/init/shader.h"

enum { LARGEST_ALIGNMENT = 64, MOST_VISITS = 4096 };

element_type shader_first_scalar(const reflected_type *type)
{
    element_type scalar;
    while (type->kind == REFLECTED_ARRAY || type->kind == REFLECTED_STRUCT)
        type = type->kind == REFLECTED_ARRAY ? type->item : type->members[0].type;
    element_parse(type->scalar                      ? type->scalar
                  : type->kind == REFLECTED_POINTER ? "uint64"
                                                    : "uint32",
                  &scalar);
    return scalar;
}

static bool is_made_of(const reflected_type *type, element_type scalar, int *visits)
{
    bool is_alike = ++*visits < MOST_VISITS;
    for (size_t i = 0; is_alike && i < type->member_count; i++)
        is_alike = is_made_of(type->members[i].type, scalar, visits);
    return type->kind == REFLECTED_STRUCT  ? is_alike
           : type->kind == REFLECTED_ARRAY ? is_made_of(type->item, scalar, visits)
                                           : element_same_scalar(shader_first_scalar(type), scalar);
}

bool shader_is_made_of(const reflected_type *type, element_type scalar)
{
    return is_made_of(type, scalar, &(int){0});
}

static element_type make_vector(draft *state, element_type scalar, uint32_t lanes)
{
    return language_lay_out(state->language, element_vector(scalar.format, lanes));
}

/* Within `room` bytes; with `is_exact`, in all of them. A vector that would not fit, or that leaves a gap,
 * becomes a wider one or an array of scalars. */
static bool make_variable(draft *state, const reflected_type *type, uint32_t room, bool is_exact,
                          code_variable *made)
{
    element_type scalar = shader_first_scalar(type);
    made->count = 1;
    made->type = (code_type){.known = true};
    if (type->kind == REFLECTED_STRUCT)
        return shader_lay_out(state, type, is_exact ? room : MINIMUM(type->bytes, room), &made->type);
    if (type->kind == REFLECTED_ARRAY) {
        if (!type->count || type->bytes > room || (is_exact && type->bytes < room) ||
            !make_variable(state, type->item, type->stride, true, made))
            return false;
        made->count *= type->count;
        return true;
    }
    uint32_t lanes = MAXIMUM(type->lanes, 1), most = room / scalar.bytes;
    if (type->kind == REFLECTED_OPAQUE || most < lanes || (is_exact && room % scalar.bytes))
        return false;
    made->type.element = make_vector(state, scalar, lanes);
    if (is_exact ? made->type.element.bytes == room : made->type.element.bytes <= room)
        return true;
    lanes = is_exact ? most : lanes;
    bool is_vector = is_exact && (lanes == 2 || lanes == 4);
    made->type.element = is_vector ? make_vector(state, scalar, lanes) : scalar;
    made->count = is_vector ? 1 : lanes;
    return true;
}

typedef struct struct_builder {
    draft *state;
    element_builder fields;
    code_variable *members;
    size_t count;
} struct_builder;

static bool add_member(struct_builder *builder, code_variable member)
{
    ktune_status status = element_add_field(&builder->fields, &builder->state->memory, member.name,
                                            member.type.element, member.count, member.alignment);
    builder->state->store.failed |= status == KTUNE_NO_MEMORY;
    builder->members[builder->count++] = member;
    return !status;
}

static uint32_t aligned(uint32_t offset, uint32_t alignment)
{
    return alignment > 1 ? (offset + alignment - 1) / alignment * alignment : offset;
}

static bool pad_to(struct_builder *builder, uint32_t offset)
{
    uint32_t start = builder->fields.bytes, width = start % 4 || offset % 4 ? 1 : 4;
    code_variable padding = {.name = draft_format(builder->state, "padding_at_%u", start),
                             .count = (offset - start) / width};
    element_parse(width == 1 ? "uint8" : "uint32", &padding.type.element);
    return add_member(builder, padding);
}

/* An alignment must divide the size of the whole too. Padding goes where none leads to the offset. */
static bool place_member(struct_builder *builder, code_variable member, uint32_t offset, uint32_t bytes)
{
    uint32_t own = member.type.element.alignment, alignment = own, start = builder->fields.bytes;
    if (offset < start)
        return false;
    while (alignment > 1 && (offset % alignment || bytes % alignment))
        alignment /= 2;
    uint32_t larger = alignment;
    while (aligned(start, larger) < offset && larger < LARGEST_ALIGNMENT &&
           aligned(bytes, 2 * larger) == bytes)
        larger *= 2;
    if (aligned(start, larger) == offset)
        alignment = larger;
    else if (!pad_to(builder, offset))
        return false;
    member.alignment = alignment == own ? 0 : alignment;
    return add_member(builder, member);
}

static const char *name_struct(draft *state, const char *name)
{
    element_type plain;
    for (name = *name ? name : "Record";; name = draft_format(state, "%s_", name)) {
        bool is_taken = !element_parse(name, &plain) || walk_find_symbol(&state->store, name) ||
                        strcmp(name, "pointer") == 0;
        for (size_t i = 0; i < state->layout_count; i++)
            is_taken |= strcmp(state->layouts[i].made.record->name, name) == 0;
        if (!is_taken || state->store.failed)
            return name;
    }
}

static bool make_struct(draft *state, const reflected_type *type, uint32_t bytes, code_type *result)
{
    struct_builder builder = {
        state, .members = ARENA_NEW(&state->memory, code_variable, 2 * type->member_count + 1)};
    code_struct *record = ARENA_NEW(&state->memory, code_struct, 1);
    bool fits = !(state->store.failed |= !builder.members || !record);
    for (size_t i = 0; fits && i < type->member_count; i++) {
        const reflected_member *own = &type->members[i];
        uint32_t end = i + 1 < type->member_count ? own[1].offset : bytes;
        code_variable member = {.name = own->name};
        fits = end > own->offset && make_variable(state, own->type, end - own->offset, false, &member) &&
               place_member(&builder, member, own->offset, bytes);
    }
    if (fits && aligned(builder.fields.bytes, builder.fields.alignment) < bytes)
        fits = pad_to(&builder, bytes);
    *result = (code_type){.known = true, .record = record};
    fits = fits && state->layout_count < COUNT_OF(state->layouts) &&
           !element_finish_struct(&builder.fields, &state->memory, &result->element) &&
           result->element.bytes == bytes;
    free(builder.fields.fields.items);
    if (!fits)
        return false;
    *record = (code_struct){name_struct(state, type->name), builder.members, builder.count};
    state->layouts[state->layout_count++] = (draft_layout){type, *result};
    return true;
}

bool shader_lay_out(draft *state, const reflected_type *type, uint32_t bytes, code_type *result)
{
    for (size_t i = 0; i < state->layout_count; i++) {
        *result = state->layouts[i].made;
        if (state->layouts[i].type == type && result->element.bytes == bytes)
            return true;
    }
    if (type->kind == REFLECTED_STRUCT)
        return make_struct(state, type, bytes, result);
    code_variable made = {0};
    if (!make_variable(state, type, bytes, true, &made))
        return false;
    *result = made.type;
    if (made.count == 1)
        return true;
    /* An array is passed as a struct that holds it. */
    reflected_type *holder = ARENA_NEW(&state->memory, reflected_type, 1);
    reflected_member *member = ARENA_NEW(&state->memory, reflected_member, 1);
    if ((state->store.failed |= !holder || !member))
        return false;
    *member = (reflected_member){"items", 0, type};
    *holder =
        (reflected_type){REFLECTED_STRUCT, bytes, .name = "Array", .members = member, .member_count = 1};
    return make_struct(state, holder, bytes, result);
}
