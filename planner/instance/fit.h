/* Builds a stage, and checks that it fits its kernel: KTUNE_INVALID_INPUT if the entry or an argument does
 * not match. */
#ifndef PLANNER_INSTANCE_FIT_H
#define PLANNER_INSTANCE_FIT_H

#include "base/log.h"
#include "device/build.h"
#include "planner/instance/instance.h"

/* Makes the stage's request, with a report, in `memory`. `shape` is its launch, or NULL; it must outlive the
 * build. The caller frees the binary whatever the outcome. */
ktune_status fit_request(kernel_instance *instance, uint32_t index, const ktune_stage *shape, arena *memory,
                         build *result);
/* As build_compile. A template without arguments is not checked on a profile, so there the report tells what
 * a kernel takes. */
ktune_status fit_compile(kernel_instance *instance, uint32_t index, build *stage);
/* Likewise, and then as build_load. */
ktune_status fit_load(kernel_instance *instance, uint32_t index, build *stage, backend_function **function);
/* Warns of a grid that seems to count threads, at the selected configuration. */
ktune_status fit_review_grids(kernel_instance *instance, const logger *log);

#endif
