#include "planner/instance/parameters.h"

_Static_assert(TEMPLATE_MAX_ARGUMENTS + 1 <= LAUNCH_MAX_ARGUMENTS, "the derived parameters must fit too");

void stage_list_parameters(const kernel_template *template, const template_stage *stage, parameter_list *list)
{
    list->count = 0;
    for (uint32_t i = 0; i < stage->arguments.count; i++) {
        uint8_t index = stage->arguments.items[i];
        const template_argument *argument = &template->arguments[index];
        list->items[list->count++] = (stage_parameter){argument->name, argument->kind, .argument = index};
    }
    if (stage->dynamic_shared_bytes)
        list->items[list->count++] =
            (stage_parameter){"dynamic_shared_bytes", ARGUMENT_SHARED, .derived = true};
}
