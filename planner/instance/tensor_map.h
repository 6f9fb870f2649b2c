/* A template's tensor map, at the selected configuration. */
#ifndef PLANNER_INSTANCE_TENSOR_MAP_H
#define PLANNER_INSTANCE_TENSOR_MAP_H

#include "planner/instance/instance.h"

/* Fills in all but `buffer`. Its rank is 0 unless an active stage needs it. */
ktune_status tensor_map_describe(kernel_instance *instance, uint32_t index, ktune_tensor_map *result);

#endif
