/* Decides which macros and constants are tuned, and over which values. */
#include "tuner/init/draft.h"

static int block_axis_of(draft *state, const symbol *name)
{
    for (int axis = 0; axis < 3; axis++)
        if (quantity_has(draft_resolve(state, state->block[axis].value), name))
            return axis;
    return -1;
}

/* Whether it multiplies an index of that kind, or with `is_limit` limits one. */
static bool goes_with(draft *state, const symbol *name, symbol_origin origin, bool is_limit)
{
    for (size_t i = 0; is_limit && i < state->conditions.count; i++) {
        const quantity *form = NULL, *limit = NULL;
        if (draft_read_limit(state, state->conditions.items[i], &form, &limit) &&
            quantity_has_origin(form, origin) && quantity_has(limit, name))
            return true;
    }
    for (size_t i = 0; !is_limit && i < state->accesses.count; i++) {
        linear_form parts =
            quantity_split(&state->store, draft_resolve(state, state->accesses.items[i].offset));
        for (size_t k = 0; k < parts.count && draft_owner(state, state->accesses.items[i].memory); k++)
            if (quantity_has_origin(parts.indices[k], origin) && quantity_has(parts.coefficients[k], name))
                return true;
    }
    return false;
}

/* A number that the compiler must know. */
static bool shapes_storage(draft *state, const symbol *name)
{
    bool found = false;
    for (int axis = 0; axis < 3; axis++)
        found = found || quantity_has(state->required_block[axis], name);
    for (size_t i = 0; i < state->arrays.count; i++)
        found = found || quantity_has(state->arrays.items[i]->bytes, name);
    for (size_t i = 0; i < state->divisions.count; i++)
        found = found || (quantity_has(state->divisions.items[i], name) && name_suggests(name->name, "dim") &&
                          quantity_as_atom(state->divisions.items[i]) &&
                          quantity_has(quantity_as_atom(state->divisions.items[i])->operands[1], name));
    return found;
}

/* Before the launch is known, by their names and their uses. */
void draft_sort_macros(draft *state)
{
    EACH_SYMBOL (name, &state->store) {
        bool is_tile = name_suggests_block(name->name) || name_suggests_tuning(name->name);
        if (name->is_given || name->alias || name->word)
            continue;
        if (name->is_undeclared && name_suggests(name->name, "^warpsize$ ^warp_size$")) {
            name->role = AS_SETTING;
            name->number = 32;
            name->has_number = true;
        }
        if (name->origin == FROM_MACRO && name->role == AS_PARAMETER && !name->count && !is_tile &&
            name->in_kernel && !shapes_storage(state, name) &&
            (name_suggests_size(name->name) || goes_with(state, name, FROM_BLOCK, true)))
            name->role = AS_SIZE;
        if (name->origin == FROM_DEFINITION && name->in_kernel && is_tile && !name->is_pinned &&
            !name_suggests(name->name, "warp max min") &&
            (draft_kernel_has(state, name) || name_suggests(name->name, "unroll")))
            name->role = AS_PARAMETER;
        if (!name->has_number && !name->count && name->origin <= FROM_TEMPLATE &&
            name->role == AS_PARAMETER && !name->is_boolean)
            name->number = name_suggests_block(name->name)             ? 16
                           : goes_with(state, name, FROM_BLOCK, false) ? 32
                                                                       : 4;
    }
    EACH_SYMBOL (name, &state->store)
        if (draft_is_size(name, NULL) && !name->has_number)
            name->number =
                name_small_default(name->name) < 0 ? DRAFT_USUAL_SIZE : name_small_default(name->name);
}

static void add_range(symbol *name, int64_t low, int64_t usual, int64_t high)
{
    name->number = name->has_number ? name->number : usual;
    for (int64_t number = low; number <= high; number = MAXIMUM(2 * number, 1))
        symbol_add_value(name, number);
    symbol_add_value(name, name->number);
}

static void add_neighbours(symbol *name)
{
    int64_t number = MINIMUM(MAXIMUM(name->number, 1), INT32_MAX);
    add_range(name,
              number <= 8 && !(number & (number - 1)) ? 1
              : number % 2                            ? number
                                                      : number / 2,
              number, MAXIMUM(2 * number, 8));
}

static bool is_whole_block(draft *state, symbol *name)
{
    const quantity *own = quantity_symbol(&state->store, name);
    for (int axis = 0; axis < 3; axis++) {
        const quantity *block = draft_resolve(state, state->block[axis].value);
        if (block == own || block == quantity_multiply(&state->store, own, own))
            return true;
    }
    return name->origin == FROM_NOWHERE;
}

static void choose_block_values(draft *state, symbol *name)
{
    static const int64_t ranges[3][3] = {
        {32, 256, 1024}, {4, 16, 32}, {2, 4, 8}}; /* by the number of factors */
    const quantity *threads = draft_threads(state);
    size_t factors =
        threads && threads->count ? threads->terms[0].degree + (threads->terms[0].factor >= 8) : 1;
    bool is_total = strcmp(name->name, "threads_per_block") == 0;
    const int64_t *range = ranges[is_total ? 0 : MINIMUM(MAXIMUM(factors, 1), 3) - 1];
    int64_t number = name->has_number ? MINIMUM(name->number, 1024) : range[1];
    add_range(name, range[0], range[1], MAXIMUM(range[2], number));
}

static void choose_values(draft *state, symbol *name)
{
    bool in_launch = block_axis_of(state, name) >= 0, is_tile = goes_with(state, name, FROM_BLOCK, false);
    bool is_named = name_suggests_block(name->name) || name_suggests_tuning(name->name);
    bool is_inner_tile = name->origin == FROM_TEMPLATE && !name_suggests_size(name->name) &&
                         draft_kernel_has(state, name) && (!name->has_number || strlen(name->name) == 2);
    is_inner_tile |= name->is_undeclared && draft_kernel_has(state, name) &&
                     !name_suggests(name->name, "pad") && name_small_default(name->name) < 0 &&
                     (shapes_storage(state, name) || goes_with(state, name, FROM_LOOP, false)) &&
                     (!name_suggests_size(name->name) || name_suggests(name->name, "dim"));
    bool is_of_problem =
        name_suggests_size(name->name) || name_suggests(name->name, "filter radius window mask");
    if (in_launch && is_whole_block(state, name) && (name->count < 2 || name->origin == FROM_MACRO))
        choose_block_values(state, name);
    else if (name->count)
        return;
    else if (name->is_boolean || name_suggests(name->name, "^use_ ^enable ^with_ ^has_"))
        add_range(name, 0, name->is_boolean && name->number, 1);
    else if (name->has_number && (is_named || ((in_launch || is_tile || is_inner_tile) && !is_of_problem)))
        add_neighbours(name);
    else if (name->has_number || !(is_tile || is_named || in_launch || is_inner_tile))
        name->role = AS_SETTING;
    else if (is_tile && !goes_with(state, name, FROM_THREAD, false) &&
             !name_suggests(name->name, "tile_size_ per_ wpt items"))
        add_range(name, 16, state->axis_count > 1 ? 64 : 128, 128);
    else if (is_tile || is_named)
        add_range(name, 1, 1, 8);
    else
        add_range(name, 1, 8, 64);
}

/* The source's value may not be among the user's. */
static void keep_nearest(symbol *name)
{
    size_t at = 0;
    while (at + 1 < name->count && name->values[at] < name->number)
        at++;
    name->number = name->values[at];
}

void draft_choose_parameters(draft *state)
{
    EACH_SYMBOL (name, &state->store) {
        if (name->origin == FROM_DEFINITION && !name->role && !name->alias && !name->is_pinned &&
            block_axis_of(state, name) >= 0 && !name_suggests_size(name->name) &&
            !name_suggests(name->name, "warp") && !state->site.grid[0])
            name->role = AS_PARAMETER;
        if (name->role == AS_PARAMETER && name->is_given && name->count && !name->given_values)
            keep_nearest(name);
        if (name->role == AS_PARAMETER && !name->is_given && !name->alias)
            choose_values(state, name);
        if (name->role != AS_SETTING || name->is_given || name->alias)
            continue;
        if (name->origin == FROM_DEFINITION)
            name->role = AS_NOTHING;
        if (!name->has_number && !name->count && !name->is_boolean)
            name->number = name_suggests_size(name->name) && name->origin == FROM_TEMPLATE ? 64 : 1;
    }
}
