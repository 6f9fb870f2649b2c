/* The public functions that tune, and those that read a trial. */
#include <math.h>
#include <string.h>

#include "base/call.h"
#include "tuner/api/database.h"
#include "tuner/api/options.h"
#include "tuner/api/schedule.h"
#include "tuner/api/trial_record.h"

enum { REFRESH_TRIES = 20 };

/* One call of ktune_tune_all. */
typedef struct tune_call {
    const tuner_link *link;
    ktune_kernel *const *kernels;
    size_t kernel_count;
    const int64_t *sizes;
    size_t size_count, problem_count;
    ktune_tune_options options;
    arena memory;
    callbacks calls;
    device_run *runs;
    tuning_database database;
} tune_call;

static ktune_status check_call(const tune_call *call)
{
    if (callbacks_are_running())
        return FAIL(KTUNE_INVALID_ARGUMENT, "a callback of ktune_tune cannot tune");
    if (!call->kernels || !call->kernel_count || !call->problem_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "there is nothing to tune: no kernel, or no problem");
    for (size_t i = 0; i < call->kernel_count; i++)
        if (!call->kernels[i])
            return FAIL(KTUNE_INVALID_ARGUMENT, "a kernel to tune is NULL");
    if (call->size_count && !call->sizes)
        return FAIL(KTUNE_INVALID_ARGUMENT, "size_count is %zu, but sizes is NULL", call->size_count);
    if (call->options.arguments && call->problem_count > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "arguments are the data of one problem, and there are %zu",
                    call->problem_count);
    if ((call->options.arguments || call->options.queue) && call->kernel_count > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a queue is on one device, and there are %zu kernels",
                    call->kernel_count);
    return KTUNE_OK;
}

static ktune_status read_problems(tune_call *call, problem_sizes **problems)
{
    if (!(*problems = ARENA_NEW(&call->memory, problem_sizes, call->problem_count)))
        return KTUNE_NO_MEMORY;
    for (size_t row = 0; row < call->problem_count; row++) {
        for (size_t i = 0; i < MINIMUM(call->size_count, KTUNE_MAX_SIZES); i++) {
            int64_t size = call->sizes[row * call->size_count + i];
            (*problems)[row].sizes[i] = size;
            (*problems)[row].given |= (uint32_t)(size != KTUNE_DEFAULT_SIZE) << i;
        }
    }
    return KTUNE_OK;
}

static ktune_status open_run(tune_call *call, device_run *run)
{
    call->link->read(run->handle, &run->contents);
    const bound_kernel *kernel = run->contents.kernel;
    const char *database = run->contents.database, *first = call->runs->contents.database;
    if (call->size_count > kernel->template->size_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes up to %u sizes, and got %zu", kernel->template->name,
                    kernel->template->size_count, call->size_count);
    if (strcmp(database ? database : "", first ? first : "") != 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the kernels of one call must have one database");
    run->label = call->kernel_count == 1 ? "" : arena_format(&call->memory, "%s: ", kernel->device.name);
    if (!run->label)
        return KTUNE_NO_MEMORY;
    TRY(device_run_open(run));
    return schedule_take_shard(run);
}

static ktune_status open_runs(tune_call *call)
{
    sweep_options settings;
    problem_sizes *problems = NULL;
    TRY(options_translate(&call->options, &call->memory, &settings));
    TRY(read_problems(call, &problems));
    if (!(call->runs = ARENA_NEW(&call->memory, device_run, call->kernel_count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < call->kernel_count; i++) {
        device_run *run = &call->runs[i];
        run->handle = call->kernels[i];
        run->calls = &call->calls;
        run->settings = settings;
        run->problems = problems;
        run->problem_count = call->problem_count;
        TRY(open_run(call, run));
    }
    return KTUNE_OK;
}

/* So that the kernel answers from what has just been stored. A refresh waits only briefly for other writers.
 * A database that is not found is one in memory. */
static void refresh(const tune_call *call, const device_run *run)
{
    ktune_status status = run->first_result ? call->link->refresh(run->handle) : KTUNE_OK;
    for (int tries = 1;
         status == KTUNE_DATABASE_FAILED && !status_stops_all(run->status) && tries < REFRESH_TRIES; tries++)
        status = call->link->refresh(run->handle);
    if (status && status != KTUNE_NOT_FOUND && !status_stops_all(run->status))
        log_write(&call->calls.log, KTUNE_LOG_WARNING,
                  "the results are stored, but lookups see them only after ktune_refresh: %s",
                  ktune_error_message());
}

/* The first of the gravest failures is the call's. Other grave ones go to the log. */
static ktune_status gravest_status(tune_call *call)
{
    const device_run *gravest = call->runs;
    for (const device_run *run = call->runs; run < call->runs + call->kernel_count; run++) {
        if (run->status && !status_stops_all(gravest->status))
            gravest = run;
        else if (status_stops_all(run->status) && run->status != gravest->status)
            log_write(&call->calls.log, KTUNE_LOG_INFO, "%s%s", run->label, text_string(&run->error));
    }
    return gravest->status ? FAIL(gravest->status, "%s%s", gravest->label, text_string(&gravest->error))
                           : KTUNE_OK;
}

static ktune_tune_result *close_runs(tune_call *call)
{
    ktune_tune_result *list = NULL;
    for (size_t i = call->runs ? call->kernel_count : 0; i-- > 0;) {
        device_run *run = &call->runs[i];
        if (run->last_result) {
            run->last_result->next = list;
            list = run->first_result;
        }
        device_run_close(run);
    }
    return list;
}

static ktune_status run_call(tune_call *call, ktune_tune_result **results)
{
    handle_contents first;
    call->link->read(call->kernels[0], &first);
    callbacks_open(&call->calls, &call->options, first.log);
    ktune_status status = open_runs(call);
    if (status)
        goto done;
    status = tuning_database_open(&call->database, &first, call->options.remote, &call->calls.log);
    if (!status)
        status = schedule_sweep_all(call->runs, call->kernel_count, call->database.path);
    tuning_database_close(&call->database);
    if (status)
        goto done;
    for (size_t i = 0; i < call->kernel_count; i++)
        refresh(call, &call->runs[i]);
    status = gravest_status(call);
done:
    *results = close_runs(call);
    callbacks_close(&call->calls);
    arena_free(&call->memory);
    return status;
}

static ktune_status tune_all(tune_call *call, const ktune_tune_options *options, ktune_tune_result **results)
{
    TRY(call_copy_options(options, &call->options, sizeof call->options));
    TRY(check_call(call));
    return run_call(call, results);
}

/* Hands this library's error message to libktune, where ktune_error_message finds it. */
static ktune_status report(const tuner_link *link, ktune_status status)
{
    if (status && link)
        link->set_error(error_message());
    return status;
}

ktune_status ktune_tune_all(ktune_kernel *const *kernels, size_t kernel_count, const int64_t *sizes,
                            size_t size_count, size_t problem_count, const ktune_tune_options *options,
                            ktune_tune_result **results)
{
    tune_call call = {.link = ktune_tuner_link(KTUNE_VERSION, TUNER_LINK_LAYOUT),
                      .kernels = kernels,
                      .kernel_count = kernel_count,
                      .sizes = sizes,
                      .size_count = size_count,
                      .problem_count = problem_count};
    ktune_tune_result *list = NULL;
    ktune_status status = call.link ? tune_all(&call, options, &list) : KTUNE_INVALID_ARGUMENT;
    if (results)
        *results = list;
    else
        ktune_tune_result_free(list);
    return report(call.link, status);
}

ktune_status ktune_tune(ktune_kernel *kernel, const int64_t *sizes, size_t size_count,
                        const ktune_tune_options *options, ktune_tune_result **result)
{
    return ktune_tune_all(&kernel, 1, sizes, size_count, 1, options, result);
}

static ktune_status read_metric(const ktune_trial *trial, const char *name, double *figure)
{
    metric_id which = METRIC_COUNT;
    if (!trial || !name || !figure)
        return FAIL(KTUNE_INVALID_ARGUMENT, "ktune_trial_metric: an argument is NULL");
    const trial_record *record = (const trial_record *)trial;
    for (size_t i = 0; i < record->computed_count; i++) {
        if (strcmp(name, record->computed_names[i]) == 0) {
            *figure = record->computed[i];
            return KTUNE_OK;
        }
    }
    if (metric_find(name, &which)) {
        for (size_t i = 0; i < record->computed_count; i++)
            error_append(", %s", record->computed_names[i]);
        return KTUNE_NOT_FOUND;
    }
    *figure = metrics_has(&record->values, which) ? metrics_get(&record->values, which) : NAN;
    return KTUNE_OK;
}

ktune_status ktune_trial_metric(const ktune_trial *trial, const char *name, double *figure)
{
    ktune_status status = read_metric(trial, name, figure);
    return status ? report(ktune_tuner_link(KTUNE_VERSION, TUNER_LINK_LAYOUT), status) : KTUNE_OK;
}

const char *ktune_trial_metric_name(const ktune_trial *trial, size_t index)
{
    const trial_record *record = (const trial_record *)trial;
    if (!trial || index >= METRIC_COUNT + record->computed_count)
        return NULL;
    return index < METRIC_COUNT ? metric_table[index].name : record->computed_names[index - METRIC_COUNT];
}

const char *ktune_trial_status_name(ktune_trial_status status)
{
    return trial_status_name((trial_status)status);
}
