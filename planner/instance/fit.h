/* Checks a stage against its kernel's signature. The source is parsed without a compiler, so this works on
 * every backend and before anything is built. Whatever the parser is unsure of passes. */
#ifndef PLANNER_INSTANCE_FIT_H
#define PLANNER_INSTANCE_FIT_H

#include "base/log.h"
#include "planner/instance/instance.h"

/* As instance_request, but KTUNE_INVALID_INPUT if the entry or an argument does not match the kernel. */
ktune_status fit_request(kernel_instance *instance, uint32_t index, arena *memory, compile_request *request);
/* Warns of a grid that seems to count threads, at the selected configuration. */
ktune_status fit_review_grids(kernel_instance *instance, const logger *log);

#endif
