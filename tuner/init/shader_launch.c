/* A shader's specialization constants as parameters, settings and sizes; and the axes of its grid. */
#include "base/number.h"
#include "tuner/init/shader.h"

static int axis_of(const draft *state, const reflected_constant *constant)
{
    for (int axis = 0; axis < 3; axis++)
        if (state->reflection->local_size_constants[axis] == constant)
            return axis;
    return -1;
}

/* Some shaders take a number as a push constant wherever a constant of that name is left at 0. */
static bool has_stand_in(draft *state, const reflected_constant *constant)
{
    EACH_ARGUMENT (one, state)
        if (one->kind == ARGUMENT_SCALAR && !constant->integer && strcmp(one->name, constant->name) == 0)
            return true;
    return false;
}

const quantity *shader_subgroup_size(draft *state)
{
    static const char name[] = "device.warp_size";
    EACH_SYMBOL (one, &state->store)
        if (strcmp(one->name, name) == 0)
            return quantity_symbol(&state->store, one);
    symbol *added = symbol_add(&state->store, name, FROM_DEVICE);
    added->number = state->language->usual_warp_size;
    added->has_number = true;
    return quantity_symbol(&state->store, added);
}

static bool is_subgroup_size(const draft *state, const char *name)
{
    bool has_subgroups = false;
    CODE_EACH (at, state->unit.code.tokens)
        has_subgroups |= code_in(at, "gl_Subgroup* subgroup*");
    return has_subgroups && name_suggests(name, "^subgroup_size$ ^subgroupsize$ ^warp$ ^warp_size$");
}

symbol *shader_add_constant(draft *state, const reflected_constant *constant)
{
    int axis = axis_of(state, constant);
    const char *name = axis >= 0 && !constant->has_own_name
                           ? draft_format(state, "block_size_%c", "xyz"[axis])
                           : constant->name;
    symbol *found = NULL;
    EACH_SYMBOL (one, &state->store)
        if (one->is_constant ? one->constant_number == constant->number
                             : one->is_given && !found &&
                                   (strcmp(one->name, name) == 0 || strcmp(one->name, constant->name) == 0))
            found = one;
    if (found && found->is_constant)
        return found;
    if (!found && (walk_find_symbol(&state->store, name) || (axis < 0 && has_stand_in(state, constant)) ||
                   code_word_in(name, "i random device") || !(found = draft_add_macro(state, name))))
        return NULL;
    found->origin = FROM_MACRO;
    found->is_constant = true;
    found->constant_number = constant->number;
    found->is_numbered = !constant->has_own_name && axis < 0;
    if (found->is_given && (found->role != AS_PARAMETER || constant->is_real))
        return found;
    found->has_number = axis < 0 || constant->integer > 1;
    found->number = constant->is_real ? 1 : constant->integer;
    found->word = constant->is_real ? draft_format(state, "%s", number_shortest(constant->real).text) : NULL;
    if (!found->is_given && (constant->is_real || constant->is_boolean))
        found->role = AS_SETTING;
    if (!found->is_given && is_subgroup_size(state, name))
        found->alias = shader_subgroup_size(state);
    return found;
}

/* An axis of the local size that the code does not use would only repeat the work. */
static void flatten_unused_axes(draft *state)
{
    for (int axis = 1; axis < 3; axis++) {
        symbol *name = quantity_as_symbol(state->required_block[axis]);
        if (!name || name->is_given || name->has_number || state->has_threads[axis] ||
            draft_kernel_has(state, name) || quantity_has(state->required_block[axis - 1], name) ||
            quantity_has(state->required_block[0], name))
            continue;
        name->role = name->is_constant ? AS_NOTHING : AS_SETTING;
        name->number = 1;
        name->has_number = true;
        state->required_block[axis] = quantity_number(&state->store, 1);
    }
}

/* A definition in a header serves other shaders too, and one that an #if tests selects code. */
static bool is_shared_or_tested(draft *state, const symbol *name)
{
    bool in_condition = false;
    CODE_EACH (at, state->unit.code.written) {
        in_condition = at->starts_line ? code_is(at, "#") && code_in(at + 1, "if elif") : in_condition;
        if (code_is(at, name->name) &&
            (in_condition || (code_is(at - 1, "define") && draft_is_in_header(state, at))))
            return true;
    }
    return false;
}

/* The default of a constant that is a size is often only a placeholder. */
void shader_sort_constants(draft *state)
{
    flatten_unused_axes(state);
    EACH_SYMBOL (name, &state->store) {
        bool is_in_block = false;
        for (int axis = 0; axis < 3; axis++)
            is_in_block |= quantity_has(state->required_block[axis], name);
        if (name->is_given || is_in_block)
            continue;
        if (name->origin == FROM_DEFINITION && name->role == AS_PARAMETER &&
            is_shared_or_tested(state, name)) {
            name->role = AS_NOTHING;
            name->is_pinned = true;
        }
        /* One that the code never reads may still be the extent of an axis. */
        if (name->is_constant && !name->in_kernel) {
            name->role = AS_NOTHING;
            name->origin = !name->word && name_suggests_size(name->name) ? FROM_ARGUMENT : name->origin;
        }
        if (name->is_constant && draft_is_size(name, NULL) && name->number <= 1) {
            name->has_number = false;
            name->number = DRAFT_USUAL_SIZE;
        }
    }
}

/* The least stride of the form's blocks and loops above that of term `own`; NULL if there is none. */
static const quantity *next_stride(const linear_form *form, size_t own)
{
    const quantity *next = NULL;
    for (size_t i = 0; i < form->count; i++) {
        const quantity *stride = form->coefficients[i];
        int64_t estimate = quantity_estimate(stride, 0);
        if (i != own && !quantity_has_origin(form->indices[i], FROM_THREAD) &&
            estimate >= quantity_estimate(form->coefficients[own], 0) &&
            estimate < quantity_estimate(next, INT64_MAX))
            next = stride;
    }
    return next;
}

/* In `z * 262144 + y * 512 + x < n`, which gets round the limit on blocks, each axis runs up to the next. */
static void fold(draft *state, const quantity *form, const quantity *limit)
{
    algebra *store = &state->store;
    linear_form parts = quantity_split(store, form);
    const quantity *counts[3] = {0};
    int found = 0;
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < parts.count; i++) {
            const quantity *stride = parts.coefficients[i], *next = next_stride(&parts, i);
            if (quantity_as_symbol(parts.indices[i]) != state->block_index[axis])
                continue;
            if (quantity_has_origin(stride, FROM_SHAPE) || quantity_find(stride, draft_is_size, NULL))
                return;
            counts[axis] = quantity_apply(store, OP_CEIL_DIVIDE, limit, stride);
            const quantity *most = quantity_apply(store, OP_CEIL_DIVIDE, next, stride);
            if (most)
                counts[axis] = most == quantity_number(store, 1)
                                   ? most
                                   : quantity_apply(store, OP_MIN, counts[axis], most);
            found++;
        }
    }
    /* The strides were written for the source's own numbers. */
    EACH_SYMBOL (name, store) {
        if (found > 1 && name->origin == FROM_DEFINITION && !name->is_given && quantity_has(form, name)) {
            name->role = AS_NOTHING;
            name->is_pinned = true;
        }
    }
    for (int axis = 0; found > 1 && axis < 3; axis++)
        if (!state->grid[axis].value)
            state->grid[axis].value = counts[axis];
}

static bool has_spare_extent(draft *state)
{
    EACH_SYMBOL (name, &state->store)
        if (draft_is_size(name, NULL) && !name->alias && !draft_kernel_has(state, name) &&
            (name->is_given || name_suggests(name->name, "height rows ^m$ ^h$ depth")))
            return true;
    return false;
}

static bool is_limited(draft *state, int axis)
{
    for (size_t i = 0; i < state->conditions.count; i++) {
        const quantity *form = NULL, *limit = NULL;
        if (draft_read_limit(state, state->conditions.items[i], &form, &limit) &&
            quantity_has(form, state->block_index[axis]))
            return draft_infer_grid(state, axis, false) != NULL;
    }
    return false;
}

/* A further axis of single invocations that nothing limits counts batches, of which one will do. */
static void drop_batches(draft *state)
{
    const quantity *one = quantity_number(&state->store, 1);
    for (int axis = 2; axis > 0; axis--) {
        if (state->grid[axis].value || draft_resolve(state, state->block[axis].value) != one ||
            is_limited(state, axis) || has_spare_extent(state))
            continue;
        state->grid[axis].value = one;
        state->block_index[axis]->alias = quantity_number(&state->store, 0);
    }
}

/* The divisor of a remainder of the index within the quantity, or NULL. */
static const quantity *find_period(const quantity *sum, const quantity *index)
{
    const quantity *found = NULL;
    for (size_t i = 0; sum && i < sum->count; i++) {
        for (size_t k = 0; !found && k < sum->terms[i].degree; k++) {
            const atom *item = sum->terms[i].atoms[k];
            bool is_period =
                item->op == OP_MODULO && item->operands[0] == index && !item->operands[1]->varies;
            found = is_period ? item->operands[1] : find_period(item->operands[0], index);
        }
    }
    return found;
}

/* In `x % tiles` and `x / tiles`, where nothing limits the second, it counts batches too. */
static void take_period(draft *state)
{
    const quantity *index = quantity_symbol(&state->store, state->block_index[0]);
    EACH_ACCESS (access, state) {
        const quantity *period = find_period(draft_resolve(state, access->offset), index);
        if (!state->grid[0].value && quantity_find(period, draft_is_size, NULL) &&
            !draft_infer_grid(state, 0, false))
            state->grid[0].value = period;
    }
}

static bool is_open_stride(const symbol *name, const void *unused)
{
    return draft_is_size(name, unused) && !name->has_number && !name->is_extent &&
           name_suggests(name->name, "stride");
}

void shader_start_grid(draft *state)
{
    for (size_t i = 0; i < state->conditions.count; i++) {
        const quantity *form = NULL, *limit = NULL;
        if (!draft_read_limit(state, state->conditions.items[i], &form, &limit) || limit->varies)
            continue;
        /* The stride of a dense output also tells how many rows there are. */
        symbol *stride =
            quantity_has_origin(form, FROM_BLOCK) ? quantity_find(limit, is_open_stride, NULL) : NULL;
        if (stride) {
            stride->is_extent = true;
            stride->number = DRAFT_USUAL_SIZE;
        }
        fold(state, form, limit);
    }
    drop_batches(state);
    take_period(state);
}
