/* Explains a space, or the configurations in it that have certain values. */
#ifndef SOLVER_EXPLAIN_H
#define SOLVER_EXPLAIN_H

#include "solver/fix.h"

typedef struct explanation {
    diagnosis found;         /* under the given values */
    exclusion_list excluded; /* where none is given, and the space is not empty */
    violation *violations;   /* where all are given; a conflict is then not looked for */
    uint32_t violation_count;
    uint32_t given_count;
    bool has_nearest; /* where some are given */
    uint32_t nearest[SYSTEM_MAX_VARIABLES];
} explanation;

/* `given` has ANY_VALUE for each variable that is free. The result lives in `memory`, except for
 * `excluded.found.items`, which the caller frees whatever the outcome. */
ktune_status explain_system(const constraint_system *system, const uint32_t *given,
                            const solver_options *options, arena *memory, explanation *result);

#endif
