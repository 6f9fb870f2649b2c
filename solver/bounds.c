#include "solver/bounds.h"

#include "base/array.h"

__extension__ typedef __int128 wide;

bounds bounds_of_value(value item)
{
    if (item.kind == VALUE_FAULT)
        return (bounds){.numeric = true,
                        .integer = true,
                        .may_divide_by_zero = !value_is_error(item),
                        .may_err = value_is_error(item)};
    int64_t number = value_is_integer(item) ? item.integer : 0;
    return (bounds){.numeric = value_is_number(item),
                    .integer = value_is_integer(item),
                    .boolean = item.kind == VALUE_BOOLEAN,
                    .low = number,
                    .high = number};
}

bounds bounds_unknown(void)
{
    return (bounds){.may_divide_by_zero = true, .may_err = true, .own_error = true};
}

bounds bounds_union(bounds a, bounds b)
{
    return (bounds){.numeric = a.numeric && b.numeric,
                    .integer = a.integer && b.integer,
                    .boolean = a.boolean && b.boolean,
                    .may_divide_by_zero = a.may_divide_by_zero || b.may_divide_by_zero,
                    .may_err = a.may_err || b.may_err,
                    .low = MINIMUM(a.low, b.low),
                    .high = MAXIMUM(a.high, b.high)};
}

static bounds between(wide low, wide high)
{
    return (bounds){.numeric = true,
                    .integer = true,
                    .own_error = low < INT64_MIN || high > INT64_MAX,
                    .low = (int64_t)MINIMUM(MAXIMUM(low, INT64_MIN), INT64_MAX),
                    .high = (int64_t)MAXIMUM(MINIMUM(high, INT64_MAX), INT64_MIN)};
}

static bounds truth(bool can_be_false, bool can_be_true)
{
    return (bounds){
        .numeric = true, .integer = true, .boolean = true, .low = !can_be_false, .high = can_be_true};
}

static wide largest_magnitude(bounds range)
{
    return MAXIMUM(-(wide)range.low, (wide)range.high);
}

static bounds product(bounds a, bounds b)
{
    wide p = (wide)a.low * b.low, q = (wide)a.low * b.high, r = (wide)a.high * b.low,
         s = (wide)a.high * b.high;
    return between(MINIMUM(MINIMUM(p, q), MINIMUM(r, s)), MAXIMUM(MAXIMUM(p, q), MAXIMUM(r, s)));
}

static bounds quotient(operation op, bounds a, bounds b)
{
    if (a.low < 0 || b.low < 0) {
        wide size = op == OP_MODULO ? largest_magnitude(b)
                                    : largest_magnitude(a) + (op == OP_ROUND_UP ? largest_magnitude(b) : 0);
        bounds result = between(op == OP_MODULO && b.low >= 0 ? 0 : -size, size);
        result.own_error = result.own_error && op != OP_MODULO;
        return result;
    }
    wide least = MAXIMUM(b.low, 1), most = MAXIMUM(b.high, 1);
    switch (op) {
    case OP_FLOOR_DIVIDE:
        return between(a.low / most, a.high / least);
    case OP_CEIL_DIVIDE:
        return between((a.low + most - 1) / most, (a.high + least - 1) / least);
    case OP_ROUND_UP:
        return between(a.low, a.high + most - 1);
    default:
        return between(0, MINIMUM(a.high, most - 1));
    }
}

static bounds comparison(operation op, bounds a, bounds b)
{
    bool less = a.low < b.high;
    bool greater = a.high > b.low;
    bool equal = a.low <= b.high && b.low <= a.high;
    switch (op) {
    case OP_EQUAL:
        return truth(less || greater, equal);
    case OP_NOT_EQUAL:
        return truth(equal, less || greater);
    case OP_LESS:
        return truth(equal || greater, less);
    case OP_LESS_EQUAL:
        return truth(greater, less || equal);
    case OP_GREATER:
        return truth(equal || less, greater);
    default:
        return truth(less, greater || equal);
    }
}

/* Shifts, and powers whose exponent is never negative. */
static bounds exponential(operation op, bounds a, bounds b)
{
    bounds result = between(MINIMUM(a.low, 0), MAXIMUM(a.high, 0));
    if (op != OP_SHIFT_RIGHT) {
        wide size = op == OP_POWER ? 1 : largest_magnitude(a);
        wide factor = op == OP_POWER ? MAXIMUM(largest_magnitude(a), 1) : 2;
        for (int64_t i = 0; i < MINIMUM(b.high, 64) && size <= INT64_MAX; i++)
            size *= factor;
        result = between(a.low < 0 ? -size : 0, size);
    }
    result.own_error = result.own_error || b.low < 0;
    return result;
}

static bounds bitwise(operation op, bounds a, bounds b)
{
    wide span = 1;
    while (span <= MAXIMUM(largest_magnitude(a), largest_magnitude(b)) && span <= INT64_MAX)
        span *= 2;
    if (op == OP_BIT_AND && a.low >= 0 && b.low >= 0)
        return between(0, MINIMUM(a.high, b.high));
    if (op == OP_BIT_AND && (a.low >= 0 || b.low >= 0))
        return between(0, a.low < 0 ? b.high : a.high);
    return between(a.low < 0 || b.low < 0 ? -span : 0, span - 1);
}

static bounds on_integers(operation op, bounds a, bounds b)
{
    switch (op) {
    case OP_NEGATE:
        return between(-(wide)a.high, -(wide)a.low);
    case OP_INVERT:
        return between(~a.high, ~a.low);
    case OP_ABS:
        return between(MAXIMUM(a.low, 0), largest_magnitude(a));
    case OP_PLUS:
    case OP_INT:
    case OP_FLOOR:
    case OP_CEIL:
        return between(a.low, a.high);
    case OP_ADD:
        return between((wide)a.low + b.low, (wide)a.high + b.high);
    case OP_SUBTRACT:
        return between((wide)a.low - b.high, (wide)a.high - b.low);
    case OP_MULTIPLY:
        return product(a, b);
    case OP_MIN:
        return between(MINIMUM(a.low, b.low), MINIMUM(a.high, b.high));
    case OP_MAX:
        return between(MAXIMUM(a.low, b.low), MAXIMUM(a.high, b.high));
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR:
        return bitwise(op, a, b);
    default:
        break;
    }
    if (operation_is_comparison(op))
        return comparison(op, a, b);
    if (operation_divides(op) && op != OP_DIVIDE)
        return quotient(op, a, b);
    if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT || (op == OP_POWER && b.low >= 0))
        return exponential(op, a, b);
    return (bounds){0};
}

static bounds on_anything(operation op, bounds a, bounds b)
{
    bool numbers = a.numeric && b.numeric;
    bounds result = {.numeric = numbers || (op != OP_MIN && op != OP_MAX && op != OP_INDEX),
                     .own_error = true};
    if (op == OP_INT || op == OP_FLOOR || op == OP_CEIL || op == OP_LEN)
        result = between((wide)INT64_MIN - 1, INT64_MAX);
    if (operation_is_comparison(op) || op == OP_IN) {
        result = truth(true, true);
        result.own_error = op == OP_IN || (!numbers && op != OP_EQUAL && op != OP_NOT_EQUAL);
    } else if (numbers &&
               (operation_divides(op) || op == OP_NEGATE || op == OP_PLUS || op == OP_ABS || op == OP_FLOAT ||
                op == OP_MIN || op == OP_MAX || (op >= OP_ADD && op <= OP_MULTIPLY))) {
        /* An operand that is only sometimes a real may still overflow as an integer. */
        result.own_error =
            op != OP_DIVIDE && op != OP_FLOAT && op != OP_MIN && op != OP_MAX && op != OP_MODULO;
    }
    return result;
}

bounds bounds_apply(operation op, bounds a, bounds b, bounds c)
{
    if (operation_is_unary(op))
        b = a;
    bounds result = {0};
    if (op == OP_IF) {
        b = result = bounds_union(b, c);
    } else if (op == OP_AND || op == OP_OR) {
        result = bounds_union(a, b);
    } else if (op == OP_NOT) {
        result = truth(!a.integer || a.low != 0 || a.high != 0, !a.integer || (a.low <= 0 && a.high >= 0));
    } else {
        if (a.integer && b.integer)
            result = on_integers(op, a, b);
        if (!result.integer)
            result = on_anything(op, a, b);
    }
    bounds divisor = op == OP_POWER ? a : b;
    bool divides = operation_divides(op) || (op == OP_POWER && !(b.integer && b.low >= 0));
    result.may_divide_by_zero = a.may_divide_by_zero || b.may_divide_by_zero ||
                                (divides && (!divisor.integer || (divisor.low <= 0 && divisor.high >= 0)));
    result.may_err = a.may_err || b.may_err || result.own_error;
    return result;
}
