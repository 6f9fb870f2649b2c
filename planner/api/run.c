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
        return handle_refuse_unpinned(handle);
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
    const bound_kernel *kernel;
    uint64_t views, textures; /* a bit for each argument that is a part of the workspace, or is borrowed */
    backend_session *session;
    arena memory;
    bool has_instance;
    kernel_instance instance;
    launch_recipe recipe;
} launch_state;

static ktune_status gather_arguments(void *const *given, void *workspace, launch_state *state)
{
    const kernel_template *template = state->kernel->template;
    const backend *driver = state->kernel->device.backend;
    launch_recipe *recipe = &state->recipe;
    size_t next = 0;
    if (recipe->workspace_bytes && !workspace)
        return FAIL(KTUNE_INVALID_ARGUMENT, "this plan needs a workspace of %llu bytes",
                    (unsigned long long)recipe->workspace_bytes);
    for (uint32_t i = 0; i < template->argument_count; i++) {
        bound_argument *argument = &recipe->arguments[i];
        if (argument_is_in_workspace(&template->arguments[i]) && argument->bytes) {
            TRY(driver->view((device_buffer){.object = workspace}, recipe->offsets[i], argument->bytes,
                             &argument->buffer));
            state->views |= 1ULL << i;
        } else if (argument_origin(&template->arguments[i]) == KTUNE_ARGUMENT_CALLER) {
            /* An argument that the plan does not use is not read, so a caller may omit trailing ones. */
            bool used = !argument->is_null && recipe->used >> i & 1;
            const void *address = given && used ? given[next] : NULL;
            if (!address && used)
                return FAIL(KTUNE_INVALID_ARGUMENT, "arguments[%zu], the address of %s, is NULL", next,
                            template->arguments[i].name);
            if (address && template->arguments[i].runtime)
                memcpy(argument->scalar, address, argument->bytes);
            else if (address)
                memcpy(&argument->buffer, address, sizeof argument->buffer);
            if (driver->has_addresses && argument->buffer.address & (argument->alignment - 1))
                return FAIL(KTUNE_INVALID_ARGUMENT, "this plan needs %s at a multiple of %llu bytes",
                            template->arguments[i].name, (unsigned long long)argument->alignment);
            next++;
        }
    }
    return KTUNE_OK;
}

/* Borrows the textures, sets the pointers, and enqueues the writing of each table. */
static ktune_status link_arguments(void *queue, launch_state *state)
{
    kernel_instance *instance = &state->instance;
    const template_argument *declared = state->kernel->template->arguments;
    bound_argument *arguments = state->recipe.arguments;
    void *tables[TEMPLATE_MAX_ARGUMENTS] = {0};
    EACH_BIT (index, state->recipe.used) {
        if (!declared[index].texture)
            continue;
        TRY(launch_borrow_texture(instance, state->session, queue, (uint32_t)index, arguments));
        state->textures |= (uint64_t)(arguments[index].texture != NULL) << index;
    }
    EACH_BIT (index, state->recipe.used) {
        bound_argument *argument = &arguments[index];
        if (declared[index].is_table) {
            if (!(tables[index] = arena_array(&state->memory, argument->bytes, 1)))
                return KTUNE_NO_MEMORY;
            TRY(launch_make_value(instance, (uint32_t)index, tables[index], argument->bytes));
            TRY(launch_set_pointers(instance, (uint32_t)index, arguments, tables[index]));
        } else if (declared[index].value) {
            TRY(launch_set_pointers(instance, (uint32_t)index, arguments, argument->scalar));
        }
    }
    EACH_BIT (index, state->recipe.used)
        if (tables[index])
            TRY(state->kernel->device.backend->store(state->session, queue, arguments[index].buffer,
                                                     tables[index], arguments[index].bytes));
    return KTUNE_OK;
}

static ktune_status find_recipe(const ktune_plan *plan, void *queue, launch_state *state)
{
    shared_kernel *shared = plan->kernel->shared;
    const void *context[2];
    TRY(check_launchable(plan->kernel));
    TRY(state->kernel->device.backend->context_of(queue, context));
    bool is_kept = recipe_find(&shared->recipes, state->kernel, plan, context, &state->recipe);
    if ((state->has_instance = !is_kept || state->recipe.needs_instance))
        TRY(plan_instance(plan, &state->instance));
    return is_kept ? KTUNE_OK
                   : recipe_make(&shared->recipes, &shared->programs, &state->instance, plan, context,
                                 &state->recipe);
}

/* All checks come before the first stage is enqueued. */
static ktune_status launch(const ktune_plan *plan, void *queue, void *const *given, void *workspace,
                           launch_state *state)
{
    const launch_recipe *recipe = &state->recipe;
    TRY(find_recipe(plan, queue, state));
    state->session = recipe->stages[0].session;
    TRY(gather_arguments(given, workspace, state));
    TRY(recipe->needs_instance ? link_arguments(queue, state) : KTUNE_OK);
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        const stage_call call = {state->kernel, state->session, queue, recipe->stages[i].function,
                                 plan->stages[i]};
        TRY(launch_copies(&call, recipe->arguments));
        TRY(launch_stage(&call, recipe->arguments));
    }
    return KTUNE_OK;
}

ktune_status ktune_launch(const ktune_plan *plan, void *queue, void *const *arguments, void *workspace)
{
    TRY(plan_check(plan));
    launch_state state; /* too large to zero for every launch */
    state.kernel = plan->kernel->scope.kernel;
    state.views = state.textures = 0;
    state.has_instance = false;
    state.memory = (arena){0};
    ktune_status status = launch(plan, queue, arguments, workspace, &state);
    const backend *driver = state.kernel->device.backend;
    EACH_BIT (index, state.views)
        driver->release_view(state.recipe.arguments[index].buffer);
    EACH_BIT (index, state.textures)
        driver->return_texture(state.session, state.recipe.arguments[index].texture, true);
    arena_free(&state.memory);
    if (state.has_instance)
        instance_close(&state.instance);
    return status;
}
