#include "tuner/measure/counting.h"

#include <stdlib.h>
#include <string.h>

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
                                host_part_bytes(instance, i, arguments[i].bytes)};
        TRY(host->allocate_lazily(session, arguments[i].bytes, source, &arguments[i].buffer));
        host->name_buffer(session, arguments[i].buffer, declared->name);
    }
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].texture)
            TRY(launch_borrow_texture(instance, session, NULL, i, arguments));
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].kind == ARGUMENT_SCALAR && argument_sets_pointers(&template->arguments[i]))
            TRY(launch_set_pointers(instance, i, arguments, arguments[i].scalar));
    return launch_set_tensor_maps(instance, session, arguments);
}

/* It is too large for the stack. */
typedef struct lazy_run {
    bound_kernel kernel;
    stage_runner runner;
    loaded_config loaded;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    lazy_buffer sources[TEMPLATE_MAX_ARGUMENTS];
} lazy_run;

/* Call close_run whatever the outcome. */
static ktune_status open_run(const counting_request *wanted, compiled_config *report, interpreter_task *task,
                             lazy_run **result)
{
    lazy_run *self = *result = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    const kernel_template *template = wanted->kernel->template;
    memcpy(self->config, wanted->config, wanted->kernel->parameter_count * sizeof *self->config);
    self->kernel = kernel_interpreted(wanted->kernel, wanted->with_lines);
    self->runner.kernel = &self->kernel;
    self->runner.announce = wanted->announce;
    TRY(instance_open(&self->runner.instance, &self->kernel, self->kernel.constraints, wanted->sizes,
                      ALL_SIZES));
    ktune_status status = stages_load(&self->runner, self->config, 0, template->stage_count, NULL,
                                      (stages_built){report, &(hash){0}}, &self->loaded);
    /* A template may leave out its arguments and still be planned. */
    TRY(status == KTUNE_INVALID_INPUT && !template->argument_count ? KTUNE_UNDECIDED : status);
    self->kernel.device.backend->interpreter->assign(self->runner.data.session, task);
    return place_arguments(&self->runner, self->arguments, self->sources);
}

/* The buffers go with the session. */
static void close_run(lazy_run *self)
{
    if (!self)
        return;
    stages_unload(&self->runner, &self->loaded);
    stages_free(&self->runner);
    free(self);
}

static ktune_status launch_call(const lazy_run *self, const stage_call *call)
{
    TRY(launch_copies(call, self->arguments));
    return launch_stage(call, self->arguments);
}

/* `counts` is NULL for a reference. */
static ktune_status count_loaded(const lazy_run *self, interpreter_task *task, launch_counts *counts,
                                 double *helper_steps)
{
    launch_counts helper = {0};
    for (const stage_call *call = self->loaded.calls; call < self->loaded.calls + self->loaded.count;
         call++) {
        bool is_timed = counts && self->kernel.template->stages.items[call->shape.index].role == ROLE_RUN;
        if (!is_timed && !helper_steps)
            continue;
        task->counts = is_timed ? &counts[call->shape.index] : &helper;
        ktune_status status = launch_call(self, call);
        task->counts = NULL;
        /* The second is for a data file, which a plan can do without. */
        TRY(status == KTUNE_KERNEL_FAULT || status == KTUNE_NOT_FOUND ? KTUNE_UNDECIDED : status);
        if (!is_timed)
            *helper_steps += helper.of[DEMAND_ISSUE];
    }
    return KTUNE_OK;
}

/* What is wrong with one shows when it runs. */
static void count_references(lazy_run *self, interpreter_task *task, double *steps)
{
    const kernel_template *template = self->kernel.template;
    for (const template_check *check = template->checks; check < template->checks + template->argument_count;
         check++)
        if (check->reference_count &&
            stages_load_reference(&self->runner, self->config, check, &self->loaded) == KTUNE_OK)
            (void)count_loaded(self, task, NULL, steps);
}

ktune_status counting_run(const counting_request *wanted, compiled_config *report, launch_counts *counts,
                          runner_effort *effort)
{
    interpreter_task task = {.max_steps = MAX_STEPS};
    lazy_run *self = NULL;
    ktune_status status = open_run(wanted, report, &task, &self);
    if (status || (status = count_loaded(self, &task, counts, wanted->helper_steps)))
        goto done;
    if (wanted->helper_steps)
        count_references(self, &task, wanted->helper_steps);
done:
    if (self)
        *effort = self->runner.effort;
    close_run(self);
    return status;
}

ktune_status counting_run_task(const counting_request *wanted, interpreter_task *task)
{
    lazy_run *self = NULL;
    ktune_status status = open_run(wanted, &(compiled_config){0}, task, &self);
    for (uint32_t i = 0; !status && i < self->loaded.count; i++)
        status = launch_call(self, &self->loaded.calls[i]);
    close_run(self);
    return status;
}
