/* Every valid configuration, as a decision diagram: a tree of the program's levels in which equal subtrees
 * are stored once. Independent groups of variables therefore add to its size and do not multiply it. */
#ifndef SOLVER_DIAGRAM_H
#define SOLVER_DIAGRAM_H

#include "base/keyset.h"
#include "base/random.h"
#include "solver/program.h"

typedef struct diagram_edge {
    uint32_t index, child;
} diagram_edge;

typedef struct diagram_node {
    uint32_t first_edge, edge_count;
    uint32_t depth;
    double count; /* configurations below; exact up to 2^53 */
} diagram_node;

/* Children come before their parents. */
typedef struct diagram {
    const constraint_system *system;          /* borrowed */
    uint32_t variables[SYSTEM_MAX_VARIABLES]; /* by depth */
    ARRAY(diagram_node) nodes;
    ARRAY(diagram_edge) edges;
    uint32_t root;
} diagram;

typedef ktune_status (*config_visitor)(void *context, const uint32_t *config);

/* KTUNE_UNDECIDED when `max_steps` do not suffice. With `first_only`, the diagram has at most one
 * configuration. Call diagram_free whatever the outcome. */
ktune_status diagram_build(diagram *out, program *compiled, uint64_t max_steps, bool first_only);
/* Of exactly these configurations, with the variables in the system's order. */
ktune_status diagram_of_list(diagram *out, const constraint_system *system, const keyset *configs);
void diagram_free(diagram *tree);

double diagram_count(const diagram *tree);
size_t diagram_bytes(const diagram *tree);
/* These four need a diagram that is not empty. */
void diagram_at(const diagram *tree, double rank, uint32_t *config);
void diagram_draw(const diagram *tree, random_state *random, uint32_t *config);
ktune_status diagram_nearest(const diagram *tree, const uint32_t *target, uint32_t *config);
/* Changes one variable of `from` at random, and those after it as little as it must. */
void diagram_vary(const diagram *tree, random_state *random, const uint32_t *from, uint32_t *config);

ktune_status diagram_each(const diagram *tree, config_visitor visit, void *context);
/* Sets used[i] for each value i of the variable that some configuration has. */
void diagram_mark_used(const diagram *tree, uint32_t index, bool *used);

#endif
