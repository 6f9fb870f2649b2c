/* The solver queries behind `ktune explain` and `ktune check`. Each appends its answer to `out`. */
#ifndef CLI_QUESTIONS_H
#define CLI_QUESTIONS_H

#include "planner/instance/instance.h"
#include "solver/space.h"

/* `pairs` is "A=1,B=2", or NULL for the whole space. */
ktune_status questions_explain(const kernel_instance *instance, const char *pairs,
                               const solver_options *options, bool json, text *out, verdict *satisfiable);

/* Sizes whose bit is set in `fixed` are checked at their present value only. */
ktune_status questions_check(const kernel_instance *instance, uint32_t fixed, const solver_options *options,
                             bool json, text *out, verdict *holds);

#endif
