/* Decides which whole numbers are problem sizes, and gives a default to those that have none. */
#include "tuner/init/draft.h"

enum { MOST_ELEMENTS = 1 << 20, MOST_WITH_LOOPS = 1 << 18, MOST_WORK = 1 << 28 };

static const quantity *count_of(draft *state, draft_argument *buffer)
{
    return buffer->count.value ? draft_resolve(state, buffer->count.value) : draft_reach(state, buffer);
}

static bool shapes_launch(draft *state, const symbol *name)
{
    bool found = quantity_has(draft_resolve(state, state->site.shared_bytes), name) ||
                 quantity_has(draft_resolve(state, state->dynamic_shared_bytes.value), name);
    for (int axis = 0; axis < 3; axis++)
        found = found || quantity_has(draft_resolve(state, state->grid[axis].value), name) ||
                quantity_has(draft_resolve(state, state->block[axis].value), name);
    EACH_ARGUMENT (one, state)
        found = found || quantity_has(one->reach, name);
    for (size_t i = 0; i < state->constraint_count; i++)
        found = found || quantity_has(draft_resolve(state, state->constraints[i].condition.value), name);
    return found || name->is_mentioned;
}

static bool limits_a_loop(draft *state, const symbol *name)
{
    for (size_t i = 0; i < state->conditions.count; i++) {
        const quantity *form = NULL, *limit = NULL;
        if (draft_read_limit(state, state->conditions.items[i], &form, &limit) &&
            quantity_has_origin(form, FROM_LOOP) && !quantity_has_origin(form, FROM_BLOCK) &&
            quantity_has(limit, name))
            return true;
    }
    return false;
}

static bool is_any_unseen(draft *state)
{
    bool found = !state->accesses.count;
    EACH_ARGUMENT (one, state)
        found |= one->is_unseen;
    return found;
}

/* A size that only multiplies indices, and that neither a condition nor the grid has. */
static bool is_open_stride(const symbol *name, const void *context)
{
    draft *state = (draft *)context;
    if (name->role != AS_SIZE || name->has_number || name->follows || name->alias || name->is_extent)
        return false;
    if (name_suggests(name->name, "stride ^ld pitch"))
        return true;
    bool is_extent = name_suggests_size(name->name) || name_small_default(name->name) >= 0;
    for (size_t i = 0; i < state->conditions.count; i++)
        is_extent = is_extent || quantity_has(draft_resolve(state, state->conditions.items[i]), name);
    for (int axis = 0; axis < 3; axis++)
        is_extent = is_extent || quantity_has(draft_resolve(state, state->grid[axis].value), name);
    return !is_extent;
}

static void update_followers(draft *state)
{
    for (int pass = 0; pass < 4; pass++)
        EACH_SYMBOL (name, &state->store)
            if (name->follows)
                name->number = quantity_estimate(name->follows, 1);
}

/* A stride leaves room for all the indices that have none, or an earlier one. */
static void find_stride(draft *state, symbol *stride)
{
    algebra *store = &state->store;
    const quantity *widest = NULL;
    EACH_ACCESS (access, state) {
        linear_form parts = quantity_split(store, draft_resolve(state, access->offset));
        const quantity *inner = quantity_number(store, 0), *unit = NULL;
        for (size_t i = 0; i < parts.count; i++) {
            if (quantity_has(parts.coefficients[i], stride))
                unit = quantity_quotient(store, parts.coefficients[i], quantity_symbol(store, stride));
            else if (!quantity_find(parts.coefficients[i], is_open_stride, state))
                inner = quantity_add(store, inner,
                                     quantity_multiply(store, parts.indices[i], parts.coefficients[i]));
        }
        if (!unit || !unit->count)
            continue;
        draft_access row = *access;
        row.offset = inner;
        const quantity *room =
            draft_simplify(state, quantity_apply(store, OP_CEIL_DIVIDE, draft_reach_of(state, &row),
                                                 quantity_number(store, unit->terms[0].factor)));
        if (room && !quantity_has(room, stride) && !quantity_has_role(room, AS_PARAMETER) &&
            !quantity_find(room, is_open_stride, state) &&
            quantity_estimate(room, 0) > quantity_estimate(widest, 0))
            widest = room;
    }
    stride->follows = widest;
    update_followers(state);
}

static bool is_open(const symbol *name, const void *unused)
{
    (void)unused;
    return name->role == AS_SIZE && !name->has_number && !name->follows && !name->alias;
}

/* How often all threads together make the most frequent access. */
static double estimate_work(draft *state)
{
    enum { UNKNOWN_TRIPS = 16 };
    double threads = (double)draft_estimate(state, draft_threads(state), 1), most = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)draft_estimate(state, state->grid[axis].value, 1);
    EACH_ACCESS (access, state) {
        double trips = 1;
        const quantity *last = NULL;
        for (const guard *at = access->guards; at; at = at->next) {
            const quantity *form = NULL, *limit = NULL;
            linear_form parts = quantity_split(
                &state->store, draft_read_limit(state, at->condition, &form, &limit) ? form : NULL);
            /* The newest counter is the loop's own. */
            size_t own = parts.count;
            for (size_t i = 0; i < parts.count; i++)
                own = quantity_has_origin(parts.indices[i], FROM_LOOP) ? i : own;
            if (own == parts.count || parts.indices[own] == last || quantity_has_origin(form, FROM_BLOCK))
                continue;
            last = parts.indices[own];
            trips *= (double)MAXIMUM(quantity_estimate(quantity_apply(&state->store, OP_CEIL_DIVIDE, limit,
                                                                      parts.coefficients[own]),
                                                       UNKNOWN_TRIPS),
                                     1);
        }
        most = MAXIMUM(most, trips);
    }
    return threads * most;
}

/* Within the limit on blocks that every device of the language has, and within arrays of fixed length. */
static bool is_within_limits(draft *state)
{
    bool is_within = true;
    for (int axis = 0; axis < 3 && state->language->sure_max_grid; axis++) {
        const quantity *grid = draft_resolve(state, state->grid[axis].value);
        is_within &= !quantity_find(grid, is_open, NULL) ||
                     quantity_estimate(grid, 0) <= state->language->sure_max_grid;
    }
    EACH_ARGUMENT (one, state) {
        const quantity *reach = one->most_count > 1 ? draft_reach(state, one) : NULL;
        is_within &= !quantity_find(reach, is_open, NULL) || quantity_estimate(reach, 0) <= one->most_count;
    }
    return is_within;
}

static void choose_defaults(draft *state)
{
    bool has_loops = false;
    int64_t size = MOST_ELEMENTS;
    EACH_SYMBOL (name, &state->store)
        has_loops |= is_open(name, NULL) && name_small_default(name->name) < 0 && limits_a_loop(state, name);
    size = state->compiled->largest_size ? state->compiled->largest_size : has_loops ? 4096 : size;
    for (; size > 1; size /= 2) {
        int64_t most = 0, blocks = 1;
        EACH_SYMBOL (name, &state->store)
            if (is_open(name, NULL))
                name->number = name->is_extent || name_small_default(name->name) < 0
                                   ? size
                                   : name_small_default(name->name);
        update_followers(state);
        EACH_ARGUMENT (one, state)
            if (quantity_find(one->reach, is_open, NULL))
                most = MAXIMUM(most, value_is_error(quantity_value(one->reach))
                                         ? INT64_MAX
                                         : quantity_estimate(one->reach, 0));
        for (int axis = 0; axis < 3; axis++)
            blocks *=
                MINIMUM(MAXIMUM(draft_estimate(state, state->grid[axis].value, 1), 1), MOST_ELEMENTS + 1);
        if (MAXIMUM(most, blocks) <= (has_loops ? MOST_WITH_LOOPS : MOST_ELEMENTS) * 9 / 8 &&
            (size <= 64 || estimate_work(state) <= MOST_WORK) && is_within_limits(state))
            return;
    }
}

void draft_choose_sizes(draft *state)
{
    size_t count = 0;
    EACH_ARGUMENT (one, state) {
        one->reach = one->kind == ARGUMENT_SCALAR ? NULL : count_of(state, one);
        if (one->owner && one->owner->reach && one->count.by != GIVEN)
            one->reach = quantity_multiply(&state->store, one->reach, one->owner->reach);
    }
    EACH_SYMBOL (name, &state->store)
        count += name->role == AS_SIZE;
    EACH_SYMBOL (name, &state->store) {
        if (name->role || name->alias || !draft_is_size(name, NULL))
            continue;
        bool is_extent =
            name->origin == FROM_ARGUMENT && name_small_default(name->name) < 0 &&
            ((name_suggests_size(name->name) && (draft_kernel_has(state, name) || is_any_unseen(state))) ||
             limits_a_loop(state, name));
        if (count < KTUNE_MAX_SIZES && (is_extent || shapes_launch(state, name))) {
            name->role = AS_SIZE;
            count++;
        } else if (!name->has_number) {
            name->number = name_small_default(name->name) != 0;
        }
    }
    draft_fit_sizes(state);
    EACH_SYMBOL (name, &state->store)
        if (is_open_stride(name, state))
            find_stride(state, name);
    choose_defaults(state);
}
