/* Evaluates a template's metrics, or a goal, on stored results. It binds the template to no device, so an
 * expression that uses a property of one has no value. */
#ifndef TUNER_INTEROP_EXPORT_STORED_VALUES_H
#define TUNER_INTEROP_EXPORT_STORED_VALUES_H

#include "planner/instance/goal.h"
#include "tuner/interop/export/pairs.h"

/* It points into itself, so it must not be moved. */
typedef struct stored_values {
    const kernel_template *template;
    value slots[SLOT_COUNT];
    expr_evaluator values;
} stored_values;

/* It borrows the template and the pairs. Call stored_values_close afterwards. */
void stored_values_open(stored_values *self, const kernel_template *template, pair_list settings,
                        pair_list sizes);
void stored_values_close(stored_values *self);
/* Gives the values of that result, for goal_value and goal_score_of. */
expr_evaluator *stored_values_select(stored_values *self, pair_list config, const metrics *measured);

#endif
