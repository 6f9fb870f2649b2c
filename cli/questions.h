/* The solver queries behind `ktune explain` and `ktune check`. Each appends its answer to `out`. */
#ifndef CLI_QUESTIONS_H
#define CLI_QUESTIONS_H

#include "base/json_writer.h"
#include "planner/instance/instance.h"
#include "solver/space.h"

/* `pairs` is "A=1,B=2". A parameter that it leaves out gets ANY_VALUE. */
ktune_status questions_read_config(const bound_kernel *kernel, const char *pairs, arena *memory,
                                   uint32_t *given);

/* `pairs` is as above, or NULL for the whole space. */
ktune_status questions_explain(const kernel_instance *instance, const char *pairs,
                               const solver_options *options, bool json, text *out, verdict *satisfiable);

/* Sizes whose bit is set in `fixed` are checked at their present value only. JSON goes into the open object.
 */
ktune_status questions_check(const kernel_instance *instance, uint32_t fixed, const solver_options *options,
                             bool json, json_writer *out, verdict *holds);

#endif
