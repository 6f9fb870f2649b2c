#include "planner/instance/launch.h"

#include <string.h>

#include "base/number.h"
#include "device/occupancy.h"
#include "planner/instance/pointers.h"
#include "planner/instance/tensor_map.h"
#include "planner/instance/texture.h"

static ktune_status bind_field(kernel_instance *instance, const element_field *field, const expr *tree,
                               void *data, size_t bytes)
{
    for (size_t i = 0, count = element_field_scalars(field, bytes); i < count; i++) {
        const expr *lane = NULL;
        TRY(instance_select_item(instance, field, tree, i, count, &lane));
        value number = field->type.kind == ELEMENT_REAL ? value_real(0) : value_integer(0);
        TRY(number.kind == VALUE_REAL ? evaluate_real(&instance->values, lane, &number.real)
                                      : evaluate_whole(&instance->values, lane, &number.integer));
        element_field_store(field, data, i, number);
    }
    return KTUNE_OK;
}

ktune_status launch_make_value(kernel_instance *instance, uint32_t index, void *data, size_t bytes)
{
    const template_argument *declared = &instance->kernel->template->arguments[index];
    const expr *contents = argument_contents(declared);
    element_type type = instance_type(instance, index);
    memset(data, 0, bytes);
    for (uint32_t k = 0; contents && k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        if (field.type.has_pointers)
            continue;
        ktune_status status = bind_field(instance, &field, argument_part(declared, contents, k), data, bytes);
        if (status)
            return instance_locate_field(status, declared, &field);
    }
    return KTUNE_OK;
}

ktune_status launch_bind(kernel_instance *instance, bound_argument *arguments)
{
    const kernel_template *template = instance->kernel->template;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        TRY(instance_is_null(instance, i, &arguments[i].is_null));
        TRY(instance_bytes(instance, i, &arguments[i].bytes));
        TRY(instance_alignment(instance, i, &arguments[i].alignment));
        if (template->arguments[i].kind == ARGUMENT_SCALAR)
            TRY(launch_make_value(instance, i, arguments[i].scalar, arguments[i].bytes));
    }
    return KTUNE_OK;
}

ktune_status launch_check_targets(kernel_instance *instance)
{
    const kernel_template *template = instance->kernel->template;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        bool is_null = false;
        TRY(instance_is_null(instance, i, &is_null));
        if (template->arguments[i].texture && !is_null)
            TRY(texture_describe(instance, i, &(ktune_texture){0}));
        if (template->arguments[i].tensor_map)
            TRY(tensor_map_describe(instance, i, &(ktune_tensor_map){0}));
        TRY(pointers_visit(instance, i, NULL, NULL));
    }
    return KTUNE_OK;
}

ktune_status launch_borrow_texture(kernel_instance *instance, backend_session *session, void *queue,
                                   uint32_t index, bound_argument *arguments)
{
    const template_argument *declared = instance->kernel->template->arguments;
    uint8_t buffer = declared[index].texture->buffer;
    arguments[index].texture = NULL;
    if (arguments[index].is_null)
        return KTUNE_OK;
    if (!arguments[buffer].buffer.address)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is a null pointer, and the texture %s reads it",
                    declared[buffer].name, declared[index].name);
    ktune_texture description;
    uint64_t handle = 0;
    TRY(texture_describe(instance, index, &description));
    ktune_status status = instance->kernel->device.backend->borrow_texture(
        session, queue, &description, arguments[buffer].buffer, &arguments[index].texture, &handle);
    memcpy(arguments[index].scalar, &handle, sizeof handle);
    return status ? FAIL_AT(status, "%s: ", declared[index].place) : KTUNE_OK;
}

ktune_status launch_set_tensor_map(const bound_kernel *kernel, backend_session *session, uint32_t index,
                                   const ktune_tensor_map *description, bound_argument *arguments)
{
    const template_argument *declared = kernel->template->arguments;
    uint8_t buffer = declared[index].tensor_map->buffer;
    uint64_t address = arguments[buffer].buffer.address;
    if (!description->rank)
        return KTUNE_OK;
    if (!kernel->device.backend->make_tensor_map)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "%s: %s has no tensor maps", declared[index].place,
                    kernel->language->title);
    if (!address)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is a null pointer, and the tensor map %s describes it",
                    declared[buffer].name, declared[index].name);
    if (address % TENSOR_MAP_ALIGNMENT)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "this plan needs %s at a multiple of %d bytes, for its tensor map %s",
                    declared[buffer].name, TENSOR_MAP_ALIGNMENT, declared[index].name);
    ktune_status status = kernel->device.backend->make_tensor_map(
        session, description, address + description->offset, arguments[index].scalar);
    return status ? FAIL_AT(status, "%s: ", declared[index].place) : KTUNE_OK;
}

ktune_status launch_set_tensor_maps(kernel_instance *instance, backend_session *session,
                                    bound_argument *arguments)
{
    for (uint32_t i = 0; i < instance->kernel->template->argument_count; i++) {
        ktune_tensor_map description;
        if (!instance->kernel->template->arguments[i].tensor_map)
            continue;
        TRY(tensor_map_describe(instance, i, &description));
        TRY(launch_set_tensor_map(instance->kernel, session, i, &description, arguments));
    }
    return KTUNE_OK;
}

typedef struct pointer_writer {
    const kernel_template *template;
    const bound_argument *arguments;
    char *data;
} pointer_writer;

static ktune_status write_pointer(void *context, const found_pointer *pointer)
{
    const pointer_writer *writer = context;
    uint64_t address = 0;
    if (pointer->target != POINTER_NULL) {
        const bound_argument *target = &writer->arguments[pointer->target];
        if (writer->template->arguments[pointer->target].texture)
            memcpy(&address, target->scalar, sizeof address);
        else if (target->buffer.address)
            address = target->buffer.address + pointer->offset;
    }
    memcpy(writer->data + pointer->at, &address, sizeof address);
    return KTUNE_OK;
}

ktune_status launch_set_pointers(kernel_instance *instance, uint32_t index, const bound_argument *arguments,
                                 void *data)
{
    return pointers_visit(instance, index, write_pointer,
                          &(pointer_writer){instance->kernel->template, arguments, data});
}

static const template_stage *stage_of(const stage_call *call)
{
    return &call->kernel->template->stages.items[call->shape.index];
}

/* `bound` is a buffer, a scalar or a size, as `kind` says. */
static launch_argument value_of(argument_kind kind, const bound_argument *bound)
{
    if (kind == ARGUMENT_BUFFER)
        return (launch_argument){kind, &bound->buffer, sizeof bound->buffer};
    return (launch_argument){kind, kind == ARGUMENT_SCALAR ? bound->scalar : NULL, bound->bytes};
}

void launch_resolve(const kernel_template *template, const ktune_stage *shape,
                    const bound_argument *arguments, resolved_launch *result)
{
    stage_list_parameters(template, &template->stages.items[shape->index], &result->parameters);
    /* The shape has the total. What the named arguments leave of it is the stage's `dynamic_shared_bytes`. */
    size_t shared_left = shape->dynamic_shared_bytes;
    for (uint32_t i = 0; i < result->parameters.count; i++) {
        const stage_parameter *parameter = &result->parameters.items[i];
        if (parameter->derived)
            result->values[i] = (launch_argument){ARGUMENT_SHARED, NULL, shared_left};
        else
            result->values[i] = value_of(parameter->kind, &arguments[parameter->argument]);
        if (parameter->kind == ARGUMENT_SHARED)
            shared_left -= result->values[i].bytes;
    }
    result->description = launch_describe(shape, result->values, result->parameters.count);
}

ktune_status launch_copies(const stage_call *call, const bound_argument *arguments)
{
    const template_stage *stage = stage_of(call);
    for (uint32_t i = 0; i < stage->symbols.count; i++) {
        const bound_argument *from = &arguments[stage->symbols.items[i]];
        ktune_status status = call->kernel->device.backend->set_symbol(
            call->session, call->queue, call->function, i, from->buffer, from->bytes);
        if (status)
            return FAIL_AT(status, "%s: symbols.%s: ", stage->place, stage->symbol_names[i]);
    }
    for (uint32_t i = 0; i < stage->reached.count; i++) {
        uint8_t index = stage->reached.items[i];
        if (call->kernel->template->arguments[index].texture && arguments[index].texture)
            TRY(call->kernel->device.backend->update_texture(call->session, arguments[index].texture));
    }
    return KTUNE_OK;
}

ktune_status launch_stage(const stage_call *call, const bound_argument *arguments)
{
    const backend *driver = call->kernel->device.backend;
    const template_stage *stage = stage_of(call);
    for (uint32_t i = 0; i < stage->clear.count; i++) {
        const bound_argument *cleared = &arguments[stage->clear.items[i]];
        TRY(driver->fill(call->session, call->queue, cleared->buffer, 0, cleared->bytes));
    }
    resolved_launch launch;
    launch_resolve(call->kernel->template, &call->shape, arguments, &launch);
    return driver->launch(call->session, call->queue, call->function, &launch.description);
}

ktune_status launch_check_arguments(const stage_call *call, const bound_argument *arguments)
{
    const template_stage *stage = stage_of(call);
    resolved_launch launch;
    launch_resolve(call->kernel->template, &call->shape, arguments, &launch);
    size_t culprit = 0;
    ktune_status status = call->kernel->device.backend->check_arguments(call->function, launch.values,
                                                                        launch.parameters.count, &culprit);
    if (status && culprit < launch.parameters.count)
        error_prefix("argument %zu ('%s'): ", culprit + 1, launch.parameters.items[culprit].name);
    return status ? FAIL_AT(status, "%s: %s: ", stage->place, stage->entry) : KTUNE_OK;
}

ktune_status launch_check_resources(const device_properties *device, const ktune_stage *shape,
                                    const kernel_usage *used)
{
    int64_t threads = (int64_t)shape->block[0] * shape->block[1] * shape->block[2];
    int64_t shared = used->shared_bytes + shape->dynamic_shared_bytes;
    if (device->shared_bytes && shared > device->shared_bytes)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "needs %s bytes of shared memory; the limit is %s",
                    number_grouped((double)shared).text, number_grouped((double)device->shared_bytes).text);
    occupancy resident = occupancy_of_compiled(device, threads, used->registers, shared, used->warps);
    if (used->registers && resident.blocks == 0)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "a block of %lld threads with %lld registers each does not fit",
                    (long long)threads, (long long)used->registers);
    if (used->max_threads && threads > used->max_threads)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "has %lld threads per block; the compiled kernel allows %lld",
                    (long long)threads, (long long)used->max_threads);
    double blocks = (double)shape->grid[0] * shape->grid[1] * shape->grid[2];
    if (!shape->cooperative)
        return KTUNE_OK;
    if (blocks > (double)(resident.blocks * device->compute_units))
        return FAIL(
            KTUNE_OUT_OF_RESOURCES,
            "a cooperative launch has %.0f blocks, and their %s let the device hold only %lld at once",
            blocks, resident.limited_by, (long long)resident.blocks * device->compute_units);
    return KTUNE_OK;
}
