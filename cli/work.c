#include <math.h>
#include <signal.h>
#include <sys/time.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/subject.h"
#include "cli/sweep_progress.h"
#include "cli/sweep_report.h"
#include "cli/terminal.h"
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
    text_format(&lines, "job %lld %s%s%s\n", (long long)job->job, job_outcome_names[job->outcome],
                job->error ? ": " : "", job->error ? job->error : "");
    if (job->swept)
        sweep_report_text(job->kernel, job->swept, &lines);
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
    if (given->counts[FLAG_DEVICE] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a queue node has one device; start a `ktune work` for each");
    if (given->counts[FLAG_WAIT] && !*option_text(given, FLAG_WAIT)) {
        chosen->idle_seconds = INFINITY;
        return KTUNE_OK;
    }
    return option_seconds(given, FLAG_WAIT, &chosen->idle_seconds);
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
    work_report self = {.display = {.bar = terminal_is_live(stderr), .label = ""},
                        .as_json = given->counts[FLAG_JSON] > 0};
    device_info device;
    work_options chosen = {.remote = option_text(given, FLAG_REMOTE),
                           .database = option_text(given, FLAG_DB),
                           .device = &device,
                           .switches = &switches,
                           .log = &terminal_log,
                           .on_event = show_event,
                           .on_trial = show_trial,
                           .report = report_job,
                           .context = &self};
    double time_limit = 0;
    TRY(read_flags(given, &chosen, &time_limit));
    TRY(subject_open_device(option_text(given, FLAG_DEVICE), NULL, &device));
    signals_catch(note_signal);
    if (time_limit > 0)
        limit_time(time_limit);
    return run_jobs(&self, &chosen);
}
