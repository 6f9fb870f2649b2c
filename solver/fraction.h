/* A quotient of whole numbers that is computed in floats, and then rounded or compared, can be computed in
 * integers. */
#ifndef SOLVER_FRACTION_H
#define SOLVER_FRACTION_H

#include "solver/formula.h"

/* Gives a term with the value and the faults of `op` on `a` and `b`, as ceil_div(m, T) for ceil(m / T). False
 * where there is none. */
bool fraction_rewrite(formula *graph, operation op, term_id a, term_id b, term_id *result);

#endif
