/* Opens a draft as any command would open the template, to see that it has a valid configuration. */
#include <stdlib.h>

#include "device/profile/profile.h"
#include "kernels/template/load.h"
#include "planner/instance/constraint_text.h"
#include "planner/instance/instance.h"
#include "planner/instance/launch.h"
#include "solver/space.h"
#include "tuner/init/draft.h"

/* A built-in profile that takes the language, and if there is a choice the one that most kernels compile for.
 */
static ktune_status open_profile(draft *state, device_info *device)
{
    static const char *const preferred = "h100";
    for (size_t i = 0; i == 0 || profile_name(i - 1); i++) {
        TRY(device_open(draft_format(state, "profile:%s", i ? profile_name(i - 1) : preferred), device));
        /* Other devices of the language take larger blocks than some profiles. */
        device->properties.max_threads = MAXIMUM(device->properties.max_threads, DRAFT_MAX_THREADS);
        if (device->backend && language_named(device->backend->language) == state->language)
            return KTUNE_OK;
    }
    /* A backend without a profile borrows the properties of the preferred one. */
    TRY(device_open(draft_format(state, "profile:%s", preferred), device));
    for (size_t i = 0; backends[i]; i++) {
        device->backend = backends[i];
        if (language_named(backends[i]->language) == state->language)
            return KTUNE_OK;
    }
    return device_open("none", device);
}

static const char *template_path(const draft *state)
{
    return state->request->destination ? state->request->destination : "template.json";
}

ktune_status draft_open(draft *state, const text *written, bound_kernel **kernel, kernel_instance *instance)
{
    const init_request *request = state->request;
    const char *path = template_path(state);
    file_set files = {.sealed = request->code != NULL};
    kernel_template *template = NULL;
    device_info device;
    ktune_status status = open_profile(state, &device);
    if (status || (status = file_set_add(&files, path, written->data, written->length)))
        goto done;
    if (request->code &&
        (status = file_set_add(&files, request->source, request->code, strlen(request->code))))
        goto done;
    if ((status = template_load(path, &files, &template)))
        goto done;
    if ((status = kernel_open(template, &device, NULL, kernel)))
        goto done;
    status = instance_open(instance, *kernel, (*kernel)->constraints, (int64_t[KTUNE_MAX_SIZES]){0}, 0);
done:
    file_set_free(&files);
    return status;
}

/* Names the constraint that the configuration nearest to the defaults fails. */
static ktune_status explain_empty(kernel_instance *instance)
{
    uint32_t config[KTUNE_MAX_PARAMETERS];
    text condition = {0}, defaults = {0};
    for (uint32_t i = 0; i < instance->kernel->parameter_count; i++)
        config[i] = instance->kernel->defaults[i] == ANY_VALUE ? 0 : instance->kernel->defaults[i];
    instance_select(instance, config);
    const constraint *failed = system_first_violated(&instance->hard, &instance->values);
    if (failed)
        constraint_print_condition(&instance->hard, failed, &condition);
    system_print(&instance->hard, config, &defaults);
    error_set("no configuration would be valid: %s%s%s fails %s%s%s",
              defaults.length ? "the default, " : "the launch", text_string(&defaults),
              defaults.length ? "," : "", failed ? failed->name : "a constraint",
              condition.length ? ": " : "", text_string(&condition));
    text_free(&condition);
    text_free(&defaults);
    return KTUNE_NO_CONFIGURATION;
}

static ktune_status evaluate_launch(draft *state, kernel_instance *instance, const uint32_t *config)
{
    bound_argument *arguments = ARENA_NEW(&state->memory, bound_argument, TEMPLATE_MAX_ARGUMENTS);
    instance_select(instance, config);
    TRY(arguments ? launch_bind(instance, arguments) : KTUNE_NO_MEMORY);
    return instance_stage(instance, 0, &(bool){false}, &(ktune_stage){0});
}

/* A line and a column of a file that is not written help nobody. The key stays. */
static void drop_place(draft *state)
{
    const char *message = draft_format(state, "%s", error_message()), *path = template_path(state);
    if (name_starts_with(message, path) && message[strlen(path)] == ':')
        error_set("the template would be invalid: %s",
                  message + strlen(path) + strspn(message + strlen(path), "0123456789: "));
}

ktune_status draft_check(draft *state, const text *written)
{
    bound_kernel *kernel = NULL;
    kernel_instance instance = {0};
    verdict answer = VERDICT_UNKNOWN;
    uint32_t config[SYSTEM_MAX_VARIABLES];
    ktune_status status = draft_open(state, written, &kernel, &instance);
    if (status)
        goto done;
    if ((status = solver_find(&instance.hard, &(solver_options){.repeatable = true}, &answer, config)))
        goto done;
    if (answer == VERDICT_NO)
        status = explain_empty(&instance);
    else if (answer == VERDICT_YES && (status = evaluate_launch(state, &instance, config)))
        status = status == KTUNE_NO_MEMORY ? status : KTUNE_NO_CONFIGURATION;
done:
    if (status)
        drop_place(state);
    instance_close(&instance);
    kernel_close(kernel);
    return status;
}
