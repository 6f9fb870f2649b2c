/* A texture argument at the selected configuration. */
#ifndef PLANNER_INSTANCE_TEXTURE_H
#define PLANNER_INSTANCE_TEXTURE_H

#include "planner/instance/instance.h"

/* Leaves `buffer` NULL. Fails unless its texels can be sampled as it says, and lie within its buffer. */
ktune_status texture_describe(kernel_instance *instance, uint32_t index, ktune_texture *result);

#endif
