/* The valid configurations of a constraint system, behind one interface whatever their number.
 * A space that fits a diagram is known exactly; a larger one is searched, natively where that works and
 * with Z3 where it does not. A space is for one thread. */
#ifndef SOLVER_SPACE_H
#define SOLVER_SPACE_H

#include "solver/diagram.h"

typedef enum engine { ENGINE_AUTO, ENGINE_NATIVE, ENGINE_Z3 } engine;
extern const char *const engine_names[]; /* ends with NULL */

/* Zero means the default. */
typedef struct solver_options {
    engine engine;
    uint64_t max_steps; /* of one native search */
    double seconds;     /* for one operation's calls to Z3 */
    bool repeatable;    /* limit Z3 by its work and not by the clock */
} solver_options;

typedef enum count_kind { COUNT_EXACT, COUNT_ESTIMATE, COUNT_AT_LEAST } count_kind;

typedef struct space_size {
    double cartesian, valid;
    count_kind kind;
} space_size;

typedef struct space space;

/* The system must outlive the space. Call space_close whatever the outcome. */
ktune_status space_open(const constraint_system *system, const solver_options *options, space **result);
/* The space of those among `count` configurations that are valid. */
ktune_status space_open_listed(const constraint_system *system, const uint32_t *configs, size_t count,
                               space **result);
void space_close(space *valid);

const constraint_system *space_system(const space *valid);
ktune_status space_count(space *valid, space_size *size);
/* The diagram, or NULL where the space is not known exactly. */
const diagram *space_diagram(const space *valid);
bool space_is_listed(const space *valid);
bool space_contains(space *valid, const uint32_t *config);
/* Stops at the visitor's first failure. KTUNE_UNDECIDED if Z3 could not list everything. */
ktune_status space_each(space *valid, config_visitor visit, void *context);

/* Adds up to `count` configurations that `into` does not have yet, in random order. They are uniform where
 * the space has a diagram. It adds fewer only when there are no more, or the search reaches its limit. */
ktune_status space_sample(space *valid, random_state *random, size_t count, keyset *into);
/* The valid configuration with the least variable_distance from `target`, whose entries may be ANY_VALUE.
 * KTUNE_NO_CONFIGURATION in an empty space, and KTUNE_UNDECIDED if none could be found. */
ktune_status space_nearest(space *valid, const uint32_t *target, uint32_t *config);
/* A random valid configuration close to the valid `from`; false if none is found within a few steps. */
bool space_neighbour(space *valid, random_state *random, const uint32_t *from, uint32_t *config);

/* Whether the system has any valid configuration, without building all of its space. */
ktune_status solver_find(const constraint_system *system, const solver_options *options, verdict *answer,
                         uint32_t *config);
/* When an operation that starts now must end. */
double solver_deadline(const solver_options *options);

#endif
