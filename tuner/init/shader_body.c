/* What a shader's names and built-in functions mean to the walk. */
#include "tuner/init/shader.h"

/* ---- Blocks ---- */

static operand number_of(walk *walker, symbol *name)
{
    return walk_integer(quantity_symbol(walker->store, name));
}

/* The scalars of a path such as "inner.size" make one variable, and those of a vector share their field. */
static void add_scalars(walk *walker, const draft_argument *argument, operand *owner)
{
    for (size_t i = 0, count = 0; i < argument->scalar_count; i += count) {
        const draft_scalar *first = &argument->scalars[i];
        operand lanes[WALK_MAX_ARGUMENTS], *place = owner;
        for (count = 0; i + count < argument->scalar_count && first[count].field == first->field; count++)
            lanes[count] = number_of(walker, first[count].whole);
        for (const char *path = first->field; path && *path; path += *path == '.') {
            size_t length = strcspn(path, ".");
            place = &walk_member(walker, place, draft_format(walker->context, "%.*s", (int)length, path))
                         ->content;
            path += length;
        }
        *place = first->is_real ? (operand){.type.is_real = true}
                 : count == 1   ? lanes[0]
                                : walk_vector(walker, lanes, count);
    }
}

/* An array is a pointer to its items, and any other member lies in the buffer's memory. */
static operand view_buffer(walk *walker, const draft_argument *buffer, const reflected_type *block)
{
    operand view = walk_list(walker, NULL, 0);
    for (size_t i = 0; i < block->member_count; i++) {
        const reflected_type *type = block->members[i].type;
        bool is_array = type->kind == REFLECTED_ARRAY;
        const reflected_type *item = is_array ? type->item : type;
        walk_member(walker, &view, block->members[i].name)->content =
            (operand){.kind = IS_POINTER,
                      .memory = buffer->memory,
                      .number = quantity_number(walker->store, block->members[i].offset),
                      .in_memory = !is_array,
                      .type = {.pointers = 1,
                               .bytes = is_array ? type->stride : type->bytes,
                               .is_integer = item->lanes == 1 && !item->is_real}};
    }
    add_scalars(walker, buffer, &view);
    view.is_view = true;
    return view;
}

static operand view_push_constant(walk *walker, size_t position)
{
    draft *state = walker->context;
    const draft_argument *argument = &state->arguments[position];
    const reflected_type *type = state->reflection->parameters[position].type;
    operand view = {0};
    if (argument->kind == ARGUMENT_BUFFER)
        return view_buffer(walker, argument, type);
    add_scalars(walker, argument, &view);
    return type->kind == REFLECTED_ARRAY && view.members && view.members->next ? view.members->next->content
                                                                               : view;
}

static void add_block(walk *walker, const reflected_block *block)
{
    draft *state = walker->context;
    operand view = walk_list(walker, NULL, 0);
    for (size_t i = 0; i < block->count; i++) {
        size_t position = block->first + i;
        if (block->is_by_member && i < block->type->member_count)
            walk_member(walker, &view, block->type->members[i].name)->content =
                view_push_constant(walker, position);
        else if (block->is_array)
            walk_item(walker, &view, i)->content =
                view_buffer(walker, &state->arguments[position], block->type);
        else
            view = view_buffer(walker, &state->arguments[position], block->type);
    }
    if (*block->name)
        walk_declare(walker, block->name, view);
    for (size_t i = 0; !*block->name && i < block->type->member_count; i++)
        walk_declare(walker, block->type->members[i].name,
                     walk_member(walker, &view, block->type->members[i].name)->content);
}

/* ---- The launch's own variables ---- */

static void add_built_ins(walk *walker)
{
    draft *state = walker->context;
    algebra *store = walker->store;
    enum { LOCAL, GROUP, GLOBAL, SIZE, GROUPS, VECTOR_COUNT };
    static const char *const names[] = {"gl_LocalInvocationID", "gl_WorkGroupID", "gl_GlobalInvocationID",
                                        "gl_WorkGroupSize", "gl_NumWorkGroups"};
    operand axes[VECTOR_COUNT][3];
    const quantity *one = quantity_number(store, 1), *threads = one, *index = quantity_number(store, 0),
                   *warp = shader_subgroup_size(state);
    for (int axis = 0; axis < 3; axis++) {
        bool is_flat = state->required_block[axis] == one;
        const quantity *size = is_flat ? one : quantity_symbol(store, state->block_size[axis]),
                       *local =
                           is_flat ? quantity_number(store, 0) : quantity_symbol(store, state->thread[axis]),
                       *group = quantity_symbol(store, state->block_index[axis]);
        const quantity *values[] = {local, group,
                                    quantity_add(store, quantity_multiply(store, group, size), local), size,
                                    quantity_symbol(store, state->grid_size[axis])};
        for (int i = 0; i < VECTOR_COUNT; i++)
            axes[i][axis] = walk_integer(values[i]);
        index = quantity_add(store, index, quantity_multiply(store, local, threads));
        threads = quantity_multiply(store, threads, size);
    }
    for (int i = 0; i < VECTOR_COUNT; i++)
        walk_declare(walker, names[i], walk_vector(walker, axes[i], 3));
    walk_declare(walker, "gl_LocalInvocationIndex", walk_integer(index));
    walk_declare(walker, "gl_SubgroupSize", walk_integer(warp));
    walk_declare(walker, "gl_SubgroupID", walk_integer(quantity_apply(store, OP_FLOOR_DIVIDE, index, warp)));
    walk_declare(walker, "gl_SubgroupInvocationID",
                 walk_integer(quantity_apply(store, OP_MODULO, index, warp)));
    walk_declare(walker, "gl_NumSubgroups",
                 walk_integer(quantity_apply(store, OP_CEIL_DIVIDE, threads, warp)));
}

/* The source tells which macros a fixed local size is made of. */
static void read_local_size(walk *walker, int axis)
{
    draft *state = walker->context;
    const reflected_constant *constant = state->reflection->local_size_constants[axis];
    const quantity *size =
        constant ? quantity_symbol(walker->store, shader_add_constant(state, constant)) : NULL;
    code_span all = state->unit.code.tokens;
    CODE_EACH (at, all)
        if (!constant &&
            code_is(at, (const char *[]){"local_size_x", "local_size_y", "local_size_z"}[axis]) &&
            code_is(at + 1, "=") && at + 2 < all.end)
            size = walk_number(
                walker,
                walk_expression(walker, (code_span){at + 2, code_find((code_span){at + 2, all.end}, ", )")}));
    state->required_block[axis] =
        size && !size->varies ? size : quantity_number(walker->store, state->reflection->local_size[axis]);
}

void shader_start_walk(walk *walker)
{
    draft *state = walker->context;
    const module_reflection *module = state->reflection;
    walker->has_vectors = true;
    EACH_ARGUMENT (one, state)
        if (one->kind == ARGUMENT_BUFFER)
            one->memory = walk_new_memory(walker, one->name, NULL).memory;
    for (size_t i = 0; i < module->block_count; i++)
        add_block(walker, &module->blocks[i]);
    for (const reflected_constant *one = module->constants; one < module->constants + module->constant_count;
         one++) {
        symbol *name = shader_add_constant(state, one);
        walk_declare(walker, one->name,
                     one->is_real ? (operand){.type.is_real = true}
                     : name       ? number_of(walker, name)
                                  : walk_integer(quantity_number(walker->store, one->integer)));
    }
    state->globals = walker->variables;
    for (int axis = 0; axis < 3; axis++)
        read_local_size(walker, axis);
    add_built_ins(walker);
    state->globals = walker->variables;
    walker->variables = NULL;
    /* A global is declared where it is first used, which may be in a rehearsal that records nothing. */
    EACH_DECLARATION (one, &state->code) {
        code_token name[2 * CODE_MARGIN + 1];
        for (size_t i = 0; i < COUNT_OF(name); i++)
            name[i] = (code_token){.text = i == CODE_MARGIN ? one->name : ""};
        if (one->kind == DECLARES_OTHER && one->is_reached &&
            code_find(one->tokens, "__shared__") < one->tokens.end)
            walk_expression(walker, (code_span){name + CODE_MARGIN, name + CODE_MARGIN + 1});
    }
}

bool shader_take_name(walk *walker, const char *name, operand *result)
{
    draft *state = walker->context;
    slot *place = walk_find(state->globals, name);
    symbol *constant = place ? quantity_as_symbol(place->content.number) : NULL;
    if (constant && constant->is_constant)
        constant->in_kernel = true;
    *result = place ? walk_read(place) : *result;
    return place != NULL;
}

/* ---- Built-in functions ---- */

/* The length of an open array is a size, from which the buffer's count follows. */
static operand read_length(walk *walker, const operand *array)
{
    draft *state = walker->context;
    algebra *store = walker->store;
    draft_argument *buffer = draft_owner(state, array->memory);
    const quantity *stride = quantity_number(store, array->type.bytes);
    if (!buffer)
        return walk_integer(
            quantity_quotient(store, array->memory->bytes, array->strides[0] ? array->strides[0] : stride));
    const quantity *each = quantity_number(store, buffer->declared.type.element.bytes);
    if (!buffer->count.value) {
        const quantity *length =
            quantity_symbol(store, draft_add_whole(state, draft_format(state, "%s_length", buffer->name)));
        const quantity *bytes = quantity_add(store, array->number, quantity_multiply(store, length, stride));
        buffer->count = (fact){quantity_apply(store, OP_CEIL_DIVIDE, bytes, each), NULL, READ};
    }
    const quantity *room =
        quantity_subtract(store, quantity_multiply(store, buffer->count.value, each), array->number);
    return walk_integer(quantity_apply(store, OP_FLOOR_DIVIDE, room, stride));
}

bool shader_take_call(walk *walker, const call *made, operand *result)
{
    static const struct {
        const char *name;
        operation op;
    } comparisons[] = {{"lessThan", OP_LESS},       {"lessThanEqual", OP_LESS_EQUAL},
                       {"greaterThan", OP_GREATER}, {"greaterThanEqual", OP_GREATER_EQUAL},
                       {"equal", OP_EQUAL},         {"notEqual", OP_NOT_EQUAL}};
    const operand *given = made->arguments;
    for (size_t i = 0; made->count == 2 && i < COUNT_OF(comparisons); i++) {
        if (strcmp(made->name, comparisons[i].name) == 0) {
            *result = walk_operate(walker, comparisons[i].op, given[0], given[1]);
            return true;
        }
    }
    if (made->count == 1 && given->lanes && code_word_in(made->name, "any all"))
        *result = walk_reduce(walker, code_word_in(made->name, "any") ? OP_OR : OP_AND, given[0]);
    else if (made->count == 1 && code_word_in(made->name, "nonuniformEXT subgroupBroadcastFirst"))
        *result = walk_load(walker, given[0]);
    else if (made->is_method && made->function.kind == IS_POINTER && made->function.memory &&
             !made->function.in_memory && code_word_in(made->name, "length"))
        *result = read_length(walker, &made->function);
    else
        return false;
    return true;
}
