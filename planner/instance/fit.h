/* Builds a stage, and checks that it fits its kernel: KTUNE_INVALID_INPUT if the entry or an argument does
 * not match. */
#ifndef PLANNER_INSTANCE_FIT_H
#define PLANNER_INSTANCE_FIT_H

#include "base/log.h"
#include "planner/instance/instance.h"

/* As request_make, for a stage that the driver compiles as it loads it. */
ktune_status fit_request(kernel_instance *instance, uint32_t index, arena *memory, compile_request *request);
/* Makes the request, with a report, and compiles it. The session is NULL unless the compiler `needs_device`.
 * A template without arguments is not checked on a profile, so there the report tells what a kernel takes. */
ktune_status fit_compile(kernel_instance *instance, uint32_t index, backend_session *session, arena *memory,
                         compile_request *request, text *binary, kernel_usage *used);
/* Warns of a grid that seems to count threads, at the selected configuration. */
ktune_status fit_review_grids(kernel_instance *instance, const logger *log);

#endif
