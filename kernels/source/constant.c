#include "kernels/source/constant.h"

#include <stdlib.h>

typedef struct reading {
    code_span rest;
    int nesting;
} reading;

static const struct infix {
    const char *spelling;
    operation op;
    int level;
} infixes[] = {
    {"||", OP_OR, 1},           {"&&", OP_AND, 2},    {"|", OP_BIT_OR, 3},         {"^", OP_BIT_XOR, 4},
    {"&", OP_BIT_AND, 5},       {"==", OP_EQUAL, 6},  {"!=", OP_NOT_EQUAL, 6},     {"<", OP_LESS, 7},
    {"<=", OP_LESS_EQUAL, 7},   {">", OP_GREATER, 7}, {">=", OP_GREATER_EQUAL, 7}, {"<<", OP_SHIFT_LEFT, 8},
    {">>", OP_SHIFT_RIGHT, 8},  {"+", OP_ADD, 9},     {"-", OP_SUBTRACT, 9},       {"*", OP_MULTIPLY, 10},
    {"/", OP_FLOOR_DIVIDE, 10}, {"%", OP_MODULO, 10},
};

enum { LEVEL_PREFIX = 11 };

int code_infix(const code_token *sign, operation *op)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (code_is(sign, infixes[i].spelling)) {
            *op = infixes[i].op;
            return infixes[i].level;
        }
    }
    return 0;
}

static value read_level(reading *state, int level);

static bool accept(reading *state, const char *spelling)
{
    bool found = state->rest.first < state->rest.end && code_is(state->rest.first, spelling);
    state->rest.first += found;
    return found;
}

static value read_operand(reading *state)
{
    static const struct infix prefixes[] = {
        {"!", OP_NOT, 0}, {"-", OP_NEGATE, 0}, {"+", OP_PLUS, 0}, {"~", OP_INVERT, 0}};
    const value none = value_fault(FAULT_TYPE);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (accept(state, prefixes[i].spelling))
            return value_apply(prefixes[i].op, read_level(state, LEVEL_PREFIX), none, none);
    if (accept(state, "(")) {
        value inner = read_level(state, 0);
        return accept(state, ")") ? inner : none;
    }
    if (state->rest.first == state->rest.end || !name_is_digit(*state->rest.first->text))
        return none;
    char *end = NULL;
    unsigned long long number = strtoull(state->rest.first++->text, &end, 0);
    return number > INT64_MAX || end[strspn(end, "uUlL")] ? none : value_integer((int64_t)number);
}

/* The evaluator has Python's operators, so cases where C differs are corrected or rejected. */
static value apply(operation op, value left, value right)
{
    if (operation_divides(op) && (left.integer < 0 || right.integer < 0))
        return value_fault(FAULT_DOMAIN);
    value result = value_apply(op, left, right, right);
    return (op == OP_AND || op == OP_OR) && result.kind != VALUE_FAULT ? value_integer(value_is_true(result))
                                                                       : result;
}

static value read_level(reading *state, int level)
{
    if (state->nesting == CODE_MAX_NESTING)
        return value_fault(FAULT_LIMIT);
    state->nesting++;
    value left = read_operand(state);
    operation op = OP_ADD;
    for (int own; state->rest.first < state->rest.end &&
                  (own = code_infix(state->rest.first, &op)) >= MAXIMUM(level, 1);) {
        state->rest.first++;
        left = apply(op, left, read_level(state, own + 1));
    }
    if (!level && accept(state, "?")) {
        value then = read_level(state, 0);
        left = accept(state, ":") ? value_apply(OP_IF, left, then, read_level(state, 0))
                                  : value_fault(FAULT_TYPE);
    }
    state->nesting--;
    return left;
}

bool code_constant(code_span tokens, int64_t *result)
{
    reading state = {.rest = tokens};
    value outcome = read_level(&state, 0);
    bool whole = value_is_integer(outcome) && state.rest.first == tokens.end;
    *result = whole ? outcome.integer : 0;
    return whole;
}
