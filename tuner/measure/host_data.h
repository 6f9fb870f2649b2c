/* What buffers start with and what outputs should become, made on the host. */
#ifndef TUNER_MEASURE_HOST_DATA_H
#define TUNER_MEASURE_HOST_DATA_H

#include "planner/instance/launch.h"
#include "tuner/measure/variation.h"

/* As launch_bind, but a scalar that was given data has that value. */
ktune_status host_bind(kernel_instance *instance, bound_argument *arguments);

/* Whether a buffer starts a run with data, and not with poison. */
static inline bool host_has_input(const template_argument *argument)
{
    return argument_is_data(argument) &&
           (argument->access != ACCESS_OUT || argument->fill || argument->fill_file);
}

/* Whether its contents differ between the sets of inputs. */
bool host_is_random(const kernel_template *template, uint32_t index);
/* Whether it holds nothing but the numbers of host_fill_random, with no gaps. */
bool host_is_plain_random(const kernel_instance *instance, uint32_t index);
/* Whether an output's expected values are computed from the inputs, and so hold for the second set too. */
bool host_follows_inputs(const kernel_template *template, uint32_t index);
/* Whether the second set differs from the first, and some output can be checked on it. */
bool host_has_other_inputs(const kernel_template *template);

typedef struct random_range {
    int lowest, count;
} random_range;

random_range host_random_range(const number_format *integers);
uint64_t host_random_seed(uint32_t index, uint32_t field, input_set inputs);
/* Writes `count` numbers of the stream, from number `first` on. */
void host_fill_random(const number_format *format, uint64_t seed, size_t first, size_t count, void *data);

/* The bytes of a file, if it is there and they are the buffer's as they stand; else NULL. */
const char *host_plain_file(const kernel_instance *instance, uint32_t index, const char *path, size_t bytes);
/* What an argument with data holds before a run, at the selected configuration, but for its pointers. */
ktune_status host_fill(kernel_instance *instance, uint32_t index, input_set inputs, void *data, size_t bytes);
/* The same for the usual inputs, a part at a time. `whole` starts as zeros, and the parts are of
 * host_part_bytes. */
ktune_status host_fill_part(kernel_instance *instance, uint32_t index, char *whole, size_t offset,
                            size_t bytes);
size_t host_part_bytes(const kernel_instance *instance, uint32_t index, size_t bytes);
/* From the argument's `expect` or `file`. `buffers` has, by argument, the contents of those that it names. */
ktune_status host_expect(kernel_instance *instance, uint32_t index, input_set inputs,
                         const bound_argument *arguments, const char *const *buffers, void *data);

/* Whether the slot decides what a kernel sees through a pointer that is passed by value, or a texture. */
bool host_view_depends_on(const template_argument *argument, uint32_t slot);
/* Changes whenever the selected configuration changes what host_fill or host_expect would give. */
hash host_data_key(const kernel_instance *instance, const uint32_t *config, const bound_argument *arguments);

#endif
