/* The constraints that a kernel puts on its own block, with __launch_bounds__ or reqd_work_group_size. They
 * are read without a compiler, so that every plan meets them. One that cannot be read for certain is left to
 * the compiled kernel. */
#ifndef PLANNER_INSTANCE_BOUNDS_H
#define PLANNER_INSTANCE_BOUNDS_H

#include "kernels/source/source.h"
#include "planner/instance/limits.h"

typedef struct bounded_stage {
    const template_stage *stage;
    const stage_source *source;
    const kernel_language *language;
    const value *slots;         /* with the settings */
    const variable *parameters; /* with their values */
} bounded_stage;

ktune_status bounds_add(const limit_builder *builder, const bounded_stage *subject, constraint_list *list);

#endif
