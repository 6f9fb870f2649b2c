#include "tuner/measure/expected.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "tuner/measure/expected_store.h"
#include "tuner/measure/host_data.h"

static const kernel_template *template_of(const expected_values *values)
{
    return values->runner->kernel->template;
}

static void forget(expected_values *values, expected_output *output)
{
    buffers *data = &values->runner->data;
    if (output->is_wrapped)
        values->runner->kernel->device.backend->release(data->session, output->on_device);
    else
        buffers_release_spare(data, output->bytes, &output->on_device);
    shared_memory_free(&output->stored);
    text_free(&output->own);
    free(output->surveys);
    *output = (expected_output){0};
}

void expected_free(expected_values *values)
{
    for (int inputs = 0; inputs < INPUT_SET_COUNT; inputs++)
        for (size_t i = 0; i < TEMPLATE_MAX_ARGUMENTS; i++) {
            forget(values, &values->outputs[inputs][i]);
            forget(values, &values->precise[inputs][i]);
        }
}

/* ---- Computing them ---- */

typedef struct preparation {
    expected_values *values;
    const uint32_t *config, *baseline;
    input_set inputs;
    bool has_baseline_run; /* and no other since */
} preparation;

/* The inputs that the expression names come back from the device, for as long as it takes. */
static ktune_status compute_on_host(const preparation *state, uint32_t index, char *room)
{
    stage_runner *runner = state->values->runner;
    const kernel_template *template = runner->kernel->template;
    const bound_argument *arguments = runner->data.arguments;
    const char *contents[TEMPLATE_MAX_ARGUMENTS] = {0};
    char *copies[TEMPLATE_MAX_ARGUMENTS] = {0};
    ktune_status status = buffers_refresh(&runner->data, &(variation){.inputs = state->inputs});
    for (uint32_t i = 0; i < template->argument_count && !status; i++) {
        if (!argument_is_data(&template->arguments[i]) || !arguments[i].bytes ||
            !expr_find_variable(template->checks[index].expect, SLOT_ARGUMENTS + i, 1) ||
            (contents[i] =
                 host_plain_file(&runner->instance, i, template->arguments[i].fill_file, arguments[i].bytes)))
            continue;
        contents[i] = copies[i] = malloc(arguments[i].bytes);
        status = copies[i] ? runner->kernel->device.backend->read(runner->data.session, arguments[i].buffer,
                                                                  0, copies[i], arguments[i].bytes)
                           : FAIL_MEMORY();
    }
    if (!status)
        status = host_expect(&runner->instance, index, state->inputs, arguments, contents, room);
    for (uint32_t i = 0; i < template->argument_count; i++)
        free(copies[i]);
    return status;
}

/* Runs the output's reference stages, or else the baseline. */
static ktune_status run_reference(preparation *state, uint32_t index)
{
    stage_runner *runner = state->values->runner;
    const kernel_template *template = runner->kernel->template;
    const template_check *check = &template->checks[index];
    loaded_config reference = {0};
    text complaint = {0};
    if (!check->reference_count && state->has_baseline_run)
        return KTUNE_OK;
    state->has_baseline_run = !check->reference_count;
    /* A configuration that is its own baseline answers for its own faults. */
    bool is_other =
        check->reference_count ||
        memcmp(state->baseline, state->config, runner->kernel->parameter_count * sizeof *state->config) != 0;
    runner->in_reference = is_other;
    ktune_status status = check->reference_count
                              ? stages_load_reference(runner, state->config, check, &reference)
                              : stages_load(runner, state->baseline, 0, template->stage_count, NULL,
                                            (stages_built){&(compiled_config){0}, &(hash){0}}, &reference);
    if (status || (status = stages_run_once(runner, &reference, &(variation){.inputs = state->inputs}, NULL)))
        goto done;
    if (!(status = buffers_inspect(&runner->data, &complaint)) && complaint.length)
        status = FAIL(KTUNE_KERNEL_FAULT, "it %s", complaint.data);
done:
    runner->in_reference = false;
    stages_unload(runner, &reference);
    text_free(&complaint);
    if (!status || !is_other)
        return status;
    if (status == KTUNE_COMPILE_FAILED || status == KTUNE_OUT_OF_RESOURCES || status == KTUNE_KERNEL_FAULT)
        status = KTUNE_INVALID_INPUT; /* not the fault of the configuration under test */
    return FAIL_AT(status,
                   "%s: the reference failed: ", check->reference_count ? check->place : template->path);
}

static ktune_status compute(preparation *state, uint32_t index, hash key, expected_output *output)
{
    stage_runner *runner = state->values->runner;
    const template_check *check = &runner->kernel->template->checks[index];
    const bound_argument *bound = &runner->data.arguments[index];
    bool on_host = check->expect || check->file;
    int kept_in = state->values->store;
    state->has_baseline_run &= !on_host;
    state->values->computed++;
    TRY(on_host ? buffers_select(&runner->data, state->config, state->inputs) : run_reference(state, index));
    if (!(output->bytes = bound->bytes) ||
        (output->data = host_plain_file(&runner->instance, index, check->file, bound->bytes)))
        return KTUNE_OK;
    bool is_stored = kept_in >= 0 && expected_store_reserve(kept_in, bound->bytes, &output->stored);
    char *room = is_stored ? output->stored.data : text_extend(&output->own, bound->bytes);
    if (!room)
        return FAIL_MEMORY();
    TRY(on_host ? compute_on_host(state, index, room)
                : runner->kernel->device.backend->read(runner->data.session, bound->buffer, 0, room,
                                                       bound->bytes));
    if (check->reference_count && !host_has_input(&runner->kernel->template->arguments[index]) &&
        buffers_start_with(&runner->data, index, room))
        return FAIL(KTUNE_INVALID_INPUT, "%s: the reference failed: it never writes %s", check->place,
                    runner->kernel->template->arguments[index].name);
    if (is_stored)
        expected_store_commit(kept_in, key, &output->stored);
    output->data = room;
    return KTUNE_OK;
}

/* ---- Whether they make a check ---- */

static void warn_of_tolerance(const stage_runner *runner, uint32_t index, const element_field *field,
                              const field_survey *values, number_tolerance allowed)
{
    const kernel_template *template = runner->kernel->template;
    bool is_relative = allowed.relative >= 1;
    log_write(
        &runner->log, KTUNE_LOG_WARNING,
        "%s: \"%s\" is %s, and no expected value of %s%s%s is above %s, SO AN OUTPUT OF ALL ZEROS WOULD "
        "PASS. Lower it, or leave it out for a default that follows the values",
        template->checks[index].place, is_relative ? "rtol" : "atol",
        number_rounded(is_relative ? allowed.relative : allowed.absolute, 3).text,
        template->arguments[index].name, field->name ? "." : "", field->name ? field->name : "",
        number_rounded(values->largest, 3).text);
}

static ktune_status survey(const preparation *state, uint32_t index, expected_output *output)
{
    stage_runner *runner = state->values->runner;
    const template_check *check = &runner->kernel->template->checks[index];
    element_type type = instance_type(&runner->instance, index);
    bool is_constant = true, is_zero = true, reviews = state->inputs == INPUTS_USUAL;
    if (!(output->surveys = calloc(element_field_count(type), sizeof *output->surveys)))
        return FAIL_MEMORY();
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        number_tolerance allowed;
        if (field.type.has_pointers)
            continue;
        output->surveys[k] = comparison_survey(&field, output->data, output->bytes);
        is_constant = is_constant && output->surveys[k].is_constant;
        is_zero = is_zero && output->surveys[k].largest == 0 && !output->surveys[k].has_infinite;
        TRY(comparison_tolerance(&runner->instance, index, &field, &output->surveys[k], &allowed));
        if (reviews && comparison_accepts_zeros(&output->surveys[k], allowed))
            warn_of_tolerance(runner, index, &field, &output->surveys[k], allowed);
        else if (reviews && !check->atol && output->surveys[k].median > 0 &&
                 2 * output->surveys[k].median <= allowed.absolute)
            log_write(
                &runner->log, KTUNE_LOG_WARNING,
                "most expected values of %s are below the default \"atol\" of %s, which follows the largest, "
                "so zeros would pass in their place. If they matter, give \"verify\" a lower one",
                runner->kernel->template->arguments[index].name, number_rounded(allowed.absolute, 3).text);
    }
    /* One number may well be zero. */
    if (reviews && is_zero && output->bytes > type.scalar_bytes && check->expect &&
        host_follows_inputs(runner->kernel->template, index))
        log_write(
            &runner->log, KTUNE_LOG_WARNING,
            "%s: \"expect\" is 0 for every element on these inputs, SO AN OUTPUT OF ALL ZEROS WOULD PASS. "
            "Check the inputs' \"fill\"",
            check->place);
    if (reviews && !check->expect && !check->file &&
        ((is_constant && (!check->reference_count || output->bytes > type.scalar_bytes)) ||
         (check->reference_count && buffers_start_with(&runner->data, index, output->data))))
        log_write(&runner->log, KTUNE_LOG_WARNING,
                  "THE OUTPUTS THAT ALL OTHERS ARE COMPARED WITH ARE CONSTANT OR UNCHANGED, so a kernel that "
                  "does nothing may pass. Check the inputs' \"fill\", or give \"verify\" an \"expect\".");
    return KTUNE_OK;
}

/* ---- Keeping them ---- */

static ktune_status put_on_device(stage_runner *runner, expected_output *output)
{
    const device_info *device = &runner->kernel->device;
    buffers *data = &runner->data;
    if (device->properties.is_cpu && device->backend->wrap) {
        TRY(device->backend->wrap(data->session, output->data, output->bytes, false, &output->on_device));
        output->is_wrapped = true;
        return KTUNE_OK;
    }
    buffers_allocate_spare(data, output->bytes, &output->on_device);
    return output->on_device.address
               ? device->backend->write(data->session, output->on_device, 0, output->data, output->bytes)
               : KTUNE_OK;
}

/* All zeros for an output that is compared with nothing. `key` is that of the data. */
static hash key_of(const preparation *state, uint32_t index, hash key)
{
    const bound_kernel *kernel = state->values->runner->kernel;
    bool by_baseline = template_compares_with_default(kernel->template, index);
    if ((by_baseline ? !state->baseline : check_is_empty(&kernel->template->checks[index])) ||
        (state->inputs == INPUTS_OTHER && !host_follows_inputs(kernel->template, index)))
        return (hash){0};
    hash_integer(&key, index * INPUT_SET_COUNT + state->inputs);
    if (by_baseline)
        hash_bytes(&key, state->baseline, kernel->parameter_count * sizeof *state->baseline);
    return key;
}

static ktune_status find_or_compute(preparation *state, uint32_t index, hash key, expected_output *output)
{
    expected_values *values = state->values;
    const bound_kernel *kernel = values->runner->kernel;
    forget(values, output);
    output->type = argument_type_in(&kernel->types[index],
                                    template_compares_with_default(kernel->template, index) ? state->baseline
                                                                                            : state->config);
    if (values->store < 0 || !expected_store_find(values->store, key, &output->stored))
        return compute(state, index, key, output);
    output->data = output->stored.data;
    output->bytes = output->stored.bytes;
    return KTUNE_OK;
}

/* A baseline that is not valid with the most precise types keeps its own. */
static ktune_status prepare_precise(const preparation *state, uint32_t index, expected_output *output)
{
    kernel_instance *instance = &state->values->runner->instance;
    uint32_t config[KTUNE_MAX_PARAMETERS] = {0}, baseline[KTUNE_MAX_PARAMETERS] = {0};
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    preparation precise = {state->values, config, state->baseline, state->inputs, false};
    kernel_make_precise(instance->kernel, state->config, config);
    if (state->baseline && kernel_make_precise(instance->kernel, state->baseline, baseline) &&
        instance_accepts(instance, baseline))
        precise.baseline = baseline;
    instance_select(instance, config);
    TRY(host_bind(instance, arguments));
    hash key = key_of(&precise, index, host_data_key(instance, config, arguments));
    if (!hash_equal(key, output->key))
        TRY(find_or_compute(&precise, index, key, output));
    output->key = key;
    return KTUNE_OK;
}

static ktune_status round_from_precise(const preparation *state, uint32_t index, expected_output *output)
{
    stage_runner *runner = state->values->runner;
    expected_output *precise = &state->values->precise[state->inputs][index];
    forget(state->values, output);
    TRY(prepare_precise(state, index, precise));
    TRY(buffers_select(&runner->data, state->config, state->inputs));
    output->type = instance_type(&runner->instance, index);
    if (!runner->kernel->types[index].is_convertible)
        precise->type = output->type;
    size_t count = precise->bytes / precise->type.bytes;
    if (!precise->data || !count)
        return KTUNE_OK;
    output->bytes = count * output->type.bytes;
    char *room = text_extend(&output->own, output->bytes);
    if (!(output->data = room))
        return FAIL_MEMORY();
    element_convert(precise->type, precise->data, count, output->type, room);
    return KTUNE_OK;
}

static ktune_status prepare_output(preparation *state, uint32_t index, hash key)
{
    expected_values *values = state->values;
    expected_output *output = &values->outputs[state->inputs][index];
    TRY(kernel_tunes_precision(values->runner->kernel) ? round_from_precise(state, index, output)
                                                       : find_or_compute(state, index, key, output));
    if (output->data)
        TRY(survey(state, index, output));
    if (output->data && values->runner->data.is_large)
        TRY(put_on_device(values->runner, output));
    output->key = key;
    return KTUNE_OK;
}

static void clear_if_stale(expected_values *values)
{
    const stage_runner *runner = values->runner;
    hash sizes = hash_of_bytes(runner->instance.sizes, sizeof runner->instance.sizes);
    size_t bytes = 0;
    for (uint32_t i = 0; i < template_of(values)->argument_count; i++)
        bytes += argument_is_output(&template_of(values)->arguments[i]) ? runner->data.arguments[i].bytes : 0;
    if (values->store >= 0 && expected_store_is_stale(values->store, sizes, bytes)) {
        expected_free(values);
        expected_store_clear(values->store, sizes);
    }
}

ktune_status expected_prepare(expected_values *values, const uint32_t *config, const uint32_t *baseline,
                              input_set inputs)
{
    preparation state = {values, config, baseline, inputs, false};
    uint32_t count = template_of(values)->argument_count;
    hash keys[TEMPLATE_MAX_ARGUMENTS];
    bool is_ready = true;
    TRY(buffers_select(&values->runner->data, config, inputs));
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = key_of(&state, i, values->runner->data.data_key);
        is_ready = is_ready && hash_equal(keys[i], values->outputs[inputs][i].key);
    }
    if (is_ready)
        return KTUNE_OK;
    if (inputs == INPUTS_USUAL) /* the audit needs both sets at once */
        clear_if_stale(values);
    for (uint32_t i = 0; i < count; i++) {
        if (hash_equal(keys[i], (hash){0}))
            forget(values, &values->outputs[inputs][i]);
        else if (!hash_equal(keys[i], values->outputs[inputs][i].key))
            TRY(prepare_output(&state, i, keys[i]));
    }
    return KTUNE_OK;
}
