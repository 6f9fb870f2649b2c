#include "tuner/measure/runner.h"

#include <string.h>

#include "base/clock.h"
#include "device/meter.h"
#include "tuner/measure/counting.h"
#include "tuner/measure/energy.h"
#include "tuner/measure/output_check.h"
#include "tuner/measure/probe.h"
#include "tuner/measure/rehearsal.h"
#include "tuner/measure/timing.h"

void runner_free(runner *self)
{
    for (size_t i = 0; i < RUNNER_SLOTS; i++)
        stages_unload(&self->stages, &self->slots[i]);
    expected_free(&self->expected);
    stages_free(&self->stages);
}

static ktune_status check_stage(runner *self, const request *order, text *result)
{
    stage_notes notes = {0};
    ktune_status status = stages_check(&self->stages, order->config, order->slot, &notes);
    text_append(result, &notes, sizeof notes);
    return status == KTUNE_OK || status == KTUNE_OUT_OF_RESOURCES ? text_status(result) : status;
}

/* Whether a failure is the configuration's is found out here, where it does not hold up the device. */
static ktune_status build_config(runner *self, const request *order, reply *answer, text *binaries)
{
    stage_runner *stages = &self->stages;
    ktune_status status = stages_build(stages, order->config, 0, stages->kernel->template->stage_count,
                                       (stages_built){&answer->report, &answer->code}, binaries);
    if (!status && stages->effort.compiled)
        rehearsal_run(stages, order->config, binaries->data);
    if (status != KTUNE_COMPILE_FAILED)
        return status;
    text_truncate(binaries, 0);
    text_add(binaries, error_message());
    stages_enter(stages, PHASE_COMPILE);
    answer->compiler_works = probe_compile(stages->kernel, stages->data.session, false) == KTUNE_OK;
    return FAIL(status, "%s", text_string(binaries));
}

static ktune_status analyse_config(runner *self, const request *order, reply *answer, text *result)
{
    stage_runner *stages = &self->stages;
    size_t bytes = stages->kernel->template->stage_count * sizeof(launch_counts);
    void *counts = text_extend(result, bytes);
    if (!counts)
        return FAIL_MEMORY();
    counting_request wanted = {stages->kernel, order->sizes, order->config, false, stages->announce, NULL};
    ktune_status status = counting_run(&wanted, &answer->report, memset(counts, 0, bytes), &stages->effort);
    /* A node without a compiler gets as far as the cache reaches. */
    if (status != KTUNE_UNDECIDED && status != KTUNE_NO_DEVICE)
        return status;
    answer->wrong = true;
    text_truncate(result, 0);
    text_add(result, error_message());
    return text_status(result);
}

/* What a sweep compiles besides its configurations. */
static ktune_status build_helpers(runner *self, const request *order, text *unused)
{
    stage_runner *stages = &self->stages;
    const bound_kernel *kernel = stages->kernel;
    if (kernel->compiler->needs_device)
        TRY(stages_need_session(stages));
    for (uint32_t i = kernel->template->stage_count; i < kernel->template->stages.count; i++) {
        ktune_status status = stages_build(stages, order->config, i, 1,
                                           (stages_built){&(compiled_config){0}, &(hash){0}}, unused);
        TRY(status == KTUNE_OUT_OF_RESOURCES ? KTUNE_OK : status);
    }
    text_truncate(unused, 0);
    stages_enter(stages, PHASE_COMPILE);
    TRY(probe_compile(kernel, stages->data.session, true));
    instance_select(&stages->instance, order->config);
    return data_kernels_compile(&(data_kernels){.kernel = kernel, .session = stages->data.session},
                                &stages->instance);
}

static ktune_status prepare(runner *self, const request *order, const uint32_t *config)
{
    TRY(stages_need_session(&self->stages));
    if (order->returns_outputs)
        return buffers_select(&self->stages.data, config, order->how.inputs);
    size_t computed = self->expected.computed;
    TRY(expected_prepare(&self->expected, config, order->has_baseline ? order->baseline : NULL,
                         order->how.inputs));
    return computed != self->expected.computed && order->how.inputs == INPUTS_USUAL
               ? output_check_review_updates(&self->expected, config)
               : KTUNE_OK;
}

static ktune_status attach_outputs(runner *self, text *outputs)
{
    const bound_kernel *kernel = self->stages.kernel;
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        const bound_argument *output = &self->stages.data.arguments[i];
        if (!is_returned(kernel->template, i))
            continue;
        char *room = text_extend(outputs, output_room(output->bytes));
        if (!room)
            return FAIL_MEMORY();
        memset(room + output->bytes, 0, output_room(output->bytes) - output->bytes);
        TRY(kernel->device.backend->read(self->stages.data.session, output->buffer, 0, room, output->bytes));
    }
    return KTUNE_OK;
}

static ktune_status verify(runner *self, const request *order, reply *answer, text *complaint)
{
    const loaded_config *loaded = &self->slots[order->slot];
    size_t computed = self->expected.computed;
    variation how = order->how;
    TRY(prepare(self, order, loaded->config));
    how.follows_launch &= computed == self->expected.computed;
    TRY(stages_run_once(&self->stages, loaded, &how,
                        order->is_timed ? &answer->measured.time.time_ms : NULL));
    TRY(buffers_inspect(&self->stages.data, complaint));
    answer->wrong = answer->damaged = complaint->length > 0;
    if (order->returns_outputs)
        return answer->wrong ? KTUNE_OK : attach_outputs(self, complaint);
    TRY(output_check_run(&self->expected, &how, complaint));
    if (order->finds_error && !complaint->length)
        TRY(output_check_find_error(&self->expected, &answer->measured, complaint));
    answer->wrong = complaint->length > 0;
    return KTUNE_OK;
}

typedef struct sampling {
    runner *self;
    request order;
    metrics *measured;
} sampling;

static ktune_status take_sample(void *context, size_t slot, uint32_t launches, bool warm_up, double *time_ms)
{
    sampling *state = context;
    state->order.launches = launches;
    state->order.warm_up = warm_up;
    TRY(stages_time(&state->self->stages, &state->self->slots[slot], &state->order, state->measured));
    *time_ms = state->measured->time.time_ms;
    return KTUNE_OK;
}

typedef struct metering {
    stage_runner *stages;
    const loaded_config *loaded;
    energy_counter counter;
} metering;

static ktune_status run_and_read(void *context, uint32_t launches, double *joules, double *seconds)
{
    const metering *state = context;
    TRY(stages_repeat(state->stages, state->loaded, launches));
    *seconds = clock_seconds();
    return state->counter.meter->read(state->counter.handle, joules);
}

static ktune_status meter_slot(runner *self, const request *order, metrics *measured)
{
    metering state = {.stages = &self->stages, .loaded = &self->slots[order->slot]};
    TRY(energy_counter_open(&self->stages.kernel->device, &state.counter));
    return energy_measure(&(energy_source){run_and_read, &state}, order->first_ms, &measured->energy_j);
}

static ktune_status time_slot(runner *self, const request *order, metrics *measured)
{
    sampler source = {take_sample, &(sampling){self, *order, measured}, order->cold, order->first_ms};
    timing result = {0};
    TRY(timing_measure(&source, order->slot, order->rival_ms, &result));
    measured->time = result;
    return KTUNE_OK;
}

static ktune_status probe(runner *self)
{
    TRY(stages_need_session(&self->stages));
    stages_enter(&self->stages, PHASE_COMPILE);
    return probe_run(self->stages.kernel, self->stages.data.session);
}

static ktune_status carry_out(runner *self, const request *order, const text *attached, reply *answer,
                              text *result)
{
    stage_runner *stages = &self->stages;
    *answer = (reply){0};
    text_truncate(result, 0);
    switch (order->kind) {
    case REQUEST_CHECK:
        return check_stage(self, order, result);
    case REQUEST_ANALYSE:
        return analyse_config(self, order, answer, result);
    case REQUEST_BUILD:
        return build_config(self, order, answer, result);
    case REQUEST_BUILD_HELPERS:
        return build_helpers(self, order, result);
    case REQUEST_LOAD:
        return stages_load(stages, order->config, 0, stages->kernel->template->stage_count,
                           attached->length ? attached->data : NULL,
                           (stages_built){&answer->report, &answer->code}, &self->slots[order->slot]);
    case REQUEST_PREPARE:
        return prepare(self, order, order->config);
    case REQUEST_VERIFY:
        return verify(self, order, answer, result);
    case REQUEST_SAMPLE:
        return stages_time(stages, &self->slots[order->slot], order, &answer->measured);
    case REQUEST_TIME:
        return (order->meters_energy ? meter_slot : time_slot)(self, order, &answer->measured);
    default:
        return probe(self);
    }
}

static ktune_status move_to_sizes(runner *self, const int64_t *sizes)
{
    stage_runner *stages = &self->stages;
    if (stages->instance.kernel && memcmp(stages->instance.sizes, sizes, sizeof stages->instance.sizes) == 0)
        return KTUNE_OK;
    expected_free(&self->expected);
    stages->data.has_no_room = false;
    instance_close(&stages->instance);
    return instance_open(&stages->instance, stages->kernel, stages->kernel->constraints, sizes, ALL_SIZES);
}

/* Spare buffers may have taken the memory that a later configuration needs. */
static ktune_status carry_out_with_room(runner *self, const request *order, const text *attached,
                                        reply *answer, text *result)
{
    buffers *data = &self->stages.data;
    TRY(move_to_sizes(self, order->sizes));
    ktune_status status = carry_out(self, order, attached, answer, result);
    if (status != KTUNE_DEVICE_FAILED || !data->spare_bytes || order->how.follows_launch)
        return status;
    stages_enter(&self->stages, PHASE_HOST);
    expected_free(&self->expected);
    buffers_make_room(data);
    TRY(carry_out(self, order, attached, answer, result));
    buffers_warn_of_no_room(data);
    return KTUNE_OK;
}

void runner_serve(runner *self, const request *order, const text *attached, reply *answer, text *result)
{
    stage_runner *stages = &self->stages;
    double start = clock_seconds();
    self->expected.runner = stages;
    stages->effort = (runner_effort){0};
    /* A builder needs them only for the rehearsal. On a GPU they would take the device's memory. */
    stages->programs_to_keep = !stages->kernel->device.properties.is_cpu ? 0
                               : order->kind == REQUEST_BUILD            ? KTUNE_MAX_STAGES
                                                                         : SIZE_MAX;
    stages->data.kernels.busy_seconds = 0;
    *answer = (reply){0};
    answer->status = carry_out_with_room(self, order, attached, answer, result);
    if (answer->status) {
        text_free(result);
        text_add(result, error_message());
    }
    stages_account(stages, PHASE_HOST);
    answer->effort = stages->effort;
    answer->effort.device_seconds += stages->data.kernels.busy_seconds;
    answer->effort.seconds = clock_seconds() - start;
}
