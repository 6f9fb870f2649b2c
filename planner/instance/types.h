/* The types of a kernel's arguments. A type may follow one parameter. */
#ifndef PLANNER_INSTANCE_TYPES_H
#define PLANNER_INSTANCE_TYPES_H

#include "kernels/template/template.h"

typedef struct argument_type {
    const element_type *choices; /* one for each value of the parameter that it follows; else one */
    uint32_t count;
    uint32_t parameter; /* ANY_VALUE for none */
    /* It follows one, and its choices differ only in precision: not in lanes, nor as reals do from integers.
     */
    bool is_convertible;
} argument_type;

typedef struct type_binder {
    const value *slots; /* with the device and the settings */
    const variable *parameters;
    uint32_t parameter_count;
    const kernel_language *language;
    arena *memory;
} type_binder;

ktune_status argument_type_bind(const type_binder *binder, template_type declared, argument_type *result);

static inline element_type argument_type_in(const argument_type *type, const uint32_t *config)
{
    return type->choices[type->parameter == ANY_VALUE ? 0 : config[type->parameter]];
}

/* As expressions, which are NULL if memory ran out: whether it is that choice, and its width in bytes. */
const expr *argument_type_is(const argument_type *type, uint32_t choice, const variable *parameters,
                             arena *memory);
const expr *argument_type_bytes(const argument_type *type, const variable *parameters, arena *memory);

/* The value of a parameter with which the `count` types are the most precise that the device has. ANY_VALUE
 * if no convertible one follows it. */
uint32_t argument_types_most_precise(const argument_type *types, uint32_t count, uint32_t parameter,
                                     const device_properties *device);

#endif
