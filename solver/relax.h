/* Makes claims with products of sizes easier to prove. */
#ifndef SOLVER_RELAX_H
#define SOLVER_RELAX_H

#include "solver/formula.h"

/* A condition that implies `claim`. On the smaller side of each inequality, rounding and the listed variables
 * are replaced by their worst case: round_up(m, T) * n < L becomes m * n + 127 * n < L where T is at most
 * 128. `ranges` has a bit for each variable that is a range. */
term_id relax_claim(formula *graph, term_id claim, uint64_t ranges);

/* Appends what is true wherever it does not fault, and tells Z3 of the remainders of the products in `id`: m
 * * n % V is (m % V) * (n % V) % V. */
ktune_status relax_list_remainders(formula *graph, term_id id, uint64_t ranges, term_list *facts);

#endif
