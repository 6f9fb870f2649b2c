/* The conditions that the kernel needs. */
#include "tuner/init/draft.h"

enum { LONGEST_GUESS = 80 /* atoms */ };

void draft_add_constraint(draft *state, const char *name, fact condition)
{
    condition.value = draft_resolve(state, condition.value);
    for (size_t i = 0; condition.value && i < state->constraint_count; i++)
        if (state->constraints[i].condition.value == condition.value)
            return;
    bool is_trivial =
        !condition.text && (!condition.value || condition.value->varies ||
                            (condition.by != GIVEN && quantity_is_number(condition.value, NULL)));
    if (!is_trivial && state->constraint_count < DRAFT_MAX_CONSTRAINTS)
        state->constraints[state->constraint_count++] =
            (draft_constraint){.name = name, .condition = condition};
}

static void wish(draft *state, const quantity *condition)
{
    size_t count = state->constraint_count;
    draft_add_constraint(state, "wish", (fact){condition, NULL, GUESSED});
    if (state->constraint_count > count)
        state->constraints[count].is_wish = true;
}

/* Compares the positive terms of `excess` with its negative ones, without the atoms that all terms share. */
static const quantity *compare_terms(draft *state, operation op, const quantity *excess)
{
    algebra *store = &state->store;
    const quantity *sides[2] = {quantity_number(store, 0), quantity_number(store, 0)};
    if (!quantity_has_role(excess, AS_PARAMETER) || excess->weight > LONGEST_GUESS)
        return NULL;
    monomial first = excess->terms[0];
    for (size_t i = 0; i < first.degree; i++) {
        const quantity *reduced = quantity_quotient(store, excess, quantity_of_atom(store, first.atoms[i]));
        excess = reduced ? reduced : excess;
    }
    EACH_TERM (at, excess)
        sides[at->factor < 0] = quantity_apply(store, at->factor < 0 ? OP_SUBTRACT : OP_ADD,
                                               sides[at->factor < 0], quantity_of_term(store, at));
    return quantity_apply(store, op, sides[0], sides[1]);
}

/* Exact divisions are equal however they round. */
static const quantity *round_down(draft *state, const quantity *sum)
{
    algebra *store = &state->store;
    const quantity *total = sum ? quantity_number(store, 0) : NULL;
    for (size_t i = 0; sum && i < sum->count; i++) {
        const quantity *product = quantity_number(store, sum->terms[i].factor);
        for (size_t k = 0; k < sum->terms[i].degree; k++) {
            const atom *item = sum->terms[i].atoms[k];
            const quantity *own = quantity_of_atom(store, item);
            if (item->op == OP_CEIL_DIVIDE && item->operands[0]->count == 1 &&
                !quantity_find(own, draft_is_size, NULL))
                own = quantity_apply(store, OP_FLOOR_DIVIDE, round_down(state, item->operands[0]),
                                     item->operands[1]);
            product = quantity_multiply(store, product, own);
        }
        total = quantity_add(store, total, product);
    }
    return total;
}

/* The indices must not pass the end, and had best reach it. Those of an output must. */
static void require_within(draft *state, const quantity *reach, const quantity *count, bool is_output)
{
    const quantity *excess =
        round_down(state, quantity_subtract(&state->store, draft_assume_exact(state, reach),
                                            draft_resolve(state, count)));
    const quantity *exact = compare_terms(state, OP_EQUAL, excess);
    bool is_exact = is_output && quantity_estimate(exact, 0);
    draft_add_constraint(
        state, "within",
        (fact){is_exact ? exact : compare_terms(state, OP_LESS_EQUAL, excess), NULL, GUESSED});
    wish(state, exact);
}

/* Of each division in the quantity, or only of those that round down. */
static void require_exact(draft *state, const quantity *sum, bool rounding_down)
{
    algebra *store = &state->store;
    for (size_t i = 0; sum && i < sum->count; i++) {
        for (size_t k = 0; k < sum->terms[i].degree; k++) {
            const atom *item = sum->terms[i].atoms[k];
            const quantity *a = item->operands[0], *b = item->operands[1];
            if (item->op != OP_FLOOR_DIVIDE && item->op != OP_CEIL_DIVIDE) {
                require_exact(state, item->op == OP_MAX ? a : NULL, rounding_down);
                continue;
            }
            require_exact(state, a, rounding_down);
            require_exact(state, b, rounding_down);
            if ((item->op == OP_FLOOR_DIVIDE || !rounding_down) && a->count == 1 &&
                a->weight + b->weight < LONGEST_GUESS)
                draft_add_constraint(
                    state, "divisible",
                    (fact){quantity_apply(store, OP_EQUAL, quantity_apply(store, OP_MODULO, a, b),
                                          quantity_number(store, 0)),
                           NULL, GUESSED});
        }
    }
}

static bool is_left_out(const symbol *name, const void *unused)
{
    (void)unused;
    return !name->role &&
           (name->origin == FROM_HOST || name->origin == FROM_ARGUMENT || name->origin >= FROM_SHAPE);
}

static void require_assertion(draft *state, const quantity *condition, evidence by)
{
    condition = draft_resolve(state, condition);
    if (!quantity_find(condition, is_left_out, NULL) &&
        (quantity_has_role(condition, AS_PARAMETER) || quantity_has_role(condition, AS_SIZE)))
        draft_add_constraint(state, "asserted", (fact){condition, NULL, by});
}

/* Returns whether the kernel uses it. */
static bool require_array(draft *state, const memory_block *array)
{
    algebra *store = &state->store;
    const quantity *each = quantity_number(store, array->element_bytes);
    bool is_used = false;
    EACH_ACCESS (access, state) {
        if (access->memory != array || !draft_is_live(state, access))
            continue;
        const quantity *reach = quantity_apply(store, OP_CEIL_DIVIDE, draft_reach_of(state, access), each);
        require_exact(state, reach, false);
        require_within(state, reach, quantity_apply(store, OP_CEIL_DIVIDE, array->bytes, each), false);
        is_used = true;
    }
    return is_used;
}

static void require_arrays(draft *state)
{
    state->shared_bytes = quantity_number(&state->store, 0);
    for (size_t i = 0; i < state->arrays.count; i++) {
        const memory_block *array = state->arrays.items[i];
        bool is_repeated = false;
        for (size_t k = 0; k < i; k++)
            is_repeated |= state->arrays.items[k]->name == array->name;
        if (array->bytes && !array->bytes->varies && array->is_shared && !array->is_extern &&
            require_array(state, array) && !is_repeated)
            state->shared_bytes = quantity_add(&state->store, state->shared_bytes, array->bytes);
    }
    state->shared_bytes = draft_resolve(state, state->shared_bytes);
}

/* Where no count is known, it is the part of the reach that no parameter changes. */
static void require_buffer(draft *state, draft_argument *buffer)
{
    algebra *store = &state->store;
    const quantity *reach = draft_reach(state, buffer), *general = draft_assume_exact(state, reach),
                   *count = draft_resolve(state, buffer->count.value), *steady = quantity_number(store, 0);
    if (!general || quantity_as_atom(reach))
        return;
    EACH_TERM (at, general)
        if (!quantity_has_role(quantity_of_term(store, at), AS_PARAMETER))
            steady = quantity_add(store, steady, quantity_of_term(store, at));
    if (!count && quantity_estimate(steady, 0) <= 0) {
        steady = draft_simplify(state, reach);
        if (quantity_has_role(steady, AS_PARAMETER))
            return;
    }
    if (general != reach)
        require_exact(state, reach, false);
    require_within(state, reach, count ? count : steady, draft_uses(state, buffer->memory) & USE_WRITE);
}

static void gather(draft *state)
{
    draft_add_constraint(state, "launch_bounds",
                         (fact){quantity_apply(&state->store, OP_LESS_EQUAL, draft_threads(state),
                                               draft_resolve(state, state->most_threads)),
                                NULL, READ});
    for (int axis = 0; axis < 3; axis++)
        draft_add_constraint(state, "required_block",
                             (fact){quantity_apply(&state->store, OP_EQUAL, state->block[axis].value,
                                                   state->required_block[axis]),
                                    NULL, READ});
    for (size_t i = 0; i < state->assertions.count; i++)
        require_assertion(state, state->assertions.items[i], READ);
    for (const guard *at = state->site.guards; at; at = at->next)
        if (at->is_asserted)
            require_assertion(state, at->condition, GUESSED);
    for (size_t i = 0; i < state->divisions.count; i++) {
        const quantity *ratio = draft_resolve(state, state->divisions.items[i]);
        if (quantity_has_role(ratio, AS_PARAMETER) && !quantity_find(ratio, draft_is_size, NULL)) {
            require_exact(state, ratio, true);
            wish(state, quantity_apply(&state->store, OP_GREATER, ratio, quantity_number(&state->store, 0)));
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        require_exact(state, draft_resolve(state, state->block[axis].value), true);
        if (state->grid[axis].by != GIVEN && quantity_as_atom(draft_resolve(state, state->grid[axis].value)))
            require_exact(state, draft_resolve(state, state->grid[axis].value), true);
    }
    state->local_bytes = quantity_number(&state->store, 0);
    EACH_ARGUMENT (one, state) {
        bool is_unseen = false;
        const quantity *bytes =
            one->kind == ARGUMENT_SHARED ? draft_reach_bytes(state, one->memory, &is_unseen) : NULL;
        state->local_bytes =
            bytes ? quantity_add(&state->store, state->local_bytes, bytes) : state->local_bytes;
        if (one->kind == ARGUMENT_BUFFER && !one->symbol)
            require_buffer(state, one);
    }
    require_arrays(state);
}

/* The parameters alone come first, since no count makes sense with a tile of 0. */
void draft_choose_constraints(draft *state, bool with_sizes)
{
    size_t given = state->constraint_count;
    gather(state);
    for (size_t i = 0; i < state->constraint_count; i++) {
        draft_constraint *rule = &state->constraints[i];
        rule->condition.value = draft_resolve(state, rule->condition.value);
        rule->is_about_sizes =
            strcmp(rule->name, "within") != 0 && quantity_has_role(rule->condition.value, AS_SIZE);
    }
    draft_choose_defaults(state, with_sizes);
    if (with_sizes)
        draft_prune_constraints(state);
    else
        state->constraint_count = given;
}
