#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/subject.h"
#include "cli/sweep_progress.h"
#include "cli/sweep_report.h"
#include "tuner/queue/work.h"

static work_switches switches;
static atomic_bool time_is_up;

static void note_signal(int cause)
{
    if (cause == SIGALRM && !atomic_load(&switches.quit))
        atomic_store(&time_is_up, true);
    atomic_store(&switches.quit, true);
    atomic_store(&switches.drop_job, true);
}

static void limit_time(double seconds)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    struct timeval span = {(time_t)seconds, (suseconds_t)fmax(fmod(seconds, 1) * 1e6, 1)};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = span}, NULL);
}

typedef struct work_report {
    progress_display display;
    bool as_json;
    json_writer result;
    int64_t by_outcome[OUTCOME_LOST + 1];
} work_report;

static void show_message(const bound_kernel *kernel, ktune_log_level severity, const char *message)
{
    messages_set_kernel(kernel->template->name);
    log_write(&terminal_log, severity, "%s", message);
}

static void show_event(void *context, const bound_kernel *kernel, const ktune_tune_result *so_far,
                       ktune_tune_event event)
{
    work_report *self = context;
    self->display.kernel = kernel;
    sweep_progress_event(&self->display, so_far, event);
}

static void show_trial(void *context, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    sweep_progress_trial(&((work_report *)context)->display, so_far, trial);
}

/* Each size of a kernel is a job, and each may be tried several times, so a compiler's log would repeat. */
static void describe_error(const char *error, bool verbose, text *out)
{
    size_t first_line = strcspn(error, "\n");
    if (verbose || !error[first_line] || messages_is_new(hash_of_string(error + first_line)))
        text_format(out, ": %s", error);
    else
        text_format(out, ": %.*s (the rest is as above)", (int)first_line, error);
}

static void describe_job(const work_result *job, bool verbose, text *out)
{
    bool has_summary = job->swept && sweep_is_worth_showing(job->swept);
    messages_set_kernel(job->kernel ? job->kernel->template->name : "");
    text_format(out, "job %lld %s", (long long)job->job, job_outcome_names[job->outcome]);
    /* The job's own error goes on to tell why there is no winner, which the summary does too. */
    if (has_summary && job->error && job->swept->status == KTUNE_NO_CONFIGURATION &&
        strncmp(job->error, job->swept->error, strlen(job->swept->error)) == 0)
        describe_error(job->swept->error, verbose, out);
    else if (job->error)
        describe_error(job->error, verbose, out);
    text_add(out, "\n");
    if (has_summary)
        sweep_report_text(job->kernel, job->swept, verbose, out);
}

static ktune_status report_job(void *context, const work_result *job)
{
    work_report *self = context;
    json_writer *json = &self->result;
    self->by_outcome[job->outcome]++;

    if (self->as_json) {
        json_open_object(json, NULL);
        json_write_integer(json, "id", job->job);
        json_write_string(json, "outcome", job_outcome_names[job->outcome]);
        json_write_string(json, "error", job->error);
        text_add(&json->out, job->swept ? ", \"sweep\": " : ", \"sweep\": null");
        json->needs_comma = false;
        if (job->swept)
            sweep_report_json(job->kernel, job->swept, job->error, json);
        json_close_object(json);
        return text_status(&json->out);
    }
    text lines = {0};
    describe_job(job, self->display.verbose, &lines);
    ktune_status status = output_text(&lines, stdout);
    fflush(stdout);
    return status;
}

static ktune_status report_totals(work_report *self, const char *ended)
{
    json_writer *json = &self->result;
    if (self->as_json)
        json_close_list(json);
    for (size_t i = 0; i < COUNT_OF(self->by_outcome); i++) {
        if (self->as_json)
            json_write_integer(json, job_outcome_names[i], self->by_outcome[i]);
        else if (i == OUTCOME_DONE || self->by_outcome[i])
            text_format(&json->out, "%s%lld %s", i ? ", " : "jobs: ", (long long)self->by_outcome[i],
                        job_outcome_names[i]);
    }
    if (self->as_json) {
        json_write_string(json, "ended", ended);
        json_close_object(json);
    }
    return output_json(json);
}

static ktune_status read_flags(const options *given, work_options *chosen, double *time_limit)
{
    int64_t compilers = 0;
    TRY(option_integer(given, FLAG_JOBS, 1, KTUNE_MAX_JOBS, &compilers));
    chosen->compilers = (int)compilers;
    TRY(option_seconds(given, FLAG_LEASE, &chosen->lease_seconds));
    TRY(option_seconds(given, FLAG_TIME_LIMIT, time_limit));
    if (given->counts[FLAG_WAIT] && !*option_text(given, FLAG_WAIT)) {
        chosen->idle_seconds = INFINITY;
        return KTUNE_OK;
    }
    return option_seconds(given, FLAG_WAIT, &chosen->idle_seconds);
}

/* One name of each backend, since all are for one device. */
static ktune_status check_device_names(const options *given)
{
    const char *const *names = given->values[FLAG_DEVICE];
    for (size_t later = 1; later < given->counts[FLAG_DEVICE]; later++) {
        size_t length = strcspn(names[later], ":");
        for (size_t i = 0; i < later; i++)
            if (strcspn(names[i], ":") == length && strncmp(names[i], names[later], length) == 0)
                return FAIL(
                    KTUNE_INVALID_ARGUMENT,
                    "a queue node has one device of a backend; start a `ktune work` for each of %s and %s",
                    names[i], names[later]);
    }
    return KTUNE_OK;
}

static ktune_status open_devices(options *given, work_options *chosen)
{
    TRY(check_device_names(given));
    chosen->device_count = MAXIMUM(given->counts[FLAG_DEVICE], 1);
    device_info *devices = ARENA_NEW(&given->memory, device_info, chosen->device_count);
    if (!(chosen->devices = devices))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < chosen->device_count; i++)
        TRY(subject_open_device(given->values[FLAG_DEVICE][i], NULL, &devices[i]));
    /* Mesa installs such a device on many machines, where it would take the jobs that are meant for GPUs. */
    const char *named = getenv("KTUNE_DEVICE");
    if (devices->properties.emulates_gpu && !given->counts[FLAG_DEVICE] && !(named && *named))
        return FAIL(KTUNE_NO_DEVICE,
                    "there is no GPU, and %s only emulates one; to run jobs on it, give --device %s",
                    devices->properties.name, devices->name);
    return KTUNE_OK;
}

static ktune_status run_jobs(work_report *self, const work_options *chosen)
{
    if (self->as_json) {
        json_open_object(&self->result, NULL);
        json_open_list(&self->result, "jobs");
    }
    ktune_status status = work_run(chosen);
    const char *ended = !status ? "empty" : status != KTUNE_INTERRUPTED ? "failed" : "interrupted";
    if (status == KTUNE_INTERRUPTED && atomic_load(&time_is_up)) {
        ended = "time";
        status = KTUNE_OK;
    }
    bool began = false;
    for (size_t i = 0; i < COUNT_OF(self->by_outcome); i++)
        began = began || self->by_outcome[i];
    ktune_status printed =
        began || !status || status == KTUNE_INTERRUPTED ? report_totals(self, ended) : KTUNE_OK;
    text_free(&self->result.out);
    return printed ? printed : status;
}

ktune_status command_work(options *given)
{
    bool verbose = given->counts[FLAG_VERBOSE] > 0;
    work_report self = {
        .display = {.label = "", .group = &self.display, .group_count = 1, .verbose = verbose},
        .as_json = given->counts[FLAG_JSON] > 0};
    work_options chosen = {.remote = option_text(given, FLAG_REMOTE),
                           .database = option_text(given, FLAG_DB),
                           .switches = &switches,
                           .log = &event_log,
                           .log_level = verbose ? KTUNE_LOG_DEBUG : KTUNE_LOG_INFO,
                           .on_message = show_message,
                           .on_event = show_event,
                           .on_trial = show_trial,
                           .report = report_job,
                           .context = &self};
    double time_limit = 0;
    TRY(read_flags(given, &chosen, &time_limit));
    TRY(open_devices(given, &chosen));
    signals_catch(note_signal);
    if (time_limit > 0)
        limit_time(time_limit);
    if (!verbose)
        messages_hold_similar();
    ktune_status status = run_jobs(&self, &chosen);
    messages_report_held();
    return status;
}
