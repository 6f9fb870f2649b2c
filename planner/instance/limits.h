/* The constraints that a device adds to every template, as expression trees like the template's own. */
#ifndef PLANNER_INSTANCE_LIMITS_H
#define PLANNER_INSTANCE_LIMITS_H

#include "kernels/template/template.h"

/* Scratch buffers lie in the workspace at multiples of this, or of the device's alignment if that is larger.
 * No `align` may ask for more. */
enum { WORKSPACE_ALIGNMENT = 256 };

typedef ARRAY(constraint) constraint_list;

typedef struct limit_builder {
    kernel_template *template;
    const device_properties *device;
    const element_type *types; /* of the template's arguments */
    arena *memory;             /* for the new expressions */
} limit_builder;

ktune_status limits_add_hard(const limit_builder *builder, constraint_list *list);
/* The constraints that rest on the template's estimates of register use. */
ktune_status limits_add_estimated(const limit_builder *builder, constraint_list *list);
/* Adds the derived value `workspace_bytes` to the template, for a user's conditions. */
ktune_status limits_name_workspace(const limit_builder *builder);
/* Each part of the workspace starts at a multiple of this. */
int64_t limits_workspace_unit(const kernel_template *template, const device_properties *device);

#endif
