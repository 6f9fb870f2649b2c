/* The parameter list of a stage's launch: the arguments that it names, then those derived from its other
 * keys. Launches, signature checks and ktune_plan_source all read this list. */
#ifndef PLANNER_INSTANCE_PARAMETERS_H
#define PLANNER_INSTANCE_PARAMETERS_H

#include "kernels/template/template.h"

typedef struct stage_parameter {
    const char *name;
    argument_kind kind;
    bool derived;     /* the template has no argument for it */
    uint8_t argument; /* its index in the template, unless it is derived */
} stage_parameter;

typedef struct parameter_list {
    uint32_t count;
    stage_parameter items[LAUNCH_MAX_ARGUMENTS];
} parameter_list;

void stage_list_parameters(const kernel_template *template, const template_stage *stage,
                           parameter_list *list);

#endif
