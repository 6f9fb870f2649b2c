#include "tuner/measure/rehearsal.h"

#include <sys/mman.h>

/* Pages that are never touched take no memory. A stray access near a buffer stays within them. */
enum { MARGIN_BYTES = 1 << 20 };

typedef struct rehearsal {
    stage_runner *runner;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    char *zeros[TEMPLATE_MAX_ARGUMENTS];
    loaded_config loaded;
} rehearsal;

/* Zeroed data would hold null pointers, which would crash the builder. */
static bool follows_pointers(const kernel_template *template)
{
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].type.has_pointers || template->arguments[i].texture)
            return true;
    return false;
}

static size_t mapped_bytes(const bound_argument *buffer)
{
    return buffer->bytes + 2 * (size_t)MARGIN_BYTES;
}

static ktune_status make_buffers(rehearsal *self)
{
    const bound_kernel *kernel = self->runner->kernel;
    TRY(launch_bind(&self->runner->instance, self->arguments));
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        bound_argument *next = &self->arguments[i];
        if (!argument_is_buffer(&kernel->template->arguments[i]) || next->is_null)
            continue;
        char *pages = mmap(NULL, mapped_bytes(next), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (pages == MAP_FAILED)
            return FAIL_MEMORY();
        self->zeros[i] = pages;
        TRY(kernel->device.backend->wrap(self->runner->data.session, pages + MARGIN_BYTES,
                                         MAXIMUM(next->bytes, 1), true, &next->buffer));
    }
    return KTUNE_OK;
}

static ktune_status launch_briefly(rehearsal *self, stage_call *call)
{
    const backend *driver = call->kernel->device.backend;
    resolved_launch launch;
    driver->shrink_for_rehearsal(call->shape.block, call->shape.grid);
    launch_resolve(call->kernel->template, &call->shape, self->arguments, &launch);
    stages_enter(self->runner, PHASE_COMPILE);
    TRY(driver->launch(call->session, call->queue, call->function, &launch.description));
    ktune_status status = driver->await_start(call->session);
    stages_enter(self->runner, PHASE_RUN);
    ktune_status finished = driver->finish(call->session);
    stages_enter(self->runner, PHASE_COMPILE);
    return status ? status : finished;
}

void rehearsal_run(stage_runner *self, const uint32_t *config, const char *binaries)
{
    const bound_kernel *kernel = self->kernel;
    const backend *driver = kernel->device.backend;
    rehearsal state = {.runner = self};
    runner_effort before = self->effort;
    if (!driver->shares_machine_code || !driver->shares_machine_code(self->data.session) ||
        follows_pointers(kernel->template))
        return;
    ktune_status status = stages_load(self, config, 0, kernel->template->stage_count, binaries,
                                      (stages_built){&(compiled_config){0}, &(hash){0}}, &state.loaded);
    if (!status)
        status = make_buffers(&state);
    for (uint32_t i = 0; i < state.loaded.count && !status; i++)
        status = launch_briefly(&state, &state.loaded.calls[i]);
    stages_unload(self, &state.loaded);
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        if (state.arguments[i].buffer.address)
            driver->release(self->data.session, state.arguments[i].buffer);
        if (state.zeros[i])
            munmap(state.zeros[i], mapped_bytes(&state.arguments[i]));
    }
    self->effort = before; /* it is no work of the device's */
}
