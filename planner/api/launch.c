/* Launching a plan on the caller's queue. All checks come before the first stage is enqueued. */
#include <string.h>

#include "planner/api/handles.h"

/* An argument that the plan does not use is not read, so a caller may omit trailing ones. */
static ktune_status check_given(const bound_kernel *kernel, const launch_recipe *recipe, uint32_t argument,
                                void *const *given, size_t position)
{
    const template_argument *declared = &kernel->template->arguments[argument];
    device_buffer buffer;
    if (!given || !given[position])
        return FAIL(KTUNE_INVALID_ARGUMENT, "arguments[%zu], the address of %s, is NULL", position,
                    declared->name);
    if (!kernel->device.backend->has_addresses || declared->runtime)
        return KTUNE_OK;
    memcpy(&buffer, given[position], sizeof buffer);
    if (buffer.address & (recipe->arguments[argument].alignment - 1))
        return FAIL(KTUNE_INVALID_ARGUMENT, "this plan needs %s at a multiple of %llu bytes", declared->name,
                    (unsigned long long)recipe->arguments[argument].alignment);
    return KTUNE_OK;
}

/* The driver reads the caller's values where they are. */
static ktune_status launch_plain(const ktune_plan *plan, const launch_recipe *recipe, void *queue,
                                 void *const *given)
{
    const bound_kernel *kernel = plan->kernel->scope.kernel;
    for (const stage_recipe *stage = recipe->stages; stage < recipe->stages + plan->stage_count; stage++)
        for (const caller_parameter *next = stage->given; next < stage->given + stage->given_count; next++)
            TRY(check_given(kernel, recipe, next->argument, given, next->position));
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        const stage_recipe *stage = &recipe->stages[i];
        launch_argument values[LAUNCH_MAX_ARGUMENTS];
        const caller_parameter *next = stage->given, *end = next + stage->given_count;
        for (size_t k = 0; k < stage->value_count; k++) {
            values[k] = stage->values[k];
            if (next < end && next->parameter == k)
                values[k].data = given[next++->position];
        }
        const launch_description request = launch_describe(&plan->stages[i], values, stage->value_count);
        TRY(kernel->device.backend->launch(stage->prepared.session, queue, stage->prepared.function,
                                           &request));
    }
    return KTUNE_OK;
}

/* ---- Plans with a workspace, clears, copies, pointers, textures or tensor maps ---- */

typedef struct launch_state {
    const bound_kernel *kernel;
    const launch_recipe *recipe;
    kernel_instance *instance; /* at the plan, where the recipe needs one */
    backend_session *session;
    uint64_t views, textures; /* a bit for each argument that is a part of the workspace, or is borrowed */
    arena memory;
    bound_argument *arguments;
} launch_state;

static ktune_status gather_arguments(void *const *given, void *workspace, launch_state *state)
{
    const kernel_template *template = state->kernel->template;
    const launch_recipe *recipe = state->recipe;
    if (recipe->workspace_bytes && !workspace)
        return FAIL(KTUNE_INVALID_ARGUMENT, "this plan needs a workspace of %llu bytes",
                    (unsigned long long)recipe->workspace_bytes);
    memcpy(state->arguments, recipe->arguments, template->argument_count * sizeof *state->arguments);
    for (uint32_t i = 0, position = 0; i < template->argument_count; i++) {
        const template_argument *declared = &template->arguments[i];
        bound_argument *argument = &state->arguments[i];
        bool is_callers = argument_origin(declared) == KTUNE_ARGUMENT_CALLER;
        if (argument_is_in_workspace(declared) && argument->bytes) {
            TRY(state->kernel->device.backend->view((device_buffer){.object = workspace}, recipe->offsets[i],
                                                    argument->bytes, &argument->buffer));
            state->views |= 1ULL << i;
        } else if (is_callers && !argument->is_null && recipe->used >> i & 1) {
            TRY(check_given(state->kernel, recipe, i, given, position));
            if (declared->runtime)
                memcpy(argument->scalar, given[position], argument->bytes);
            else
                memcpy(&argument->buffer, given[position], sizeof argument->buffer);
        }
        position += is_callers;
    }
    return KTUNE_OK;
}

/* Borrows the textures, sets the pointers, and enqueues the writing of each table. */
static ktune_status link_arguments(void *queue, launch_state *state)
{
    kernel_instance *instance = state->instance;
    const template_argument *declared = state->kernel->template->arguments;
    bound_argument *arguments = state->arguments;
    void *tables[TEMPLATE_MAX_ARGUMENTS] = {0};
    EACH_BIT (index, state->recipe->used) {
        if (!declared[index].texture)
            continue;
        TRY(launch_borrow_texture(instance, state->session, queue, (uint32_t)index, arguments));
        state->textures |= (uint64_t)(arguments[index].texture != NULL) << index;
    }
    EACH_BIT (index, state->recipe->used) {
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
    EACH_BIT (index, state->recipe->used)
        if (tables[index])
            TRY(state->kernel->device.backend->store(state->session, queue, arguments[index].buffer,
                                                     tables[index], arguments[index].bytes));
    return KTUNE_OK;
}

static ktune_status launch_stages(const ktune_plan *plan, void *queue, void *const *given, void *workspace,
                                  launch_state *state)
{
    TRY(gather_arguments(given, workspace, state));
    EACH_BIT (index, state->recipe->tensor_maps ? state->recipe->used : 0)
        if (state->kernel->template->arguments[index].tensor_map)
            TRY(launch_set_tensor_map(state->kernel, state->session, (uint32_t)index,
                                      &state->recipe->tensor_maps[index], state->arguments));
    TRY(state->instance ? link_arguments(queue, state) : KTUNE_OK);
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        const stage_call call = {state->kernel, state->session, queue,
                                 state->recipe->stages[i].prepared.function, plan->stages[i]};
        TRY(launch_copies(&call, state->arguments));
        TRY(launch_stage(&call, state->arguments));
    }
    return KTUNE_OK;
}

static ktune_status launch_in_full(const ktune_plan *plan, const launch_recipe *recipe, void *queue,
                                   void *const *given, void *workspace)
{
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    kernel_instance instance;
    launch_state state = {.kernel = plan->kernel->scope.kernel,
                          .recipe = recipe,
                          .instance = recipe->needs_instance ? &instance : NULL,
                          .session = recipe->stages->prepared.session,
                          .arguments = arguments};
    ktune_status status = state.instance ? plan_instance(plan, &instance) : KTUNE_OK;
    if (!status)
        status = launch_stages(plan, queue, given, workspace, &state);
    EACH_BIT (index, state.views)
        state.kernel->device.backend->release_view(arguments[index].buffer);
    EACH_BIT (index, state.textures)
        state.kernel->device.backend->return_texture(state.session, arguments[index].texture, true);
    arena_free(&state.memory);
    if (state.instance)
        instance_close(&instance);
    return status;
}

/* ---- Either ---- */

static ktune_status follow(const ktune_plan *plan, const launch_recipe *recipe, void *queue,
                           void *const *given, void *workspace)
{
    return recipe->is_plain ? launch_plain(plan, recipe, queue, given)
                            : launch_in_full(plan, recipe, queue, given, workspace);
}

static ktune_status launch_first(const ktune_plan *plan, const void *const context[2], void *queue,
                                 void *const *given, void *workspace)
{
    shared_kernel *shared = plan->kernel->shared;
    launch_recipe *recipe = NULL;
    kernel_instance instance;
    ktune_status status = plan_instance(plan, &instance);
    if (!status)
        status = recipe_make(&shared->programs, &instance, plan, context, &recipe);
    instance_close(&instance);
    if (status) {
        recipe_free(recipe);
        return status;
    }
    status = follow(plan, recipe, queue, given, workspace);
    recipe_keep(&shared->recipes, recipe);
    return status;
}

ktune_status ktune_launch(const ktune_plan *plan, void *queue, void *const *arguments, void *workspace)
{
    const void *context[2];
    REQUIRE(plan);
    /* A plan that has a recipe is sound, and any other is checked in full. */
    if (!plan->kernel || plan->stage_count > KTUNE_MAX_STAGES)
        return plan_check(plan);
    TRY(handle_check_launchable(plan->kernel));
    const bound_kernel *kernel = plan->kernel->scope.kernel;
    TRY(kernel->device.backend->context_of(queue, context));
    const launch_recipe *recipe = recipe_find(&plan->kernel->shared->recipes, kernel, plan, context);
    return recipe ? follow(plan, recipe, queue, arguments, workspace)
                  : launch_first(plan, context, queue, arguments, workspace);
}
