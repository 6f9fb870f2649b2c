/* Proves claims with products of sizes over the real numbers, where Z3 can decide polynomials. Each quotient
 * is an unknown that only its inequalities hold: q = ceil_div(m, T) has m <= q * T <= m + T - 1. That only
 * adds points, so a proof stands. */
#ifndef SOLVER_SMT_POLYNOMIAL_H
#define SOLVER_SMT_POLYNOMIAL_H

#include "solver/formula.h"

/* `proved` tells whether `claim` is true, with no fault, wherever all the premises are. */
ktune_status polynomial_prove(const formula *graph, term_id claim, const term_list *premises, double deadline,
                              bool *proved);

#endif
