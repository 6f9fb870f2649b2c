#include "tuner/measure/stages.h"

#include <string.h>

#include "base/clock.h"
#include "device/meter.h"
#include "kernels/template/device_names.h"
#include "planner/instance/fit.h"
#include "planner/instance/request.h"

void stages_account(stage_runner *self, phase next)
{
    double now = clock_seconds();
    if (self->present == PHASE_COMPILE)
        self->effort.compile_seconds += now - self->since;
    else if (self->present != PHASE_HOST)
        self->effort.device_seconds += now - self->since;
    self->present = next;
    self->since = now;
}

void stages_enter(stage_runner *self, phase next)
{
    if (self->announce && (next != PHASE_HOST || self->present != PHASE_HOST))
        self->announce(self->in_reference && next != PHASE_HOST ? PHASE_REFERENCE : next);
    stages_account(self, next);
}

ktune_status stages_need_session(stage_runner *self)
{
    const device_info *device = &self->kernel->device;
    buffers *data = &self->data;
    if (data->session)
        return KTUNE_OK;
    TRY(self->has_callers_queue
            ? device->backend->open_beside(self->callers_queue, device->index, &data->session)
            : device->backend->open(device->index, &data->session));
    data->instance = &self->instance;
    data->log = &self->log;
    data->kernels = (data_kernels){.kernel = self->kernel, .session = data->session, .log = &self->log};
    return KTUNE_OK;
}

void stages_free(stage_runner *self)
{
    buffers_free(&self->data);
    instance_close(&self->instance);
    if (self->data.session)
        self->kernel->device.backend->close(self->data.session);
}

/* ---- Compiling and loading ---- */

/* `shape` is NULL for a stage that the configuration does not run. */
static ktune_status open_build(stage_runner *self, uint32_t index, const ktune_stage *shape, arena *memory,
                               build *stage)
{
    *stage = (build){0};
    if (self->kernel->compiler->needs_device)
        TRY(stages_need_session(self));
    stages_enter(self, PHASE_COMPILE);
    TRY(fit_request(&self->instance, index, shape, memory, stage));
    stage->session = self->data.session;
    stage->request.programs_to_keep = self->programs_to_keep;
    return KTUNE_OK;
}

/* A CPU's binary also holds whatever else its driver has made of that source. */
static void close_build(stage_runner *self, build *stage, bool is_compiled, hash *code)
{
    const device_info *device = &self->kernel->device;
    const compile_report *report = stage->request.report;
    if (report && report->not_cached) {
        log_write(&self->log, KTUNE_LOG_WARNING, "compiled kernels are not cached: %s", report->not_cached);
        self->effort.not_cached++;
    }
    if (report)
        ++*(report->from_cache ? &self->effort.cached : &self->effort.compiled);
    if (is_compiled && stage->binary.length && !device->properties.is_cpu)
        hash_bytes(code, stage->binary.data,
                   device->backend->code_bytes
                       ? device->backend->code_bytes(&stage->binary, stage->request.symbol_count)
                       : stage->binary.length);
    else
        hash_bytes(code, &stage->digest, sizeof stage->digest);
    build_hash_variant(stage, code);
    text_free(&stage->binary);
}

ktune_status stages_check(stage_runner *self, const uint32_t *config, uint32_t index, stage_notes *notes)
{
    arena memory = {0};
    ktune_stage shape;
    build stage;
    bool active = false;
    instance_select_for_stage(&self->instance, config, index);
    active = instance_stage(&self->instance, index, &active, &shape) == KTUNE_OK && active;
    ktune_status status = open_build(self, index, active ? &shape : NULL, &memory, &stage);
    if (!status) {
        status = fit_compile(&self->instance, index, &stage);
        preflight_take_notes(stage.request.report, notes);
    }
    close_build(self, &stage, false, &(hash){0});
    arena_free(&memory);
    return status;
}

/* Each binary follows its length. */
static ktune_status build_stage(stage_runner *self, const ktune_stage *shape, kernel_usage *used, hash *code,
                                text *binaries)
{
    arena memory = {0};
    build stage;
    ktune_status status = open_build(self, shape->index, shape, &memory, &stage);
    if (status || (status = fit_compile(&self->instance, shape->index, &stage)))
        goto done;
    text_append(binaries, &stage.binary.length, sizeof stage.binary.length);
    text_append(binaries, stage.binary.data, stage.binary.length);
    status = launch_check_resources(&self->kernel->device.properties, shape, &stage.used);
done:
    *used = stage.used;
    close_build(self, &stage, !status, code);
    arena_free(&memory);
    return status;
}

ktune_status stages_build(stage_runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                          stages_built built, text *binaries)
{
    *built.code = hash_start();
    instance_select_for_stage(&self->instance, config, first);
    for (uint32_t i = 0; i < count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(&self->instance, first + i, &active, &shape));
        if (active)
            TRY(build_stage(self, &shape, &built.report->stages[i], built.code, binaries));
    }
    built.report->fits = true;
    return text_status(binaries);
}

/* `binaries` moves past the stage's own. */
static ktune_status load_binary(stage_runner *self, stage_call *call, const char **binaries,
                                kernel_usage *used)
{
    const device_info *device = &self->kernel->device;
    arena memory = {0};
    text binary = {.data = (char *)*binaries + sizeof binary.length};
    compile_request source;
    memcpy(&binary.length, *binaries, sizeof binary.length);
    *binaries = binary.data + binary.length;
    stages_enter(self, PHASE_COMPILE);
    ktune_status status = request_make(&self->instance, call->shape.index, &memory, &source);
    source.block = call->shape.block;
    source.programs_to_keep = self->programs_to_keep;
    if (!status)
        status = device->backend->load(call->session, &device->properties, &source,
                                       binary.length ? &binary : NULL, &call->function, used);
    arena_free(&memory);
    return status;
}

static ktune_status load_source(stage_runner *self, stage_call *call, kernel_usage *used, hash *code)
{
    arena memory = {0};
    build stage;
    ktune_status status = open_build(self, call->shape.index, &call->shape, &memory, &stage);
    if (!status)
        status = fit_load(&self->instance, call->shape.index, &stage, &call->function);
    *used = stage.used;
    close_build(self, &stage, !status, code);
    arena_free(&memory);
    return status;
}

void stages_unload(stage_runner *self, loaded_config *loaded)
{
    for (uint32_t i = 0; i < loaded->count; i++)
        self->kernel->device.backend->unload(self->data.session, loaded->calls[i].function);
    loaded->count = 0;
}

ktune_status stages_load(stage_runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                         const char *binaries, stages_built built, loaded_config *loaded)
{
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    TRY(stages_need_session(self));
    stages_unload(self, loaded);
    memcpy(loaded->config, config, sizeof loaded->config);
    instance_select(&self->instance, config);
    TRY(launch_bind(&self->instance, arguments));
    *built.code = hash_start();
    for (uint32_t i = 0; i < count; i++) {
        stage_call *call = &loaded->calls[loaded->count];
        kernel_usage *used = &built.report->stages[i];
        bool active = false;
        *call = (stage_call){.kernel = self->kernel,
                             .session = self->data.session,
                             .queue = self->kernel->device.backend->queue(self->data.session)};
        TRY(instance_stage(&self->instance, first + i, &active, &call->shape));
        if (!active)
            continue;
        /* A binary that the driver refuses may have come from the cache. */
        ktune_status status = binaries ? load_binary(self, call, &binaries, used) : KTUNE_NOT_FOUND;
        TRY(status && status != KTUNE_OUT_OF_RESOURCES ? load_source(self, call, used, built.code) : status);
        loaded->count++;
        TRY(launch_check_arguments(call, arguments));
        TRY(launch_check_resources(&self->kernel->device.properties, &call->shape, used));
    }
    built.report->fits = true;
    return KTUNE_OK;
}

/* A compiled kernel may allow fewer threads than its device. A reference is then loaded again, with
 * `device.max_threads` as the power of two that it allows. */
ktune_status stages_load_reference(stage_runner *self, const uint32_t *config, const template_check *check,
                                   loaded_config *loaded)
{
    device_properties limited = self->kernel->device.properties;
    ktune_status status = KTUNE_OK;
    for (int64_t tried = 0; limited.max_threads != tried;) {
        compiled_config report = {0};
        tried = limited.max_threads;
        device_names_bind(&limited, &self->instance.slots[SLOT_DEVICE]);
        status = stages_load(self, config, check->first_reference, check->reference_count, NULL,
                             (stages_built){&report, &(hash){0}}, loaded);
        for (uint32_t i = 0; i < check->reference_count && status == KTUNE_OUT_OF_RESOURCES; i++) {
            int64_t allowed = report.stages[i].max_threads;
            if (allowed && allowed < limited.max_threads)
                limited.max_threads = (int64_t)1 << (63 - __builtin_clzll((uint64_t)allowed));
        }
    }
    device_names_bind(&self->kernel->device.properties, &self->instance.slots[SLOT_DEVICE]);
    return status;
}

/* ---- Running ---- */

static stage_role role_of(const stage_call *call)
{
    return call->kernel->template->stages.items[call->shape.index].role;
}

/* By itself, so that making its machine code is not held against its time limit. A timer that has started is
 * always stopped, since it holds the queue until then. */
static ktune_status run_stage(stage_runner *self, const stage_call *call, double *time_ms)
{
    const backend *driver = self->kernel->device.backend;
    backend_session *session = self->data.session;
    bool is_timed = time_ms && role_of(call) == ROLE_RUN;
    double own_ms = 0;
    stages_enter(self, PHASE_COMPILE);
    TRY(launch_copies(call, self->data.arguments));
    TRY(is_timed ? driver->timer_start(session) : KTUNE_OK);
    ktune_status status = launch_stage(call, self->data.arguments);
    if (!status)
        status = driver->await_start(session);
    stages_enter(self, role_of(call) == ROLE_RUN ? PHASE_RUN : PHASE_SETUP);
    if (!is_timed)
        return status ? status : driver->finish(session);
    ktune_status stopped = status ? driver->finish(session) : driver->timer_stop(session, &own_ms);
    *time_ms += own_ms;
    return stopped ? stopped : status;
}

ktune_status stages_run_once(stage_runner *self, const loaded_config *loaded, const variation *how,
                             double *time_ms)
{
    stages_enter(self, PHASE_HOST);
    TRY(buffers_select(&self->data, loaded->config, how->inputs));
    TRY(buffers_refresh(&self->data, how));
    for (const stage_call *call = loaded->calls; call < loaded->calls + loaded->count; call++)
        if (!how->follows_launch || role_of(call) != ROLE_SETUP ||
            buffers_need_setup_again(self->kernel->template, call->shape.index, how->inputs_changed))
            TRY(run_stage(self, call, time_ms));
    stages_enter(self, PHASE_HOST);
    return KTUNE_OK;
}

static ktune_status enqueue_role(stage_runner *self, const loaded_config *loaded, stage_role role)
{
    for (uint32_t i = 0; i < loaded->count; i++) {
        /* Constant memory and arrays are set outside the timed span, unless a stage before may fill them. */
        const stage_call *call = &loaded->calls[i];
        if (role == ROLE_SETUP || (i > 0 && role_of(call) == role && role_of(call - 1) == role))
            TRY(launch_copies(call, self->data.arguments));
        if (role_of(call) == role)
            TRY(launch_stage(call, self->data.arguments));
    }
    return KTUNE_OK;
}

/* Runs the launches inside the meters from `first` on, and records each reading per launch. A meter that has
 * started is always stopped. */
static ktune_status run_metered(stage_runner *self, const loaded_config *loaded, uint32_t launches,
                                size_t first, metrics *measured)
{
    if (first == METER_COUNT) {
        for (uint32_t i = 0; i < launches; i++)
            TRY(enqueue_role(self, loaded, ROLE_RUN));
        return KTUNE_OK;
    }
    const meter *gauge = &meter_table[first];
    metric_id which = METRIC_COUNT;
    double reading = 0;
    TRY(metric_find(gauge->metric, &which));
    TRY(gauge->start(&self->kernel->device, self->data.session, &reading));
    ktune_status status = run_metered(self, loaded, launches, first + 1, measured);
    ktune_status stopped = gauge->stop(&self->kernel->device, self->data.session, &reading);
    metrics_set(measured, which, reading / launches);
    return status ? status : stopped;
}

ktune_status stages_repeat(stage_runner *self, const loaded_config *loaded, uint32_t launches)
{
    TRY(buffers_select(&self->data, loaded->config, INPUTS_USUAL));
    stages_enter(self, PHASE_SETUP);
    TRY(buffers_restore(&self->data));
    TRY(enqueue_role(self, loaded, ROLE_SETUP));
    TRY(run_metered(self, loaded, launches, METER_COUNT, NULL));
    return self->kernel->device.backend->finish(self->data.session);
}

ktune_status stages_time(stage_runner *self, const loaded_config *loaded, const request *order,
                         metrics *measured)
{
    TRY(buffers_select(&self->data, loaded->config, INPUTS_USUAL));
    stages_enter(self, PHASE_SETUP);
    for (int pass = order->warm_up ? 0 : 1; pass < 2; pass++) {
        TRY(buffers_restore(&self->data));
        TRY(enqueue_role(self, loaded, ROLE_SETUP));
        if (pass == 0)
            TRY(enqueue_role(self, loaded, ROLE_RUN));
    }
    if (order->cold)
        TRY(buffers_flush_cache(&self->data));
    TRY(self->kernel->device.backend->finish(self->data.session));
    stages_enter(self, PHASE_RUN);
    return run_metered(self, loaded, order->launches, 0, measured);
}
