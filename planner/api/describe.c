/* What a kernel takes, for bindings to other languages. */
#include "planner/api/handles.h"
#include "planner/instance/public_value.h"

static ktune_argument_description describe_argument(const template_argument *argument, element_type type)
{
    return (ktune_argument_description){.name = argument->name,
                                        .scalar_type = type.format ? type.format->sized_name : "struct",
                                        .lanes = MAXIMUM(type.lanes, 1),
                                        .element_bytes = type.bytes,
                                        .is_buffer = argument_is_buffer(argument),
                                        .is_read = argument->access != ACCESS_OUT,
                                        .is_written = argument_is_output(argument) || argument->is_unchecked,
                                        .has_fill = argument_contents(argument) || argument->fill_file};
}

/* The kernel's lock is held. */
static ktune_status describe(ktune_kernel *handle)
{
    const bound_kernel *kernel = handle->scope.kernel;
    const kernel_template *template = kernel->template;
    ktune_description *whole = ARENA_NEW(&handle->memory, ktune_description, 1);
    ktune_size_description *sizes = ARENA_NEW(&handle->memory, ktune_size_description, KTUNE_MAX_SIZES);
    ktune_argument_description *arguments =
        ARENA_NEW(&handle->memory, ktune_argument_description, template->argument_count + 1);
    ktune_value *properties = ARENA_NEW(&handle->memory, ktune_value, PROPERTY_COUNT);
    if (!whole || !sizes || !arguments || !properties)
        return KTUNE_NO_MEMORY;
    *whole = (ktune_description){.name = template->name,
                                 .device = kernel->device.name,
                                 .database = handle->owner->database,
                                 .sizes = sizes,
                                 .size_count = template->size_count,
                                 .arguments = arguments,
                                 .properties = properties};
    for (uint32_t i = 0; i < template->size_count; i++) {
        const template_size *size = &template->sizes[i];
        sizes[i] = (ktune_size_description){
            .name = size->name, .min = size->min, .max = size->max, .is_key = size->key};
    }
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (argument_origin(&template->arguments[i]) == KTUNE_ARGUMENT_CALLER)
            arguments[whole->argument_count++] = describe_argument(
                &template->arguments[i], argument_type_in(&kernel->types[i], handle->layouts));
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        value item = kernel->slots[SLOT_DEVICE + i];
        if (value_is_number(item) || item.kind == VALUE_STRING)
            properties[whole->property_count++] = public_value(property_table[i].name, item);
    }
    handle->description = whole;
    return KTUNE_OK;
}

ktune_status ktune_kernel_describe(ktune_kernel *handle, const ktune_description **description)
{
    REQUIRE(handle);
    REQUIRE(description);
    fork_guard_enter();
    pthread_mutex_lock(&handle->lock);
    ktune_status status = handle->description ? KTUNE_OK : describe(handle);
    *description = handle->description;
    pthread_mutex_unlock(&handle->lock);
    fork_guard_leave();
    return status;
}
