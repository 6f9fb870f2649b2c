#include "tuner/api/callers_data.h"

#include <stdlib.h>
#include <string.h>

#include "planner/instance/launch.h"
#include "solver/space.h"

/* Without a diagram of the space, it may. */
static ktune_status takes_several_values(const space *valid, const variable *parameter, uint32_t index,
                                         bool *varies)
{
    uint32_t count = parameter->count;
    if (space_diagram(valid)) {
        bool *used = calloc(count, sizeof *used);
        if (!used)
            return FAIL_MEMORY();
        diagram_mark_used(space_diagram(valid), index, used);
        for (uint32_t k = 0; k < parameter->count; k++)
            count -= !used[k];
        free(used);
    }
    *varies = count > 1;
    return KTUNE_OK;
}

static bool is_read(const template_argument *argument)
{
    return argument_origin(argument) == KTUNE_ARGUMENT_CALLER && argument->access != ACCESS_OUT;
}

/* The caller's buffers have one layout and one size, which must suit every configuration. */
static ktune_status require_one_layout(const bound_kernel *kernel, const space *valid)
{
    const kernel_template *template = kernel->template;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        bool matters = template->parameters[i].layout, varies = false;
        for (uint32_t k = 0; k < template->argument_count; k++) {
            const template_argument *argument = &template->arguments[k];
            matters = matters || (is_read(argument) && argument->count &&
                                  expr_find_variable(argument->count, SLOT_PARAMETERS + i, 1));
        }
        if (matters)
            TRY(takes_several_values(valid, &kernel->parameters[i], i, &varies));
        if (varies)
            return FAIL(
                KTUNE_INVALID_ARGUMENT,
                "%s decides the layout or the size of your data: pin it with a condition or a view, to "
                "tune on your own arguments",
                kernel->parameters[i].name);
    }
    return KTUNE_OK;
}

/* Selects any valid configuration. KTUNE_NO_CONFIGURATION if there is none. */
static ktune_status select_any(kernel_instance *instance)
{
    space *valid = NULL;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    ktune_status status = space_open(&instance->hard, &(solver_options){0}, &valid);
    if (status || (status = space_nearest(valid, instance->kernel->defaults, config)))
        goto done;
    instance_select(instance, config);
    status = require_one_layout(instance->kernel, valid);
done:
    space_close(valid);
    return status;
}

/* ktune_launch lets its caller leave out any other argument at the end of the list. */
static ktune_status may_be_launched_with(kernel_instance *instance, uint32_t argument, bool *may)
{
    const kernel_template *template = instance->kernel->template;
    *may = false;
    for (uint32_t i = 0; i < template->stage_count && !*may; i++) {
        const template_stage *stage = &template->stages.items[i];
        ktune_stage shape;
        *may = stage->role == ROLE_RUN && stage_used(stage) >> argument & 1;
        if (*may && stage->when && !expr_find_variable(stage->when, SLOT_PARAMETERS, KTUNE_MAX_PARAMETERS))
            TRY(instance_stage(instance, i, may, &shape));
    }
    return KTUNE_OK;
}

/* A setup stage writes its inputs, pointers must lead to the sweep's own buffers, and a configuration may
 * count on the alignment of a fresh buffer. */
static bool is_usable_in_place(const kernel_instance *instance, uint32_t index, device_buffer buffer)
{
    const bound_kernel *kernel = instance->kernel;
    uint64_t alignment = (uint64_t)MAXIMUM(kernel->device.properties.buffer_alignment, 1);
    if (template_textured_in_place(kernel->template) >> index & 1)
        alignment = MAXIMUM(alignment, TEXTURE_ALIGNMENT);
    return kernel->template->arguments[index].access == ACCESS_IN &&
           !kernel->template->arguments[index].is_unchecked && !instance_type(instance, index).has_pointers &&
           !kernel->types[index].is_convertible &&
           !template_role_takes(kernel->template, ROLE_SETUP, index) &&
           (!kernel->device.backend->has_addresses || buffer.address % alignment == 0);
}

static ktune_status read_argument(const kernel_instance *instance, backend_session *session, uint32_t index,
                                  size_t bytes, const void *given, callers_data *result)
{
    const bound_kernel *kernel = instance->kernel;
    const template_argument *argument = &kernel->template->arguments[index];
    device_buffer buffer = {0};
    if (argument_is_buffer(argument)) {
        memcpy(&buffer, given, sizeof buffer);
        if (!buffer.address || !bytes)
            return KTUNE_OK;
    }
    char *copy = NULL;
    TRY(file_set_add_room(&result->copies, argument->name, bytes, &copy));
    const char *name = result->copies.files.items[result->copies.files.count - 1].path;
    result->inputs[result->input_count++] = (ktune_data){.name = name, .data = copy, .bytes = bytes};
    if (!buffer.address) {
        memcpy(copy, given, bytes);
        element_clear_pointers(instance_type(instance, index), copy, bytes);
        return KTUNE_OK;
    }
    if (is_usable_in_place(instance, index, buffer))
        result->usable_in_place[index] = buffer;
    ktune_status status = kernel->device.backend->read(session, buffer, 0, copy, bytes);
    element_clear_pointers(instance_type(instance, index), copy, bytes);
    if (!status)
        return KTUNE_OK;
    return FAIL_AT(status == KTUNE_KERNEL_FAULT ? status : KTUNE_INVALID_ARGUMENT,
                   "the argument %s must be the address of a buffer in the queue's context, "
                   "from which the host can read %zu bytes: ",
                   name, bytes);
}

ktune_status callers_data_read(kernel_instance *instance, void *queue, void *const *arguments,
                               const logger *log, callers_data *result)
{
    const bound_kernel *kernel = instance->kernel;
    bound_argument bound[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    backend_session *session = NULL;
    ktune_status status = select_any(instance);
    if (status)
        return status == KTUNE_NO_CONFIGURATION ? KTUNE_OK : status; /* the sweep will tell why */
    TRY(launch_bind(instance, bound));
    if ((status = kernel->device.backend->attach(queue, &session)))
        return FAIL_AT(status, "the option queue%s: ", queue ? "" : " is NULL");
    for (uint32_t i = 0, position = 0; i < kernel->template->argument_count; i++) {
        const template_argument *argument = &kernel->template->arguments[i];
        bool is_launched = false;
        position += argument_origin(argument) == KTUNE_ARGUMENT_CALLER;
        if (is_read(argument) && !bound[i].is_null &&
            (status = may_be_launched_with(instance, i, &is_launched)))
            goto done;
        const void *given = is_launched ? arguments[position - 1] : NULL;
        if (given && argument_is_buffer(argument) && template_role_takes(kernel->template, ROLE_SETUP, i))
            log_write(log, KTUNE_LOG_WARNING,
                      "a setup stage takes %s, and whatever it writes there replaces the copy of your data; "
                      "give that stage's own inputs as `inputs`",
                      argument->name);
        if (given && (status = read_argument(instance, session, i, bound[i].bytes, given, result)))
            goto done;
    }
done:
    kernel->device.backend->close(session);
    return status;
}
