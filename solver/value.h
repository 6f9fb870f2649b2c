/* The values of expressions, and the operators on them, with Python's semantics.
 * An error is a value too (a fault), so that every operator is a total function. */
#ifndef SOLVER_VALUE_H
#define SOLVER_VALUE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

enum { VALUE_MAX_STRING = 4096 }; /* bytes */

typedef enum value_kind {
    VALUE_INTEGER,
    VALUE_BOOLEAN,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_FAULT
} value_kind;

typedef enum fault {
    FAULT_ZERO_DIVISION, /* makes a configuration invalid; every other fault is an error in the template */
    FAULT_OVERFLOW,
    FAULT_TYPE,
    FAULT_DOMAIN,
    FAULT_INDEX,
    FAULT_LIMIT,
    FAULT_MEMORY,
    FAULT_UNSET /* a variable that has no value yet */
} fault;

/* Stored hashes use these numbers: add new operators at the end. */
typedef enum operation {
    OP_CONSTANT,
    OP_VARIABLE,
    OP_LOCAL, /* a comprehension's variable */
    /* one operand */
    OP_NEGATE,
    OP_PLUS,
    OP_INVERT,
    OP_NOT,
    OP_ABS,
    OP_INT,
    OP_FLOAT,
    OP_FLOOR,
    OP_CEIL,
    OP_LOG2,
    OP_SQRT,
    OP_EXP,
    OP_SIN,
    OP_COS,
    OP_LEN,
    /* two operands */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_MIN,
    OP_MAX,
    OP_CEIL_DIVIDE,
    OP_ROUND_UP,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_IN,
    OP_INDEX,
    OP_AND,
    OP_OR,
    /* condition, then, else */
    OP_IF,
    /* these make or walk lists, and only the tree evaluator runs them */
    OP_LIST,
    OP_RANGE,
    OP_COMPREHENSION, /* iterable, condition, element */
    OP_FLATTEN,       /* the same, where each element is a list to splice in */
    OP_TO_LIST,
    OP_SUM,
    OP_MIN_OF,
    OP_MAX_OF,
    OP_ALL,
    OP_ANY,
    /* only in formulas */
    OP_OPAQUE,
    OP_TABLE
} operation;

typedef struct value_list value_list;

/* Strings and lists are borrowed. */
typedef struct value {
    value_kind kind;
    union {
        int64_t integer; /* also a boolean, and a fault's code */
        double real;
        const char *string;
        const value_list *list;
    };
} value;

/* Stored items; else items made on demand by `item`; else start, start + step, ... */
struct value_list {
    size_t count;
    const value *items;
    value (*item)(const value_list *list, size_t index);
    const void *data;
    int64_t start, step;
};

static inline value value_integer(int64_t number)
{
    return (value){.kind = VALUE_INTEGER, .integer = number};
}

static inline value value_boolean(bool truth)
{
    return (value){.kind = VALUE_BOOLEAN, .integer = truth};
}

static inline value value_real(double number)
{
    return (value){.kind = VALUE_REAL, .real = number};
}

static inline value value_string(const char *string)
{
    return (value){.kind = VALUE_STRING, .string = string};
}

static inline value value_of_list(const value_list *list)
{
    return (value){.kind = VALUE_LIST, .list = list};
}

static inline value value_fault(fault cause)
{
    return (value){.kind = VALUE_FAULT, .integer = cause};
}

static inline bool value_is_integer(value item)
{
    return item.kind <= VALUE_BOOLEAN;
}

static inline bool value_is_number(value item)
{
    return item.kind <= VALUE_REAL;
}

/* A fault other than a division by zero. */
static inline bool value_is_error(value item)
{
    return item.kind == VALUE_FAULT && item.integer != FAULT_ZERO_DIVISION;
}

static inline bool value_is_over_limit(value item)
{
    return item.kind == VALUE_FAULT && item.integer == FAULT_LIMIT;
}

static inline double value_as_real(value number)
{
    return number.kind == VALUE_REAL ? number.real : (double)number.integer;
}

static inline bool operation_is_unary(operation op)
{
    return op >= OP_NEGATE && op <= OP_LEN;
}

static inline bool operation_is_comparison(operation op)
{
    return op >= OP_EQUAL && op <= OP_GREATER_EQUAL;
}

static inline bool operation_divides(operation op)
{
    return (op >= OP_DIVIDE && op <= OP_MODULO) || op == OP_CEIL_DIVIDE || op == OP_ROUND_UP;
}

bool value_is_true(value item); /* a fault is not */
bool value_equal(value a, value b);
/* Accepts an integer, or a real that is whole. */
bool value_as_whole(value item, int64_t *result);
value value_item(const value_list *list, size_t index);

/* Any operator from OP_NEGATE to OP_IF; unused operands are ignored. It allocates nothing, so joining
 * lists or strings is left to the evaluator. */
value value_apply(operation op, value a, value b, value c);

const char *fault_text(value item);
void value_print(value item, text *out); /* as Python's repr */
/* Reads a value as typed on a command line: a number, true or false, a quoted string, else a bare one. */
value value_parse(arena *memory, const char *typed);

#endif
