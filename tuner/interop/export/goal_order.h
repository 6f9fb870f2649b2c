/* A study's configurations in the order of a goal, as a lookup has them, but with no device. */
#ifndef TUNER_INTEROP_EXPORT_GOAL_ORDER_H
#define TUNER_INTEROP_EXPORT_GOAL_ORDER_H

#include "planner/instance/goal.h"
#include "tuner/interop/export/scope.h"

/* Visits those that are known to meet the requirement, the best first. The goal is over the template's names.
 */
ktune_status goal_order_each(store *db, selected_study study, const kernel_template *template,
                             const tuning_goal *goal, ranking_visitor visit, void *context);

#endif
