/* Sizes at which no configuration is valid. The problem has ranges, as in prove.h. */
#ifndef SOLVER_GAP_H
#define SOLVER_GAP_H

#include "solver/conflict.h"

typedef struct gap {
    verdict exists;  /* VERDICT_NO is a proof that every size has a valid configuration */
    witness sizes;   /* only its ranges are set */
    conflict reason; /* at those sizes */
} gap;

/* Prefers sizes that meet the constraints on sizes alone, since breaking one of those surprises nobody.
 * The result lives in `memory`. */
ktune_status gap_find(const constraint_system *system, const solver_options *options, arena *memory,
                      gap *result);

#endif
