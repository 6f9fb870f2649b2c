/* The operations of a space, answered by Z3. */
#ifndef SOLVER_SMT_SEARCH_H
#define SOLVER_SMT_SEARCH_H

#include "solver/diagram.h"

typedef struct smt_search smt_search;

ktune_status smt_search_open(formula *graph, unsigned effort, smt_search **result);
void smt_search_close(smt_search *search);

/* Fails, as the native engine does, if a constraint causes an error in a configuration that no other one
 * rules out. */
ktune_status smt_search_reject_errors(smt_search *search, double deadline);
/* Lists until it has `enough` or the deadline comes. */
ktune_status smt_search_count(smt_search *search, size_t enough, double deadline, double *count,
                              bool *complete);
ktune_status smt_search_each(smt_search *search, double deadline, config_visitor visit, void *context);
/* Fills `into` up to `wanted` configurations. */
ktune_status smt_search_sample(smt_search *search, random_state *random, size_t wanted, double deadline,
                               keyset *into);
ktune_status smt_search_nearest(smt_search *search, const uint32_t *target, double deadline, uint32_t *config,
                                verdict *found);

#endif
