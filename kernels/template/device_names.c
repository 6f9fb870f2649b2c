#include "kernels/template/device_names.h"

static value property_value(const device_properties *device, size_t property)
{
    if (property_table[property].kind == PROPERTY_STRING)
        return value_string(property_string(device, property));
    int64_t number = property_number(device, property);
    return property_table[property].kind == PROPERTY_FLAG ? value_boolean(number) : value_integer(number);
}

void device_names_bind(const device_properties *device, value *values)
{
    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        values[i] = properties_have_limits(device) ? property_value(device, i) : value_fault(FAULT_UNSET);
}
