#include "device/properties.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
#define TEXT(field) {#field, PROPERTY_STRING, offsetof(device_properties, field)}
#define FLAG(field) {#field, PROPERTY_FLAG, offsetof(device_properties, field)}
#define NUMBER(field) {#field, PROPERTY_NUMBER, offsetof(device_properties, field)}
#define AXES(field) \
    {#field "_x", PROPERTY_NUMBER, offsetof(device_properties, field)}, \
    {#field "_y", PROPERTY_NUMBER, offsetof(device_properties, field) + sizeof(int64_t)}, \
    {#field "_z", PROPERTY_NUMBER, offsetof(device_properties, field) + 2 * sizeof(int64_t)}

const property_entry property_table[] = {
    TEXT(backend), TEXT(name), TEXT(vendor), TEXT(arch), TEXT(driver),
    FLAG(is_cpu), FLAG(has_double), FLAG(has_shuffle), FLAG(has_async_copy), FLAG(has_forward_progress),
    NUMBER(compute_capability), NUMBER(compute_units), NUMBER(warp_size), NUMBER(vector_width),
    NUMBER(max_threads), AXES(max_block), AXES(max_grid),
    NUMBER(shared_bytes), NUMBER(static_shared_bytes), NUMBER(constant_bytes), NUMBER(max_registers),
    NUMBER(threads_per_unit), NUMBER(blocks_per_unit), NUMBER(shared_per_unit), NUMBER(registers_per_unit),
    NUMBER(shared_reserved), NUMBER(shared_granularity), NUMBER(register_granularity), NUMBER(register_partitions),
    NUMBER(memory_bytes), NUMBER(max_buffer_bytes), NUMBER(cache_bytes), NUMBER(buffer_alignment),
    NUMBER(clock_mhz), NUMBER(peak_gflops), NUMBER(peak_gigabytes_per_second),
    FLAG(has_cooperative_launch), FLAG(has_tensor_maps), NUMBER(max_cluster_blocks), NUMBER(peak_tensor_gflops),
    FLAG(emulates_gpu), NUMBER(min_warp_size), NUMBER(max_warp_size), NUMBER(max_argument_bytes),
    NUMBER(max_grid_threads),
};
/* clang-format on */

const char *property_string(const device_properties *device, size_t property)
{
    return (const char *)device + property_table[property].offset;
}

int64_t property_number(const device_properties *device, size_t property)
{
    int64_t number = 0;
    memcpy(&number, (const char *)device + property_table[property].offset, sizeof number);
    return number;
}

void property_set_string(device_properties *device, size_t property, const char *string)
{
    property_set_text((char *)device + property_table[property].offset, string);
}

void property_set_number(device_properties *device, size_t property, int64_t number)
{
    memcpy((char *)device + property_table[property].offset, &number, sizeof number);
}

void property_set_text(char field[PROPERTY_TEXT], const char *string)
{
    snprintf(field, PROPERTY_TEXT, "%.*s", PROPERTY_TEXT - 1, string + strspn(string, " "));
    for (size_t length = strlen(field); length && field[length - 1] == ' '; length--)
        field[length - 1] = '\0';
}

bool properties_backend_is(const device_properties *device, const char *backend)
{
    return strcmp(device->backend, backend) == 0;
}

bool properties_have_limits(const device_properties *device)
{
    return device->max_threads > 0;
}
