/* Integer arithmetic in Z3, on either of two sorts. Bit-vectors, as narrow as the bounds allow, are fast on
 * parameters; unbounded integers are fast on sizes that range over billions. */
#ifndef SOLVER_SMT_NUMBER_H
#define SOLVER_SMT_NUMBER_H

#include <z3.h>

#include "solver/bounds.h"

typedef struct arithmetic {
    Z3_context z3;
    bool bits;
} arithmetic;

/* A signed number. As a bit-vector, each operation widens its operands enough never to wrap. */
typedef struct smt_number {
    Z3_ast ast;
    unsigned width;
    bool natural; /* never negative */
} smt_number;

smt_number number_constant(const arithmetic *on, int64_t constant);
smt_number number_fresh(const arithmetic *on, bounds range); /* the caller keeps it in range */
/* Drops the bits that `range` makes unnecessary. */
smt_number number_narrow(const arithmetic *on, smt_number number, bounds range);
smt_number number_select(const arithmetic *on, Z3_ast condition, smt_number then, smt_number otherwise);
/* Python's semantics where the divisor is not zero. `ast` is NULL for an operator that this sort lacks. */
smt_number number_apply(const arithmetic *on, operation op, smt_number a, smt_number b);
Z3_ast number_compare(const arithmetic *on, operation op, smt_number a, smt_number b);
Z3_ast number_within(const arithmetic *on, smt_number number, int64_t low, int64_t high);
bool number_read(const arithmetic *on, Z3_model model, smt_number number, int64_t *result);

#endif
