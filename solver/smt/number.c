#include "solver/smt/number.h"

#include "base/array.h"

static unsigned width_of(int64_t number)
{
    uint64_t magnitude = (uint64_t)(number < 0 ? ~number : number);
    return magnitude ? 65 - (unsigned)__builtin_clzll(magnitude) : 1;
}

static Z3_sort sort_of(const arithmetic *on, unsigned width)
{
    return on->bits ? Z3_mk_bv_sort(on->z3, width) : Z3_mk_int_sort(on->z3);
}

static Z3_ast resized(const arithmetic *on, smt_number number, unsigned width)
{
    if (!on->bits || width == number.width)
        return number.ast;
    if (width < number.width)
        return Z3_mk_extract(on->z3, width - 1, 0, number.ast);
    return (number.natural ? Z3_mk_zero_ext : Z3_mk_sign_ext)(on->z3, width - number.width, number.ast);
}

smt_number number_constant(const arithmetic *on, int64_t constant)
{
    return (smt_number){Z3_mk_int64(on->z3, constant, sort_of(on, width_of(constant))), width_of(constant),
                        constant >= 0};
}

smt_number number_fresh(const arithmetic *on, bounds range)
{
    unsigned width = MAXIMUM(width_of(range.low), width_of(range.high));
    if (!on->bits || range.low < 0 || width == 1)
        return (smt_number){Z3_mk_fresh_const(on->z3, "x", sort_of(on, width)), width,
                            !on->bits && range.low >= 0};
    return (smt_number){Z3_mk_zero_ext(on->z3, 1, Z3_mk_fresh_const(on->z3, "x", sort_of(on, width - 1))),
                        width, true};
}

smt_number number_narrow(const arithmetic *on, smt_number number, bounds range)
{
    unsigned width = MAXIMUM(width_of(range.low), width_of(range.high));
    return (smt_number){resized(on, number, width), width, range.low >= 0};
}

smt_number number_select(const arithmetic *on, Z3_ast condition, smt_number then, smt_number otherwise)
{
    unsigned width = MAXIMUM(then.width, otherwise.width);
    return (smt_number){Z3_mk_ite(on->z3, condition, resized(on, then, width), resized(on, otherwise, width)),
                        width, then.natural && otherwise.natural};
}

Z3_ast number_compare(const arithmetic *on, operation op, smt_number a, smt_number b)
{
    unsigned width = MAXIMUM(a.width, b.width);
    Z3_ast x = resized(on, a, width), y = resized(on, b, width);
    Z3_ast (*less)(Z3_context, Z3_ast, Z3_ast) = on->bits ? Z3_mk_bvslt : Z3_mk_lt;
    Z3_ast test = NULL;
    if (op == OP_EQUAL || op == OP_NOT_EQUAL)
        test = Z3_mk_eq(on->z3, x, y);
    else if (op == OP_LESS || op == OP_GREATER_EQUAL)
        test = less(on->z3, x, y);
    else
        test = less(on->z3, y, x);
    return op == OP_EQUAL || op == OP_LESS || op == OP_GREATER ? test : Z3_mk_not(on->z3, test);
}

Z3_ast number_within(const arithmetic *on, smt_number number, int64_t low, int64_t high)
{
    return Z3_mk_and(on->z3, 2,
                     (Z3_ast[]){number_compare(on, OP_GREATER_EQUAL, number, number_constant(on, low)),
                                number_compare(on, OP_LESS_EQUAL, number, number_constant(on, high))});
}

static Z3_ast on_bits(Z3_context z3, operation op, Z3_ast x, Z3_ast y, bool natural)
{
    switch (op) {
    case OP_ADD:
        return Z3_mk_bvadd(z3, x, y);
    case OP_SUBTRACT:
        return Z3_mk_bvsub(z3, x, y);
    case OP_MULTIPLY:
        return Z3_mk_bvmul(z3, x, y);
    case OP_MODULO:
        return natural ? Z3_mk_bvurem(z3, x, y) : Z3_mk_bvsmod(z3, x, y);
    case OP_FLOOR_DIVIDE:
        return natural ? Z3_mk_bvudiv(z3, x, y)
                       : Z3_mk_bvsdiv(z3, Z3_mk_bvsub(z3, x, Z3_mk_bvsmod(z3, x, y)), y);
    case OP_BIT_AND:
        return Z3_mk_bvand(z3, x, y);
    case OP_BIT_OR:
        return Z3_mk_bvor(z3, x, y);
    case OP_BIT_XOR:
        return Z3_mk_bvxor(z3, x, y);
    default:
        return NULL;
    }
}

static Z3_ast on_integers(Z3_context z3, operation op, Z3_ast x, Z3_ast y, bool natural_divisor)
{
    Z3_ast pair[] = {x, y};
    if (op == OP_ADD)
        return Z3_mk_add(z3, 2, pair);
    if (op == OP_SUBTRACT)
        return Z3_mk_sub(z3, 2, pair);
    if (op == OP_MULTIPLY)
        return Z3_mk_mul(z3, 2, pair);
    if (op != OP_FLOOR_DIVIDE && op != OP_MODULO)
        return NULL;
    /* Z3's division is Euclidean, which matches Python's only for a positive divisor. */
    Z3_ast (*divide)(Z3_context, Z3_ast, Z3_ast) = op == OP_MODULO ? Z3_mk_mod : Z3_mk_div;
    if (natural_divisor)
        return divide(z3, x, y);
    Z3_ast mirrored = divide(z3, Z3_mk_unary_minus(z3, x), Z3_mk_unary_minus(z3, y));
    Z3_ast positive = Z3_mk_gt(z3, y, Z3_mk_int(z3, 0, Z3_mk_int_sort(z3)));
    return Z3_mk_ite(z3, positive, divide(z3, x, y),
                     op == OP_MODULO ? Z3_mk_unary_minus(z3, mirrored) : mirrored);
}

static smt_number primitive(const arithmetic *on, operation op, smt_number a, smt_number b)
{
    bool natural = a.natural && b.natural;
    unsigned width = op == OP_MULTIPLY
                         ? a.width + b.width
                         : MAXIMUM(a.width, b.width) + (natural && operation_divides(op) ? 0 : 1);
    Z3_ast x = resized(on, a, width), y = resized(on, b, width);
    return (smt_number){on->bits ? on_bits(on->z3, op, x, y, natural)
                                 : on_integers(on->z3, op, x, y, b.natural),
                        width, natural && op != OP_SUBTRACT};
}

smt_number number_apply(const arithmetic *on, operation op, smt_number a, smt_number b)
{
    smt_number zero = number_constant(on, 0);
    switch (op) {
    case OP_PLUS:
    case OP_INT:
    case OP_FLOOR:
    case OP_CEIL:
        return a;
    case OP_NEGATE:
        return primitive(on, OP_SUBTRACT, zero, a);
    case OP_INVERT:
        return primitive(on, OP_SUBTRACT, number_constant(on, -1), a);
    case OP_ABS:
        return number_apply(on, OP_MAX, a, primitive(on, OP_SUBTRACT, zero, a));
    case OP_MIN:
    case OP_MAX:
        return number_select(on, number_compare(on, op == OP_MIN ? OP_LESS : OP_GREATER, a, b), a, b);
    case OP_ROUND_UP:
        return primitive(on, OP_MULTIPLY, number_apply(on, OP_CEIL_DIVIDE, a, b), b);
    case OP_CEIL_DIVIDE:
        if (a.natural && b.natural) {
            smt_number padded =
                primitive(on, OP_SUBTRACT, primitive(on, OP_ADD, a, b), number_constant(on, 1));
            padded.natural = true; /* unless the divisor is zero */
            return primitive(on, OP_FLOOR_DIVIDE, padded, b);
        }
        return primitive(on, OP_SUBTRACT, zero,
                         primitive(on, OP_FLOOR_DIVIDE, primitive(on, OP_SUBTRACT, zero, a), b));
    default:
        return primitive(on, op, a, b);
    }
}

bool number_read(const arithmetic *on, Z3_model model, smt_number number, int64_t *result)
{
    Z3_ast found = NULL;
    uint64_t pattern = 0;
    if (!Z3_model_eval(on->z3, model, number.ast, true, &found))
        return false;
    if (!on->bits)
        return Z3_get_numeral_int64(on->z3, found, result);
    if (!Z3_get_numeral_uint64(on->z3, found, &pattern))
        return false;
    uint64_t sign = 1ULL << (number.width - 1);
    *result = (int64_t)((pattern ^ sign) - sign);
    return true;
}
