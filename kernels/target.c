#include "kernels/target.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
#define TEXT(field) {#field, VALUE_STRING, offsetof(target, field)}
#define FLAG(field) {#field, VALUE_BOOLEAN, offsetof(target, field)}
#define NUMBER(field) {#field, VALUE_INTEGER, offsetof(target, field)}
#define AXES(field) \
    {#field "_x", VALUE_INTEGER, offsetof(target, field)}, \
    {#field "_y", VALUE_INTEGER, offsetof(target, field) + sizeof(int64_t)}, \
    {#field "_z", VALUE_INTEGER, offsetof(target, field) + 2 * sizeof(int64_t)}

const target_property target_properties[] = {
    TEXT(backend), TEXT(name), TEXT(vendor), TEXT(arch), TEXT(driver),
    FLAG(is_cpu), FLAG(has_double), FLAG(has_shuffle), FLAG(has_async_copy), FLAG(has_forward_progress),
    NUMBER(compute_capability), NUMBER(compute_units), NUMBER(warp_size), NUMBER(vector_width),
    NUMBER(max_threads), AXES(max_block), AXES(max_grid),
    NUMBER(shared_bytes), NUMBER(static_shared_bytes), NUMBER(constant_bytes), NUMBER(max_registers),
    NUMBER(threads_per_unit), NUMBER(blocks_per_unit), NUMBER(shared_per_unit), NUMBER(registers_per_unit),
    NUMBER(shared_reserved), NUMBER(shared_granularity), NUMBER(register_granularity), NUMBER(register_partitions),
    NUMBER(memory_bytes), NUMBER(max_buffer_bytes), NUMBER(cache_bytes), NUMBER(buffer_alignment),
    NUMBER(clock_mhz), NUMBER(peak_gflops), NUMBER(peak_gigabytes_per_second),
};
/* clang-format on */

value target_get(const target *device, size_t property)
{
    const char *field = (const char *)device + target_properties[property].offset;
    value item = {.kind = target_properties[property].kind, .string = field};
    if (item.kind != VALUE_STRING)
        memcpy(&item.integer, field, sizeof item.integer);
    return item;
}

void target_set(target *device, size_t property, value item)
{
    char *field = (char *)device + target_properties[property].offset;
    if (item.kind == VALUE_STRING)
        target_set_text(field, item.string);
    else
        memcpy(field, &item.integer, sizeof item.integer);
}

void target_set_text(char field[TARGET_TEXT], const char *string)
{
    snprintf(field, TARGET_TEXT, "%.*s", TARGET_TEXT - 1, string + strspn(string, " "));
    for (size_t length = strlen(field); length && field[length - 1] == ' '; length--)
        field[length - 1] = '\0';
}

bool target_is(const target *device, const char *backend)
{
    return strcmp(device->backend, backend) == 0;
}

bool target_has_limits(const target *device)
{
    return device->max_threads > 0;
}
