#include "tuner/measure/counting.h"

#include <stdlib.h>
#include <string.h>

#include "device/interpreter.h"
#include "tuner/measure/host_data.h"

enum { MAX_STEPS = 20000000 }; /* for loops that cannot be extrapolated */

typedef struct lazy_buffer {
    kernel_instance *instance;
    const bound_argument *arguments;
    uint32_t index;
} lazy_buffer;

static ktune_status fill_part(void *context, char *whole, size_t offset, size_t bytes)
{
    const lazy_buffer *own = context;
    TRY(host_fill_part(own->instance, own->index, whole, offset, bytes));
    return argument_sets_pointers(&own->instance->kernel->template->arguments[own->index])
               ? launch_set_pointers(own->instance, own->index, own->arguments, whole)
               : KTUNE_OK;
}

/* Buffers of any size cost nothing, since few of their values are ever needed. */
static ktune_status place_arguments(stage_runner *runner, bound_argument *arguments, lazy_buffer *sources)
{
    kernel_instance *instance = &runner->instance;
    const kernel_template *template = runner->kernel->template;
    const interpreter *host = runner->kernel->device.backend->interpreter;
    backend_session *session = runner->data.session;
    TRY(host_bind(instance, arguments));
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *declared = &template->arguments[i];
        if (!argument_is_buffer(declared) || arguments[i].is_null)
            continue;
        sources[i] = (lazy_buffer){instance, arguments, i};
        buffer_source source = {host_has_input(declared) ? fill_part : NULL, &sources[i],
                                host_part_bytes(runner->kernel, i, arguments[i].bytes)};
        TRY(host->allocate_lazily(session, arguments[i].bytes, source, &arguments[i].buffer));
    }
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].texture)
            TRY(launch_borrow_texture(instance, session, NULL, i, arguments));
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].kind == ARGUMENT_SCALAR && argument_sets_pointers(&template->arguments[i]))
            TRY(launch_set_pointers(instance, i, arguments, arguments[i].scalar));
    return KTUNE_OK;
}

static ktune_status count_stages(stage_runner *runner, const loaded_config *loaded,
                                 const bound_argument *arguments, interpreter_task *task,
                                 launch_counts *counts)
{
    for (const stage_call *call = loaded->calls; call < loaded->calls + loaded->count; call++) {
        if (runner->kernel->template->stages.items[call->shape.index].role != ROLE_RUN)
            continue;
        task->counts = &counts[call->shape.index];
        TRY(launch_copies(call, arguments));
        ktune_status status = launch_stage(call, arguments);
        TRY(status == KTUNE_KERNEL_FAULT ? KTUNE_UNDECIDED : status);
    }
    return KTUNE_OK;
}

static ktune_status load_and_count(stage_runner *runner, const uint32_t *config, compiled_config *report,
                                   loaded_config *loaded, launch_counts *counts)
{
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    lazy_buffer sources[TEMPLATE_MAX_ARGUMENTS];
    interpreter_task task = {.max_steps = MAX_STEPS};
    ktune_status status = stages_load(runner, config, 0, runner->kernel->template->stage_count, NULL,
                                      (stages_built){report, &(hash){0}}, loaded);
    /* A template may leave out its arguments and still be planned. */
    TRY(status == KTUNE_INVALID_INPUT && !runner->kernel->template->argument_count ? KTUNE_UNDECIDED
                                                                                   : status);
    runner->kernel->device.backend->interpreter->assign(runner->data.session, &task);
    TRY(place_arguments(runner, arguments, sources));
    return count_stages(runner, loaded, arguments, &task, counts);
}

/* The buffers go with the session. */
ktune_status counting_run(const counting_request *wanted, compiled_config *report, launch_counts *counts,
                          runner_effort *effort)
{
    struct {
        bound_kernel kernel;
        stage_runner runner;
        loaded_config loaded;
        uint32_t config[KTUNE_MAX_PARAMETERS];
    } *own = calloc(1, sizeof *own);
    if (!own)
        return FAIL_MEMORY();
    memcpy(own->config, wanted->config, wanted->kernel->parameter_count * sizeof *own->config);
    own->kernel = kernel_interpreted(wanted->kernel, wanted->with_lines);
    own->runner.kernel = &own->kernel;
    own->runner.announce = wanted->announce;
    ktune_status status =
        instance_open(&own->runner.instance, &own->kernel, own->kernel.constraints, wanted->sizes, ALL_SIZES);
    if (!status)
        status = load_and_count(&own->runner, own->config, report, &own->loaded, counts);
    *effort = own->runner.effort;
    stages_unload(&own->runner, &own->loaded);
    stages_free(&own->runner);
    free(own);
    return status;
}
