/* Preparing and launching plans on the caller's queue. */
#include <string.h>

#include "planner/api/handles.h"

static const uint64_t MAX_RANGE = 1 << 24;

static ktune_status check_launchable(const ktune_kernel *handle)
{
    const device_info *device = &handle->scope.kernel->device;
    if (device->kind != DEVICE_PRESENT)
        return FAIL(KTUNE_NO_DEVICE, "'%s' is only a description, and nothing can run on it", device->name);
    if (handle->unpinned)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "%s decides the layout of your data: pin it with ktune_kernel_restrict before a launch",
                    handle->unpinned);
    return prepared_claim(&handle->shared->programs);
}

static ktune_status prepare(const ktune_plan *plan, kernel_instance *instance, void *queue)
{
    ktune_kernel *handle = plan->kernel;
    TRY(check_launchable(handle));
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        prepared_stage stage;
        TRY(prepared_add(&handle->shared->programs, instance, plan->configuration, &plan->stages[i], queue,
                         &handle->owner->log, &stage));
        TRY(launch_check_resources(&instance->kernel->device.properties, &plan->stages[i], &stage.used));
    }
    return KTUNE_OK;
}

ktune_status ktune_prepare(const ktune_plan *plan, void *queue)
{
    kernel_instance instance;
    ktune_status status = plan_instance(plan, &instance);
    if (status)
        goto done;
    status = prepare(plan, &instance, queue);
done:
    instance_close(&instance);
    return status;
}

ktune_status ktune_prepare_range(ktune_kernel *handle, const int64_t *first, const int64_t *last,
                                 const int64_t *step, size_t size_count, void *queue)
{
    REQUIRE(handle);
    REQUIRE(first);
    REQUIRE(last);
    if (size_count > handle->size_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes up to %u sizes, and got %zu",
                    handle->scope.kernel->template->name, handle->size_count, size_count);
    uint64_t counts[KTUNE_MAX_SIZES], total = 1;
    for (size_t i = 0; i < size_count; i++) {
        if (first[i] < 0 || last[i] < first[i] || (step && step[i] < 1))
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "the range of %s needs 0 <= first <= last, and a step of 1 or more",
                        ktune_kernel_size_name(handle, i));
        counts[i] = (uint64_t)((last[i] - first[i]) / (step ? step[i] : 1)) + 1;
        if (counts[i] > MAX_RANGE || (total *= counts[i]) > MAX_RANGE)
            return FAIL(KTUNE_INVALID_ARGUMENT, "the range spans more than 2^24 sizes; give it larger steps");
    }
    for (uint64_t point = 0; point < total; point++) {
        int64_t sizes[KTUNE_MAX_SIZES];
        uint64_t rest = point;
        for (size_t i = 0; i < size_count; rest /= counts[i++])
            sizes[i] = first[i] + (int64_t)(rest % counts[i]) * (step ? step[i] : 1);
        ktune_plan plan;
        ktune_status status = plan_uncounted(handle, sizes, size_count, &plan);
        if (status == KTUNE_NO_CONFIGURATION || status == KTUNE_NOT_TUNED)
            continue;
        TRY(status);
        TRY(ktune_prepare(&plan, queue));
    }
    return KTUNE_OK;
}

typedef struct launch_state {
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    uint64_t views;          /* a bit for each argument that is a part of the workspace */
    uint64_t used, textures; /* likewise: those that the plan needs, and those that are borrowed */
    backend_session *session;
    arena memory;
} launch_state;

static ktune_status gather_arguments(kernel_instance *instance, void *const *given, void *workspace,
                                     launch_state *state)
{
    const kernel_template *template = instance->kernel->template;
    size_t offsets[TEMPLATE_MAX_ARGUMENTS], next = 0;
    uint64_t total = 0;
    TRY(launch_bind(instance, state->arguments));
    TRY(instance_workspace(instance, offsets, &total));
    if (total && !workspace)
        return FAIL(KTUNE_INVALID_ARGUMENT, "this plan needs a workspace of %llu bytes",
                    (unsigned long long)total);
    for (uint32_t i = 0; i < template->argument_count; i++) {
        bound_argument *argument = &state->arguments[i];
        argument->buffer = (device_buffer){0};
        if (argument_is_in_workspace(&template->arguments[i]) && argument->bytes) {
            TRY(instance->kernel->device.backend->view((device_buffer){.object = workspace}, offsets[i],
                                                       argument->bytes, &argument->buffer));
            state->views |= 1ULL << i;
        } else if (argument_origin(&template->arguments[i]) == KTUNE_ARGUMENT_CALLER) {
            /* An argument that the plan does not use is not read, so a caller may omit trailing ones. */
            bool used = !argument->is_null && state->used >> i & 1;
            const void *address = given && used ? given[next] : NULL;
            if (!address && used)
                return FAIL(KTUNE_INVALID_ARGUMENT, "arguments[%zu], the address of %s, is NULL", next,
                            template->arguments[i].name);
            if (address && template->arguments[i].runtime)
                memcpy(argument->scalar, address, argument->bytes);
            else if (address)
                memcpy(&argument->buffer, address, sizeof argument->buffer);
            if (instance->kernel->device.backend->has_addresses &&
                argument->buffer.address % argument->alignment)
                return FAIL(KTUNE_INVALID_ARGUMENT, "this plan needs %s at a multiple of %llu bytes",
                            template->arguments[i].name, (unsigned long long)argument->alignment);
            next++;
        }
    }
    return KTUNE_OK;
}

/* `tables` gets the contents of each table that the plan needs. */
static ktune_status link_arguments(kernel_instance *instance, void *queue, launch_state *state, void **tables)
{
    const template_argument *declared = instance->kernel->template->arguments;
    EACH_BIT (index, state->used) {
        if (!declared[index].texture)
            continue;
        TRY(launch_borrow_texture(instance, state->session, queue, (uint32_t)index, state->arguments));
        state->textures |= (uint64_t)(state->arguments[index].texture != NULL) << index;
    }
    EACH_BIT (index, state->used) {
        bound_argument *argument = &state->arguments[index];
        if (declared[index].is_table) {
            if (!(tables[index] = arena_array(&state->memory, argument->bytes, 1)))
                return KTUNE_NO_MEMORY;
            TRY(launch_make_value(instance, (uint32_t)index, tables[index], argument->bytes));
            TRY(launch_set_pointers(instance, (uint32_t)index, state->arguments, tables[index]));
        } else if (declared[index].value) {
            TRY(launch_set_pointers(instance, (uint32_t)index, state->arguments, argument->scalar));
        }
    }
    return KTUNE_OK;
}

/* All checks come before the first stage is enqueued. */
static ktune_status launch(const ktune_plan *plan, kernel_instance *instance, void *queue, void *const *given,
                           void *workspace, launch_state *state)
{
    stage_call calls[KTUNE_MAX_STAGES];
    const void *context[2];
    uint32_t count = plan->stage_count;
    TRY(check_launchable(plan->kernel));
    TRY(instance->kernel->device.backend->context_of(queue, context));
    for (uint32_t i = 0; i < count; i++) {
        prepared_stage stage;
        TRY(prepared_find(&plan->kernel->shared->programs, instance, plan->configuration, &plan->stages[i],
                          context, &stage));
        TRY(launch_check_resources(&instance->kernel->device.properties, &plan->stages[i], &stage.used));
        calls[i] = (stage_call){instance->kernel, stage.session, queue, stage.function, plan->stages[i]};
        state->session = stage.session;
        state->used |= stage_used(&instance->kernel->template->stages.items[plan->stages[i].index]);
    }
    void *tables[TEMPLATE_MAX_ARGUMENTS] = {0};
    TRY(gather_arguments(instance, given, workspace, state));
    TRY(link_arguments(instance, queue, state, tables));
    EACH_BIT (index, state->used)
        if (tables[index])
            TRY(instance->kernel->device.backend->store(state->session, queue, state->arguments[index].buffer,
                                                        tables[index], state->arguments[index].bytes));
    for (uint32_t i = 0; i < count; i++) {
        TRY(launch_copies(&calls[i], state->arguments));
        TRY(launch_stage(&calls[i], state->arguments));
    }
    return KTUNE_OK;
}

ktune_status ktune_launch(const ktune_plan *plan, void *queue, void *const *arguments, void *workspace)
{
    kernel_instance instance;
    launch_state state;
    state.views = state.used = state.textures = 0;
    state.session = NULL;
    state.memory = (arena){0};
    ktune_status status = plan_instance(plan, &instance);
    if (status)
        goto done;
    status = launch(plan, &instance, queue, arguments, workspace, &state);
done:
    EACH_BIT (index, state.views)
        instance.kernel->device.backend->release_view(state.arguments[index].buffer);
    EACH_BIT (index, state.textures)
        instance.kernel->device.backend->return_texture(state.session, state.arguments[index].texture, true);
    arena_free(&state.memory);
    instance_close(&instance);
    return status;
}
