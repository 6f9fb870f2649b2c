#include "solver/audit.h"

#include "base/clock.h"

ktune_status audit_run(const constraint_system *system, const expr *const *claims, size_t claim_count,
                       uint32_t own_count, const solver_options *options, arena *memory, audit *result)
{
    *result = (audit){.proofs = ARENA_NEW(memory, proof, claim_count),
                      .never_binds = ARENA_NEW(memory, verdict, own_count),
                      .holds = VERDICT_YES};
    if (!result->proofs || !result->never_binds)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < claim_count; i++) {
        TRY(prove_claim(system, claims[i], options, &result->proofs[i]));
        if (result->holds != VERDICT_NO && result->proofs[i].holds != VERDICT_YES)
            result->holds = result->proofs[i].holds;
    }
    solver_options brief = {.engine = options->engine, .seconds = options->seconds};
    double share = (solver_deadline(&brief) - clock_seconds()) / 5, deadline = clock_seconds() + share;
    for (uint32_t i = 0; i < own_count; i++) {
        brief.seconds = MAXIMUM((deadline - clock_seconds()) / MINIMUM(own_count - i, 3), 1e-3);
        TRY(prove_never_binds(system, i, &brief, &result->never_binds[i]));
    }
    brief.seconds = MAXIMUM(share, 1e-3);
    return gap_find(system, &brief, memory, &result->unserved);
}
