/* A parameter's values in their public form. */
#ifndef TUNER_API_VALUES_H
#define TUNER_API_VALUES_H

#include "ktune_tune.h"
#include "solver/system.h"

/* Its strings are the parameter's. */
static inline ktune_value value_to_public(const variable *parameter, uint32_t index)
{
    value item = parameter->values[index];
    if (item.kind == VALUE_STRING)
        return (ktune_value){.name = parameter->name, .kind = KTUNE_VALUE_STRING, .string = item.string};
    if (item.kind == VALUE_REAL)
        return (ktune_value){.name = parameter->name, .kind = KTUNE_VALUE_REAL, .real = item.real};
    return (ktune_value){.name = parameter->name,
                         .kind = item.kind == VALUE_BOOLEAN ? KTUNE_VALUE_BOOLEAN : KTUNE_VALUE_INTEGER,
                         .integer = item.integer,
                         .real = (double)item.integer};
}

#endif
