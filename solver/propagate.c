#include "solver/propagate.h"

#include <stdlib.h>

#include "solver/lower.h"

enum { MAX_ROUNDS = 8 };

uint32_t propagate_chain(const formula *graph, term_id id, operation op, term_id *links)
{
    uint32_t count = 1;
    links[0] = id;
    for (uint32_t i = 0; i < count && count < CHAIN_CAPACITY;) {
        const term *link = formula_term(graph, links[i]);
        if (link->op == op && bounds_safe(link->range)) {
            links[i] = link->operands[0];
            links[count++] = link->operands[1];
        } else {
            i++;
        }
    }
    return count;
}

/* The greatest or least that a safe integer term can be, as a term of the known variables. */
static term_id extreme(formula *graph, term_id id, uint64_t known, bool greatest)
{
    const term node = *formula_term(graph, id);
    if (!(node.variables & ~known))
        return id;
    if ((node.variables & known) && node.count == 2) {
        bounds a = formula_term(graph, node.operands[0])->range,
               b = formula_term(graph, node.operands[1])->range;
        bool rising = node.op == OP_ADD || node.op == OP_MIN || node.op == OP_MAX ||
                      (node.op == OP_MULTIPLY && a.low >= 0 && b.low >= 0);
        bool falling = node.op == OP_SUBTRACT ||
                       ((node.op == OP_FLOOR_DIVIDE || node.op == OP_CEIL_DIVIDE) && a.low >= 0 && b.low > 0);
        if (rising || falling) {
            term_id left = extreme(graph, node.operands[0], known, greatest);
            return formula_binary(graph, node.op, left,
                                  extreme(graph, node.operands[1], known, greatest == rising));
        }
    }
    return formula_constant(graph, value_integer(greatest ? node.range.high : node.range.low));
}

static term_id ordered(formula *graph, operation op, term_id small, term_id large, uint64_t known)
{
    term_id least = extreme(graph, small, known, false);
    return formula_binary(graph, op, least, extreme(graph, large, known, true));
}

static bool is_nonzero_constant(const formula *graph, term_id id)
{
    const term *node = formula_term(graph, id);
    return node->op == OP_CONSTANT && node->constant.kind == VALUE_INTEGER && node->constant.integer != 0;
}

/* If a product divides a constant, so do its known factors. The product itself may overflow: a factor that
 * does not divide rules the configuration out all the same. */
static term_id factors_divide(formula *graph, term_id product, term_id constant, uint64_t known)
{
    if (!is_nonzero_constant(graph, constant) || formula_term(graph, product)->op != OP_MULTIPLY)
        return TERM_TRUE;
    term_id links[CHAIN_CAPACITY], part = TERM_TRUE;
    uint32_t count = propagate_chain(graph, product, OP_MULTIPLY, links);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t variables = formula_term(graph, links[i])->variables;
        if (!(variables & ~known))
            part = part == TERM_TRUE ? links[i] : formula_binary(graph, OP_MULTIPLY, part, links[i]);
    }
    if (!bounds_safe(formula_term(graph, part)->range))
        return TERM_TRUE;
    term_id rest = formula_binary(graph, OP_MODULO, constant, part);
    term_id nonzero = formula_binary(graph, OP_NOT_EQUAL, part, TERM_FALSE);
    return formula_binary(graph, OP_AND, nonzero, formula_binary(graph, OP_EQUAL, rest, TERM_FALSE));
}

static term_id both(formula *graph, term_id a, term_id b)
{
    return b == TERM_TRUE ? a : formula_binary(graph, OP_AND, a, b);
}

static term_id implied_by_equality(formula *graph, term_id a, term_id b, uint64_t known)
{
    const term left = *formula_term(graph, a), right = *formula_term(graph, b);
    if (left.op == OP_MODULO && right.op == OP_CONSTANT && right.range.high == 0)
        return factors_divide(graph, left.operands[1], left.operands[0], known);
    term_id result = factors_divide(graph, a, b, known);
    result = both(graph, result, factors_divide(graph, b, a, known));
    result = both(graph, result, ordered(graph, OP_LESS_EQUAL, a, b, known));
    return both(graph, result, ordered(graph, OP_LESS_EQUAL, b, a, known));
}

term_id propagate_implied(formula *graph, term_id condition, uint64_t known)
{
    const term node = *formula_term(graph, condition);
    if (!(node.variables & ~known))
        return node.range.may_err ? TERM_TRUE : condition;
    if (!(node.variables & known) || node.count != 2 || !bounds_safe(node.range))
        return TERM_TRUE;
    term_id a = node.operands[0], b = node.operands[1];
    if (node.op == OP_AND || node.op == OP_OR) {
        term_id left = propagate_implied(graph, a, known), right = propagate_implied(graph, b, known);
        if (node.op == OP_AND)
            return both(graph, left, right);
        return right == TERM_TRUE ? TERM_TRUE : formula_binary(graph, OP_OR, left, right);
    }
    if (!formula_term(graph, a)->range.integer || !formula_term(graph, b)->range.integer)
        return TERM_TRUE;
    switch (node.op) {
    case OP_EQUAL:
        return implied_by_equality(graph, a, b, known);
    case OP_LESS:
    case OP_LESS_EQUAL:
        return ordered(graph, node.op, a, b, known);
    case OP_GREATER:
        return ordered(graph, OP_LESS, b, a, known);
    case OP_GREATER_EQUAL:
        return ordered(graph, OP_LESS_EQUAL, b, a, known);
    default:
        return TERM_TRUE;
    }
}

term_id propagate_strengthen(formula *graph, term_id condition)
{
    term_id result = condition;
    EACH_BIT (index, formula_term(graph, condition)->variables)
        if (graph->system->variables[index].values)
            result = both(graph, result, propagate_implied(graph, condition, 1ULL << index));
    return result;
}

/* Keeps the values for which `test`, a term of this one variable, is true or errs. */
static bool filter_domain(formula *graph, uint32_t index, term_id test)
{
    domain *left = &graph->domains[index];
    witness point;
    uint32_t kept = 0, before = left->count;
    value outcome = {0};
    for (uint32_t i = 0; i < before; i++) {
        point.at[index] = left->indices[i];
        /* Each further value could cost the whole limit again, and keeping one is always safe. */
        if (!value_is_over_limit(outcome))
            outcome = formula_evaluate(graph, test, &point);
        if (value_is_true(outcome) || value_is_error(outcome))
            left->indices[kept++] = left->indices[i];
    }
    left->count = kept;
    return kept < before;
}

static ktune_status propagate_once(formula *graph, term_list *conjuncts, bool *changed, bool *empty)
{
    for (uint32_t i = 0; i < graph->system->constraint_count; i++)
        TRY(formula_conjuncts(graph, graph->constraints[i], conjuncts));
    for (size_t i = 0; i < conjuncts->count && !*empty; i++) {
        term_id condition = conjuncts->items[i];
        uint64_t variables = formula_term(graph, condition)->variables;
        EACH_BIT (index, variables) {
            if (!graph->system->variables[index].values)
                continue;
            term_id test =
                variables == 1ULL << index ? condition : propagate_implied(graph, condition, 1ULL << index);
            TRY(formula_status(graph));
            if (test != TERM_TRUE && filter_domain(graph, (uint32_t)index, test))
                *changed = true;
            *empty = *empty || graph->domains[index].count == 0;
        }
    }
    return KTUNE_OK;
}

ktune_status propagate_domains(formula *graph, bool *empty)
{
    term_list conjuncts = {0};
    ktune_status status = KTUNE_OK;
    *empty = false;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        bool changed = false;
        conjuncts.count = 0;
        if ((status = propagate_once(graph, &conjuncts, &changed, empty)) || !changed || *empty)
            break;
        if ((status = formula_rebuild(graph)))
            break;
    }
    free(conjuncts.items);
    return status;
}
