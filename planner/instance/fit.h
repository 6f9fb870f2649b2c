/* Whether a stage fits the kernel that it names. The source is read without a compiler, so this works on
 * every backend and before anything is built. Where the reading is in doubt, it says nothing. */
#ifndef PLANNER_INSTANCE_FIT_H
#define PLANNER_INSTANCE_FIT_H

#include "base/log.h"
#include "planner/instance/instance.h"

/* As instance_request, but KTUNE_INVALID_INPUT where the entry or an argument is not the kernel's. */
ktune_status fit_request(kernel_instance *instance, uint32_t index, arena *memory, compile_request *request);
/* Warns of a grid that seems to count threads, at the selected configuration. */
ktune_status fit_review_grids(kernel_instance *instance, const logger *log);

#endif
