/* Interval arithmetic: what an operator can yield, given what its operands can. */
#ifndef SOLVER_BOUNDS_H
#define SOLVER_BOUNDS_H

#include "solver/value.h"

typedef struct bounds {
    bool numeric; /* every outcome that is not a fault is a number */
    bool integer; /* ... is an integer or a boolean, from `low` to `high` */
    bool boolean; /* ... is a boolean */
    bool may_divide_by_zero;
    bool may_err;   /* any other fault */
    bool own_error; /* the operator itself, and not only an operand, may cause an error */
    int64_t low, high;
} bounds;

bounds bounds_of_value(value item);
bounds bounds_unknown(void);
bounds bounds_union(bounds a, bounds b);
bounds bounds_apply(operation op, bounds a, bounds b, bounds c);

/* An integer that never faults. */
static inline bool bounds_safe(bounds range)
{
    return range.integer && !range.may_divide_by_zero && !range.may_err;
}

#endif
