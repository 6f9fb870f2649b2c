/* The constraints that a device adds to every template, as expression trees like the template's own. */
#ifndef PLANNER_INSTANCE_LIMITS_H
#define PLANNER_INSTANCE_LIMITS_H

#include "planner/instance/kernel.h"

/* Scratch buffers lie in the workspace at multiples of this, or of the device's alignment if that is larger.
 * No `align` may ask for more.
 */
enum { WORKSPACE_ALIGNMENT = 256 };

ktune_status limits_add_hard(bound_kernel *kernel, constraint_list *list);
ktune_status limits_add_estimated(bound_kernel *kernel, constraint_list *list);
/* Gives restrictions the name `workspace_bytes`. */
ktune_status limits_name_workspace(bound_kernel *kernel);

#endif
