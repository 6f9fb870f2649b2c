#include "planner/instance/launch.h"

#include <string.h>

#include "base/number.h"
#include "device/occupancy.h"

/* A list gives each lane its own value. */
static ktune_status bind_field(kernel_instance *instance, const element_field *field, const expr *tree,
                               void *data)
{
    size_t count = element_field_scalars(field, field->stride);
    if (tree->op == OP_LIST && tree->count != count)
        return FAIL(KTUNE_INVALID_INPUT, "the list has %u values, and the type has %zu", tree->count, count);
    for (size_t i = 0; i < count; i++) {
        const expr *lane = tree->op == OP_LIST ? tree->operands[i] : tree;
        value number = field->type.kind == ELEMENT_REAL ? value_real(0) : value_integer(0);
        TRY(number.kind == VALUE_REAL ? evaluate_real(&instance->values, lane, &number.real)
                                      : evaluate_whole(&instance->values, lane, &number.integer));
        element_field_store(field, data, i, number);
    }
    return KTUNE_OK;
}

ktune_status launch_bind(kernel_instance *instance, bound_argument *arguments)
{
    const kernel_template *template = instance->kernel->template;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *declared = &template->arguments[i];
        element_type type = instance->kernel->types[i];
        TRY(instance_is_null(instance, i, &arguments[i].is_null));
        TRY(instance_bytes(instance, i, &arguments[i].bytes));
        TRY(instance_alignment(instance, i, &arguments[i].alignment));
        if (!declared->value)
            continue;
        memset(arguments[i].scalar, 0, type.bytes);
        for (uint32_t k = 0; k < element_field_count(type); k++) {
            element_field field = element_field_at(type, k);
            ktune_status status = bind_field(instance, &field, argument_part(declared, declared->value, k),
                                             arguments[i].scalar);
            if (status)
                return FAIL_AT(status, "%s: value%s%s: ", declared->place, field.name ? "." : "",
                               field.name ? field.name : "");
        }
    }
    return KTUNE_OK;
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
    result->description =
        (launch_description){shape->grid, shape->block, result->values, result->parameters.count};
}

ktune_status launch_symbols(const stage_call *call, const bound_argument *arguments)
{
    const template_stage *stage = stage_of(call);
    for (uint32_t i = 0; i < stage->symbols.count; i++) {
        const bound_argument *from = &arguments[stage->symbols.items[i]];
        ktune_status status = call->kernel->device.backend->set_symbol(
            call->session, call->queue, call->function, i, from->buffer, from->bytes);
        if (status)
            return FAIL_AT(status, "%s: symbols.%s: ", stage->place, stage->symbol_names[i]);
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
    if (used->registers && occupancy_of(device, threads, used->registers, shared).blocks == 0)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "a block of %lld threads with %lld registers each does not fit",
                    (long long)threads, (long long)used->registers);
    if (used->max_threads && threads > used->max_threads)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "has %lld threads per block; the compiled kernel allows %lld",
                    (long long)threads, (long long)used->max_threads);
    return KTUNE_OK;
}
