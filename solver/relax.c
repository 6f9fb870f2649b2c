#include "solver/relax.h"

enum { MAX_TERMS = 20000 }; /* multiplying sums out can double them at every step */

static bool is_natural(const formula *graph, term_id id)
{
    bounds range = formula_term(graph, id)->range;
    return range.integer && range.low >= 0;
}

static bool is_natural_sum(const formula *graph, term_id id)
{
    const term *node = formula_term(graph, id);
    return node->op == OP_ADD && is_natural(graph, node->operands[0]) && is_natural(graph, node->operands[1]);
}

/* Z3 sees that a constraint bounds a product only where the same product appears. */
static term_id multiply_out(formula *graph, term_id a, term_id b)
{
    term_id sum = is_natural_sum(graph, a) ? a : b, factor = sum == a ? b : a;
    /* A factor of zero would hide an overflow of the sum. */
    if (!is_natural_sum(graph, sum) || formula_term(graph, factor)->range.low < 1 ||
        graph->terms.count > MAX_TERMS)
        return formula_binary(graph, OP_MULTIPLY, a, b);
    term_id first = multiply_out(graph, formula_term(graph, sum)->operands[0], factor);
    return formula_binary(graph, OP_ADD, first,
                          multiply_out(graph, formula_term(graph, sum)->operands[1], factor));
}

static term_id number(formula *graph, int64_t constant)
{
    return formula_constant(graph, value_integer(constant));
}

/* A term that is never below `id`, and that faults wherever `id` does. */
static term_id upper_bound(formula *graph, term_id id, uint64_t ranges)
{
    const term node = *formula_term(graph, id);
    if (!(node.variables & ranges))
        return bounds_safe(node.range) ? number(graph, node.range.high) : id;
    term_id a = node.operands[0], b = node.operands[1];
    if (node.count != 2 || !is_natural(graph, a) || !is_natural(graph, b))
        return id;
    const term right = *formula_term(graph, b);
    bool tile = !(right.variables & ranges) && bounds_safe(right.range) && right.range.low > 0;
    if (node.op == OP_ADD || node.op == OP_MULTIPLY) {
        const term left = *formula_term(graph, a);
        if (node.op == OP_MULTIPLY && tile && left.op == OP_CEIL_DIVIDE && left.operands[1] == b)
            return upper_bound(graph, formula_binary(graph, OP_ROUND_UP, left.operands[0], b), ranges);
        a = upper_bound(graph, a, ranges);
        b = upper_bound(graph, b, ranges);
        return node.op == OP_ADD ? formula_binary(graph, OP_ADD, a, b) : multiply_out(graph, a, b);
    }
    if (tile && node.op == OP_ROUND_UP)
        return formula_binary(graph, OP_ADD, upper_bound(graph, a, ranges),
                              number(graph, right.range.high - 1));
    if (tile && (node.op == OP_CEIL_DIVIDE || node.op == OP_FLOOR_DIVIDE))
        return upper_bound(graph, a, ranges);
    return id;
}

term_id relax_claim(formula *graph, term_id claim, uint64_t ranges)
{
    const term node = *formula_term(graph, claim);
    term_id sides[] = {node.operands[0], node.operands[1]};
    if (node.op == OP_AND) {
        sides[0] = relax_claim(graph, sides[0], ranges);
        sides[1] = relax_claim(graph, sides[1], ranges);
    } else if (node.op >= OP_LESS && node.op <= OP_GREATER_EQUAL) {
        int smaller = node.op >= OP_GREATER;
        sides[smaller] = upper_bound(graph, sides[smaller], ranges);
    } else {
        return claim;
    }
    return formula_binary(graph, node.op, sides[0], sides[1]);
}
