/* The constraints of clusters, cooperative launches and tensor maps. They follow the CUDA driver's header. */
#ifndef PLANNER_INSTANCE_LAUNCH_RULES_H
#define PLANNER_INSTANCE_LAUNCH_RULES_H

#include "planner/instance/limits.h"

ktune_status launch_rules_add(const limit_builder *builder, constraint_list *list);
/* Fails unless the map can have such elements. */
ktune_status launch_rules_check_type(const template_tensor_map *map, element_type element);

#endif
