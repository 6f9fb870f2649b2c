/* By how much constraints are violated, and the smallest changes that would resolve a conflict. */
#ifndef SOLVER_FIX_H
#define SOLVER_FIX_H

#include "solver/conflict.h"

/* A change to one member of a conflict. */
typedef struct fix {
    uint32_t constraint;
    const expr *side;    /* what the constraint compares with a limit; NULL if it can only be dropped */
    operation op;        /* `side op limit` is what it requires */
    value limit, needed; /* `needed` is the nearest to the limit that `side` can come */
    bool proved;         /* else time ran out, and `side` may come nearer */
    verdict suffices;    /* VERDICT_NO where a further conflict remains */
} fix;

typedef struct diagnosis {
    verdict satisfiable;
    uint32_t example[SYSTEM_MAX_VARIABLES]; /* valid, on VERDICT_YES */
    conflict reason;                        /* on VERDICT_NO */
    fix *fixes; /* one for each member: those that suffice first, and then the smallest by ratio */
} diagnosis;

/* A constraint that one configuration violates. */
typedef struct violation {
    uint32_t constraint;
    const char *detail; /* "BX * BY is 256, which is not >= 512" */
} violation;

/* Finds a valid configuration, or else a minimal conflict and its fixes. The result lives in `memory`. */
ktune_status fix_diagnose(const constraint_system *system, const solver_options *options, arena *memory,
                          diagnosis *result);
/* "staging_fits needs 98,304 for 16 * BX * BY * TILE; the limit is 49,152" */
void fix_print(const constraint_system *system, const fix *change, text *out);

/* Every constraint that the configuration violates, in `memory`. */
ktune_status fix_violations(const constraint_system *system, const uint32_t *config, arena *memory,
                            violation **found, uint32_t *count);

#endif
