/* Why no configuration is valid, or why none has a certain value. Z3 gives an unsat core, which is then made
 * minimal. */
#ifndef SOLVER_CONFLICT_H
#define SOLVER_CONFLICT_H

#include "solver/space.h"

/* Constraints that cannot hold together. */
typedef struct conflict {
    uint32_t *members; /* indices into the system's constraints, ascending */
    uint32_t count;
    bool minimal; /* shown to be satisfiable without any one member */
} conflict;

bool conflict_is_by_device(const constraint_system *system, const conflict *found);

/* Values of one variable that the same conflict rules out. */
typedef struct exclusion {
    uint32_t variable;
    uint32_t *values;
    uint32_t value_count;
    conflict reason;
} exclusion;

typedef struct exclusion_list {
    ARRAY(exclusion) found;
    bool complete; /* else time ran out, and more values may be ruled out */
} exclusion_list;

/* For a system that has no valid configuration. The result lives in `memory`. */
ktune_status conflict_find(const constraint_system *system, const solver_options *options, arena *memory,
                           conflict *result);

/* Every value that no configuration of a non-empty space has. The caller frees `found.items`. */
ktune_status conflict_exclusions(space *valid, const solver_options *options, arena *memory,
                                 exclusion_list *result);

/* The system with only the constraints for which `keep` is set, in `memory`. */
ktune_status system_subset(const constraint_system *system, const bool *keep, arena *memory,
                           constraint_system *result);

#endif
