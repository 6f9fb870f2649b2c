#include "solver/relax.h"

enum { MAX_TERMS = 20000 }; /* multiplying sums out can double them at every step */
enum { MAX_FACTS = 16, MAX_FACTORS = 16 };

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

/* A term with the same remainder, in which only remainders are multiplied. */
static term_id reduce_factors(formula *graph, term_id id, term_id divisor, uint64_t ranges)
{
    const term node = *formula_term(graph, id);
    if (!(node.variables & ranges) || !node.range.integer || node.op < OP_ADD || node.op > OP_MULTIPLY ||
        graph->terms.count > MAX_TERMS)
        return id;
    term_id sides[2];
    bool is_product = node.op == OP_MULTIPLY;
    for (int i = 0; i < 2; i++) {
        sides[i] = reduce_factors(graph, node.operands[i], divisor, ranges);
        is_product &= (formula_term(graph, sides[i])->variables & ranges) != 0;
    }
    for (int i = 0; i < 2 && is_product; i++)
        sides[i] = formula_binary(graph, OP_MODULO, sides[i], divisor);
    return formula_binary(graph, node.op, sides[0], sides[1]);
}

typedef struct factors {
    term_id items[MAX_FACTORS];
    size_t count;
} factors;

/* With `of_rounding`, round_up(m, T) has the factor T. False if there are too many. */
static bool list_factors(const formula *graph, term_id id, bool of_rounding, factors *list)
{
    const term *node = formula_term(graph, id);
    if (node->op == OP_MULTIPLY)
        return list_factors(graph, node->operands[0], of_rounding, list) &&
               list_factors(graph, node->operands[1], of_rounding, list);
    if (node->op == OP_ROUND_UP && of_rounding)
        return list_factors(graph, node->operands[1], false, list);
    if (list->count == MAX_FACTORS)
        return false;
    list->items[list->count++] = id;
    return true;
}

static bool has_factors(const formula *graph, term_id product, term_id divisor)
{
    factors own = {0}, wanted = {0};
    if (!list_factors(graph, product, true, &own) || !list_factors(graph, divisor, false, &wanted))
        return false;
    for (size_t i = 0; i < wanted.count; i++) {
        size_t at = 0;
        while (at < own.count && own.items[at] != wanted.items[i])
            at++;
        if (at == own.count)
            return false;
        own.items[at] = own.items[--own.count];
    }
    return true;
}

ktune_status relax_list_remainders(formula *graph, term_id id, uint64_t ranges, term_list *facts)
{
    const term node = *formula_term(graph, id);
    if (!(node.variables & ranges) || facts->count >= MAX_FACTS)
        return KTUNE_OK;
    for (uint32_t i = 0; i < node.count; i++)
        TRY(relax_list_remainders(graph, node.operands[i], ranges, facts));
    term_id dividend = node.operands[0], divisor = node.operands[1];
    const term right = *formula_term(graph, divisor);
    if (!operation_divides(node.op) || !node.range.integer || !bounds_safe(right.range) ||
        right.range.low < 1 || formula_term(graph, dividend)->range.may_divide_by_zero)
        return KTUNE_OK;
    term_id reduced = has_factors(graph, dividend, divisor) ? number(graph, 0)
                      : right.variables & ranges            ? dividend
                                                 : reduce_factors(graph, dividend, divisor, ranges);
    if (reduced == dividend)
        return KTUNE_OK;
    term_id remainder = formula_binary(graph, OP_MODULO, dividend, divisor);
    return ARRAY_PUSH(facts, formula_binary(graph, OP_EQUAL, remainder,
                                            formula_binary(graph, OP_MODULO, reduced, divisor)));
}
