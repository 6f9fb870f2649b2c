/* How far the kernel's indices reach, given the conditions under which it uses them. */
#include <stdlib.h>

#include "tuner/init/draft.h"

enum { MAX_LIMITS = 32, MAX_TRIES = 400, GATHERED_ROWS = 128, RUN_LENGTH = 4 };

/* Each form is below its limit. */
typedef struct limits {
    draft *state;
    const quantity *forms[MAX_LIMITS], *limits[MAX_LIMITS];
    size_t count;
    int tries;
} limits;

static const quantity *bound_sum(limits *known, const quantity *sum, uint32_t used);

static bool is_positive(const quantity *coefficient)
{
    return quantity_estimate(coefficient, 0) > 0 ||
           (coefficient && coefficient->count && coefficient->terms[0].factor > 0 &&
            !quantity_estimate(coefficient, 0));
}

bool draft_read_limit(draft *state, const quantity *condition, const quantity **form, const quantity **limit)
{
    algebra *store = &state->store;
    const atom *test = quantity_as_atom(draft_resolve(state, condition));
    if (!test || !operation_is_comparison(test->op) || test->op == OP_NOT_EQUAL)
        return false;
    bool is_reversed = test->op >= OP_GREATER, is_strict = test->op == OP_LESS || test->op == OP_GREATER;
    const quantity *excess = quantity_offset(
        store, quantity_subtract(store, test->operands[is_reversed], test->operands[!is_reversed]),
        -!is_strict);
    linear_form parts = quantity_split(store, excess);
    *form = quantity_number(store, 0);
    for (size_t i = 0; i < parts.count; i++)
        if (is_positive(parts.coefficients[i]))
            *form =
                quantity_add(store, *form, quantity_multiply(store, parts.indices[i], parts.coefficients[i]));
    *limit = quantity_subtract(store, *form, excess);
    return *limit && (*form)->varies;
}

/* A common factor is divided out, and a // b < c also gives a < b * c. */
static void add_limit(limits *known, const quantity *form, const quantity *limit)
{
    algebra *store = &known->state->store;
    linear_form parts = quantity_split(store, form);
    for (size_t i = 0; i < parts.count; i++) {
        const quantity *reduced = quantity_quotient(store, form, parts.coefficients[i]);
        if (reduced) {
            form = reduced;
            limit = quantity_apply(store, OP_CEIL_DIVIDE, limit, parts.coefficients[i]);
            break;
        }
    }
    if (!form || !limit || known->count == MAX_LIMITS)
        return;
    known->forms[known->count] = form;
    known->limits[known->count++] = limit;
    const atom *ratio = quantity_as_atom(form);
    if (ratio && ratio->op == OP_FLOOR_DIVIDE && !ratio->operands[1]->varies)
        add_limit(known, ratio->operands[0], quantity_multiply(store, limit, ratio->operands[1]));
}

static void add_condition(limits *known, const quantity *condition)
{
    const quantity *form = NULL, *limit = NULL;
    const atom *both = quantity_as_atom(condition);
    if (both && both->op == OP_AND) {
        add_condition(known, both->operands[0]);
        add_condition(known, both->operands[1]);
    } else if (draft_read_limit(known->state, condition, &form, &limit)) {
        add_limit(known, form, limit);
    }
}

/* The greatest multiple of the form that the sum contains, or NULL. */
static const quantity *match(algebra *store, const linear_form *sum, const quantity *form)
{
    linear_form parts = quantity_split(store, form);
    const quantity *least = NULL;
    for (size_t i = 0; i < parts.count; i++) {
        size_t at = 0;
        while (at < sum->count && sum->indices[at] != parts.indices[i])
            at++;
        const quantity *multiple =
            at < sum->count ? quantity_quotient(store, sum->coefficients[at], parts.coefficients[i]) : NULL;
        if (!multiple || !is_positive(multiple))
            return NULL;
        least = !least || quantity_estimate(multiple, 0) < quantity_estimate(least, 0) ? multiple : least;
    }
    return least;
}

static const quantity *larger(const quantity *a, const quantity *b)
{
    return !a || !b ? NULL : quantity_estimate(b, 0) > quantity_estimate(a, 0) ? b : a;
}

static bool is_loaded_from(const symbol *name, const void *memory)
{
    return name->memory == memory;
}

/* Whether its values end a loop, and with `also_starts` start that loop too. */
static bool bounds_a_loop(draft *state, const memory_block *memory, bool also_starts)
{
    for (size_t i = 0; i < state->conditions.count; i++) {
        const quantity *form = NULL, *limit = NULL;
        if (draft_read_limit(state, state->conditions.items[i], &form, &limit) &&
            quantity_has_origin(form, FROM_LOOP) && quantity_find(limit, is_loaded_from, memory) &&
            (!also_starts || quantity_find(form, is_loaded_from, memory)))
            return true;
    }
    return false;
}

/* The values of a buffer of indices are for the draft to choose. Those that end a loop rise, as the starts of
 * a sparse matrix's rows do. */
static const quantity *range_of(draft *state, memory_block *memory)
{
    algebra *store = &state->store;
    draft_argument *buffer = draft_owner(state, memory);
    if (!buffer || buffer->kind != ARGUMENT_BUFFER || memory->range)
        return memory->range;
    const quantity *count = buffer->count.value ? draft_resolve(state, buffer->count.value)
                                                : draft_assume_exact(state, draft_reach(state, buffer));
    if (count && bounds_a_loop(state, memory, true)) {
        memory->run_length = RUN_LENGTH;
        return memory->range =
                   quantity_offset(store, quantity_multiply(store, count, quantity_number(store, RUN_LENGTH)),
                                   1 - RUN_LENGTH);
    }
    bool picks_rows = !count || bounds_a_loop(state, memory, false) || quantity_has_role(count, AS_PARAMETER);
    EACH_ACCESS (access, state) {
        linear_form parts = quantity_split(store, draft_resolve(state, access->offset));
        const draft_argument *target = draft_owner(state, access->memory);
        for (size_t i = 0; i < parts.count; i++) {
            const symbol *loaded = quantity_as_symbol(parts.indices[i]);
            picks_rows |= !loaded && quantity_find(parts.indices[i], is_loaded_from, memory);
            if (!loaded || loaded->memory != memory)
                continue;
            const quantity *bytes =
                !target ? access->memory->bytes
                        : quantity_multiply(store, target->count.value,
                                            quantity_number(store, target->declared.type.element.bytes));
            const quantity *rows =
                quantity_quotient(store, draft_resolve(state, bytes), parts.coefficients[i]);
            for (size_t k = 0; k < parts.count; k++) { /* as in row * n + index */
                const quantity *row = quantity_quotient(store, parts.coefficients[k], parts.coefficients[i]);
                rows = quantity_find(row, draft_is_size, NULL) && larger(row, rows) != row ? row : rows;
            }
            if (rows && parts.coefficients[i]->count == 1 &&
                (!memory->range || larger(rows, memory->range) != rows))
                memory->range = rows;
            picks_rows |= !quantity_is_number(parts.coefficients[i], NULL);
        }
    }
    if (!memory->range)
        memory->range = picks_rows ? quantity_number(store, GATHERED_ROWS) : count;
    return memory->range;
}

static const quantity *bound_symbol(limits *known, symbol *name, uint32_t used)
{
    draft *state = known->state;
    algebra *store = &state->store;
    for (int axis = 0; axis < 3; axis++)
        if (name == state->thread[axis] || name == state->block_index[axis])
            return quantity_offset(
                store,
                draft_symbol(state,
                             (name == state->thread[axis] ? state->block_size : state->grid_size)[axis]),
                -1);
    if (name->origin == FROM_LOAD)
        return quantity_offset(store, draft_resolve(state, range_of(state, name->memory)), -1);
    for (size_t i = 0; i < known->count; i++) {
        linear_form parts = quantity_split(store, known->forms[i]);
        for (size_t k = 0; k < parts.count && !(used >> i & 1); k++) {
            const quantity *limit = quantity_as_symbol(parts.indices[k]) == name
                                        ? bound_sum(known, known->limits[i], used | 1U << i)
                                        : NULL;
            if (limit)
                return quantity_offset(
                    store, quantity_apply(store, OP_CEIL_DIVIDE, limit, parts.coefficients[k]), -1);
        }
    }
    return NULL;
}

static const quantity *bound_choice(limits *known, const atom *choice, uint32_t used)
{
    const quantity *sides[2];
    for (int i = 0; i < 2; i++) {
        size_t count = known->count;
        add_condition(known,
                      i ? quantity_not(&known->state->store, choice->operands[0]) : choice->operands[0]);
        sides[i] = bound_sum(known, choice->operands[1 + i], used);
        known->count = count;
    }
    return larger(sides[0], sides[1]);
}

static const quantity *bound_atom(limits *known, const atom *item, uint32_t used)
{
    algebra *store = &known->state->store;
    const quantity *a = item->operands[0], *b = item->operands[1];
    if (item->symbol)
        return bound_symbol(known, item->symbol, used);
    switch (item->op) {
    case OP_MODULO:
        return quantity_offset(store, bound_sum(known, b, used), -1);
    case OP_FLOOR_DIVIDE:
    case OP_CEIL_DIVIDE:
    case OP_SHIFT_RIGHT:
        return b->varies ? bound_sum(known, a, used)
                         : quantity_apply(store, item->op, bound_sum(known, a, used), b);
    case OP_SHIFT_LEFT:
        return quantity_apply(store, item->op, bound_sum(known, a, used), bound_sum(known, b, used));
    case OP_MIN:
    case OP_BIT_AND:
        if (!a->varies || !b->varies)
            return a->varies ? b : a;
        a = bound_sum(known, a, used);
        b = bound_sum(known, b, used);
        return !a || (b && larger(a, b) == a) ? b : a;
    case OP_MAX:
    case OP_BIT_XOR:
    case OP_BIT_OR: {
        /* An exchange among a block's threads stays within the block. */
        bool may_add =
            item->op == OP_BIT_OR ||
            (item->op == OP_BIT_XOR && quantity_has_origin(quantity_of_atom(store, item), FROM_BLOCK));
        a = bound_sum(known, a, used);
        b = bound_sum(known, b, used);
        return may_add ? quantity_add(store, a, b) : larger(a, b);
    }
    case OP_IF:
        return bound_choice(known, item, used);
    default:
        return item->op >= OP_EQUAL ? quantity_number(store, 1) : NULL;
    }
}

/* A limit on several indices at once is tighter than their own bounds. `used` has a bit for each limit. */
static const quantity *bound_sum(limits *known, const quantity *sum, uint32_t used)
{
    algebra *store = &known->state->store;
    if (!sum || !sum->varies || ++known->tries > MAX_TRIES)
        return sum && !sum->varies ? sum : NULL;
    linear_form parts = quantity_split(store, sum);
    for (size_t i = 0; i < 2 * known->count; i++) {
        size_t at = i % known->count;
        const quantity *form = known->forms[at],
                       *multiple = used >> at & 1 || (form->count > 1) == (i >= known->count)
                                       ? NULL
                                       : match(store, &parts, form),
                       *slack = quantity_subtract(store, quantity_offset(store, known->limits[at], -1), form),
                       *bound = bound_sum(known,
                                          quantity_add(store, sum, quantity_multiply(store, multiple, slack)),
                                          used | 1U << at);
        if (bound)
            return bound;
    }
    const quantity *total = parts.rest;
    for (size_t i = 0; i < parts.count; i++) {
        const quantity *product = parts.coefficients[i];
        const monomial *index = parts.indices[i]->terms;
        if (product && !is_positive(product))
            continue;
        for (size_t k = 0; k < index->degree; k++)
            product = quantity_multiply(
                store, product,
                index->degree == 1 ? bound_atom(known, index->atoms[k], used)
                                   : bound_sum(known, quantity_of_atom(store, index->atoms[k]), used));
        total = quantity_add(store, total, product);
    }
    return total;
}

bool draft_is_live(draft *state, const draft_access *access)
{
    int64_t truth = 1;
    for (const guard *at = access->guards; at && truth; at = at->next)
        if (!at->condition->varies && !at->is_asserted)
            quantity_is_number(draft_resolve(state, at->condition), &truth);
    return truth != 0;
}

/* Whether `a` is never below `b`, to judge by the defaults and by each size made larger. */
static bool covers(draft *state, const quantity *a, const quantity *b)
{
    enum { LARGER = 16 };
    bool holds = quantity_estimate(a, 0) >= quantity_estimate(b, 0);
    EACH_SYMBOL (name, &state->store) {
        if (!holds || !draft_is_size(name, NULL) || llabs(name->number) > INT32_MAX || !quantity_has(b, name))
            continue;
        name->number *= LARGER;
        holds = quantity_estimate(a, 0) >= quantity_estimate(b, 0);
        name->number /= LARGER;
    }
    return holds;
}

const quantity *draft_reach_of(draft *state, const draft_access *access)
{
    limits known = {.state = state};
    for (const guard *at = access->guards; at; at = at->next)
        add_condition(&known, at->condition);
    return quantity_offset(&state->store, bound_sum(&known, draft_resolve(state, access->offset), 0),
                           access->bytes);
}

const quantity *draft_reach_bytes(draft *state, const memory_block *memory, bool *is_unseen)
{
    algebra *store = &state->store;
    const quantity *greatest = NULL;
    *is_unseen = state->is_partly_read;
    EACH_ACCESS (access, state) {
        if (access->memory != memory || !draft_is_live(state, access))
            continue;
        const quantity *end = draft_reach_of(state, access);
        *is_unseen |= !end || access->uses & USE_UNSEEN;
        if (!end || (greatest && covers(state, greatest, end)))
            continue;
        greatest =
            !greatest || covers(state, end, greatest) ? end : quantity_apply(store, OP_MAX, greatest, end);
    }
    return greatest;
}

static bool changes_types(const symbol *name, const void *unused)
{
    (void)unused;
    return name->changes_types;
}

const quantity *draft_reach(draft *state, draft_argument *buffer)
{
    if (buffer->is_reached || !buffer->memory)
        return NULL;
    buffer->is_reached = true;
    const quantity *bytes = draft_reach_bytes(state, buffer->memory, &buffer->is_unseen),
                   *each = quantity_number(&state->store, MAXIMUM(buffer->declared.type.element.bytes, 1));
    /* The count is of the default type. */
    for (symbol *name; (name = quantity_find(bytes, changes_types, NULL));)
        bytes = quantity_replace(&state->store, bytes, name, quantity_number(&state->store, name->number));
    const atom *both = quantity_as_atom(bytes);
    buffer->is_reached = false;
    if (both && both->op == OP_MAX)
        return quantity_apply(&state->store, OP_MAX,
                              quantity_apply(&state->store, OP_CEIL_DIVIDE, both->operands[0], each),
                              quantity_apply(&state->store, OP_CEIL_DIVIDE, both->operands[1], each));
    return quantity_apply(&state->store, OP_CEIL_DIVIDE, bytes, each);
}

static const quantity *simplify_term(draft *state, const monomial *item)
{
    algebra *store = &state->store;
    for (size_t i = 0; i < item->degree; i++) {
        const atom *part = item->atoms[i];
        const quantity *a = draft_assume_exact(state, part->operands[0]),
                       *b = draft_assume_exact(state, part->operands[1]),
                       *own = quantity_of_atom(store, part),
                       *others = quantity_quotient(store, quantity_of_term(store, item), own),
                       *simpler = NULL;
        if (part->op == OP_FLOOR_DIVIDE || part->op == OP_CEIL_DIVIDE)
            simpler = quantity_multiply(store, a, quantity_quotient(store, others, b));
        if (part->op == OP_MIN ||
            (part->op == OP_MAX && a && b && (covers(state, a, b) || covers(state, b, a))))
            simpler = quantity_multiply(store, others, (larger(a, b) == a) == (part->op == OP_MAX) ? a : b);
        if (!simpler && a && b && part->op != OP_IF && (a != part->operands[0] || b != part->operands[1]))
            simpler = quantity_multiply(store, others, quantity_apply(store, part->op, a, b));
        if (simpler)
            return simpler->weight < quantity_of_term(store, item)->weight
                       ? draft_assume_exact(state, simpler)
                       : simpler;
    }
    return quantity_of_term(store, item);
}

const quantity *draft_assume_exact(draft *state, const quantity *sum)
{
    const quantity *total = sum ? quantity_number(&state->store, 0) : NULL;
    for (size_t i = 0; sum && i < sum->count && !state->store.failed; i++)
        total = quantity_add(
            &state->store, total,
            quantity_of_term(&state->store, &sum->terms[i]) ? simplify_term(state, &sum->terms[i]) : NULL);
    return total;
}

static bool is_division(const quantity *sum)
{
    for (size_t i = 0; i < sum->count; i++)
        for (size_t k = 0; k < sum->terms[i].degree; k++)
            if (operation_divides(sum->terms[i].atoms[k]->op))
                return true;
    return false;
}

static bool is_macro(const symbol *name, const void *unused)
{
    return name->origin != FROM_DEVICE && name->role != AS_SETTING && !draft_is_size(name, unused);
}

const quantity *draft_simplify(draft *state, const quantity *sum)
{
    const quantity *general = draft_assume_exact(state, sum), *fixed = sum;
    if (!quantity_has_role(general, AS_PARAMETER))
        return general;
    for (symbol *name; (name = quantity_find(fixed, is_macro, NULL));)
        fixed = quantity_replace(&state->store, fixed, name, quantity_number(&state->store, name->number));
    fixed = draft_assume_exact(state, fixed);
    return fixed && !is_division(fixed) && quantity_find(fixed, draft_is_size, NULL) ? fixed : general;
}
