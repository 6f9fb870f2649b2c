/* Chooses the block and the grid: the user's, else the host code's, else those that the indices imply. */
#include <stdlib.h>

#include "tuner/init/draft.h"

static const char AXES[] = "xyz";

/* A parameter that only the launch depends on. */
static symbol *add_block_parameter(draft *state, const char *wanted, int64_t number)
{
    symbol *name = walk_find_symbol(&state->store, wanted);
    if (!name || name->role != AS_PARAMETER) {
        name = symbol_add(&state->store, draft_free_macro(state, wanted), FROM_NOWHERE);
        name->role = AS_PARAMETER;
    }
    if (number > 0 && !name->has_number) {
        name->number = number;
        name->has_number = true;
    }
    return name;
}

static const char *axis_name(draft *state, int axis)
{
    return draft_format(state, "block_size_%c", AXES[axis]);
}

static bool is_passed(draft *state, const symbol *name)
{
    EACH_ARGUMENT (one, state) {
        if (one->count.by == READ && one->kind == ARGUMENT_BUFFER &&
            quantity_has(draft_resolve(state, one->count.value), name))
            return true;
    }
    return name->origin == FROM_ARGUMENT;
}

static bool is_host_choice(const symbol *name, const void *context)
{
    bool is_hosts =
        name->origin == FROM_HOST || name->origin == FROM_ARGUMENT ||
        (name->origin == FROM_DEFINITION && !name->in_kernel && !name_suggests(name->name, "warp"));
    return is_hosts && !name->role && (name_suggests_block(name->name) || !is_passed((draft *)context, name));
}

/* In `min(width * depth, 256)`, variables without a value are sizes. */
static bool is_chosen_part(const symbol *name, const void *context)
{
    return is_host_choice(name, context) &&
           (name->has_number || name_suggests_block(name->name) || name_suggests(name->name, "warp"));
}

/* The host's variables for the block become parameters, under names that no code uses. */
static const quantity *take_host_block(draft *state, int axis)
{
    const quantity *block = draft_resolve(state, state->site.block[axis]);
    const symbol *convention = walk_find_symbol(&state->store, axis_name(state, axis));
    int64_t number = 0;
    if (convention && convention->role == AS_PARAMETER && quantity_is_number(block, &number))
        return quantity_symbol(&state->store, add_block_parameter(state, convention->name, number));
    symbol_test *is_choice = quantity_as_symbol(block) ? is_host_choice : is_chosen_part;
    for (symbol *own; !state->store.failed && (own = quantity_find(block, is_choice, state));) {
        symbol *added = add_block_parameter(
            state, quantity_as_symbol(block) ? axis_name(state, axis) : "threads_per_block",
            own->has_number ? own->number : 0);
        for (size_t i = 0; i < own->count && !added->is_given; i++)
            symbol_add_value(added, own->values[i]);
        own->alias = quantity_symbol(&state->store, added);
        block = draft_resolve(state, block);
    }
    return block;
}

static const quantity *named_block(draft *state, int axis)
{
    static const char *const endings[] = {"x$ _0$", "y$ _1$", "z$ _2$"};
    symbol *found = NULL;
    EACH_SYMBOL (name, &state->store) {
        if (name->role != AS_PARAMETER || name->alias || name->origin == FROM_NOWHERE ||
            !name_suggests_block(name->name))
            continue;
        if (name_suggests(name->name, endings[axis]))
            return quantity_symbol(&state->store, name);
        if (!found && !name_suggests(name->name, "x$ y$ z$ _0$ _1$ _2$") && state->axis_count == 1)
            found = name;
    }
    return quantity_symbol(&state->store, found);
}

static fact guess_block(draft *state, int axis)
{
    algebra *store = &state->store;
    symbol *convention = walk_find_symbol(store, axis_name(state, axis));
    bool has_threads = state->has_threads[axis], is_any = draft_kernel_has(state, state->block_size[axis]);
    bool is_only_axis = !axis && !state->has_threads[1] && !state->has_threads[2];
    if (convention && !convention->is_unused)
        return (fact){quantity_symbol(store, convention), NULL, READ};
    if (!has_threads && !is_any && (axis || !is_only_axis))
        return (fact){quantity_number(store, 1), NULL, READ};
    const quantity *bound = draft_resolve(state, state->most_threads), *block = NULL;
    if (is_only_axis && bound && (!is_any || quantity_has_role(bound, AS_PARAMETER)))
        block = bound;
    block = block ? block : draft_infer_block(state, axis);
    block = block ? block : named_block(state, axis);
    return (fact){block ? block
                        : quantity_symbol(store, add_block_parameter(state, axis_name(state, axis), 0)),
                  NULL, GUESSED};
}

void draft_choose_block(draft *state)
{
    state->axis_count = 1;
    for (int axis = 0; axis < 3; axis++)
        if (state->has_threads[axis] || state->has_blocks[axis])
            state->axis_count = axis + 1;
    bool is_given = state->block[0].by == GIVEN;
    for (int axis = 0; axis < 3; axis++) {
        fact *block = &state->block[axis];
        const quantity *hosts = draft_resolve(state, state->site.block[axis]);
        symbol *own = quantity_as_symbol(hosts);
        if (is_given && own && is_host_choice(own, state))
            own->alias = block->value;
        if (!is_given && state->required_block[axis])
            *block = (fact){state->required_block[axis], NULL, READ};
        else if (!is_given && hosts && !hosts->varies)
            *block = (fact){take_host_block(state, axis), NULL, READ};
        else if (!is_given)
            *block = guess_block(state, axis);
        if (!is_given && own && state->required_block[axis] && is_host_choice(own, state))
            own->alias = block->value;
        if (!block->value || quantity_has_origin(block->value, FROM_SHAPE))
            block->value = quantity_number(&state->store, 1);
    }
    for (int axis = 0; axis < 3; axis++)
        state->block_size[axis]->alias = state->block[axis].value;
}

static bool is_tuned_apart(const symbol *name, const void *grid)
{
    return name->role == AS_PARAMETER && !quantity_has(grid, name);
}

/* Whether two grids are equal at the defaults, and with any one size, or else any one parameter, tripled. */
static bool agree(draft *state, const quantity *a, const quantity *b, bool in_parameters)
{
    bool is_same = a && b && quantity_estimate(a, -1) == quantity_estimate(b, -2);
    EACH_SYMBOL (name, &state->store) {
        if (!is_same || !(in_parameters ? name->role == AS_PARAMETER : draft_is_size(name, NULL)) ||
            llabs(name->number) > INT32_MAX)
            continue;
        name->number *= 3;
        is_same = quantity_estimate(a, -1) == quantity_estimate(b, -2);
        name->number /= 3;
    }
    return is_same;
}

/* A block that the host writes as a number may still be tuned, if the kernel takes any and the grid can
 * follow. Returns the grid. */
static const quantity *free_block(draft *state, int axis, const quantity *hosts)
{
    fact before = state->block[axis];
    int64_t number = 0;
    if (before.by != READ || state->required_block[axis] ||
        !quantity_is_number(draft_resolve(state, before.value), &number) || number < 2 ||
        !draft_kernel_has(state, state->block_size[axis]) ||
        draft_estimate(state, state->site.shared_bytes, 0) ||
        (state->axis_count > 1 && number == 32 && state->is_warp_wide))
        return hosts;
    symbol *name = add_block_parameter(state, axis_name(state, axis), number);
    state->block[axis].value = state->block_size[axis]->alias = quantity_symbol(&state->store, name);
    const quantity *implied = draft_infer_grid(state, axis, false);
    bool strides = draft_kernel_has(state, state->grid_size[axis]);
    if (!hosts || agree(state, implied, hosts, false))
        return implied;
    /* As in n / 256, for a block of 256. */
    const atom *ratio = quantity_as_atom(hosts);
    const quantity *each =
        ratio && (ratio->op == OP_FLOOR_DIVIDE || ratio->op == OP_CEIL_DIVIDE)
            ? quantity_quotient(&state->store, ratio->operands[1], draft_resolve(state, before.value))
            : NULL;
    if (each)
        return quantity_apply(&state->store, ratio->op, ratio->operands[0],
                              quantity_multiply(&state->store, each, state->block[axis].value));
    if (!strides && name->origin == FROM_NOWHERE)
        name->alias = before.value;
    return hosts;
}

static fact choose_axis(draft *state, int axis)
{
    const quantity *hosts = draft_resolve(state, state->site.grid[axis]);
    bool is_for_this_block =
        draft_resolve(state, state->site.block[axis]) == draft_resolve(state, state->block[axis].value);
    if (!hosts && state->site.block[axis])
        free_block(state, axis, NULL);
    if (!hosts || hosts->varies ||
        (!is_for_this_block && state->site.block[axis] && state->block[axis].by == GIVEN))
        return (fact){draft_infer_grid(state, axis, true), NULL, GUESSED};
    hosts = free_block(state, axis, hosts);
    const quantity *implied = draft_infer_grid(state, axis, false);
    if (draft_kernel_has(state, state->grid_size[axis]) || agree(state, implied, hosts, true))
        return (fact){hosts, NULL,
                      state->site.is_estimated && quantity_has_origin(hosts, FROM_DEVICE) ? GUESSED : READ};
    if (agree(state, implied, hosts, false))
        return (fact){implied, NULL, READ};
    /* The host's grid holds only for the values that it was written for. */
    for (symbol *name; (name = quantity_find(implied, is_tuned_apart, hosts));) {
        if (name->is_given)
            return (fact){implied, NULL, GUESSED};
        name->role = name->origin == FROM_DEFINITION ? AS_NOTHING : AS_SETTING;
        name->is_pinned = true;
    }
    return (fact){hosts, NULL, READ};
}

void draft_choose_grid(draft *state)
{
    /* An axis that a condition or a stride limits comes first, so that the others take the sizes left over.
     */
    for (int pass = 0; pass < 2; pass++)
        for (int axis = 0; axis < 3; axis++)
            if (!state->grid[axis].value &&
                (pass || state->site.grid[axis] || draft_infer_grid(state, axis, false)))
                state->grid[axis] = choose_axis(state, axis);
    for (int axis = 0; axis < 3; axis++) {
        fact *grid = &state->grid[axis];
        if (!grid->value || quantity_has_origin(grid->value, FROM_SHAPE))
            grid->value = quantity_number(&state->store, 1);
        state->grid_size[axis]->alias = grid->value;
    }
}
