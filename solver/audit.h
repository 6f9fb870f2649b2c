/* Everything that is proved about a problem with ranges: its claims, its idle constraints and its gaps. */
#ifndef SOLVER_AUDIT_H
#define SOLVER_AUDIT_H

#include "solver/gap.h"
#include "solver/prove.h"

typedef struct audit {
    proof *proofs;        /* by claim */
    verdict *never_binds; /* by constraint */
    gap unserved;
    verdict holds; /* of all claims together: a refuted one outweighs an unknown one */
} audit;

/* Only the first `own_count` constraints are asked whether they bind. Each claim has `options->seconds`; the
 * other questions are advice, and share a fifth of that for each kind. The result lives in `memory`. */
ktune_status audit_run(const constraint_system *system, const expr *const *claims, size_t claim_count,
                       uint32_t own_count, const solver_options *options, arena *memory, audit *result);

#endif
