/* Arguments that lead to buffers: tables of pointers, pointers in structs, and texture objects. Each gets a
 * buffer of its own that the stage does not list. */
#include "tuner/init/draft.h"

enum { USUAL_EXTENT = 256, USUAL_DEPTH = 16 };

static draft_argument *add_target(draft *state, draft_argument *owner, const char *name, code_type type)
{
    if (state->argument_count == TEMPLATE_MAX_ARGUMENTS)
        return NULL;
    if (!type.element.bytes)
        element_parse("uint8", &type.element);
    type.pointers = 1;
    draft_argument *added = &state->arguments[state->argument_count++];
    *added = (draft_argument){.name = name,
                              .type = draft_type_name(state, &type),
                              .declared = {.name = owner->declared.name, .type = type},
                              .kind = ARGUMENT_BUFFER,
                              .owner = owner};
    return added;
}

/* The member with that path, such as "inner.0.data". */
static const code_variable *find_member(const code_struct *record, const char *path)
{
    size_t length = strcspn(path, ".");
    for (size_t i = 0; record && i < record->member_count; i++) {
        const code_variable *member = &record->members[i];
        if (strlen(member->name) != length || strncmp(member->name, path, length) != 0)
            continue;
        const char *rest = path + length + strspn(path + length, ".0123456789");
        return *rest ? find_member(member->type.record, rest) : member;
    }
    return NULL;
}

static void add_field_targets(draft *state, draft_argument *argument)
{
    const code_type *type = &argument->declared.type;
    for (size_t i = 0; i < argument->scalar_count; i++) {
        const element_field *field = &type->element.fields[i];
        const code_variable *member =
            field->type.has_pointers ? find_member(type->record, field->name) : NULL;
        if (!member)
            continue;
        char *name = (char *)draft_format(state, "%s_%s", argument->name, field->name);
        for (char *at = name; (at = strchr(at, '.'));)
            *at = '_';
        bool is_plain =
            member->type.known && member->type.pointers == 1 && !member->type.element.has_pointers;
        argument->scalars[i].target = is_plain ? add_target(state, argument, name, member->type) : NULL;
        argument->scalars[i].value.text = "0";
    }
}

/* The first fetch of that texture, or else of any, since a function may know it by another name. */
static const code_token *find_fetch(draft *state, const char *name)
{
    const code_token *any = NULL;
    EACH_DECLARATION (one, &state->code) {
        for (const code_token *at = one->tokens.first; one->is_reached && at < one->tokens.end; at++) {
            if (!code_in(at, "tex1Dfetch tex1D tex2D tex3D") || !code_is(at + 1, "<"))
                continue;
            if (code_is(code_after_angles(at + 1, one->tokens.end) + 1, name))
                return at;
            any = any ? any : at;
        }
    }
    return any;
}

static void add_texture(draft *state, draft_argument *argument)
{
    const code_token *fetch = find_fetch(state, argument->name);
    code_variable texel;
    if (!fetch ||
        code_read_variable(&state->unit.scope, code_inside_angles(fetch + 1, state->unit.code.tokens.end),
                           &texel) ||
        !texel.type.known || !texel.type.element.bytes)
        return;
    texel.type.is_const = true;
    if (!(argument->target =
              add_target(state, argument, draft_format(state, "%s_data", argument->name), texel.type)))
        return;
    argument->texture_rank = code_is(fetch, "tex1Dfetch") ? 0 : fetch->text[strlen("tex")] - '0';
    for (; argument->scalar_count; argument->scalar_count--)
        if (argument->scalars[argument->scalar_count - 1].whole)
            argument->scalars[argument->scalar_count - 1].whole->alias = quantity_number(&state->store, 0);
    argument->unknown_type = NULL;
    argument->is_stand_in = false;
}

void draft_add_targets(draft *state)
{
    for (draft_argument *one = state->arguments; one < state->arguments + state->passed_count; one++) {
        code_type *type = &one->declared.type;
        if (one->is_texture) {
            add_texture(state, one);
        } else if (type->pointers == 2) {
            one->target = add_target(state, one, draft_format(state, "%s_data", one->name), *type);
            *type = (code_type){.known = true, .element = element_pointer(), .pointers = 1, .is_const = true};
            one->type = "pointer";
        } else if (type->record && !type->pointers) {
            add_field_targets(state, one);
        }
    }
}

static const quantity *choose_extent(draft *state, int axis)
{
    static const char *const names[] = {"width col ^w$ x$ _w$", "height row ^h$ y$ _h$", "depth ^d$ z$"};
    EACH_SYMBOL (name, &state->store)
        if (name->role == AS_SIZE && !name->alias && name_suggests(name->name, names[axis]))
            return quantity_symbol(&state->store, name);
    return quantity_number(&state->store, axis < 2 ? USUAL_EXTENT : USUAL_DEPTH);
}

/* Until now, the count of a table's buffer is that of one pointer. */
void draft_complete_targets(draft *state)
{
    algebra *store = &state->store;
    EACH_ARGUMENT (one, state) {
        draft_argument *target = one->target;
        const quantity *count = one->is_texture ? quantity_number(store, 1) : one->count.value;
        for (int axis = 0; axis < one->texture_rank; axis++)
            count = quantity_multiply(store, count, one->extents[axis] = choose_extent(state, axis));
        if (!target || (one->is_texture && !one->texture_rank))
            continue;
        if (!one->is_texture)
            one->extents[0] = target->count.by == GIVEN
                                  ? quantity_apply(store, OP_FLOOR_DIVIDE, target->count.value, count)
                                  : target->count.value;
        if (target->count.by != GIVEN)
            target->count.value =
                one->is_texture ? count : quantity_multiply(store, count, target->count.value);
    }
}
