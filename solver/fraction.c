#include "solver/fraction.h"

#include <math.h>

/* A quotient that is not whole lies at least 1 / denominator from a whole number. Below this numerator, the
 * rounding errors of that many divisions stay short of it. One that is whole is exact at every step. */
static const int64_t LARGEST_EXACT = (int64_t)1 << 50;
enum { MAX_DIVISIONS = 4 };

typedef struct fraction {
    term_id numerator, denominator;
} fraction;

static bool is_exact(const formula *graph, term_id id)
{
    bounds range = formula_term(graph, id)->range;
    return range.integer && !range.may_err && range.low >= -LARGEST_EXACT && range.high <= LARGEST_EXACT;
}

/* Also float(m), and 2.0. */
static bool as_whole(formula *graph, term_id id, term_id *whole)
{
    const term node = *formula_term(graph, id);
    bool is_round = node.op == OP_CONSTANT && node.constant.kind == VALUE_REAL &&
                    fabs(node.constant.real) <= (double)LARGEST_EXACT &&
                    node.constant.real == floor(node.constant.real);
    *whole = is_round              ? formula_constant(graph, value_integer((int64_t)node.constant.real))
             : node.op == OP_FLOAT ? node.operands[0]
                                   : id;
    return is_exact(graph, *whole);
}

static bool as_fraction(formula *graph, term_id id, int divisions, fraction *result)
{
    const term node = *formula_term(graph, id);
    term_id divisor = TERM_FALSE;
    if (node.op != OP_DIVIDE || !divisions || !as_whole(graph, node.operands[1], &divisor))
        return false;
    if (as_whole(graph, node.operands[0], &result->numerator))
        result->denominator = divisor;
    else if (as_fraction(graph, node.operands[0], divisions - 1, result))
        result->denominator = formula_binary(graph, OP_MULTIPLY, result->denominator, divisor);
    else
        return false;
    return is_exact(graph, result->denominator);
}

static term_id rounded(formula *graph, fraction exact, bool is_up)
{
    return formula_binary(graph, is_up ? OP_CEIL_DIVIDE : OP_FLOOR_DIVIDE, exact.numerator,
                          exact.denominator);
}

static term_id compared(formula *graph, operation op, fraction exact, term_id whole)
{
    if (op != OP_EQUAL && op != OP_NOT_EQUAL)
        return formula_binary(graph, op, rounded(graph, exact, op == OP_LESS_EQUAL || op == OP_GREATER),
                              whole);
    term_id below = formula_binary(graph, op, rounded(graph, exact, false), whole);
    return formula_binary(graph, op == OP_EQUAL ? OP_AND : OP_OR, below,
                          formula_binary(graph, op, rounded(graph, exact, true), whole));
}

bool fraction_rewrite(formula *graph, operation op, term_id a, term_id b, term_id *result)
{
    static const operation mirrored[] = {OP_EQUAL,         OP_NOT_EQUAL, OP_GREATER,
                                         OP_GREATER_EQUAL, OP_LESS,      OP_LESS_EQUAL};
    fraction exact;
    term_id whole = TERM_FALSE;
    if (operation_is_comparison(op) && as_fraction(graph, a, MAX_DIVISIONS, &exact) &&
        as_whole(graph, b, &whole)) {
        *result = compared(graph, op, exact, whole);
        return true;
    }
    if (operation_is_comparison(op) && as_fraction(graph, b, MAX_DIVISIONS, &exact) &&
        as_whole(graph, a, &whole)) {
        *result = compared(graph, mirrored[op - OP_EQUAL], exact, whole);
        return true;
    }
    if ((op != OP_CEIL && op != OP_FLOOR && op != OP_INT) || !as_fraction(graph, a, MAX_DIVISIONS, &exact))
        return false;
    /* int() rounds towards zero. */
    if (op == OP_INT && (formula_term(graph, exact.numerator)->range.low < 0 ||
                         formula_term(graph, exact.denominator)->range.low < 0))
        return false;
    *result = rounded(graph, exact, op == OP_CEIL);
    return true;
}
