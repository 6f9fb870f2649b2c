#include "solver/smt/encode.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_COMBINATIONS = 4096, /* of operands' choices, for one term */
    MAX_SPLITS = 256         /* choices of an integer variable, and cases of a product */
};

/* (value, condition) pairs. set_choices merges those with the same value. */
typedef struct choice_list {
    ARRAY(choice) pairs;
} choice_list;

static ktune_status encode(encoder *state, term_id id);

static Z3_ast both(const encoder *state, Z3_ast a, Z3_ast b)
{
    Z3_context z3 = state->on.z3;
    if (a == Z3_mk_true(z3) || b == Z3_mk_false(z3))
        return b;
    return b == Z3_mk_true(z3) || a == Z3_mk_false(z3) ? a : Z3_mk_and(z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast either(const encoder *state, Z3_ast a, Z3_ast b)
{
    Z3_context z3 = state->on.z3;
    if (a == Z3_mk_false(z3))
        return b;
    return b == Z3_mk_false(z3) ? a : Z3_mk_or(z3, 2, (Z3_ast[]){a, b});
}

static Z3_ast negation(const encoder *state, Z3_ast a)
{
    return a == Z3_mk_false(state->on.z3) ? Z3_mk_true(state->on.z3) : Z3_mk_not(state->on.z3, a);
}

static Z3_ast constant_truth(const encoder *state, bool truth)
{
    return truth ? Z3_mk_true(state->on.z3) : Z3_mk_false(state->on.z3);
}

static Z3_ast fresh_truth(const encoder *state)
{
    return Z3_mk_fresh_const(state->on.z3, "b", Z3_mk_bool_sort(state->on.z3));
}

static void define(const encoder *state, Z3_ast when, Z3_ast fact)
{
    Z3_solver_assert(state->on.z3, state->solver, Z3_mk_implies(state->on.z3, when, fact));
}

static Z3_ast equals(const encoder *state, smt_number number, int64_t constant)
{
    return number_compare(&state->on, OP_EQUAL, number, number_constant(&state->on, constant));
}

static smt_number fresh_within(const encoder *state, bounds range)
{
    smt_number number = number_fresh(&state->on, range);
    define(state, constant_truth(state, true), number_within(&state->on, number, range.low, range.high));
    return number;
}

static bounds range_of(const encoder *state, term_id id)
{
    return formula_term(state->graph, id)->range;
}

static bool holds_value(const encoder *state, size_t index)
{
    return range_of(state, state->graph->domains[index].term).integer;
}

/* The condition that a listed variable has its value number `at`. */
static Z3_ast has_index(const encoder *state, size_t index, uint32_t at)
{
    const variable *entry = &state->graph->system->variables[index];
    return equals(state, state->variables[index], holds_value(state, index) ? entry->values[at].integer : at);
}

static int by_value(const void *left, const void *right)
{
    value a = ((const choice *)left)->item, b = ((const choice *)right)->item;
    if (a.kind != b.kind)
        return THREE_WAY(a.kind, b.kind);
    return a.kind == VALUE_STRING ? strcmp(a.string, b.string) : THREE_WAY(a.integer, b.integer);
}

/* The pairs' conditions must be exclusive and complete. */
static ktune_status set_choices(encoder *state, term_id id, choice_list *from)
{
    size_t count = from->pairs.count;
    const choice *pairs = from->pairs.items;
    array_sort(from->pairs.items, count, sizeof *pairs, by_value);
    choice *choices = ARENA_NEW(&state->memory, choice, count);
    Z3_ast *conditions = ARENA_NEW(&state->memory, Z3_ast, count);
    if (!choices || !conditions)
        return KTUNE_NO_MEMORY;
    Z3_ast never = constant_truth(state, false), falsity = never;
    encoded result = {.divides_by_zero = never, .errs = never, .choices = choices};
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && by_value(&pairs[first], &pairs[end]) == 0; end++)
            conditions[end] = pairs[end].when;
        value item = pairs[first].item;
        Z3_ast when = end - first == count
                          ? constant_truth(state, true)
                          : Z3_mk_or(state->on.z3, (unsigned)(end - first), conditions + first);
        choices[result.choice_count++] = (choice){item, when};
        if (value_is_error(item))
            result.errs = either(state, result.errs, when);
        else if (item.kind == VALUE_FAULT)
            result.divides_by_zero = either(state, result.divides_by_zero, when);
        else if (!value_is_true(item))
            falsity = either(state, falsity, when);
    }
    result.truth = negation(state, falsity);
    state->terms.items[id] = result;
    return KTUNE_OK;
}

/* One pair for each assignment of the variables in `rest`. */
static ktune_status tabulate(encoder *state, term_id id, uint64_t rest, Z3_ast when, witness *point,
                             choice_list *into)
{
    if (!rest)
        return ARRAY_PUSH(&into->pairs, (choice){formula_evaluate(state->graph, id, point), when});
    size_t index = (size_t)__builtin_ctzll(rest);
    const domain *left = &state->graph->domains[index];
    for (uint32_t i = 0; i < left->count; i++) {
        point->at[index] = left->indices[i];
        TRY(tabulate(state, id, rest & (rest - 1),
                     both(state, when, has_index(state, index, left->indices[i])), point, into));
    }
    return KTUNE_OK;
}

/* One pair for each combination of the operands' choices. */
static ktune_status combine(encoder *state, const term *node, uint32_t next, Z3_ast when, value *operands,
                            choice_list *into)
{
    if (next >= MINIMUM(node->count, COUNT_OF(node->operands)))
        return ARRAY_PUSH(&into->pairs,
                          (choice){value_apply(node->op, operands[0], operands[1], operands[2]), when});
    const encoded *operand = &state->terms.items[node->operands[next]];
    for (uint32_t i = 0; i < operand->choice_count; i++) {
        operands[next] = operand->choices[i].item;
        TRY(combine(state, node, next + 1, both(state, when, operand->choices[i].when), operands, into));
    }
    return KTUNE_OK;
}

/* How many assignments its variables have; 0 if one is a range. */
static double assignments_of(const encoder *state, const term *node)
{
    double count = 1;
    EACH_BIT (index, node->variables)
        count *= state->graph->system->variables[index].values ? state->graph->domains[index].count : 0;
    return count;
}

static ktune_status try_choices(encoder *state, term_id id)
{
    const term *node = formula_term(state->graph, id);
    double combinations = node->count ? 1 : 0, assignments = assignments_of(state, node);
    for (uint32_t i = 0; i < node->count; i++)
        combinations *= state->terms.items[node->operands[i]].choice_count;
    double most = node->op == OP_VARIABLE && node->range.integer ? MAX_SPLITS : MAX_COMBINATIONS;
    bool only_way = node->op == OP_TABLE || (node->op == OP_VARIABLE && !node->range.integer);

    choice_list into = {0};
    witness point;
    value operands[3] = {{0}};
    ktune_status status = KTUNE_OK;
    if (combinations > 0 && combinations <= MAX_COMBINATIONS)
        status = combine(state, node, 0, constant_truth(state, true), operands, &into);
    else if (only_way || (assignments > 0 && assignments <= most && (!node->count || !node->range.integer)))
        status = tabulate(state, id, node->variables, constant_truth(state, true), &point, &into);
    if (!status && into.pairs.count)
        status = set_choices(state, id, &into);
    free(into.pairs.items);
    return status;
}

static smt_number number_of(encoder *state, term_id id)
{
    const term *node = formula_term(state->graph, id);
    encoded *entry = &state->terms.items[id];
    if (entry->number.ast)
        return entry->number;
    if (node->op == OP_VARIABLE) {
        entry->number = state->variables[node->variable];
    } else if (node->op == OP_CONSTANT) {
        entry->number = number_constant(&state->on, node->range.low);
    } else if (node->range.boolean) {
        entry->number = number_select(&state->on, entry->truth, number_constant(&state->on, 1),
                                      number_constant(&state->on, 0));
    } else {
        entry->number = fresh_within(state, node->range);
        for (uint32_t i = 0; i < entry->choice_count; i++) {
            value item = entry->choices[i].item;
            /* Choices can hold combinations that never occur, and those may lie outside the bounds. */
            if (value_is_integer(item))
                define(state, entry->choices[i].when, equals(state, entry->number, item.integer));
        }
    }
    return entry->number;
}

/* `a op constant`, with the operators that have no counterpart in Z3 spelled out. */
static smt_number apply_with_constant(const encoder *state, operation op, smt_number a, int64_t constant)
{
    const arithmetic *on = &state->on;
    if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT) {
        if (constant < 0 || constant > 62)
            return (smt_number){0};
        return number_apply(on, op == OP_SHIFT_LEFT ? OP_MULTIPLY : OP_FLOOR_DIVIDE, a,
                            number_constant(on, (int64_t)1 << constant));
    }
    if (op == OP_POWER) {
        smt_number result = number_constant(on, 1);
        for (int64_t i = 0; i < constant && constant <= 4; i++)
            result = number_apply(on, OP_MULTIPLY, result, a);
        return constant >= 0 && constant <= 4 ? result : (smt_number){0};
    }
    if (op == OP_BIT_AND && constant >= 0 && constant < INT64_MAX && !(constant & (constant + 1)))
        return number_apply(on, OP_MODULO, a, number_constant(on, constant + 1));
    return number_apply(on, op, a, number_constant(on, constant));
}

/* One case for each choice of the right operand, which keeps the arithmetic linear. */
static smt_number apply_by_cases(encoder *state, operation op, term_id left, term_id right)
{
    const encoded *split = &state->terms.items[right];
    smt_number result = {0};
    for (uint32_t i = 0; i < split->choice_count && split->choice_count <= MAX_SPLITS; i++) {
        value item = split->choices[i].item;
        if (!value_is_integer(item) || (operation_divides(op) && item.integer == 0))
            continue;
        smt_number one = apply_with_constant(state, op, number_of(state, left), item.integer);
        if (!one.ast)
            return one;
        result = result.ast ? number_select(&state->on, split->choices[i].when, one, result) : one;
    }
    return result;
}

static smt_number compute(encoder *state, const term *node)
{
    term_id a = node->operands[0], b = node->operands[node->count - 1];
    operation op = node->op;
    bool commutes = op == OP_MULTIPLY || op == OP_BIT_AND;
    if (commutes && !state->terms.items[b].choice_count) {
        a = b;
        b = node->operands[0];
    }
    smt_number result = {0};
    if (op == OP_POWER || op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT ||
        (!state->on.bits && (commutes || operation_divides(op))))
        result = apply_by_cases(state, op, a, b);
    if (result.ast)
        return result;
    smt_number left = number_of(state, a);
    return number_apply(&state->on, op, left, number_of(state, b));
}

/* `p / q` against an integer. Below 2^52, rounding the quotient cannot carry it across a whole number. */
static Z3_ast compare_quotient(encoder *state, const term *node)
{
    const arithmetic *on = &state->on;
    for (int side = 0; side < 2; side++) {
        const term *ratio = formula_term(state->graph, node->operands[side]);
        term_id other = node->operands[1 - side];
        if (ratio->op != OP_DIVIDE || !range_of(state, other).integer)
            continue;
        bounds p = range_of(state, ratio->operands[0]), q = range_of(state, ratio->operands[1]);
        if (!p.integer || !q.integer || q.low < 0 || MAXIMUM(p.high, q.high) >= 1LL << 52 ||
            p.low <= -(1LL << 52))
            continue;
        smt_number sides[2];
        sides[side] = number_of(state, ratio->operands[0]);
        term product = {.op = OP_MULTIPLY, .count = 2, .operands = {other, ratio->operands[1]}};
        sides[1 - side] = compute(state, &product);
        return number_compare(on, node->op, sides[0], sides[1]);
    }
    return NULL;
}

static Z3_ast membership(encoder *state, const term *node)
{
    const term *within = formula_term(state->graph, node->operands[1]);
    if (!range_of(state, node->operands[0]).integer || within->op != OP_CONSTANT ||
        within->constant.kind != VALUE_LIST || within->constant.list->count > MAX_COMBINATIONS)
        return NULL;
    Z3_ast found = constant_truth(state, false);
    for (size_t i = 0; i < within->constant.list->count; i++) {
        int64_t whole = 0;
        if (value_as_whole(value_item(within->constant.list, i), &whole))
            found = either(state, found, equals(state, number_of(state, node->operands[0]), whole));
    }
    return found;
}

/* and, or and if: the first operand picks one of two others. */
static encoded encode_branch(encoder *state, const term *node)
{
    Z3_context z3 = state->on.z3;
    term_id first = node->operands[0];
    term_id then = node->op == OP_OR ? first : node->operands[1];
    term_id otherwise = node->op == OP_AND ? first : node->operands[node->count - 1];
    encoded a = state->terms.items[first], b = state->terms.items[then], c = state->terms.items[otherwise];
    Z3_ast fine = negation(state, either(state, a.divides_by_zero, a.errs));
    Z3_ast left = both(state, fine, a.truth), right = both(state, fine, negation(state, a.truth));
    encoded result = {.truth = Z3_mk_ite(z3, a.truth, b.truth, c.truth)};
    result.divides_by_zero =
        either(state, a.divides_by_zero,
               either(state, both(state, left, b.divides_by_zero), both(state, right, c.divides_by_zero)));
    result.errs = either(state, a.errs, either(state, both(state, left, b.errs), both(state, right, c.errs)));
    if (node->range.integer && !node->range.boolean) {
        smt_number chosen = number_of(state, then);
        result.number = number_select(&state->on, a.truth, chosen, number_of(state, otherwise));
    }
    return result;
}

/* The first fault from the left is the term's. */
static void add_fault(const encoder *state, encoded *result, Z3_ast divides_by_zero, Z3_ast errs)
{
    Z3_ast fine = negation(state, either(state, result->divides_by_zero, result->errs));
    result->divides_by_zero = either(state, result->divides_by_zero, both(state, fine, divides_by_zero));
    result->errs =
        either(state, result->errs, both(state, both(state, fine, negation(state, divides_by_zero)), errs));
}

static encoded encode_operator(encoder *state, const term *node)
{
    Z3_ast never = constant_truth(state, false), zero = never, errs = never;
    encoded result = {.divides_by_zero = never, .errs = never};
    bool integers = node->count > 0, numbers = true;
    for (uint32_t i = 0; i < node->count; i++) {
        const encoded *operand = &state->terms.items[node->operands[i]];
        add_fault(state, &result, operand->divides_by_zero, operand->errs);
        integers = integers && range_of(state, node->operands[i]).integer;
        numbers = numbers && range_of(state, node->operands[i]).numeric;
    }
    if (operation_divides(node->op) && numbers)
        zero = negation(state, state->terms.items[node->operands[1]].truth);
    else if (node->range.may_divide_by_zero &&
             (operation_divides(node->op) || node->op == OP_POWER || node->op == OP_OPAQUE) &&
             !node->range.integer)
        zero = fresh_truth(state);

    if (node->op == OP_VARIABLE) {
        result.number = state->variables[node->variable];
    } else if (node->op == OP_NOT) {
        result.truth = negation(state, state->terms.items[node->operands[0]].truth);
    } else if (operation_is_comparison(node->op) && integers) {
        smt_number left = number_of(state, node->operands[0]);
        result.truth = number_compare(&state->on, node->op, left, number_of(state, node->operands[1]));
    } else if (operation_is_comparison(node->op) || node->op == OP_IN) {
        result.truth = node->op == OP_IN ? membership(state, node) : compare_quotient(state, node);
    } else if (integers && node->range.integer && (result.number = compute(state, node)).ast) {
        if (node->range.own_error)
            errs = negation(state, number_within(&state->on, result.number, INT64_MIN, INT64_MAX));
        result.number = number_narrow(&state->on, result.number, node->range);
    }
    if (result.number.ast)
        result.truth = negation(state, equals(state, result.number, 0));
    if (!result.truth) {
        result.unknown = true;
        result.truth = fresh_truth(state);
        errs = node->range.own_error ? fresh_truth(state) : never;
    }
    add_fault(state, &result, zero, errs);
    return result;
}

static ktune_status encode(encoder *state, term_id id)
{
    const term *node = formula_term(state->graph, id);
    if (state->terms.items[id].truth)
        return KTUNE_OK;
    for (uint32_t i = 0; i < node->count; i++)
        TRY(encode(state, node->operands[i]));
    TRY(try_choices(state, id));
    if (!state->terms.items[id].truth) {
        bool branches = node->op == OP_AND || node->op == OP_OR || node->op == OP_IF;
        encoded result = branches ? encode_branch(state, node) : encode_operator(state, node);
        state->terms.items[id] = result;
        if (result.unknown && node->range.integer)
            (void)number_of(state, id);
    }
    return KTUNE_OK;
}

ktune_status encode_term(encoder *state, term_id id, encoded *result)
{
    TRY(formula_status(state->graph));
    while (state->terms.count < state->graph->terms.count)
        TRY(ARRAY_PUSH(&state->terms, (encoded){0}));
    TRY(encode(state, id));
    *result = state->terms.items[id];
    return KTUNE_OK;
}

ktune_status encode_start(encoder *state)
{
    for (uint32_t index = 0; index < state->graph->system->variable_count; index++) {
        const variable *entry = &state->graph->system->variables[index];
        const domain *left = &state->graph->domains[index];
        bounds range =
            holds_value(state, index) ? range_of(state, left->term) : (bounds){.high = entry->count - 1};
        state->variables[index] = fresh_within(state, range);
        if (!entry->values || (uint64_t)range.high - (uint64_t)range.low == left->count - 1)
            continue;
        Z3_ast *options = ARENA_NEW(&state->memory, Z3_ast, left->count);
        if (!options)
            return KTUNE_NO_MEMORY;
        for (uint32_t i = 0; i < left->count; i++)
            options[i] = has_index(state, index, left->indices[i]);
        define(state, constant_truth(state, true), Z3_mk_or(state->on.z3, left->count, options));
    }
    return KTUNE_OK;
}

void encode_free(encoder *state)
{
    free(state->terms.items);
    arena_free(&state->memory);
}

ktune_status encode_read(const encoder *state, Z3_model model, witness *point)
{
    for (uint32_t index = 0; index < state->graph->system->variable_count; index++) {
        const variable *entry = &state->graph->system->variables[index];
        int64_t *number = &point->number[index];
        bool read = number_read(&state->on, model, state->variables[index], number);
        point->at[index] = entry->values && holds_value(state, index)
                               ? variable_find(entry, value_integer(*number))
                               : (uint32_t)*number;
        if (!read || (entry->values && point->at[index] >= entry->count))
            return FAIL(KTUNE_UNDECIDED, "Z3 gave no usable value for %s", entry->name);
    }
    return KTUNE_OK;
}

bool encode_correct(encoder *state, const witness *point)
{
    Z3_context z3 = state->on.z3;
    bool any = false;
    for (term_id id = 0; id < state->terms.count; id++) {
        const encoded *entry = &state->terms.items[id];
        if (!entry->unknown)
            continue;
        any = true;
        Z3_ast here = constant_truth(state, true);
        EACH_BIT (index, formula_term(state->graph, id)->variables) {
            bool listed = state->graph->system->variables[index].values != NULL;
            here = both(state, here,
                        listed ? has_index(state, index, point->at[index])
                               : equals(state, state->variables[index], point->number[index]));
        }
        value actual = formula_evaluate(state->graph, id, point);
        define(state, here, Z3_mk_eq(z3, entry->errs, constant_truth(state, value_is_error(actual))));
        define(state, here,
               Z3_mk_eq(z3, entry->divides_by_zero,
                        constant_truth(state, actual.kind == VALUE_FAULT && !value_is_error(actual))));
        define(state, here, Z3_mk_eq(z3, entry->truth, constant_truth(state, value_is_true(actual))));
        if (entry->number.ast && value_is_integer(actual))
            define(state, here, equals(state, entry->number, actual.integer));
    }
    return any;
}
