#include "planner/instance/types.h"

#include <string.h>

enum { MAX_CHOICES = 64 };

static ktune_status find_parameter(const type_binder *binder, template_type declared, uint32_t *found)
{
    *found = ANY_VALUE;
    for (uint32_t p = 0; p < binder->parameter_count; p++) {
        if (!template_type_depends_on(declared, SLOT_PARAMETERS + p))
            continue;
        if (*found != ANY_VALUE)
            return FAIL(KTUNE_INVALID_INPUT, "its type may follow one parameter, but follows %s and %s",
                        binder->parameters[*found].name, binder->parameters[p].name);
        if (binder->parameters[p].count > MAX_CHOICES)
            return FAIL(KTUNE_INVALID_INPUT, "its type follows %s, which may then have at most %d values",
                        binder->parameters[p].name, MAX_CHOICES);
        *found = p;
    }
    return KTUNE_OK;
}

static bool are_convertible(element_type a, element_type b)
{
    for (uint32_t k = 0; k < element_field_count(a); k++) {
        element_type left = element_field_at(a, k).type, right = element_field_at(b, k).type;
        if (left.lanes != right.lanes || (left.kind == ELEMENT_REAL) != (right.kind == ELEMENT_REAL))
            return false;
    }
    return true;
}

ktune_status argument_type_bind(const type_binder *binder, template_type declared, argument_type *result)
{
    TRY(find_parameter(binder, declared, &result->parameter));
    const variable *follows = result->parameter == ANY_VALUE ? NULL : &binder->parameters[result->parameter];
    result->count = follows ? follows->count : 1;
    element_type *choices = ARENA_NEW(binder->memory, element_type, result->count);
    if (!(result->choices = choices))
        return KTUNE_NO_MEMORY;
    if (!follows)
        return template_lay_out(declared, binder->slots, binder->language, binder->memory, choices);
    value slots[SLOT_COUNT];
    memcpy(slots, binder->slots, sizeof slots);
    for (uint32_t i = 0; i < follows->count; i++) {
        slots[follows->slot] = follows->values[i];
        TRY(template_lay_out(declared, slots, binder->language, binder->memory, &choices[i]));
        result->is_convertible = are_convertible(choices[0], choices[i]) && (!i || result->is_convertible);
    }
    return KTUNE_OK;
}

const expr *argument_type_is(const argument_type *type, uint32_t choice, const variable *parameters,
                             arena *memory)
{
    const variable *follows = &parameters[type->parameter];
    return expr_binary(memory, OP_EQUAL, expr_variable(memory, follows->name, follows->slot),
                       expr_constant(memory, follows->values[choice]));
}

const expr *argument_type_bytes(const argument_type *type, const variable *parameters, arena *memory)
{
    const expr *bytes = expr_constant(memory, value_integer(type->choices[0].bytes));
    for (uint32_t i = 1; i < type->count; i++)
        if (type->choices[i].bytes != type->choices[0].bytes)
            bytes = expr_if(memory, argument_type_is(type, i, parameters, memory),
                            expr_constant(memory, value_integer(type->choices[i].bytes)), bytes);
    return bytes;
}

/* The significant bits of all its fields; a type that the device lacks counts against it. */
static int64_t precision_of(element_type type, const device_properties *device)
{
    enum { MISSING = -(1 << 20) };
    int64_t bits = 0;
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        const number_format *format = element_field_at(type, k).type.format;
        if (format->kind != ELEMENT_REAL)
            bits += 8 * (int64_t)format->bytes;
        else
            bits += format->bytes < sizeof(double) || device->has_double ? format->precision : MISSING;
    }
    return bits;
}

uint32_t argument_types_most_precise(const argument_type *types, uint32_t count, uint32_t parameter,
                                     const device_properties *device)
{
    int64_t bits[MAX_CHOICES] = {0};
    uint32_t values = 0, best = 0;
    for (const argument_type *type = types; type < types + count; type++) {
        if (type->parameter != parameter || !type->is_convertible)
            continue;
        for (values = 0; values < type->count; values++)
            bits[values] += precision_of(type->choices[values], device);
    }
    for (uint32_t i = 1; i < values; i++)
        best = bits[i] > bits[best] ? i : best;
    return values ? best : ANY_VALUE;
}
