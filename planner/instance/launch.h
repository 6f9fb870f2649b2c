/* Resolves and enqueues one stage. The tuner and ktune_launch both use it, so what was timed is what runs. */
#ifndef PLANNER_INSTANCE_LAUNCH_H
#define PLANNER_INSTANCE_LAUNCH_H

#include <stdalign.h>

#include "planner/instance/instance.h"
#include "planner/instance/parameters.h"

/* One of the template's arguments, ready to pass. */
typedef struct bound_argument {
    size_t bytes;
    uint64_t alignment;
    bool is_null; /* then `buffer` stays zero */
    device_buffer buffer;
    backend_texture *texture; /* while it is borrowed; its handle is in `scalar` */
    alignas(16) unsigned char scalar[ELEMENT_MAX_BYTES];
} bound_argument;

/* Sets every argument's size, and each scalar to the template's value. Buffers are left to the caller, and
 * pointers and textures are null. */
ktune_status launch_bind(kernel_instance *instance, bound_argument *arguments);
/* The `value` of a scalar or a table, with null pointers. */
ktune_status launch_make_value(kernel_instance *instance, uint32_t index, void *data, size_t bytes);
/* Fails on the first texture, tensor map or pointer that does not fit its buffer. It needs no device. */
ktune_status launch_check_targets(kernel_instance *instance);

/* Once the buffers are set: borrows a texture, and sets its `texture` and its handle. */
ktune_status launch_borrow_texture(kernel_instance *instance, backend_session *session, void *queue,
                                   uint32_t index, bound_argument *arguments);
/* Likewise for the tensor map `index`, as tensor_map_describe gave it. */
ktune_status launch_set_tensor_map(const bound_kernel *kernel, backend_session *session, uint32_t index,
                                   const ktune_tensor_map *description, bound_argument *arguments);
/* Likewise for all of them. */
ktune_status launch_set_tensor_maps(kernel_instance *instance, backend_session *session,
                                    bound_argument *arguments);
/* Once the buffers and textures are set: sets the pointers in `data`, the contents of argument `index`. */
ktune_status launch_set_pointers(kernel_instance *instance, uint32_t index, const bound_argument *arguments,
                                 void *data);

/* It points into the shape. */
static inline launch_description launch_describe(const ktune_stage *shape, const launch_argument *values,
                                                 size_t count)
{
    return (launch_description){.grid = shape->grid,
                                shape->block,
                                values,
                                count,
                                {shape->cluster[0], shape->cluster[1], shape->cluster[2]},
                                shape->cooperative};
}

/* `description` points into this struct, into the shape and into the bound arguments. */
typedef struct resolved_launch {
    parameter_list parameters;
    launch_argument values[LAUNCH_MAX_ARGUMENTS]; /* one for each parameter */
    launch_description description;
} resolved_launch;

void launch_resolve(const kernel_template *template, const ktune_stage *shape,
                    const bound_argument *arguments, resolved_launch *result);

typedef struct stage_call {
    const bound_kernel *kernel;
    backend_session *session;
    void *queue;
    backend_function *function;
    ktune_stage shape;
} stage_call;

/* Zeroes what the stage clears, and launches it. */
ktune_status launch_stage(const stage_call *call, const bound_argument *arguments);
/* Copies buffers into the stage's constant memory, and into the arrays of its textures. */
ktune_status launch_copies(const stage_call *call, const bound_argument *arguments);
/* KTUNE_INVALID_INPUT where the stage's arguments are not the kernel's. */
ktune_status launch_check_arguments(const stage_call *call, const bound_argument *arguments);
/* KTUNE_OUT_OF_RESOURCES unless a block of this shape can run, given what the kernel really uses. */
ktune_status launch_check_resources(const device_properties *device, const ktune_stage *shape,
                                    const kernel_usage *used);

#endif
