#include "tuner/api/device_run.h"

#include <unistd.h>

#include "base/clock.h"
#include "tuner/api/device_lock.h"
#include "tuner/api/kernel_copy.h"
#include "tuner/api/result.h"

static const double POLL_SECONDS = 0.04;

static ktune_status open_copy(device_run *run)
{
    const ktune_tune_options *options = run->calls->options;
    const data_list inputs[] = {{options->inputs, options->input_count},
                                {run->data.inputs, run->data.input_count}};
    bound_kernel *copy = NULL;
    TRY(kernel_copy_open(&run->contents, inputs, options, &copy));
    kernel_close(run->kernel);
    run->kernel = copy;
    TRY(file_set_borrow_blocks(&copy->template->files, &run->data.copies));
    TRY(kernel_restrict(run->kernel, run->kernel->constraints, "where", run->contents.where, &run->memory,
                        &run->constraints));
    for (const char *const *condition = options->conditions; condition && *condition; condition++)
        TRY(kernel_restrict(run->kernel, run->constraints, "where", *condition, &run->memory,
                            &run->constraints));
    return KTUNE_OK;
}

/* How much there is to read is known only from a kernel, which is then opened again with that data. */
static ktune_status adopt_arguments(device_run *run)
{
    const ktune_tune_options *options = run->calls->options;
    kernel_instance instance;
    ktune_status status =
        instance_open(&instance, run->kernel, run->constraints, run->problems->sizes, run->problems->given);
    if (!status)
        status =
            callers_data_read(&instance, options->queue, options->arguments, &run->calls->log, &run->data);
    instance_close(&instance);
    return status ? status : open_copy(run);
}

static ktune_status check_device(const device_info *device, const ktune_tune_options *options)
{
    if (device->kind != DEVICE_PRESENT && (options->arguments || options->queue || options->verify))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "no kernel runs on '%s', so it takes no queue, arguments or verify", device->name);
    if (device->kind == DEVICE_PRESENT && device->process != getpid() &&
        (options->in_process || options->arguments))
        return FAIL(KTUNE_NO_DEVICE, "a driver cannot be used after fork(), so a child can tune only "
                                     "in worker processes, and without arguments");
    if (device->kind == DEVICE_PRESENT && device->index < 0 && !(options->in_process && options->queue))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "only your own context can reach this %s device: set in_process, and give a queue",
                    device->name);
    return KTUNE_OK;
}

static ktune_status check_candidates(const bound_kernel *kernel, const ktune_tune_options *options)
{
    for (size_t i = 0; i < options->candidate_count * kernel->parameter_count; i++) {
        const variable *parameter = &kernel->parameters[i % kernel->parameter_count];
        if (options->candidates[i] >= parameter->count)
            return FAIL(KTUNE_INVALID_ARGUMENT, "candidate %zu has the index %u for %s, which has %u values",
                        i / kernel->parameter_count, options->candidates[i], parameter->name,
                        parameter->count);
    }
    return KTUNE_OK;
}

static bool report_running(callbacks *calls, ktune_tune_result *so_far, double since, double *last_report)
{
    double now = clock_seconds();
    if (now - *last_report < POLL_SECONDS)
        return callbacks_status(calls) != KTUNE_OK;
    *last_report = now;
    so_far->seconds = now - since;
    return callbacks_progress(calls, so_far, KTUNE_TUNE_RUNNING) != KTUNE_OK;
}

bool device_run_report_waiting(const device_run *run, double since, double *last_report)
{
    ktune_tune_result empty = {.kernel = run->handle, .ended = KTUNE_END_CUT_SHORT, .partial = true};
    return report_running(run->calls, &empty, since, last_report);
}

static bool is_cancelled(void *context)
{
    device_run *run = context;
    return run->current_result
               ? report_running(run->calls, run->current_result, run->started, &run->last_poll)
               : device_run_report_waiting(run, run->started, &run->last_poll);
}

ktune_status device_run_open(device_run *run)
{
    const ktune_tune_options *options = run->calls->options;
    const device_info *device = &run->contents.kernel->device;
    sweep_options *settings = &run->settings;
    TRY(check_device(device, options));
    TRY(check_candidates(run->contents.kernel, options));
    TRY(open_copy(run));
    if (options->arguments)
        TRY(adopt_arguments(run));
    TRY(kernel_copy_read_data(&run->contents, run->kernel));
    if (!settings->tag)
        settings->tag = run->contents.tag;
    if (options->in_process && device->kind == DEVICE_PRESENT)
        settings->executor = &executor_in_process;
    TRY(goal_refine(run->kernel->template,
                    &(tuning_goal){.objective = run->contents.objective, run->contents.require},
                    options->objective, options->require, &run->memory, &settings->goal));
    run->outputs.calls = run->calls;
    if (options->verify)
        settings->measuring.verifier = (output_verifier){verifier_run, &run->outputs};
    settings->measuring.cold_cache |= run->contents.cold_cache;
    settings->measuring.callers_inputs = run->data.usable_in_place;
    settings->measuring.log = &run->calls->log;
    settings->measuring.cancel = (cancel_check){is_cancelled, run};
    return KTUNE_OK;
}

static ktune_status tell_event(void *context, const sweep *state, ktune_tune_event event)
{
    device_run *run = context;
    TRY(result_update(run->current_result, state));
    return callbacks_progress(run->calls, run->current_result, event);
}

static ktune_status tell_trial(void *context, const sweep *state, const trial *outcome)
{
    device_run *run = context;
    const ktune_trial *added = NULL;
    TRY(result_add_trial(run->current_result, state, outcome, &added));
    return callbacks_trial(run->calls, run->current_result, added);
}

static ktune_status ask_guide(void *context, const sweep *state, const trial *outcome, double *score)
{
    device_run *run = context;
    const ktune_trial *shown = NULL;
    TRY(result_copy_trial(run->current_result, state, outcome, &shown));
    return callbacks_guide(run->calls, shown, score);
}

static void note_status(device_run *run, ktune_status status)
{
    if (!status || status_stops_all(run->status))
        return;
    run->status = status;
    text_truncate(&run->error, 0);
    text_add(&run->error, error_message());
}

static void keep_result(device_run *run, ktune_tune_result *result)
{
    if (run->last_result)
        run->last_result->next = result;
    else
        run->first_result = result;
    run->last_result = result;
    /* If this cancels, the next sweep finds that out. */
    (void)callbacks_progress(run->calls, result, KTUNE_TUNE_FINISHED);
}

static void sweep_one_size(device_run *run, tuner *shared, const problem_sizes *problem)
{
    const ktune_tune_options *options = run->calls->options;
    sweep state;
    ktune_status status = callbacks_status(run->calls);
    if (status || (status = result_open(run->handle, &run->current_result))) {
        note_status(run, status);
        return;
    }
    run->started = clock_seconds();
    status = sweep_run(&state, shared, problem->sizes, problem->given,
                       (sweep_listener){tell_event, tell_trial, options->guide ? ask_guide : NULL, run});
    if (status == KTUNE_INTERRUPTED)
        (void)callbacks_status(run->calls); /* for its message */
    note_status(run, status);
    ktune_status finished =
        state.so_far.valid ? result_finish(run->current_result, &state, status) : KTUNE_OK;
    if (state.so_far.valid && !finished && options->list_reused)
        finished = result_list_reused(run->current_result, &state);
    note_status(run, finished);
    if (state.so_far.valid && !finished)
        keep_result(run, run->current_result);
    else
        ktune_tune_result_free(run->current_result);
    run->current_result = NULL;
    sweep_free(&state);
}

void device_run_sweep(device_run *run, const char *database, size_t first, size_t stride)
{
    const device_info *device = &run->kernel->device;
    tuner shared;
    run->started = clock_seconds();
    if (device_lock_take(device, &run->settings.measuring.cancel)) {
        note_status(run, callbacks_status(run->calls));
        return;
    }
    note_status(run, tuner_open(&shared, run->kernel, run->constraints, &run->settings, database));
    for (size_t i = first; i < run->problem_count && !status_stops_all(run->status); i += stride) {
        shared.options.known_together = run->known_together ? &run->known_together[i] : NULL;
        sweep_one_size(run, &shared, &run->problems[i]);
    }
    tuner_close(&shared);
    device_lock_release(device);
}

void device_run_close(device_run *run)
{
    verifier_free(&run->outputs);
    kernel_close(run->kernel);
    file_set_free(&run->data.copies);
    arena_free(&run->memory);
    text_free(&run->error);
}
