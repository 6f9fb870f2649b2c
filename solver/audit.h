/* All the proofs about a system with ranges: its claims, which constraints are redundant, and whether some
 * problem size has no valid configuration. */
#ifndef SOLVER_AUDIT_H
#define SOLVER_AUDIT_H

#include "solver/gap.h"
#include "solver/prove.h"

typedef struct audit {
    proof *proofs;        /* by claim */
    verdict *never_binds; /* by constraint: whether it is redundant */
    gap unserved;
    verdict holds; /* of all claims together: VERDICT_NO if any is refuted, even if another is unknown */
} audit;

/* Only the first `own_count` constraints are tested for redundancy. Each claim gets `options->seconds`. The
 * redundancy tests together get a fifth of that, and so does the search for a gap. The result lives in
 * `memory`. */
ktune_status audit_run(const constraint_system *system, const expr *const *claims, size_t claim_count,
                       uint32_t own_count, const solver_options *options, arena *memory, audit *result);

#endif
