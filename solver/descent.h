/* Depth-first searches that run a program without storing results, for spaces too large for a diagram. */
#ifndef SOLVER_DESCENT_H
#define SOLVER_DESCENT_H

#include "solver/diagram.h"

/* Binds each variable to a random value that passes. `weight` is 0 at a dead end. Otherwise the result is in
 * the program's `config`, and `weight` is one over its probability. The mean weight is Knuth's estimate of
 * the number of valid configurations. */
ktune_status descent_draw(program *compiled, random_state *random, double *weight);

/* A valid configuration close to `from` that differs in a random variable. False if none is found
 * within a few steps. */
bool descent_neighbour(program *compiled, random_state *random, const uint32_t *from, uint32_t *config);

/* Branch and bound. VERDICT_UNKNOWN if the steps ran out before any was found; if they ran out later, the
 * result is the nearest seen. */
ktune_status descent_nearest(program *compiled, const uint32_t *target, uint64_t max_steps, uint32_t *config,
                             verdict *found);

ktune_status descent_each(program *compiled, config_visitor visit, void *context);

#endif
