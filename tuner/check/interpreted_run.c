#include "tuner/check/interpreted_run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "tuner/measure/counting.h"
#include "tuner/measure/output_check.h"

enum {
    /* Estimated; beyond them, only a part runs. The second is for sizes or data that the caller has chosen.
     */
    MOST_WHOLE_STEPS = 30000000,
    MOST_CHOSEN_STEPS = 150000000,
    LEAST_STEP_LIMIT = 5000000,
    STEPS_OVER_ESTIMATE = 20,
    REFERENCE_OVER_KERNEL = 10
};

const char *const run_extent_names[RUN_EXTENT_COUNT] = {"complete",  "uncompared", "partial",
                                                        "undecided", "compile",    "resources"};

static const char UNDEFINED[] = "is undefined";

typedef struct run_state {
    const size_request *wanted;
    bound_kernel kernel;
    stage_runner runner;
    expected_values expected;
    loaded_config loaded;
    interpreter_task checked, task;
    interpreted_run *result;
} run_state;

static void keep_warning(void *context, ktune_log_level severity, const char *message)
{
    (void)severity;
    text_append(context, message, strlen(message) + 1);
}

static ktune_status end_as(interpreted_run *result, run_extent extent)
{
    result->extent = extent;
    text_truncate(&result->reason, 0);
    text_add(&result->reason, error_message());
    return text_status(&result->reason);
}

static ktune_status launch_checked(run_state *self)
{
    const kernel_template *template = self->kernel.template;
    buffers *data = &self->runner.data;
    TRY(buffers_select(data, self->result->config, INPUTS_USUAL));
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (argument_is_buffer(&template->arguments[i]) && data->arguments[i].buffer.address)
            self->kernel.device.backend->interpreter->name_buffer(data->session, data->arguments[i].buffer,
                                                                  template->arguments[i].name);
    self->task = self->checked;
    return stages_run_once(&self->runner, &self->loaded, &(variation){0}, NULL);
}

static ktune_status prepare_expected(run_state *self)
{
    const kernel_template *template = self->kernel.template;
    bool has_reference = template->stages.count > template->stage_count;
    self->task = (interpreter_task){.max_steps = REFERENCE_OVER_KERNEL * self->checked.max_steps};
    ktune_status status =
        expected_prepare(&self->expected, self->result->config, self->wanted->baseline, INPUTS_USUAL);
    if (status == KTUNE_UNDECIDED)
        return end_as(self->result, RUN_UNDECIDED);
    if (status == KTUNE_KERNEL_FAULT ||
        (status == KTUNE_INVALID_INPUT && self->wanted->baseline && !has_reference))
        return end_as(self->result, RUN_UNCOMPARED);
    return status;
}

/* The same run once more tells which line wrote the first wrong element. */
static ktune_status verify_outputs(run_state *self, text *complaint)
{
    store_watch watch = {0};
    TRY(buffers_inspect(&self->runner.data, complaint));
    if (!complaint->length && self->result->extent == RUN_COMPLETE) {
        TRY(output_check_run(&self->expected, &(variation){0}, complaint));
        watch.address = self->expected.wrong_address;
        self->checked.watch = &watch;
        ktune_status status = complaint->length ? launch_checked(self) : KTUNE_OK;
        self->checked.watch = self->task.watch = NULL;
        TRY(status);
    }
    /* Uninitialised shared memory holds the poison too. */
    char *misleading = watch.writer.line ? strstr(complaint->data, "is unwritten") : NULL;
    if (misleading)
        memcpy(misleading, UNDEFINED, sizeof UNDEFINED - 1);
    finding *added = complaint->length ? finding_add(&self->result->found, FINDING_WRONG_OUTPUT,
                                                     watch.writer.file, watch.writer.line)
                                       : NULL;
    if (added)
        snprintf(added->message, sizeof added->message, "%s%s", watch.address ? "" : "the kernel ",
                 text_string(complaint));
    return KTUNE_OK;
}

static ktune_status run_part(run_state *self, double steps)
{
    interpreted_run *result = self->result;
    error_set(
        "a whole run would take %s instructions, so only a few blocks ran, and the outputs were not compared",
        number_rounded(steps, 2).text);
    TRY(end_as(result, RUN_PARTIAL));
    self->checked.may_run_part = true;
    return counting_run_task(
        &(counting_request){self->wanted->full->kernel, result->sizes, result->config, true, NULL, NULL},
        &self->checked);
}

static ktune_status run_whole(run_state *self)
{
    interpreted_run *result = self->result;
    TRY(instance_open(&self->runner.instance, &self->kernel, self->kernel.constraints, result->sizes,
                      ALL_SIZES));
    TRY(stages_load(&self->runner, result->config, 0, self->kernel.template->stage_count, NULL,
                    (stages_built){&(compiled_config){0}, &(hash){0}}, &self->loaded));
    self->kernel.device.backend->interpreter->assign(self->runner.data.session, &self->task);
    TRY(prepare_expected(self));
    TRY(launch_checked(self));
    text complaint = {0};
    ktune_status status = verify_outputs(self, &complaint);
    text_free(&complaint);
    return status;
}

static ktune_status choose_size_and_run(const size_request *wanted, uint64_t seed, interpreted_run *result)
{
    const bound_kernel *kernel = wanted->full->kernel;
    small_size chosen = {{0}, 0, 0};
    memcpy(result->sizes, wanted->full->sizes, sizeof result->sizes);
    TRY(small_size_choose(wanted, &chosen));
    memcpy(result->sizes, chosen.sizes, sizeof result->sizes);
    double most =
        wanted->given || template_has_data_files(kernel->template) ? MOST_CHOSEN_STEPS : MOST_WHOLE_STEPS;
    run_state *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    self->wanted = wanted;
    self->result = result;
    self->kernel = kernel_interpreted(kernel, true);
    self->runner = (stage_runner){
        .kernel = &self->kernel, .log = {keep_warning, &result->warnings}, .data.is_bare = true};
    self->expected = (expected_values){.runner = &self->runner, .store = -1};
    self->checked = (interpreter_task){
        .max_steps = LEAST_STEP_LIMIT + (uint64_t)(STEPS_OVER_ESTIMATE * MINIMUM(chosen.steps, most)),
        .seed = seed,
        .found = &result->found};
    ktune_status status = chosen.steps > most ? run_part(self, chosen.steps) : run_whole(self);
    stages_unload(&self->runner, &self->loaded);
    expected_free(&self->expected);
    stages_free(&self->runner);
    free(self);
    return status;
}

ktune_status interpreted_run_do(const size_request *wanted, uint64_t seed, uint32_t ignored,
                                interpreted_run *result)
{
    size_request unshrunk = *wanted;
    *result = (interpreted_run){.found.ignored = ignored};
    memcpy(result->config, wanted->config, wanted->full->kernel->parameter_count * sizeof *result->config);
    ktune_status status = choose_size_and_run(wanted, seed, result);
    /* An expression or a reference may hold only at the sizes that the template was written for. */
    unshrunk.given = ALL_SIZES;
    if (status == KTUNE_INVALID_INPUT)
        status = choose_size_and_run(&unshrunk, seed, result);
    if (status == KTUNE_KERNEL_FAULT && result->found.count)
        return KTUNE_OK;
    if (status == KTUNE_UNDECIDED)
        return end_as(result, RUN_UNDECIDED);
    if (status == KTUNE_COMPILE_FAILED || status == KTUNE_OUT_OF_RESOURCES)
        return end_as(result, status == KTUNE_COMPILE_FAILED ? RUN_NOT_COMPILED : RUN_TOO_LARGE);
    return status;
}

void interpreted_run_free(interpreted_run *run)
{
    text_free(&run->reason);
    text_free(&run->warnings);
}
