/* Inputs and expected outputs on the host, and the comparison with what a kernel produced. */
#ifndef TUNER_MEASURE_HOST_DATA_H
#define TUNER_MEASURE_HOST_DATA_H

#include "planner/instance/launch.h"

/* The byte that outputs and scratch hold before a run: NaN in every real type, and an unlikely integer. */
unsigned char host_poison(element_type type);

/* As launch_bind, but a scalar that was given data has that value. */
ktune_status host_bind(kernel_instance *instance, bound_argument *arguments);

/* Whether a buffer starts a run with data, and not with poison. */
static inline bool host_has_input(const template_argument *argument)
{
    return argument->access == ACCESS_IN || argument->access == ACCESS_INOUT || argument->fill ||
           argument->fill_file;
}

/* What argument `index` holds before a run, at the selected configuration, but for its pointers. */
ktune_status host_fill(kernel_instance *instance, uint32_t index, void *data, size_t bytes);
/* From the argument's `expect` or `file`. `inputs` has every buffer but scratch as host_fill made it. */
ktune_status host_expect(kernel_instance *instance, uint32_t index, const bound_argument *arguments,
                         const text *inputs, void *data);

/* Appends to `message` if the output is not the expected one. Where the two differ in length, as they may
 * under padding, the shorter decides. Pointers are not compared. */
ktune_status host_compare(kernel_instance *instance, uint32_t index, const text *actual, const text *expected,
                          text *message);
bool host_is_constant(element_type type, const text *data);

/* Changes whenever the selected configuration changes what host_fill or host_expect would give. */
hash host_data_key(const kernel_instance *instance, const uint32_t *config, const bound_argument *arguments);

#endif
