/* Walks the kernel's body, and records its accesses to memory, its conditions and its arrays. */
#include "tuner/init/shader.h"

enum { MAX_ACCESSES = 2048 };

static operand read_axes(walk *walker, symbol *const axes[3])
{
    operand items[3];
    for (int i = 0; i < 3; i++)
        items[i] = walk_integer(quantity_symbol(walker->store, axes[i]));
    return walk_list(walker, items, 3);
}

static bool on_name(walk *walker, const char *name, operand *result)
{
    draft *state = walker->context;
    if (state->is_shader)
        return shader_take_name(walker, name, result);
    symbol *const *axes = code_word_in(name, "threadIdx")  ? state->thread
                          : code_word_in(name, "blockIdx") ? state->block_index
                          : code_word_in(name, "blockDim") ? state->block_size
                          : code_word_in(name, "gridDim")  ? state->grid_size
                                                           : NULL;
    if (axes || code_word_in(name, "warpSize")) {
        *result = axes ? read_axes(walker, axes)
                       : walk_integer(quantity_number(walker->store, state->language->usual_warp_size));
        return true;
    }
    return false;
}

/* The work-item functions. */
static const quantity *read_index(draft *state, const char *name, int axis)
{
    algebra *store = &state->store;
    const quantity *thread = quantity_symbol(store, state->thread[axis]),
                   *block = quantity_symbol(store, state->block_index[axis]),
                   *threads = quantity_symbol(store, state->block_size[axis]),
                   *blocks = quantity_symbol(store, state->grid_size[axis]);
    const struct {
        const char *name;
        const quantity *value;
    } functions[] = {{"get_local_id", thread},
                     {"get_group_id", block},
                     {"get_local_size", threads},
                     {"get_num_groups", blocks},
                     {"get_global_id", quantity_add(store, quantity_multiply(store, block, threads), thread)},
                     {"get_global_size", quantity_multiply(store, blocks, threads)}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(name, functions[i].name) == 0)
            return functions[i].value;
    return NULL;
}

/* A cooperative group is a struct whose fields are the results of its methods. */
static bool call_group(walk *walker, const call *made, operand *result)
{
    static const char *const methods[] = {"thread_rank", "size", "num_threads", "meta_group_rank",
                                          "meta_group_size"};
    draft *state = walker->context;
    algebra *store = walker->store;
    const slot *known = made->is_method && made->function.members
                            ? walk_find(made->function.members->next, made->name)
                            : NULL;
    if (known || !code_word_in(made->name, "this_thread_block this_grid tiled_partition")) {
        *result = known ? known->content : *result;
        return known != NULL;
    }
    bool is_grid = code_word_in(made->name, "this_grid");
    const quantity *rank = read_index(state, is_grid ? "get_global_id" : "get_local_id", 0),
                   *all = read_index(state, is_grid ? "get_global_size" : "get_local_size", 0), *size = all;
    if (code_word_in(made->name, "tiled_partition"))
        size =
            walk_number(walker, walk_item(walker, &(operand){.members = made->function.members}, 0)->content);
    const quantity *values[] = {size == all ? rank : quantity_apply(store, OP_MODULO, rank, size), size, size,
                                quantity_apply(store, OP_FLOOR_DIVIDE, rank, size),
                                quantity_apply(store, OP_FLOOR_DIVIDE, all, size)};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        walk_member(walker, result, methods[i])->content = walk_integer(values[i]);
    return true;
}

/* vload4(index, pointer), vstore_half(value, index, pointer) and their kin. */
static void use_vector(walk *walker, const call *made)
{
    const char *digits = made->name + strcspn(made->name, "123468");
    uint32_t lanes = *digits == '1' ? 16 : *digits ? (uint32_t)(*digits - '0') : 1;
    operand pointer = made->arguments[made->count - 1];
    pointer.type.bytes *= lanes;
    pointer = walk_operate(walker, OP_ADD, pointer, made->arguments[made->count - 2]);
    walk_use(walker, &pointer, made->count == 2 ? USE_READ : USE_WRITE);
}

static bool on_call(walk *walker, const call *made, operand *result)
{
    const operand *given = made->arguments;
    if (((draft *)walker->context)->is_shader)
        return shader_take_call(walker, made, result);
    int64_t axis = made->count == 1 && given->kind == IS_NUMBER ? quantity_estimate(given->number, -1) : -1;
    bool has_pointer = made->count && given->kind == IS_POINTER && !given->in_memory;
    if (axis >= 0 && axis < 3 && code_word_in(made->name, "get_*") &&
        read_index(walker->context, made->name, (int)axis)) {
        *result = walk_integer(read_index(walker->context, made->name, (int)axis));
    } else if (has_pointer && code_word_in(made->name, "__ldg __ldca __ldcg __ldcs __ldcv __ldlu")) {
        *result = *given;
        result->in_memory = true;
        *result = walk_load(walker, *result);
    } else if (has_pointer && code_word_in(made->name, "__stwb __stcg __stcs __stwt")) {
        walk_use(walker, given, USE_WRITE);
    } else if (has_pointer && code_word_in(made->name, "atomic* atom_*")) {
        walk_use(walker, given, USE_READ | USE_WRITE | USE_ATOMIC);
    } else if (has_pointer && made->count == 2 && code_word_in(made->name, "tex1Dfetch")) {
        operand texel = walk_operate(walker, OP_ADD, given[0], given[1]);
        walk_use(walker, &texel, USE_READ);
    } else if (made->count >= 2 && code_word_in(made->name, "vload* vstore*")) {
        use_vector(walker, made);
    } else {
        return call_group(walker, made, result);
    }
    for (size_t i = 0; i < made->count; i++)
        walk_load(walker, given[i]);
    return true;
}

static void on_unknown_call(walk *walker, const call *made)
{
    if (made->is_method && made->function.in_memory)
        walk_use(walker, &made->function, USE_READ | USE_WRITE);
    for (size_t i = 0; i < made->count; i++)
        walk_pass(walker, made->arguments[i]);
}

static void on_use(walk *walker, const operand *pointer, unsigned uses)
{
    draft *state = walker->context;
    draft_access access = {pointer->memory, pointer->number, walk_element_bytes(pointer), uses,
                           walker->guards};
    state->is_partly_read |= state->accesses.count == MAX_ACCESSES;
    if (state->accesses.count < MAX_ACCESSES)
        state->store.failed |= ARRAY_PUSH(&state->accesses, access) != KTUNE_OK;
}

static void on_array(walk *walker, memory_block *declared)
{
    draft *state = walker->context;
    state->store.failed |= ARRAY_PUSH(&state->arrays, declared) != KTUNE_OK;
}

static void on_condition(walk *walker, const quantity *condition, bool is_asserted)
{
    draft *state = walker->context;
    bool is_certain = is_asserted && !condition->varies;
    for (const guard *at = walker->guards; at; at = at->next)
        is_certain = is_certain && (at->is_asserted || at->condition->varies);
    draft_list_add(state, is_certain ? &state->assertions : &state->conditions, condition);
}

static void on_division(walk *walker, const quantity *a, const quantity *b)
{
    draft *state = walker->context;
    if (!a->varies && !b->varies)
        draft_list_add(state, &state->divisions, quantity_apply(walker->store, OP_FLOOR_DIVIDE, a, b));
}

static operand make_pointer(walk *walker, draft_argument *buffer)
{
    const code_type *type = &buffer->declared.type;
    operand pointer = walk_new_memory(walker, buffer->name, NULL);
    buffer->memory = pointer.memory;
    pointer.type.bytes = type->element.bytes;
    pointer.type.is_const = type->is_const;
    pointer.type.is_integer = !type->record && type->element.lanes == 1 && type->element.kind != ELEMENT_REAL;
    if (pointer.memory && buffer->target)
        pointer.memory->target = make_pointer(walker, buffer->target).memory;
    return pointer;
}

/* The field with a path such as "inner.x". */
static slot *find_field(walk *walker, operand *owner, const char *path)
{
    size_t length = strcspn(path, ".");
    slot *field = walk_member(walker, owner, draft_format(walker->context, "%.*s", (int)length, path));
    return path[length] ? find_field(walker, &field->content, path + length + 1) : field;
}

/* A texture is walked as a pointer to its buffer. */
static operand make_argument(walk *walker, draft_argument *argument)
{
    const code_type *type = &argument->declared.type;
    if (argument->kind != ARGUMENT_SCALAR || argument->target)
        return make_pointer(walker, argument->kind == ARGUMENT_SCALAR ? argument->target : argument);
    operand made = {0};
    for (size_t i = 0; i < argument->scalar_count; i++) {
        const draft_scalar *scalar = &argument->scalars[i];
        operand part = scalar->target ? make_pointer(walker, scalar->target)
                                      : walk_integer(quantity_symbol(walker->store, scalar->whole));
        if (scalar->whole && !type->record && type->element.lanes <= 1)
            return part;
        if (scalar->whole || scalar->target)
            find_field(walker, &made,
                       type->record ? type->element.fields[i].name : draft_format(walker->context, "%zu", i))
                ->content = part;
    }
    return made;
}

/* The attributes see the parameters of the kernel's template. */
static void read_attributes(draft *state, walk *walker, const declaration *kernel, slot *template_arguments)
{
    walk_bind_template(walker, kernel->template_parameters, template_arguments);
    CODE_EACH (at, state->kernel->head) {
        size_t count = 0;
        if (!code_in(at, "__launch_bounds__ reqd_work_group_size"))
            continue;
        const operand *items = walk_arguments(walker, code_inside(at + 1, state->kernel->head.end), &count);
        if (count && code_is(at, "__launch_bounds__"))
            state->most_threads = walk_number(walker, items[0]);
        for (size_t i = 0; i < MINIMUM(count, 3) && code_is(at, "reqd_work_group_size"); i++)
            state->required_block[i] = walk_number(walker, items[i]);
    }
    walker->variables = NULL;
}

static void mark_mentions(draft *state)
{
    for (int axis = 0; axis < 3; axis++) {
        state->has_threads[axis] = draft_kernel_has(state, state->thread[axis]);
        state->has_blocks[axis] = draft_kernel_has(state, state->block_index[axis]);
    }
    EACH_DECLARATION (one, &state->code) {
        for (const code_token *at = one->tokens.first; one->is_reached && at < one->tokens.end; at++) {
            symbol *name = at->macro ? walk_find_symbol(&state->store, at->macro) : NULL;
            if (name)
                name->in_kernel = true;
            state->is_warp_wide |= code_in(at, "__shfl* __ballot* __syncwarp warpSize tiled_partition");
            for (int axis = 0; axis < 3 && code_in(at + 1, ". (") && one->is_kernel; axis++) {
                bool is_axis = code_in(at + 2, (const char *[]){"x 0", "y 1", "z 2"}[axis]);
                state->has_threads[axis] |= is_axis && code_in(at, "threadIdx get_local_id get_global_id");
                state->has_blocks[axis] |= is_axis && code_in(at, "blockIdx get_group_id get_global_id");
            }
        }
    }
}

void draft_walk_kernel(draft *state)
{
    static const walk_hooks hooks = {on_name,  on_call,      on_unknown_call, on_use,
                                     on_array, on_condition, on_division};
    algebra *store = &state->store;
    walk walker = {.store = store, .code = &state->code, .hooks = &hooks, .context = state};
    for (int axis = 0; axis < 3; axis++) {
        state->thread[axis] = symbol_add(store, "thread", FROM_THREAD);
        state->block_index[axis] = symbol_add(store, "block", FROM_BLOCK);
        state->block_size[axis] = symbol_add(store, "threads", FROM_SHAPE);
        state->grid_size[axis] = symbol_add(store, "blocks", FROM_SHAPE);
    }
    call made = {.name = state->kernel->name,
                 .arguments = walk_allocate(&walker, TEMPLATE_MAX_ARGUMENTS, sizeof(operand))};
    made.function.members = walk_template_arguments(&walker, state->template_arguments);
    if (state->is_shader)
        shader_start_walk(&walker);
    for (; made.arguments && !state->is_shader && made.count < state->passed_count; made.count++)
        made.arguments[made.count] = make_argument(&walker, &state->arguments[made.count]);
    EACH_ARGUMENT (one, state) {
        code_span list = one->declared.extents;
        if (one->symbol)
            one->count = (fact){quantity_number(store, 1), NULL, READ};
        for (const code_token *at = list.first; one->symbol && at < list.end; at = code_next(at, list.end))
            one->count.value =
                quantity_multiply(store, one->count.value,
                                  walk_number(&walker, walk_expression(&walker, code_inside(at, list.end))));
    }
    EACH_DECLARATION (kernel, &state->code) {
        if (kernel->body.first != state->kernel->body.first)
            continue;
        read_attributes(state, &walker, kernel, made.function.members);
        walk_function(&walker, kernel, &made);
    }
    if (!state->most_threads && state->compiled->most_threads)
        state->most_threads = quantity_number(store, state->compiled->most_threads);
    state->is_partly_read |= walker.stopped;
    walk_free(&walker);
    mark_mentions(state);
}
