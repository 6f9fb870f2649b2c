/* A shader's specialization constants as parameters, settings and sizes; and a grid that is folded. */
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

symbol *shader_add_constant(draft *state, const reflected_constant *constant)
{
    int axis = axis_of(state, constant);
    const char *name = axis >= 0 && !constant->has_own_name ? draft_format(state, "block_size_%c", "xyz"[axis])
                                                            : constant->name;
    symbol *found = NULL;
    EACH_SYMBOL (one, &state->store)
        if (one->is_constant ? one->constant_number == constant->number
                             : one->is_given && !found && (strcmp(one->name, name) == 0 || strcmp(one->name, constant->name) == 0))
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
    return found;
}

/* An axis of the local size that the code does not use would only repeat the work. */
static void flatten_unused_axes(draft *state)
{
    for (int axis = 1; axis < 3; axis++) {
        symbol *name = quantity_as_symbol(state->required_block[axis]);
        if (!name || name->is_given || name->has_number || state->has_threads[axis] || draft_kernel_has(state, name) ||
            quantity_has(state->required_block[axis - 1], name) || quantity_has(state->required_block[0], name))
            continue;
        name->role = name->is_constant ? AS_NOTHING : AS_SETTING;
        name->number = 1;
        name->has_number = true;
        state->required_block[axis] = quantity_number(&state->store, 1);
    }
}

/* The default of a constant that is a size is often only a placeholder. */
void shader_sort_constants(draft *state)
{
    flatten_unused_axes(state);
    EACH_SYMBOL (name, &state->store) {
        if (!name->is_constant || name->is_given)
            continue;
        bool is_in_block = false;
        for (int axis = 0; axis < 3; axis++)
            is_in_block |= quantity_has(state->required_block[axis], name);
        if (!is_in_block && !name->in_kernel) {
            name->role = AS_NOTHING;
        } else if (name->role == AS_SIZE && name->number <= 1) {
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
            estimate >= quantity_estimate(form->coefficients[own], 0) && estimate < quantity_estimate(next, INT64_MAX))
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
                counts[axis] = found ? quantity_apply(store, OP_MIN, counts[axis], most) : most;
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

void shader_fold_grid(draft *state)
{
    for (size_t i = 0; i < state->conditions.count; i++) {
        const quantity *form = NULL, *limit = NULL;
        if (draft_read_limit(state, state->conditions.items[i], &form, &limit) && !limit->varies)
            fold(state, form, limit);
    }
}
