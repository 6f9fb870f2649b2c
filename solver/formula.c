#include "solver/formula.h"

#include <stdlib.h>

term_id formula_add(formula *graph, term fresh)
{
    uint64_t payload = fresh.op == OP_OPAQUE ? (uintptr_t)fresh.tree : (uint64_t)fresh.constant.integer;
    uint32_t key[FORMULA_KEY_WORDS] = {fresh.op | fresh.constant.kind << 8 | fresh.variable << 16,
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
    return formula_add(graph,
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
    return formula_add(graph, fresh);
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
    return formula_add(graph, fresh);
}

term_id formula_is(formula *graph, uint32_t index, const witness *point)
{
    term_id wanted = formula_constant(graph, witness_value(graph->system, point, index));
    return formula_binary(graph, OP_EQUAL, graph->domains[index].term, wanted);
}

value formula_run_opaque(formula *graph, const term *opaque)
{
    value outcome = evaluate(&graph->trees, opaque->tree);
    /* Only the root of a condition can yield these, and there only the truth counts. */
    return outcome.kind == VALUE_STRING || outcome.kind == VALUE_LIST ? value_boolean(value_is_true(outcome))
                                                                      : outcome;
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
