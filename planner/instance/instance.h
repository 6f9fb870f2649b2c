/* A kernel at one problem size. It evaluates one configuration at a time, and is not thread-safe. */
#ifndef PLANNER_INSTANCE_INSTANCE_H
#define PLANNER_INSTANCE_INSTANCE_H

#include "planner/instance/kernel.h"

/* It points into itself, so it must not be moved. */
typedef struct kernel_instance {
    const bound_kernel *kernel;
    int64_t sizes[KTUNE_MAX_SIZES];
    constraint_system hard;    /* the hard constraints, which a sweep uses */
    constraint_system planned; /* the hard and the estimated constraints */
    value slots[SLOT_COUNT];
    uint32_t config[KTUNE_MAX_PARAMETERS]; /* as selected */
    expr_evaluator values;
} kernel_instance;

/* Sizes whose bit is set in `given` are read from `sizes`, and the others take their defaults.
 * Allocates nothing. Call instance_close whatever the outcome. */
ktune_status instance_open(kernel_instance *instance, const bound_kernel *kernel, constraint_set constraints,
                           const int64_t *sizes, uint32_t given);
void instance_close(kernel_instance *instance);
#define ALL_SIZES UINT32_MAX

/* The functions below work on the configuration selected last. */
void instance_select(kernel_instance *instance, const uint32_t *config);
/* For one stage of it: a reference gets the most precise types. */
void instance_select_for_stage(kernel_instance *instance, const uint32_t *config, uint32_t stage);
/* Selects the configuration, and returns whether it meets the hard constraints. */
bool instance_accepts(kernel_instance *instance, const uint32_t *config);

static inline element_type instance_type(const kernel_instance *instance, size_t argument)
{
    return argument_type_in(&instance->kernel->types[argument], instance->config);
}

/* The type from which that one's inputs and expected values are rounded; often the same. */
static inline element_type instance_precise_type(const kernel_instance *instance, size_t argument)
{
    const argument_type *type = &instance->kernel->types[argument];
    const uint32_t *precise = instance->kernel->precise_values;
    return argument_type_in(
        type, type->is_convertible && precise[type->parameter] != ANY_VALUE ? precise : instance->config);
}

/* A whole number in [low, high]; `place` and `what` name it in an error. A NULL tree gives 0. */
ktune_status instance_number(kernel_instance *instance, const expr *tree, int64_t low, int64_t high,
                             const char *place, const char *what, int64_t *result);
/* Likewise a real, which is `otherwise` for a NULL tree. */
ktune_status instance_real(kernel_instance *instance, const expr *tree, double otherwise, const char *place,
                           double *result);
/* A NULL condition holds. */
ktune_status instance_holds(kernel_instance *instance, const expr *condition, const char *place, bool *truth);
/* Whether none of its active stages is "unverified". */
bool instance_is_verified(kernel_instance *instance);
ktune_status instance_work(kernel_instance *instance, double *work);

/* Sets `i`, and gives the expression for scalar `i` of the `count` that a field has. A list has an item for
 * each of those, or for each that the field has in one element. */
ktune_status instance_select_item(kernel_instance *instance, const element_field *field, const expr *tree,
                                  size_t i, size_t count, const expr **item);
/* Puts the place of a field's `value` or `fill` before the error message, and returns `status`. */
ktune_status instance_locate_field(ktune_status status, const template_argument *argument,
                                   const element_field *field);

/* `shape` is set only where the stage is `active`. */
ktune_status instance_stage(kernel_instance *instance, uint32_t index, bool *active, ktune_stage *shape);
/* The active stages that a caller launches, and the workspace that they need. */
ktune_status instance_plan(kernel_instance *instance, ktune_plan *plan);
ktune_status instance_bytes(kernel_instance *instance, uint32_t argument, size_t *bytes);
/* Whether the kernel gets null for a buffer, which then has no bytes, or for a view of that buffer. */
ktune_status instance_is_null(kernel_instance *instance, uint32_t argument, bool *is_null);
/* The alignment in bytes that a buffer's address needs; 1 if the template asks for none. */
ktune_status instance_alignment(kernel_instance *instance, uint32_t argument, uint64_t *alignment);
/* `offsets`, unless NULL, gets the offset of each argument in the workspace. */
ktune_status instance_workspace(kernel_instance *instance, size_t *offsets, uint64_t *total);

#endif
