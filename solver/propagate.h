/* What a condition implies before all of its variables are known: limits from intervals, and divisors. */
#ifndef SOLVER_PROPAGATE_H
#define SOLVER_PROPAGATE_H

#include "solver/formula.h"

enum { CHAIN_CAPACITY = 32 };

/* The operands of a run of one associative operator that cannot overflow, in any order. Returns how many. */
uint32_t propagate_chain(const formula *graph, term_id id, operation op, term_id *links);

/* A condition on the `known` variables alone, which is true wherever `condition` can be true or can err.
 * TERM_TRUE when nothing follows. */
term_id propagate_implied(formula *graph, term_id condition, uint64_t known);

/* The condition, joined with what it implies for each variable by itself. Z3 finds those facts slowly. */
term_id propagate_strengthen(formula *graph, term_id condition);

/* Removes from each domain the values that violate some constraint whatever the other variables are, and
 * rebuilds the terms. `empty` tells whether a domain lost all of its values. */
ktune_status propagate_domains(formula *graph, bool *empty);

#endif
