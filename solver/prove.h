/* Statements about every valid configuration at every size.
 * Sizes are ranges. They come after the listed variables, and the system's slots hold a typical value for
 * each, which is tried first. `options->seconds` limits each answer by itself. */
#ifndef SOLVER_PROVE_H
#define SOLVER_PROVE_H

#include "solver/space.h"

typedef struct proof {
    verdict holds;
    /* On VERDICT_NO, the evaluator has confirmed that this point is valid and gives the claim `outcome`,
     * which is false or a fault. */
    witness counterexample;
    value outcome;
} proof;

/* Whether `claim` is true wherever all constraints are. */
ktune_status prove_claim(const constraint_system *system, const expr *claim, const solver_options *options,
                         proof *result);

/* Whether constraint `index` is redundant: it follows from the others. */
ktune_status prove_never_binds(const constraint_system *system, uint32_t index, const solver_options *options,
                               verdict *answer);

#endif
