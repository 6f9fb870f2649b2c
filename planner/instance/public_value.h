/* Values in their public form. */
#ifndef PLANNER_INSTANCE_PUBLIC_VALUE_H
#define PLANNER_INSTANCE_PUBLIC_VALUE_H

#include "solver/system.h"

/* For a number or a string, which it borrows. */
static inline ktune_value public_value(const char *name, value item)
{
    if (item.kind == VALUE_STRING)
        return (ktune_value){.name = name, .kind = KTUNE_VALUE_STRING, .string = item.string};
    if (item.kind == VALUE_REAL)
        return (ktune_value){.name = name, .kind = KTUNE_VALUE_REAL, .real = item.real};
    return (ktune_value){.name = name,
                         .kind = item.kind == VALUE_BOOLEAN ? KTUNE_VALUE_BOOLEAN : KTUNE_VALUE_INTEGER,
                         .integer = item.integer,
                         .real = (double)item.integer};
}

static inline ktune_value value_to_public(const variable *parameter, uint32_t index)
{
    return public_value(parameter->name, parameter->values[index]);
}

#endif
