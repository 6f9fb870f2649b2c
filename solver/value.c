#include "solver/value.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "base/number.h"

bool value_is_true(value item)
{
    switch (item.kind) {
    case VALUE_REAL:
        return item.real != 0;
    case VALUE_STRING:
        return item.string[0] != '\0';
    case VALUE_LIST:
        return item.list->count != 0;
    case VALUE_FAULT:
        return false;
    default:
        return item.integer != 0;
    }
}

/* Holds every 64-bit integer exactly, as Python's mixed comparisons need. */
static long double exactly(value number)
{
    return number.kind == VALUE_REAL ? (long double)number.real : (long double)number.integer;
}

value value_item(const value_list *list, size_t index)
{
    if (list->items)
        return list->items[index];
    if (list->item)
        return list->item(list, index);
    return value_integer((int64_t)((uint64_t)list->start + (uint64_t)list->step * index));
}

bool value_equal(value a, value b)
{
    if (value_is_number(a) && value_is_number(b))
        return exactly(a) == exactly(b);
    if (a.kind == VALUE_STRING && b.kind == VALUE_STRING)
        return strcmp(a.string, b.string) == 0;
    if (a.kind != VALUE_LIST || b.kind != VALUE_LIST || a.list->count != b.list->count)
        return false;
    bool ranges = !a.list->items && !a.list->item && !b.list->items && !b.list->item;
    for (size_t i = 0; i < (ranges ? MINIMUM(a.list->count, 2) : a.list->count); i++)
        if (!value_equal(value_item(a.list, i), value_item(b.list, i)))
            return false;
    return true;
}

static value whole_real(double number)
{
    if (isnan(number))
        return value_fault(FAULT_DOMAIN);
    return number >= -0x1p63 && number < 0x1p63 ? value_integer((int64_t)number)
                                                : value_fault(FAULT_OVERFLOW);
}

bool value_as_whole(value item, int64_t *result)
{
    if (item.kind == VALUE_REAL && item.real == floor(item.real))
        item = whole_real(item.real);
    *result = value_is_integer(item) ? item.integer : 0;
    return value_is_integer(item);
}

static value negate(value a)
{
    if (a.kind == VALUE_REAL)
        return value_real(-a.real);
    return a.integer == INT64_MIN ? value_fault(FAULT_OVERFLOW) : value_integer(-a.integer);
}

static value unary(operation op, value a)
{
    if (op == OP_NOT)
        return value_boolean(!value_is_true(a));
    if (op == OP_LEN && !value_is_number(a))
        return value_integer((int64_t)(a.kind == VALUE_LIST ? a.list->count : strlen(a.string)));
    if (!value_is_number(a))
        return value_fault(FAULT_TYPE);
    double x = value_as_real(a);
    bool real = a.kind == VALUE_REAL;
    value same = real ? a : value_integer(a.integer);
    switch (op) {
    case OP_NEGATE:
        return negate(a);
    case OP_PLUS:
        return same;
    case OP_INVERT:
        return real ? value_fault(FAULT_TYPE) : value_integer(~a.integer);
    case OP_ABS:
        return signbit(x) ? negate(a) : same;
    case OP_INT:
        return real ? whole_real(trunc(x)) : same;
    case OP_FLOOR:
        return real ? whole_real(floor(x)) : same;
    case OP_CEIL:
        return real ? whole_real(ceil(x)) : same;
    case OP_FLOAT:
        return value_real(x);
    case OP_LOG2:
        return x <= 0 ? value_fault(FAULT_DOMAIN) : value_real(log2(x));
    case OP_SQRT:
        return x < 0 ? value_fault(FAULT_DOMAIN) : value_real(sqrt(x));
    case OP_EXP:
        return value_real(exp(x));
    case OP_SIN:
        return value_real(sin(x));
    case OP_COS:
        return value_real(cos(x));
    default:
        return value_fault(FAULT_TYPE);
    }
}

static value real_arithmetic(operation op, double a, double b)
{
    double rest = 0;
    switch (op) {
    case OP_ADD:
        return value_real(a + b);
    case OP_SUBTRACT:
        return value_real(a - b);
    case OP_MULTIPLY:
        return value_real(a * b);
    case OP_DIVIDE:
        return value_real(a / b);
    case OP_MODULO:
        rest = fmod(a, b);
        return value_real(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
    case OP_FLOOR_DIVIDE:
        rest = fmod(a, b);
        return value_real(round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0)));
    case OP_CEIL_DIVIDE:
        return value_real(ceil(a / b));
    case OP_ROUND_UP:
        return value_real(ceil(a / b) * b);
    case OP_POWER:
        if (a == 0 && b < 0)
            return value_fault(FAULT_ZERO_DIVISION);
        if (a < 0 && b != floor(b))
            return value_fault(FAULT_DOMAIN);
        rest = pow(a, b);
        return isinf(rest) ? value_fault(FAULT_OVERFLOW) : value_real(rest);
    default:
        return value_fault(FAULT_TYPE);
    }
}

static value product(int64_t a, int64_t b)
{
    int64_t result = 0;
    return __builtin_mul_overflow(a, b, &result) ? value_fault(FAULT_OVERFLOW) : value_integer(result);
}

static value power(int64_t base, int64_t exponent)
{
    if (exponent < 0)
        return real_arithmetic(OP_POWER, (double)base, (double)exponent);
    if (base >= -1 && base <= 1 && exponent > 2)
        exponent = 2 - exponent % 2;
    value result = value_integer(1);
    for (; exponent > 0 && result.kind != VALUE_FAULT; exponent--)
        result = product(result.integer, base);
    return result;
}

static value quotient(operation op, int64_t a, int64_t b)
{
    if (b == -1) { /* INT64_MIN / -1 would trap */
        if (op == OP_MODULO)
            return value_integer(0);
        return op == OP_ROUND_UP ? value_integer(a) : negate(value_integer(a));
    }
    int64_t rest = a % b;
    bool inexact_below = rest != 0 && (rest < 0) != (b < 0);
    int64_t below = a / b - inexact_below;
    if (op == OP_MODULO)
        return value_integer(inexact_below ? rest + b : rest);
    if (op == OP_FLOOR_DIVIDE)
        return value_integer(below);
    return product(below + (rest != 0), op == OP_ROUND_UP ? b : 1);
}

static value shift(operation op, int64_t a, int64_t b)
{
    if (b < 0)
        return value_fault(FAULT_DOMAIN);
    if (op == OP_SHIFT_RIGHT)
        return value_integer(a >> MINIMUM(b, 63));
    value result = value_integer(a);
    for (; b > 0 && a != 0 && result.kind != VALUE_FAULT; b -= 32)
        result = product(result.integer, (int64_t)1 << MINIMUM(b, 32));
    return result;
}

static value integer_arithmetic(operation op, value left, value right)
{
    int64_t a = left.integer, b = right.integer, result = 0;
    value_kind bits = left.kind == right.kind ? left.kind : VALUE_INTEGER;
    switch (op) {
    case OP_ADD:
        return __builtin_add_overflow(a, b, &result) ? value_fault(FAULT_OVERFLOW) : value_integer(result);
    case OP_SUBTRACT:
        return __builtin_sub_overflow(a, b, &result) ? value_fault(FAULT_OVERFLOW) : value_integer(result);
    case OP_MULTIPLY:
        return product(a, b);
    case OP_DIVIDE:
        return value_real((double)a / (double)b);
    case OP_POWER:
        return power(a, b);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return shift(op, a, b);
    case OP_BIT_AND:
        return (value){.kind = bits, .integer = a & b};
    case OP_BIT_OR:
        return (value){.kind = bits, .integer = a | b};
    case OP_BIT_XOR:
        return (value){.kind = bits, .integer = a ^ b};
    default:
        return quotient(op, a, b);
    }
}

static value compare(operation op, value a, value b)
{
    int order = 0;
    if (value_is_integer(a) && value_is_integer(b))
        order = THREE_WAY(a.integer, b.integer);
    else if (op == OP_EQUAL || op == OP_NOT_EQUAL)
        order = !value_equal(a, b);
    else if (a.kind == VALUE_STRING && b.kind == VALUE_STRING)
        order = strcmp(a.string, b.string);
    else if (!value_is_number(a) || !value_is_number(b))
        return value_fault(FAULT_TYPE);
    else if (isnan(value_as_real(a)) || isnan(value_as_real(b)))
        return value_boolean(false);
    else
        order = THREE_WAY(exactly(a), exactly(b));
    const bool outcomes[] = {order == 0, order != 0, (order < 0), order <= 0, (order > 0), order >= 0};
    return value_boolean(outcomes[op - OP_EQUAL]);
}

static value contains(value item, value within)
{
    if (within.kind == VALUE_STRING && item.kind == VALUE_STRING)
        return value_boolean(strstr(within.string, item.string) != NULL);
    if (within.kind != VALUE_LIST)
        return value_fault(FAULT_TYPE);
    const value_list *list = within.list;
    if (!list->items && !list->item && list->count) {
        int64_t number = 0;
        if (!value_as_whole(item, &number))
            return value_boolean(false);
        __extension__ __int128 distance = (__int128)number - list->start, index = distance / list->step;
        return value_boolean(distance % list->step == 0 && index >= 0 && index < (int64_t)list->count);
    }
    for (size_t i = 0; i < list->count; i++)
        if (value_equal(item, value_item(list, i)))
            return value_boolean(true);
    return value_boolean(false);
}

static value subscript(value list, value index)
{
    if (list.kind != VALUE_LIST || !value_is_integer(index))
        return value_fault(FAULT_TYPE);
    int64_t count = (int64_t)list.list->count, at = index.integer < 0 ? index.integer + count : index.integer;
    return at < 0 || at >= count ? value_fault(FAULT_INDEX) : value_item(list.list, (size_t)at);
}

value value_apply(operation op, value a, value b, value c)
{
    if (a.kind == VALUE_FAULT)
        return a;
    if (operation_is_unary(op))
        return unary(op, a);
    if (op == OP_IF)
        return value_is_true(a) ? b : c;
    if (op == OP_AND || op == OP_OR)
        return value_is_true(a) == (op == OP_AND) ? b : a;
    if (b.kind == VALUE_FAULT)
        return b;
    if (operation_is_comparison(op))
        return compare(op, a, b);
    if (op == OP_IN)
        return contains(a, b);
    if (op == OP_INDEX)
        return subscript(a, b);
    if (op == OP_MIN || op == OP_MAX) {
        value second = compare(op == OP_MIN ? OP_LESS : OP_GREATER, b, a);
        if (second.kind == VALUE_FAULT)
            return second;
        return second.integer ? b : a;
    }
    if (!value_is_number(a) || !value_is_number(b))
        return value_fault(FAULT_TYPE);
    if (operation_divides(op) && value_as_real(b) == 0)
        return value_fault(FAULT_ZERO_DIVISION);
    if (value_is_integer(a) && value_is_integer(b))
        return integer_arithmetic(op, a, b);
    return real_arithmetic(op, value_as_real(a), value_as_real(b));
}

const char *fault_text(value item)
{
    static const char *const texts[] = {
        [FAULT_ZERO_DIVISION] = "division by zero",
        [FAULT_OVERFLOW] = "the result does not fit a 64-bit integer",
        [FAULT_TYPE] = "an operand has the wrong type",
        [FAULT_DOMAIN] = "an operand is outside the operation's domain",
        [FAULT_INDEX] = "an index is out of range",
        [FAULT_LIMIT] =
            "too much work: the limits are 1,048,576 items a list, 4,096 bytes a string and 4,000,000 steps",
        [FAULT_MEMORY] = "out of memory",
        [FAULT_UNSET] = "a name has no value here",
    };
    return texts[item.integer];
}

void value_print(value item, text *out)
{
    switch (item.kind) {
    case VALUE_INTEGER:
        text_format(out, "%lld", (long long)item.integer);
        break;
    case VALUE_BOOLEAN:
        text_add(out, item.integer ? "True" : "False");
        break;
    case VALUE_REAL:
        text_add(out, number_shortest(item.real).text);
        break;
    case VALUE_STRING:
        text_add(out, "'");
        for (const char *at = item.string; *at; at++)
            text_format(out, "%s%c", *at == '\'' || *at == '\\' ? "\\" : "", *at);
        text_add(out, "'");
        break;
    case VALUE_LIST:
        text_add(out, "[");
        for (size_t i = 0; i < MINIMUM(item.list->count, 32); i++) {
            text_add(out, i ? ", " : "");
            value_print(value_item(item.list, i), out);
        }
        text_add(out, item.list->count > 32 ? ", ...]" : "]");
        break;
    case VALUE_FAULT:
        text_add(out, fault_text(item));
        break;
    }
}

value value_parse(arena *memory, const char *typed)
{
    int64_t integer = 0;
    if (number_parse_integer(typed, &integer))
        return value_integer(integer);
    const char *end = typed;
    double real = strspn(typed, "0123456789+-.eE") == strlen(typed) ? number_parse(typed, &end) : 0;
    if (end != typed && !*end)
        return value_real(real);
    if (!strcmp(typed, "true") || !strcmp(typed, "True") || !strcmp(typed, "false") ||
        !strcmp(typed, "False"))
        return value_boolean(typed[1] == 'r');
    char *copy = arena_string(memory, typed);
    if (!copy)
        return value_fault(FAULT_MEMORY);
    size_t length = strlen(typed), kept = 0;
    if (length >= 2 && (typed[0] == '\'' || typed[0] == '"') && typed[length - 1] == typed[0]) {
        for (size_t i = 1; i + 1 < length; i++) {
            i += typed[i] == '\\' && i + 2 < length;
            copy[kept++] = typed[i];
        }
        copy[kept] = '\0';
    }
    return value_string(copy);
}
