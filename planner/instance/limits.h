/* The constraints that a device adds to every template, as expression trees like the template's own. */
#ifndef PLANNER_INSTANCE_LIMITS_H
#define PLANNER_INSTANCE_LIMITS_H

#include "planner/instance/types.h"

/* Scratch buffers lie in the workspace at multiples of this, or of the device's alignment if that is larger.
 * No `align` may ask for more. */
enum { WORKSPACE_ALIGNMENT = 256 };

typedef ARRAY(constraint) constraint_list;

typedef struct limit_builder {
    kernel_template *template;
    const device_properties *device;
    const variable *parameters;
    const argument_type *types, *viewed_types; /* as in a bound_kernel */
    arena *memory;                             /* for the new expressions */
} limit_builder;

/* The parts that such constraints are built of. An expression is NULL after a failed allocation, which
 * limits_require reports. */
const expr *limits_number(const limit_builder *builder, int64_t constant);
bool limits_is_number(const expr *tree, int64_t constant);
/* It drops identity operands, so that an unused limit adds no constraint. Sizes are never negative. */
const expr *limits_join(const limit_builder *builder, operation op, const expr *a, const expr *b);
const expr *limits_property(const limit_builder *builder, const char *property); /* device.PROPERTY */
const expr *limits_threads(const limit_builder *builder, const template_stage *stage);
const expr *limits_shared_bytes(const limit_builder *builder, const template_stage *stage);
ktune_status limits_require(constraint_list *list, const char *name, const expr *condition, bool from_device);

ktune_status limits_add_hard(const limit_builder *builder, constraint_list *list);
/* The constraints that rest on the template's estimates of register use. */
ktune_status limits_add_estimated(const limit_builder *builder, constraint_list *list);
/* Adds the derived values `workspace_bytes` and `alignment_bytes` to the template, for a user's conditions.
 */
ktune_status limits_name_needs(const limit_builder *builder);
/* Each part of the workspace starts at a multiple of this. */
int64_t limits_workspace_unit(const kernel_template *template, const device_properties *device);

#endif
