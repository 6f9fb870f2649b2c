/* Guesses the block, the grid and the dynamic shared memory. */
#include "tuner/init/draft.h"

static const char AXES[] = "xyz";

/* The variable that best shows how the axis maps to the data: one with a bound, else one with a thread's
 * index. */
static draft_local *find_index(draft *state, int axis)
{
    draft_local *best = NULL;
    int best_score = 0;
    for (draft_local *local = state->locals; local < state->locals + state->local_count; local++) {
        bool has_thread = local->thread_axes >> axis & 1 && (local->spans_blocks || local->factors[0]);
        int score =
            local->block_axes == 1U << axis ? 1 + has_thread + 2 * (extent_degree(&local->bound) > 0) : 0;
        if (score > best_score) {
            best = local;
            best_score = score;
        }
    }
    return best;
}

/* For an axis that the kernel never compares with anything: a size whose name fits, or that bounds nothing
 * else. */
static extent choose_extent(const draft *state, int axis, bool block_each)
{
    static const char *const names[] = {"width col ^w$ x$ ^n$", "height row ^h$ y$ ^m$", "depth z$ batch"};
    size_t best = 0;
    for (int best_score = -1, i = 0; i < (int)state->size_count; i++) {
        bool is_free = true;
        for (size_t k = 0; k < state->local_count; k++)
            is_free = is_free && !state->locals[k].bound.powers[i];
        int score = 2 * is_free + draft_name_suggests(state->sizes[i],
                                                      names[block_each && state->axis_count == 1 ? 1 : axis]);
        if (score > best_score) {
            best = (size_t)i;
            best_score = score;
        }
    }
    extent reach = {0};
    reach.powers[best] = 1;
    return reach;
}

static const char *required_block(draft *state, int axis)
{
    CODE_EACH (at, state->kernel->head) {
        if (!code_is(at, "reqd_work_group_size"))
            continue;
        code_span list = code_inside(at + 1, state->kernel->head.end), item = {0};
        for (int i = 0; i <= axis; i++)
            item = code_take_item(&list);
        return draft_expression(state, item);
    }
    return NULL;
}

static const char *named_block(const draft *state, int axis)
{
    static const char *const endings[] = {"x$ _0$", "y$ _1$", "z$ _2$"};
    const char *found = NULL;
    for (const draft_macro *macro = state->macros; macro < state->macros + state->macro_count; macro++) {
        if (macro->role != AS_PARAMETER || !draft_names_block(macro->name))
            continue;
        if (draft_name_suggests(macro->name, endings[axis]))
            return macro->name;
        if (!found && !draft_name_suggests(macro->name, "x$ y$ z$ _0$ _1$ _2$"))
            found = macro->name;
    }
    return found;
}

/* The most threads that __launch_bounds__ allows, or NULL. */
static const char *bounded_threads(draft *state)
{
    const code_token *bounds = code_find(state->kernel->head, "__launch_bounds__");
    if (bounds == state->kernel->head.end)
        return NULL;
    code_span list = code_inside(bounds + 1, state->kernel->head.end);
    return draft_expression(state, code_take_item(&list));
}

static const char *choose_block(draft *state, int axis, const draft_local *index)
{
    const char *block = required_block(state, axis), *named = named_block(state, axis);
    if (!block && index && !index->spans_blocks && index->thread_axes) {
        block = index->factors[0];
        for (size_t i = 0; named && index->factors[i]; i++)
            block = strcmp(index->factors[i], named) == 0 ? named : block;
    }
    block = block ? block : named;
    if (!block && state->axis_count == 1 && draft_find_macro(state, state->most_threads))
        block = state->most_threads;
    if (block)
        return block;
    const char *name = draft_format(state, "block_size_%c", AXES[axis]);
    while (strstr(state->source.outline, name))
        name = draft_format(state, "%s_", name);
    const draft_macro *added = draft_add_macro(state, name);
    return added ? added->name : "1";
}

static void guess_axis(draft *state, int axis)
{
    draft_local *index = find_index(state, axis);
    bool block_each = index && !index->spans_blocks && !index->factors[0];
    extent reach =
        index && extent_degree(&index->bound) ? index->bound : choose_extent(state, axis, block_each);
    if (index)
        index->bound = reach;
    const char *block = state->block[axis] = choose_block(state, axis, index);
    text tile = {0};
    if (!index || index->spans_blocks)
        text_add(&tile, block);
    for (size_t i = 0; index && index->factors[i]; i++)
        if (!index->spans_blocks || strcmp(index->factors[i], block) != 0)
            text_join(&tile, " * ", index->factors[i]);
    const char *items = draft_print_extent(state, &reach), *each = draft_keep(state, &tile);
    state->grid[axis] = block_each ? items : draft_format(state, "ceil_div(%s, %s)", items, each);
}

bool draft_is_in_other_kernel(const draft *state, const code_token *at)
{
    for (const code_kernel *other = state->unit.kernels.items;
         other < state->unit.kernels.items + state->unit.kernels.count; other++)
        if (other != state->kernel && at >= other->body.first && at < other->body.end)
            return true;
    return false;
}

static void guess_dynamic_shared(draft *state)
{
    code_span all = state->unit.code.tokens;
    CODE_EACH (at, all) {
        code_variable array;
        if (!code_is(at, "extern") || !(code_is(at + 1, "__shared__") || code_is(at - 1, "__shared__")) ||
            draft_is_in_other_kernel(state, at))
            continue;
        state->failed |=
            code_read_variable(&state->unit.scope, (code_span){at, code_find((code_span){at, all.end}, ";")},
                               &array) != KTUNE_OK;
        /* Bytes are cast to something wider, and a template's type may be any. */
        uint32_t bytes = array.type.known && !array.type.macro && array.type.element.bytes > 1
                             ? array.type.element.bytes
                             : sizeof(double);
        state->dynamic_shared_bytes = draft_format(state, "%u * %s", bytes, state->threads);
    }
    if (state->taken.count && state->taken.parameters[state->taken.count - 1].name &&
        strcmp(state->taken.parameters[state->taken.count - 1].name, "ktune_dynamic_shared") == 0) {
        state->taken.count--;
        state->dynamic_shared_bytes = draft_format(state, "%zu * %s", sizeof(double), state->threads);
    }
}

void draft_guess_launch(draft *state)
{
    unsigned axes = 1;
    CODE_EACH (at, state->kernel->body)
        axes |= draft_axis_of(at, "blockIdx threadIdx get_group_id get_local_id get_global_id");
    state->axis_count = axes >> 2 ? 3 : axes >> 1 ? 2 : 1;
    state->most_threads = bounded_threads(state);
    text threads = {0};
    for (int axis = 0; axis < state->axis_count; axis++) {
        guess_axis(state, axis);
        text_join(&threads, " * ", state->block[axis]);
    }
    state->threads = draft_keep(state, &threads);
    guess_dynamic_shared(state);
}
