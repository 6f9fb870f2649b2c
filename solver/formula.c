#include "solver/formula.h"

#include <stdlib.h>
#include <string.h>

#include "solver/fraction.h"

/* What lower() returns for a tree whose value may be a list or a computed string. */
#define NO_TERM UINT32_MAX

enum { KEY_WORDS = 6 };

static term_id add_term(formula *graph, term fresh)
{
    uint64_t payload = fresh.op == OP_OPAQUE ? (uintptr_t)fresh.tree : (uint64_t)fresh.constant.integer;
    uint32_t key[KEY_WORDS] = {fresh.op | fresh.constant.kind << 8 | fresh.variable << 16,
                               fresh.operands[0],
                               fresh.operands[1],
                               fresh.operands[2],
                               (uint32_t)payload,
                               (uint32_t)(payload >> 32)};
    term_id id = TERM_FALSE;
    if (graph->failed || ARRAY_RESERVE(&graph->terms, graph->terms.count + 1) ||
        keyset_add(&graph->shared, key, &id)) {
        graph->failed = true;
        return TERM_FALSE;
    }
    if (id == graph->terms.count)
        graph->terms.items[graph->terms.count++] = fresh;
    return id;
}

term_id formula_constant(formula *graph, value constant)
{
    if (constant.kind == VALUE_FAULT && constant.integer == FAULT_MEMORY)
        graph->failed = true;
    return add_term(graph,
                    (term){.op = OP_CONSTANT, .constant = constant, .range = bounds_of_value(constant)});
}

static uint32_t operand_count(operation op)
{
    if (operation_is_unary(op))
        return 1;
    return op == OP_IF ? 3 : 2;
}

term_id formula_make(formula *graph, operation op, term_id a, term_id b, term_id c)
{
    uint32_t count = operand_count(op);
    b = count > 1 ? b : TERM_FALSE;
    c = count > 2 ? c : TERM_FALSE;
    const term *x = formula_term(graph, a), *y = formula_term(graph, b), *z = formula_term(graph, c);
    if (x->op == OP_CONSTANT && x->constant.kind != VALUE_FAULT) {
        bool truth = value_is_true(x->constant);
        if (op == OP_IF)
            return truth ? b : c;
        if (op == OP_AND || op == OP_OR)
            return truth == (op == OP_AND) ? b : a;
    }
    if (x->op == OP_CONSTANT &&
        (x->constant.kind == VALUE_FAULT || (y->op == OP_CONSTANT && z->op == OP_CONSTANT)))
        return formula_constant(graph, value_apply(op, x->constant, y->constant, z->constant));

    term fresh = {.op = op,
                  .count = count,
                  .operands = {a, b, c},
                  .variables = x->variables | y->variables | z->variables};
    fresh.range = bounds_apply(op, x->range, y->range, z->range);
    if (op == OP_IN && y->op == OP_CONSTANT && y->constant.kind == VALUE_LIST) {
        fresh.range.own_error = false;
        fresh.range.may_err = x->range.may_err;
    }
    if (fresh.range.boolean && bounds_safe(fresh.range) && fresh.range.low == fresh.range.high)
        return fresh.range.low ? TERM_TRUE : TERM_FALSE;
    if (op == OP_OR && b == TERM_TRUE && x->range.boolean && bounds_safe(x->range))
        return TERM_TRUE;
    if (op == OP_IF && b == c && !x->range.may_err && !x->range.may_divide_by_zero)
        return b;
    return add_term(graph, fresh);
}

term_id formula_binary(formula *graph, operation op, term_id a, term_id b)
{
    return formula_make(graph, op, a, b, TERM_FALSE);
}

term_id formula_table(formula *graph, uint32_t index, const uint32_t *entries)
{
    uint32_t count = graph->system->variables[index].count;
    value_list *list = ARENA_NEW(&graph->memory, value_list, 1);
    value *items = ARENA_NEW(&graph->memory, value, count);
    if (!list || !items)
        return formula_constant(graph, value_fault(FAULT_MEMORY));
    *list = (value_list){.count = count, .items = items};
    term fresh = {
        .op = OP_TABLE, .variable = index, .constant = value_of_list(list), .variables = 1ULL << index};
    fresh.range = bounds_of_value(value_integer(0));
    for (uint32_t i = 0; i < count; i++) {
        items[i] = value_integer(entries[i]);
        fresh.range = bounds_union(fresh.range, bounds_of_value(items[i]));
    }
    return add_term(graph, fresh);
}

term_id formula_is(formula *graph, uint32_t index, const witness *point)
{
    term_id wanted = formula_constant(graph, witness_value(graph->system, point, index));
    return formula_binary(graph, OP_EQUAL, graph->domains[index].term, wanted);
}

static uint32_t variable_in_slot(const formula *graph, uint32_t slot)
{
    for (uint32_t i = 0; i < graph->system->variable_count; i++)
        if (graph->system->variables[i].slot == slot)
            return i;
    return ANY_VALUE;
}

static uint64_t variables_of(const formula *graph, const expr *tree)
{
    if (tree->op == OP_VARIABLE) {
        uint32_t index = variable_in_slot(graph, tree->slot);
        return index == ANY_VALUE ? 0 : formula_term(graph, graph->domains[index].term)->variables;
    }
    uint64_t found = 0;
    for (uint32_t i = 0; i < tree->count; i++)
        found |= variables_of(graph, tree->operands[i]);
    return found;
}

value formula_run_opaque(formula *graph, const term *opaque)
{
    value outcome = evaluate(&graph->trees, opaque->tree);
    /* Only the root of a condition can yield these, and there only the truth counts. */
    return outcome.kind == VALUE_STRING || outcome.kind == VALUE_LIST ? value_boolean(value_is_true(outcome))
                                                                      : outcome;
}

/* Hands a whole tree to the evaluator: now if it is constant, else at every use. */
static term_id lower_whole(formula *graph, const expr *tree, bool root)
{
    uint64_t variables = variables_of(graph, tree);
    if (!variables) {
        value outcome = evaluate(&graph->trees, tree);
        graph->may_be_costly |= value_is_over_limit(outcome);
        if (outcome.kind != VALUE_LIST || outcome.list->items)
            return formula_constant(graph, value_keep(&graph->memory, outcome));
        outcome.list =
            arena_copy(&graph->memory, outcome.list, sizeof *outcome.list); /* a range is not expanded */
        return formula_constant(graph, outcome.list ? outcome : value_fault(FAULT_MEMORY));
    }
    operation op = tree->op;
    bool composite = op == OP_ADD || op == OP_MULTIPLY || op == OP_MIN || op == OP_MAX || op == OP_MIN_OF ||
                     op == OP_MAX_OF || (op >= OP_INDEX && op <= OP_TO_LIST);
    if (composite && !root)
        return NO_TERM;
    graph->may_be_costly = true;
    term fresh = {.op = OP_OPAQUE, .tree = tree, .variables = variables, .range = bounds_unknown()};
    fresh.range.numeric = true;
    return add_term(graph, fresh);
}

static term_id lower(formula *graph, const expr *tree, bool root)
{
    if (tree->op == OP_CONSTANT)
        return formula_constant(graph, tree->constant);
    if (tree->op == OP_VARIABLE) {
        uint32_t index = variable_in_slot(graph, tree->slot);
        return index == ANY_VALUE ? formula_constant(graph, graph->slots[tree->slot])
                                  : graph->domains[index].term;
    }
    if (tree->op > OP_IF)
        return lower_whole(graph, tree, root);
    term_id operands[3] = {TERM_FALSE, TERM_FALSE, TERM_FALSE};
    for (uint32_t i = 0; i < tree->count; i++) {
        operands[i] = lower(graph, tree->operands[i], false);
        bool joins = tree->op == OP_ADD || tree->op == OP_MULTIPLY;
        if (operands[i] == NO_TERM || (joins && !formula_term(graph, operands[i])->range.numeric))
            return lower_whole(graph, tree, root);
    }
    term_id in_integers = TERM_FALSE;
    return fraction_rewrite(graph, tree->op, operands[0], operands[1], &in_integers)
               ? in_integers
               : formula_make(graph, tree->op, operands[0], operands[1], operands[2]);
}

term_id formula_lower(formula *graph, const expr *tree)
{
    return lower(graph, tree, true);
}

static term_id variable_term(formula *graph, uint32_t index)
{
    const variable *entry = &graph->system->variables[index];
    const domain *left = &graph->domains[index];
    if (entry->values ? left->count == 1 : entry->low == entry->high) {
        graph->slots[entry->slot] =
            entry->values ? entry->values[left->indices[0]] : value_integer(entry->low);
        return formula_constant(graph, graph->slots[entry->slot]);
    }
    term fresh = {.op = OP_VARIABLE, .variable = index, .variables = 1ULL << index};
    fresh.range =
        bounds_union(bounds_of_value(value_integer(entry->low)), bounds_of_value(value_integer(entry->high)));
    for (uint32_t i = 0; entry->values && i < left->count; i++) {
        bounds one = bounds_of_value(entry->values[left->indices[i]]);
        fresh.range = i ? bounds_union(fresh.range, one) : one;
    }
    return add_term(graph, fresh);
}

/* A constraint could use up the step limit for every value, so look for such a constraint early. */
static ktune_status reject_costly(formula *graph)
{
    if (!graph->may_be_costly || graph->probed)
        return KTUNE_OK;
    graph->probed = true;
    return system_probe_limit(graph->system);
}

ktune_status formula_rebuild(formula *graph)
{
    graph->terms.count = 0;
    keyset_free(&graph->shared);
    formula_constant(graph, value_boolean(false));
    formula_constant(graph, value_boolean(true));
    TRY(formula_status(graph));
    for (uint32_t i = 0; i < graph->system->variable_count; i++)
        graph->domains[i].term = variable_term(graph, i);
    for (uint32_t i = 0; i < graph->system->constraint_count; i++) {
        graph->constraints[i] = formula_lower(graph, graph->system->constraints[i].condition);
        TRY(reject_costly(graph));
    }
    return formula_status(graph);
}

ktune_status formula_open(formula *graph, const constraint_system *system)
{
    *graph = (formula){.system = system, .shared.width = KEY_WORDS};
    graph->slots = system_copy_slots(system, &graph->memory);
    graph->trees.slots = graph->slots;
    graph->constraints = ARENA_NEW(&graph->memory, term_id, system->constraint_count);
    if (!graph->slots || !graph->constraints)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < system->variable_count; i++) {
        domain *left = &graph->domains[i];
        left->count = system->variables[i].count;
        if (!(left->indices = ARENA_NEW(&graph->memory, uint32_t, left->count)))
            return KTUNE_NO_MEMORY;
        for (uint32_t k = 0; k < left->count; k++)
            left->indices[k] = k;
    }
    return formula_rebuild(graph);
}

void formula_free(formula *graph)
{
    free(graph->terms.items);
    keyset_free(&graph->shared);
    evaluator_free(&graph->trees);
    arena_free(&graph->memory);
    *graph = (formula){0};
}

ktune_status formula_status(const formula *graph)
{
    return graph->failed ? FAIL_MEMORY() : KTUNE_OK;
}

ktune_status formula_conjuncts(formula *graph, term_id id, term_list *out)
{
    const term *whole = formula_term(graph, id);
    /* Where the left side can err, Python never reaches the right, so the two stay together. */
    if (whole->op == OP_AND && !formula_term(graph, whole->operands[0])->range.may_err) {
        TRY(formula_conjuncts(graph, whole->operands[0], out));
        return formula_conjuncts(graph, whole->operands[1], out);
    }
    return id == TERM_TRUE ? KTUNE_OK : ARRAY_PUSH(out, id);
}

value formula_evaluate(formula *graph, term_id id, const witness *point)
{
    const term *node = formula_term(graph, id);
    if (node->op == OP_CONSTANT)
        return node->constant;
    if (node->op == OP_VARIABLE)
        return witness_value(graph->system, point, node->variable);
    if (node->op == OP_TABLE)
        return node->constant.list->items[point->at[node->variable]];
    if (node->op == OP_OPAQUE) {
        EACH_BIT (index, node->variables)
            graph->slots[graph->system->variables[index].slot] = witness_value(graph->system, point, index);
        return formula_run_opaque(graph, node);
    }
    value operands[3] = {{0}};
    for (uint32_t i = 0; i < node->count; i++)
        operands[i] = formula_evaluate(graph, node->operands[i], point);
    return value_apply(node->op, operands[0], operands[1], operands[2]);
}
