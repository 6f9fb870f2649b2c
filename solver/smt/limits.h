/* Keeps Z3 within its work and its time. */
#ifndef SOLVER_SMT_LIMITS_H
#define SOLVER_SMT_LIMITS_H

#include <stddef.h>
#include <z3.h>

/* Takes a reference to a new solver. `effort` is as for smt_open. */
void z3_adopt_solver(Z3_context z3, Z3_solver solver, unsigned effort);
/* Undefined once clock_seconds() reaches `deadline`. */
Z3_lbool z3_check_until(Z3_context z3, Z3_solver solver, const Z3_ast *assumptions, size_t count,
                        double deadline);

#endif
