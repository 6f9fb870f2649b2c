/* Infers the block and the grid from how the kernel combines its indices. */
#include "kernels/source/constant.h"
#include "tuner/init/draft.h"

enum { LARGEST_TILE = 64 }; /* `#define WIDTH 16` is no problem size */

bool draft_is_size(const symbol *name, const void *unused)
{
    (void)unused;
    if (name->role || name->origin >= FROM_DEVICE)
        return name->role == AS_SIZE;
    return name->origin >= FROM_HOST ||
           (name->origin == FROM_DEFINITION && name_suggests_size(name->name) && name->number > LARGEST_TILE);
}

static bool is_size_or_shape(const symbol *name, const void *unused)
{
    return draft_is_size(name, unused) || name->origin == FROM_SHAPE;
}

/* The offsets of the accesses, and then the forms that the conditions limit; NULL for any other condition. */
static const quantity *index_at(draft *state, size_t position, const quantity **limit)
{
    const quantity *form = NULL;
    *limit = NULL;
    if (position < state->accesses.count)
        return draft_resolve(state, state->accesses.items[position].offset);
    return draft_read_limit(state, state->conditions.items[position - state->accesses.count], &form, limit)
               ? form
               : NULL;
}

static size_t index_count(const draft *state)
{
    return state->accesses.count + state->conditions.count;
}

bool draft_kernel_has(draft *state, const symbol *name)
{
    EACH_ACCESS (access, state)
        if (quantity_has(access->offset, name))
            return true;
    for (size_t i = 0; i < state->conditions.count; i++)
        if (quantity_has(state->conditions.items[i], name))
            return true;
    return false;
}

/* a / b where that is a whole number that no size changes. */
static const quantity *fixed_ratio(draft *state, const quantity *a, const quantity *b)
{
    const quantity *ratio = quantity_quotient(&state->store, a, b);
    return ratio && !quantity_find(ratio, is_size_or_shape, NULL) && quantity_estimate(ratio, 0) > 0 &&
                   ratio != quantity_number(&state->store, 1)
               ? ratio
               : NULL;
}

static const quantity *smaller(const quantity *a, const quantity *b)
{
    if (!a || !b)
        return a ? a : b;
    int64_t first = quantity_estimate(a, 0), second = quantity_estimate(b, 0);
    return second < first || (second == first && b->weight < a->weight) ? b : a;
}

/* In `block * 64 + thread + 16 * k`, the thread's index takes the 16 values up to the next stride. */
static const quantity *extent_in(draft *state, const quantity *sum, const quantity *thread,
                                 const quantity *whole_bytes)
{
    algebra *store = &state->store;
    linear_form parts = quantity_split(store, sum);
    const quantity *best = NULL;
    for (size_t i = 0; i < parts.count; i++) {
        const atom *index = quantity_as_atom(parts.indices[i]);
        bool is_ratio = index && index->op == OP_FLOOR_DIVIDE;
        if (is_ratio && index->operands[0] != thread)
            best = smaller(best, extent_in(state, index->operands[0], thread, NULL));
        if (parts.indices[i] != thread && !(is_ratio && index->operands[0] == thread))
            continue;
        const quantity *extent = fixed_ratio(state, whole_bytes, parts.coefficients[i]);
        for (size_t k = 0; k < parts.count; k++)
            extent = smaller(extent, fixed_ratio(state, parts.coefficients[k], parts.coefficients[i]));
        if (is_ratio &&
            (index->operands[1]->varies || quantity_find(index->operands[1], is_size_or_shape, NULL)))
            continue;
        best = smaller(best, is_ratio ? quantity_multiply(store, extent, index->operands[1]) : extent);
    }
    return best;
}

const quantity *draft_infer_block(draft *state, int axis)
{
    const quantity *thread = quantity_symbol(&state->store, state->thread[axis]), *limit = NULL, *best = NULL,
                   *size = quantity_symbol(&state->store, state->block_size[axis]);
    for (size_t i = 0; i < state->assertions.count; i++) {
        const atom *test = quantity_as_atom(state->assertions.items[i]);
        if (test && test->op == OP_EQUAL && (test->operands[0] == size) != (test->operands[1] == size))
            return test->operands[test->operands[0] == size];
    }
    bool takes_any = draft_kernel_has(state, state->block_size[axis]);
    /* The size of an array says less than a stride, since it may have a halo. */
    for (size_t i = 0; i < index_count(state); i++) {
        const quantity *index = index_at(state, i, &limit), *extent = extent_in(state, index, thread, NULL);
        if (!takes_any ||
            (quantity_has_role(extent, AS_PARAMETER) && !quantity_has_origin(index, FROM_SHAPE) &&
             !quantity_has_origin(index, FROM_BLOCK)))
            best = smaller(best, extent);
    }
    for (size_t i = 0, count = best || takes_any ? 0 : state->accesses.count; i < count; i++)
        if (state->accesses.items[i].memory->is_shared)
            best = smaller(best, extent_in(state, index_at(state, i, &limit), thread,
                                           draft_resolve(state, state->accesses.items[i].memory->bytes)));
    return best;
}

/* The blocks that take `form` up to `limit`. The block's index may stand under a division. */
static const quantity *blocks_below(draft *state, const quantity *form, const quantity *limit, int axis)
{
    algebra *store = &state->store;
    linear_form parts = quantity_split(store, form);
    for (int other = axis + 1; other < 3; other++)
        if (quantity_has(form, state->block_index[other]))
            return NULL;
    for (size_t i = 0; i < parts.count; i++) {
        const atom *index = quantity_as_atom(parts.indices[i]);
        if (!index || !quantity_has(parts.indices[i], state->block_index[axis]))
            continue;
        const quantity *count = quantity_apply(store, OP_CEIL_DIVIDE, limit, parts.coefficients[i]);
        if (index->symbol)
            return quantity_has_origin(count, FROM_SHAPE) ? NULL : count;
        if (index->op == OP_FLOOR_DIVIDE && !index->operands[1]->varies)
            return blocks_below(state, index->operands[0],
                                quantity_multiply(store, count, index->operands[1]), axis);
    }
    return NULL;
}

/* The sizes of a term, without its other factors. */
static const quantity *sizes_of(draft *state, const quantity *product)
{
    monomial sizes = {.factor = 1};
    for (size_t i = 0; product && product->count && i < product->terms[0].degree; i++)
        if (quantity_find(quantity_of_atom(&state->store, product->terms[0].atoms[i]), draft_is_size, NULL))
            sizes.atoms[sizes.degree++] = product->terms[0].atoms[i];
    return quantity_of_term(&state->store, &sizes);
}

/* In `row * n + column`, a column that nothing limits runs up to n. `step` gets the columns of one block. */
static const quantity *extent_by_stride(draft *state, const quantity *index, const quantity **step)
{
    algebra *store = &state->store;
    const quantity *best = NULL;
    EACH_ACCESS (access, state) {
        linear_form parts = quantity_split(store, draft_resolve(state, access->offset));
        const draft_argument *buffer = draft_owner(state, access->memory);
        for (size_t i = 0; buffer && i < parts.count; i++) {
            const quantity *stride = sizes_of(state, parts.coefficients[i]), *extent = NULL,
                           *unit = quantity_multiply(
                               store, stride,
                               quantity_number(store, MAXIMUM(buffer->declared.type.element.bytes, 1))),
                           *own =
                               parts.coefficients[i] && parts.coefficients[i]->count
                                   ? quantity_quotient(
                                         store, quantity_of_term(store, parts.coefficients[i]->terms), unit)
                                   : NULL;
            if (parts.indices[i] != index || !own || quantity_has_origin(own, FROM_SHAPE))
                continue;
            for (size_t k = 0; k < parts.count; k++) {
                const quantity *ratio =
                    quantity_quotient(store, sizes_of(state, parts.coefficients[k]), stride);
                extent = quantity_is_number(ratio, NULL) ? extent : smaller(extent, ratio);
            }
            if (!best && (extent || !*step || access->uses & USE_WRITE))
                *step = own;
            best = best ? best : extent;
        }
    }
    return best;
}

/* A kernel needs only the width of an image, and its file may define the height too. */
static symbol *add_defined_extent(draft *state, const char *words)
{
    for (size_t i = 0; i < state->unit.code.uses.count; i++) {
        const macro_use *use = &state->unit.code.uses.items[i];
        int64_t number = 0;
        if (use->kind != MACRO_FIXED || !name_suggests(use->name, words) || !name_suggests_size(use->name) ||
            walk_find_symbol(&state->store, use->name) || !code_constant(use->tokens, &number) ||
            number <= LARGEST_TILE)
            continue;
        symbol *size = symbol_add(&state->store, use->name, FROM_NOWHERE);
        size->number = number;
        size->has_number = true;
        return size;
    }
    return NULL;
}

/* For an index that nothing limits: a size that limits nothing else, or whose name fits. */
static const quantity *extent_by_name(draft *state, int axis, bool is_row)
{
    static const char *const names[] = {"width col ^w$ x$ ^n$", "height row ^h$ y$ ^m$", "depth z$ batch"};
    symbol *best = NULL;
    int best_score = 0;
    EACH_SYMBOL (name, &state->store) {
        bool is_used = !name->alias && draft_kernel_has(state, name), is_limit = false, is_taken = false;
        bool is_own = name->origin == FROM_ARGUMENT || name->role == AS_SIZE ||
                      (is_used && name->origin == FROM_DEFINITION);
        if (name->alias || !is_own || !draft_is_size(name, NULL) ||
            !(is_used || name_suggests_size(name->name) || name->role))
            continue;
        for (size_t i = state->accesses.count; i < index_count(state); i++) {
            const quantity *limit = NULL;
            is_limit |= index_at(state, i, &limit) && quantity_has(limit, name);
        }
        for (int other = 0; other < 3; other++)
            is_taken |= quantity_has(draft_resolve(state, state->grid[other].value), name);
        int score = 1 + 8 * name_suggests_size(name->name) + 4 * !is_limit + 4 * !is_taken + 2 * !is_used +
                    name_suggests(name->name, names[is_row ? 1 : axis]);
        best = score > best_score ? name : best;
        best_score = MAXIMUM(score, best_score);
    }
    symbol *defined = axis && !(best && name_suggests(best->name, names[axis]))
                          ? add_defined_extent(state, names[axis])
                          : NULL;
    if (defined)
        return quantity_symbol(&state->store, defined);
    if (!best || (best_score < 8 + 4 && !name_suggests_size(best->name)))
        best = symbol_add(&state->store, (const char *[]){"n", "m", "k"}[axis], FROM_NOWHERE);
    return quantity_symbol(&state->store, best);
}

const quantity *draft_infer_grid(draft *state, int axis, bool may_choose)
{
    algebra *store = &state->store;
    const quantity *best = NULL, *limit = NULL, *step = NULL,
                   *index = quantity_symbol(store, state->block_index[axis]);
    bool is_for_whole_tiles = false;
    for (size_t i = state->accesses.count; i < index_count(state); i++) {
        const quantity *form = index_at(state, i, &limit);
        if (!form || !limit || limit->varies || quantity_estimate(limit, 0) <= 1 ||
            (best &&
             !(is_for_whole_tiles && quantity_as_symbol(limit) && blocks_below(state, form, limit, axis))))
            continue;
        /* As in `first + TILE <= n`, which another branch may follow for the rest. */
        is_for_whole_tiles = limit->count > 1 && quantity_has_role(limit, AS_PARAMETER);
        const monomial *last =
            &limit->terms[limit->count - 1]; /* x < width - 1 takes the blocks of the whole width */
        best = blocks_below(
            state, form,
            !last->degree && last->factor < 0 ? quantity_offset(store, limit, -last->factor) : limit, axis);
    }
    if (best)
        return best;
    const quantity *extent = extent_by_stride(state, index, &step);
    if (!step && state->has_blocks[axis])
        step = draft_kernel_has(state, state->block_size[axis]) ||
                       !draft_kernel_has(state, state->block_index[axis])
                   ? draft_symbol(state, state->block_size[axis])
                   : quantity_number(store, 1);
    if (!step)
        return quantity_number(store, 1);
    if (!extent && may_choose)
        extent = extent_by_name(state, axis, state->axis_count == 1 && quantity_is_number(step, NULL));
    return quantity_apply(store, OP_CEIL_DIVIDE, extent, step);
}
