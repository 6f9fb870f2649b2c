/* Queries to Z3 about a formula. Every solution is confirmed by the evaluator before it is returned. */
#ifndef SOLVER_SMT_SMT_H
#define SOLVER_SMT_SMT_H

#include "solver/formula.h"

typedef struct smt smt;

typedef enum goal_kind {
    GOAL_HOLDS,
    GOAL_FAILS, /* is false or faults */
    GOAL_ERRS,
    GOAL_HOLDS_OR_ERRS
} goal_kind;

typedef struct goal {
    term_id term;
    goal_kind kind;
    bool in_core; /* set by smt_solve on VERDICT_NO: the marked goals alone have no solution */
} goal;

typedef enum smt_sort { SMT_BIT_VECTORS, SMT_INTEGERS } smt_sort;

/* The formula must outlive the result, and must not be rebuilt meanwhile. `effort`, unless 0, limits each
 * call by Z3's count of its own work, which gives the same answer on every machine. */
ktune_status smt_open(formula *graph, smt_sort sort, unsigned effort, smt **result);
void smt_close(smt *solver);

/* Looks for a point that meets all goals. Answers VERDICT_UNKNOWN when clock_seconds() reaches `deadline`. */
ktune_status smt_solve(smt *solver, goal *goals, size_t count, double deadline, verdict *answer,
                       witness *point);
/* Rules one configuration out, for as long as exclusions are in use. */
ktune_status smt_exclude(smt *solver, const uint32_t *config);
/* Whether later calls leave out the configurations given to smt_exclude. */
void smt_use_exclusions(smt *solver, bool use);

/* Finds the least value of the integer term `cost` among the points that meet the first `count` goals; the
 * array needs room for one more. `proved` tells whether the deadline let it show that none is lower. */
ktune_status smt_minimise(smt *solver, goal *goals, size_t count, term_id cost, double deadline,
                          verdict *answer, witness *point, bool *proved);

#endif
