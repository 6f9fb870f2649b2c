#include "tuner/measure/runner.h"

#include <string.h>

#include "device/meter.h"
#include "kernels/template/device_names.h"
#include "planner/analysis/preflight.h"
#include "planner/instance/fit.h"
#include "planner/instance/request.h"
#include "tuner/measure/host_data.h"
#include "tuner/measure/probe.h"

static void enter(const runner *self, phase next)
{
    if (self->announce)
        self->announce(self->in_reference && next != PHASE_HOST ? PHASE_REFERENCE : next);
}

static ktune_status need_session(runner *self)
{
    const device_info *device = &self->kernel->device;
    self->data.instance = &self->instance;
    if (self->data.session)
        return KTUNE_OK;
    return self->has_callers_queue
               ? device->backend->open_beside(self->callers_queue, device->index, &self->data.session)
               : device->backend->open(device->index, &self->data.session);
}

static void unload(runner *self, loaded_config *loaded)
{
    for (uint32_t i = 0; i < loaded->count; i++)
        self->kernel->device.backend->unload(self->data.session, loaded->calls[i].function);
    loaded->count = 0;
}

void runner_free(runner *self)
{
    for (size_t i = 0; i < RUNNER_SLOTS; i++)
        unload(self, &self->slots[i]);
    for (size_t i = 0; i < TEMPLATE_MAX_ARGUMENTS; i++)
        text_free(&self->expected[i]);
    text_free(&self->actual);
    buffers_free(&self->data);
    instance_close(&self->instance);
    if (self->data.session)
        self->kernel->device.backend->close(self->data.session);
}

/* Each binary follows its length. */
static ktune_status build_stage(runner *self, const ktune_stage *shape, kernel_usage *used, text *binaries)
{
    const device_info *device = &self->kernel->device;
    arena memory = {0};
    text binary = {0};
    compile_request source;
    enter(self, PHASE_COMPILE);
    ktune_status status =
        fit_compile(&self->instance, shape->index, self->data.session, &memory, &source, &binary, used);
    if (status)
        goto done;
    text_append(binaries, &binary.length, sizeof binary.length);
    text_append(binaries, binary.data, binary.length);
    status = launch_check_resources(&device->properties, shape, used);
done:
    text_free(&binary);
    arena_free(&memory);
    return status;
}

static ktune_status build(runner *self, const request *order, compiled_config *report, text *binaries)
{
    if (self->kernel->compiler->needs_device)
        TRY(need_session(self));
    instance_select(&self->instance, order->config);
    for (uint32_t i = 0; i < self->kernel->template->stage_count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(&self->instance, i, &active, &shape));
        if (active)
            TRY(build_stage(self, &shape, &report->stages[i], binaries));
    }
    report->fits = true;
    return text_status(binaries);
}

/* `binaries` moves past the stage's own, unless it points to NULL. */
static ktune_status load_stage(runner *self, stage_call *call, const char **binaries, kernel_usage *used)
{
    const device_info *device = &self->kernel->device;
    kernel_instance *instance = &self->instance;
    text binary = {0}, compiled = {0};
    arena memory = {0};
    compile_request source;
    ktune_status status = KTUNE_OK;
    enter(self, PHASE_COMPILE);
    if (*binaries) {
        memcpy(&binary.length, *binaries, sizeof binary.length);
        binary.data = (char *)*binaries + sizeof binary.length;
        *binaries = binary.data + binary.length;
        status = request_make(instance, call->shape.index, &memory, &source);
    } else if (self->kernel->compiler->needs_device) {
        status = fit_request(instance, call->shape.index, &memory, &source);
    } else {
        status = fit_compile(instance, call->shape.index, NULL, &memory, &source, &compiled, used);
        binary = compiled;
    }
    if (!status)
        status = device->backend->load(call->session, &device->properties, &source,
                                       binary.data ? &binary : NULL, &call->function, used);
    text_free(&compiled);
    arena_free(&memory);
    return status;
}

static ktune_status check(runner *self, const request *order, text *result)
{
    if (!self->kernel->compiler->needs_device) {
        stage_notes notes;
        enter(self, PHASE_COMPILE);
        ktune_status status = preflight_compile(NULL, &self->instance, order->config, order->slot, &notes);
        text_append(result, &notes, sizeof notes);
        return status == KTUNE_OK || status == KTUNE_OUT_OF_RESOURCES ? text_status(result) : status;
    }
    TRY(need_session(self));
    stage_call call = {.session = self->data.session, .shape.index = order->slot};
    instance_select(&self->instance, order->config);
    TRY(load_stage(self, &call, &(const char *){NULL}, &(kernel_usage){0}));
    self->kernel->device.backend->unload(call.session, call.function);
    return KTUNE_OK;
}

static ktune_status load(runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                         const char *binaries, loaded_config *loaded, compiled_config *report)
{
    TRY(need_session(self));
    unload(self, loaded);
    memcpy(loaded->config, config, sizeof loaded->config);
    instance_select(&self->instance, config);
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    TRY(launch_bind(&self->instance, arguments));
    for (uint32_t i = 0; i < count; i++) {
        stage_call *call = &loaded->calls[loaded->count];
        bool active = false;
        *call = (stage_call){.kernel = self->kernel,
                             .session = self->data.session,
                             .queue = self->kernel->device.backend->queue(self->data.session)};
        TRY(instance_stage(&self->instance, first + i, &active, &call->shape));
        if (!active)
            continue;
        TRY(load_stage(self, call, &binaries, &report->stages[i]));
        loaded->count++;
        TRY(launch_check_arguments(call, arguments));
        TRY(launch_check_resources(&self->kernel->device.properties, &call->shape, &report->stages[i]));
    }
    report->fits = true;
    return KTUNE_OK;
}

/* A compiled kernel may allow fewer threads than its device. A reference is then loaded again, with
 * `device.max_threads` as the power of two that it allows. */
static ktune_status load_reference(runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                                   loaded_config *loaded)
{
    device_properties limited = self->kernel->device.properties;
    ktune_status status = KTUNE_OK;
    for (int64_t tried = 0; limited.max_threads != tried;) {
        compiled_config report = {0};
        tried = limited.max_threads;
        device_names_bind(&limited, &self->instance.slots[SLOT_DEVICE]);
        status = load(self, config, first, count, NULL, loaded, &report);
        for (uint32_t i = 0; i < count && status == KTUNE_OUT_OF_RESOURCES; i++) {
            int64_t allowed = report.stages[i].max_threads;
            if (allowed && allowed < limited.max_threads)
                limited.max_threads = (int64_t)1 << (63 - __builtin_clzll((uint64_t)allowed));
        }
    }
    device_names_bind(&self->kernel->device.properties, &self->instance.slots[SLOT_DEVICE]);
    return status;
}

static stage_role role_of(const stage_call *call)
{
    return call->kernel->template->stages.items[call->shape.index].role;
}

/* Runs every stage once, each by itself, so that making its machine code is not held against its time limit.
 */
static ktune_status run_once(runner *self, const loaded_config *loaded)
{
    const backend *driver = self->kernel->device.backend;
    enter(self, PHASE_HOST);
    TRY(buffers_select(&self->data, loaded->config));
    TRY(buffers_refresh(&self->data));
    for (uint32_t i = 0; i < loaded->count; i++) {
        enter(self, PHASE_COMPILE);
        TRY(launch_copies(&loaded->calls[i], self->data.arguments));
        TRY(launch_stage(&loaded->calls[i], self->data.arguments));
        TRY(driver->await_start(self->data.session));
        enter(self, PHASE_RUN);
        TRY(driver->finish(self->data.session));
    }
    enter(self, PHASE_HOST);
    return KTUNE_OK;
}

static ktune_status read_reference(runner *self, uint32_t index, text *complaint)
{
    const kernel_template *template = self->kernel->template;
    TRY(buffers_inspect(&self->data, complaint));
    if (complaint->length)
        return FAIL(KTUNE_INVALID_INPUT, "it %s", complaint->data);
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (index == ANY_VALUE ? template_compares_with_default(template, i) : i == index)
            TRY(buffers_read(&self->data, i, &self->expected[i]));
    if (index == ANY_VALUE || !self->expected[index].length ||
        memcmp(self->expected[index].data, self->data.inputs[index].data, self->expected[index].length) != 0)
        return KTUNE_OK;
    /* Compared with an unchanged output, a kernel that does nothing would be right. */
    self->idle_reference = true;
    return host_has_input(&template->arguments[index])
               ? KTUNE_OK
               : FAIL(KTUNE_INVALID_INPUT, "it never writes %s", template->arguments[index].name);
}

/* Takes as expected what other stages leave in output `index`, or for ANY_VALUE in each output that has
 * nothing else to be compared with. */
static ktune_status expect_from_stages(runner *self, const uint32_t *config, uint32_t first, uint32_t count,
                                       uint32_t index)
{
    const kernel_template *template = self->kernel->template;
    loaded_config reference = {0};
    compiled_config report;
    text complaint = {0};
    self->in_reference = true;
    ktune_status status = index == ANY_VALUE ? load(self, config, first, count, NULL, &reference, &report)
                                             : load_reference(self, config, first, count, &reference);
    if (status || (status = run_once(self, &reference)))
        goto done;
    status = read_reference(self, index, &complaint);
done:
    self->in_reference = false;
    unload(self, &reference);
    text_free(&complaint);
    if (status == KTUNE_COMPILE_FAILED || status == KTUNE_OUT_OF_RESOURCES || status == KTUNE_KERNEL_FAULT)
        status = KTUNE_INVALID_INPUT; /* not the fault of the configuration under test */
    return status ? FAIL_AT(status, "%s: the reference failed: ",
                            index == ANY_VALUE ? template->path : template->checks[index].place)
                  : KTUNE_OK;
}

static ktune_status prepare_expected(runner *self, const request *order, const uint32_t *config)
{
    const kernel_template *template = self->kernel->template;
    TRY(buffers_select(&self->data, config));
    hash key = self->data.inputs_key;
    hash_bytes(&key, order->baseline, order->has_baseline ? sizeof order->baseline : 0);
    if (memcmp(&key, &self->expected_key, sizeof key) == 0)
        return KTUNE_OK;
    self->expected_key = (hash){0};
    self->idle_reference = false;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_check *check = &template->checks[i];
        text_truncate(&self->expected[i], 0);
        if (check->reference_count) {
            TRY(expect_from_stages(self, config, check->first_reference, check->reference_count, i));
        } else if (check->expect || check->file) {
            char *room = text_extend(&self->expected[i], self->data.arguments[i].bytes);
            TRY(room ? host_expect(&self->instance, i, self->data.arguments, self->data.inputs, room)
                     : FAIL_MEMORY());
        }
    }
    if (order->has_baseline)
        TRY(expect_from_stages(self, order->baseline, 0, template->stage_count, ANY_VALUE));
    self->expected_key = key;
    return KTUNE_OK;
}

static ktune_status attach_outputs(runner *self, text *outputs)
{
    const kernel_template *template = self->kernel->template;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const bound_argument *output = &self->data.arguments[i];
        if (!is_returned(template, i))
            continue;
        char *room = text_extend(outputs, output_room(output->bytes));
        if (!room)
            return FAIL_MEMORY();
        memset(room + output->bytes, 0, output_room(output->bytes) - output->bytes);
        TRY(self->kernel->device.backend->read(self->data.session, output->buffer, 0, room, output->bytes));
    }
    return KTUNE_OK;
}

static ktune_status verify(runner *self, const request *order, reply *answer, text *complaint)
{
    const kernel_template *template = self->kernel->template;
    const loaded_config *loaded = &self->slots[order->slot];
    enter(self, PHASE_HOST);
    if (!order->returns_outputs)
        TRY(prepare_expected(self, order, loaded->config));
    TRY(run_once(self, loaded));
    TRY(buffers_inspect(&self->data, complaint));
    answer->constant = self->idle_reference;
    answer->wrong = answer->damaged = complaint->length > 0;
    if (order->returns_outputs)
        return answer->wrong ? KTUNE_OK : attach_outputs(self, complaint);
    for (uint32_t i = 0; i < template->argument_count && !complaint->length; i++) {
        if (!argument_is_output(&template->arguments[i]))
            continue;
        TRY(buffers_read(&self->data, i, &self->actual));
        TRY(host_compare(&self->instance, i, &self->actual, &self->expected[i], complaint));
        if (template_compares_with_default(template, i))
            answer->constant |= host_is_constant(self->kernel->types[i],
                                                 order->has_baseline ? &self->expected[i] : &self->actual);
        else if (template->checks[i].reference_count && !complaint->length &&
                 host_is_constant(self->kernel->types[i], &self->expected[i]))
            answer->constant |= self->actual.length > self->kernel->types[i].scalar_bytes;
    }
    answer->wrong = complaint->length > 0;
    return KTUNE_OK;
}

static ktune_status enqueue_role(runner *self, const loaded_config *loaded, stage_role role)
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
 * started is always stopped, since the timer holds the queue until then. */
static ktune_status run_metered(runner *self, const loaded_config *loaded, uint32_t launches, size_t first,
                                metrics *measured)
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

static ktune_status sample(runner *self, const request *order, metrics *measured)
{
    const backend *driver = self->kernel->device.backend;
    const loaded_config *loaded = &self->slots[order->slot];
    TRY(buffers_select(&self->data, loaded->config));
    enter(self, PHASE_RUN);
    for (int pass = order->warm_up ? 0 : 1; pass < 2; pass++) {
        TRY(buffers_restore(&self->data));
        TRY(enqueue_role(self, loaded, ROLE_SETUP));
        if (pass == 0)
            TRY(enqueue_role(self, loaded, ROLE_RUN));
    }
    if (order->cold)
        TRY(buffers_flush_cache(&self->data));
    TRY(driver->finish(self->data.session));
    enter(self, PHASE_RUN);
    return run_metered(self, loaded, order->launches, 0, measured);
}

static ktune_status probe(runner *self)
{
    TRY(need_session(self));
    enter(self, PHASE_COMPILE);
    return probe_run(self->kernel, self->data.session);
}

static ktune_status carry_out(runner *self, const request *order, const text *attached, reply *answer,
                              text *result)
{
    instance_close(&self->instance);
    TRY(instance_open(&self->instance, self->kernel, self->kernel->constraints, order->sizes, ALL_SIZES));
    switch (order->kind) {
    case REQUEST_CHECK:
        return check(self, order, result);
    case REQUEST_BUILD:
        return build(self, order, &answer->report, result);
    case REQUEST_LOAD:
        return load(self, order->config, 0, self->kernel->template->stage_count,
                    attached->length ? attached->data : NULL, &self->slots[order->slot], &answer->report);
    case REQUEST_VERIFY:
        return verify(self, order, answer, result);
    case REQUEST_SAMPLE:
        return sample(self, order, &answer->measured);
    default:
        return probe(self);
    }
}

void runner_serve(runner *self, const request *order, const text *attached, reply *answer, text *result)
{
    *answer = (reply){.done = true};
    text_truncate(result, 0);
    answer->status = carry_out(self, order, attached, answer, result);
    if (answer->status) {
        text_free(result);
        text_add(result, error_message());
    }
}
