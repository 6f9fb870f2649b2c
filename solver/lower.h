/* Turns a system's expression trees into a formula's terms. */
#ifndef SOLVER_LOWER_H
#define SOLVER_LOWER_H

#include "solver/formula.h"

/* Call formula_free whatever the outcome. */
ktune_status formula_open(formula *graph, const constraint_system *system);
/* Rebuilds every term after domains have shrunk. Earlier term numbers become invalid. */
ktune_status formula_rebuild(formula *graph);
term_id formula_lower(formula *graph, const expr *tree);

#endif
