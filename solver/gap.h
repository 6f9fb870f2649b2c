/* Finds a gap: a problem size at which no configuration is valid. The system has ranges, as in prove.h. */
#ifndef SOLVER_GAP_H
#define SOLVER_GAP_H

#include "solver/conflict.h"

typedef struct gap {
    verdict exists;  /* VERDICT_NO is a proof that every size has a valid configuration */
    witness sizes;   /* only its ranges are set */
    conflict reason; /* at those sizes */
} gap;

/* Prefers sizes that meet the constraints on sizes alone, since the author intended the gaps that those
 * leave. The result lives in `memory`. */
ktune_status gap_find(const constraint_system *system, const solver_options *options, arena *memory,
                      gap *result);

#endif
