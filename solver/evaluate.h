/* The tree evaluator: the reference semantics of expressions. */
#ifndef SOLVER_EVALUATE_H
#define SOLVER_EVALUATE_H

#include "solver/expr.h"

/* Set `slots` and leave the rest zero. One per thread. */
typedef struct expr_evaluator {
    const value *slots;
    uint64_t max_steps;     /* list items visited per evaluation; 0 means EXPR_MAX_STEPS */
    bool widen;             /* an integer that overflows becomes a double */
    arena scratch;          /* lists and strings in the last result */
    const expr *fault_site; /* the subexpression that caused the last fault */
    uint64_t steps;
    value locals[EXPR_MAX_LOCALS];
} expr_evaluator;

/* A list or string that it made lives until the next call. Scalars need no allocation. */
value evaluate(expr_evaluator *state, const expr *tree);
void evaluator_free(expr_evaluator *state);
/* Follows the conditionals at the top of `tree`, which may be NULL, while the first `known` slots decide
 * them. */
const expr *evaluate_branch(const value *slots, uint32_t known, const expr *tree);

/* Sets the error message from a fault that `evaluate` just returned. */
ktune_status evaluator_fail(const expr_evaluator *state, value outcome);
/* These fail on a fault or a value of another type. */
ktune_status evaluate_whole(expr_evaluator *state, const expr *tree, int64_t *result);
ktune_status evaluate_real(expr_evaluator *state, const expr *tree, double *result); /* never overflows */

/* Copies what a value borrows into an arena; a list gets stored items. */
value value_keep(arena *memory, value item);

#endif
