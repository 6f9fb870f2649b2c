#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/shards.h"
#include "cli/sharing.h"
#include "cli/signals.h"
#include "cli/subject.h"
#include "cli/sweep_flags.h"
#include "cli/sweep_report.h"
#include "cli/terminal.h"

/* All the sweeps of one kernel on one device. */
typedef struct job {
    subject opened;
    sweep_options settings;
    progress_display display;
    bool as_json;
    json_writer results; /* their objects, with commas between */
    ktune_status status;
    text error;
    pthread_t thread;
    bool has_thread;
    size_t twins_before, twins_after; /* among the devices at work, those that share its results */
    _Atomic int64_t *known_together;  /* by size, where twins divide the configurations and not the sizes */
} job;

/* A size without a winner does not stop the others. */
static bool stops_all(ktune_status status)
{
    return status && status != KTUNE_NO_CONFIGURATION;
}

static void note_status(job *work, ktune_status status)
{
    if (status == KTUNE_INTERRUPTED)
        error_set("interrupted; what was measured is saved, and the same command goes on from there");
    if (status && !stops_all(work->status)) {
        work->status = status;
        text_truncate(&work->error, 0);
        text_add(&work->error, error_message());
    }
}

static void sweep_one_size(job *work, tuner *self, const size_choice *choice)
{
    sweep state;
    ktune_status status = tuner_sweep(self, choice->sizes, choice->given, &state);
    note_status(work, status);
    sweep_report_end_progress(&work->display);
    text summary = {0};
    if (state.so_far.valid && (state.trials.count || !stops_all(status) || status == KTUNE_INTERRUPTED)) {
        if (work->as_json)
            sweep_report_json(&state, status ? error_message() : NULL, &work->results);
        else
            sweep_report_text(&state, &summary);
    }
    note_status(work, output_text(&summary, stdout));
    fflush(stdout);
    sweep_free(&state);
}

static void *run_job(void *context)
{
    job *work = context;
    subject *opened = &work->opened;
    tuner self = {0};
    note_status(work, opened->database.data ? KTUNE_OK : store_choose_path(NULL, &opened->database));
    if (!work->status)
        note_status(work, tuner_open(&self, opened->kernel, opened->constraints, &work->settings,
                                     opened->database.data));
    self.listen = sweep_report_progress;
    self.context = &work->display;
    size_t first = work->known_together ? 0 : work->twins_before,
           stride = work->known_together ? 1 : work->twins_before + 1 + work->twins_after;
    if (first && first >= opened->problems.count)
        log_write(&terminal_log, KTUNE_LOG_INFO,
                  "%sidle: identical devices share their results, and take a size each", work->display.label);
    for (size_t i = first; i < opened->problems.count && !stops_all(work->status); i += stride) {
        self.options.known_together = work->known_together ? &work->known_together[i] : NULL;
        sweep_one_size(work, &self, &opened->problems.items[i]);
    }
    tuner_close(&self);
    return NULL;
}

static ktune_status open_job(job *work, options *given, const char *name, const char *device_name, bool alone)
{
    work->as_json = given->counts[FLAG_JSON] > 0;
    work->display.bar = alone && terminal_is_live(stderr);
    work->display.label = alone ? "" : arena_format(&given->memory, "%s: ", device_name);
    TRY(work->display.label ? sweep_flags_read(given, &work->settings) : KTUNE_NO_MEMORY);
    work->settings.measuring.interrupted = &signals_interrupted;
    TRY(subject_open_on(&work->opened, given, name, device_name));
    return shards_read(given, &work->opened, &work->settings);
}

/* Moves the job's results into `all`, and returns the graver of its status and `so_far`. */
static ktune_status close_job(job *work, json_writer *all, ktune_status so_far)
{
    if (work->results.out.length)
        text_join(&all->out, ", ", work->results.out.data);
    all->out.failed |= work->results.out.failed;
    if (work->status && !stops_all(so_far))
        so_far = FAIL(work->status, "%s%s", work->display.label, text_string(&work->error));
    else if (stops_all(work->status) && work->status != so_far)
        log_write(&terminal_log, KTUNE_LOG_INFO, "%s%s", work->display.label, text_string(&work->error));
    subject_close(&work->opened);
    text_free(&work->results.out);
    text_free(&work->error);
    return so_far;
}

/* Two such devices at one size would measure the same configurations at the same moment. */
static bool are_twins(const device_info *left, const device_info *right)
{
    device_key a = device_key_of(left), b = device_key_of(right);
    return !left->properties.is_cpu && device_key_equal(&a, &b);
}

static ktune_status relate_jobs(job *earlier, job *later)
{
    const device_info *first = &earlier->opened.kernel->device, *second = &later->opened.kernel->device;
    if (strcmp(first->name, second->name) == 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the device %s is given twice", second->name);
    earlier->twins_after += are_twins(first, second);
    later->twins_before += are_twins(first, second);
    return KTUNE_OK;
}

/* With too few sizes to go round, twins divide the configurations of each. */
static ktune_status divide_among_twins(job *jobs, size_t number, arena *memory)
{
    job *work = &jobs[number];
    size_t twins = work->twins_before + 1 + work->twins_after, sizes = work->opened.problems.count;
    if (sizes >= twins || work->settings.is_shard || work->settings.final_only)
        return KTUNE_OK;
    work->settings.part = (shard){(uint32_t)work->twins_before, (uint32_t)twins};
    for (size_t i = 0; i < number; i++)
        if (are_twins(&jobs[i].opened.kernel->device, &work->opened.kernel->device))
            work->known_together = jobs[i].known_together;
    if (!work->known_together && !(work->known_together = ARENA_NEW(memory, _Atomic int64_t, sizes)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < sizes; i++)
        atomic_init(&work->known_together[i], -1);
    return KTUNE_OK;
}

/* The last of such twins then holds the final rounds. */
static void decide_for_twins(job *work)
{
    if (!work->known_together || work->twins_after)
        return;
    work->settings.part = (shard){0};
    work->settings.final_only = true;
    run_job(work);
}

/* GPUs work at once. A CPU device follows alone, since the others' compilers would disturb its timings. */
static ktune_status tune_devices(options *given, json_writer *all, bool *several)
{
    size_t count = MAXIMUM(given->counts[FLAG_DEVICE], 1);
    job *jobs = ARENA_NEW(&given->memory, job, count);
    ktune_status status = jobs ? KTUNE_OK : KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count && !status; i++) {
        status = open_job(&jobs[i], given, given->operand, given->values[FLAG_DEVICE][i], count == 1);
        for (size_t k = 0; k < i && !status; k++)
            status = relate_jobs(&jobs[k], &jobs[i]);
    }
    for (size_t i = 0; i < count && !status; i++)
        status = divide_among_twins(jobs, i, &given->memory);
    signals_catch(signals_note_interrupt);
    for (size_t i = 0; i < count && !status && count > 1; i++)
        jobs[i].has_thread = !jobs[i].opened.kernel->device.properties.is_cpu &&
                             pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]) == 0;
    for (size_t i = 0; i < count && !status; i++)
        if (jobs[i].has_thread)
            pthread_join(jobs[i].thread, NULL);
    for (size_t i = 0; i < count && !status; i++)
        if (!jobs[i].has_thread)
            run_job(&jobs[i]);
    /* A verdict would hide that a twin's part is unfinished. */
    bool finished = !status;
    for (size_t i = 0; i < count && finished; i++)
        finished = !jobs[i].known_together || !stops_all(jobs[i].status);
    for (size_t i = 0; i < count && finished; i++)
        decide_for_twins(&jobs[i]);
    *several = count > 1 || (jobs && (jobs[0].opened.problems.count > 1 ||
                                      (jobs[0].settings.is_shard && !jobs[0].settings.part.count)));
    for (size_t i = 0; jobs && i < count; i++)
        status = close_job(&jobs[i], all, status);
    return status;
}

static ktune_status tune_miss(options *given, const miss *wanted, json_writer *all, ktune_status so_far)
{
    miss_flags logged;
    sweep_flags_of_miss(given, wanted, &logged);
    job work = {0};
    ktune_status status =
        open_job(&work, &logged.given, wanted->template_name, option_text(given, FLAG_DEVICE), true);
    work.settings.tag = wanted->tag;
    work.settings.measuring.cold_cache = wanted->cold_cache;
    signals_catch(signals_note_interrupt);
    if (status == KTUNE_NOT_FOUND || status == KTUNE_INVALID_INPUT) {
        log_write(&terminal_log, KTUNE_LOG_WARNING, "a miss is passed over: %s", error_message());
        status = FAIL(KTUNE_NO_CONFIGURATION, "not every miss could be tuned");
    }
    note_status(&work, status);
    const device_properties *properties = status ? NULL : &work.opened.kernel->device.properties;
    if (properties && (strcmp(properties->name, wanted->device) != 0 ||
                       !properties_backend_is(properties, wanted->backend)))
        log_write(&terminal_log, KTUNE_LOG_INFO,
                  "passing over %s at %s, which missed on another device: %s (%s)", wanted->template_name,
                  wanted->sizes, wanted->device, wanted->backend);
    else if (properties)
        run_job(&work);
    if (so_far && !work.status)
        error_set("not every miss has a winner");
    status = close_job(&work, all, so_far);
    arena_free(&logged.given.memory);
    return status;
}

static ktune_status tune_misses(options *given, json_writer *all)
{
    miss_list misses = {0};
    ktune_status status = sweep_flags_read_misses(given, &misses);
    for (size_t i = 0; i < misses.count && !stops_all(status); i++)
        status = tune_miss(given, &misses.items[i], all, status);
    free(misses.items);
    return status;
}

static ktune_status tune(options *given)
{
    if (!given->operand && !given->counts[FLAG_MISSES])
        return FAIL(KTUNE_INVALID_ARGUMENT, "`ktune tune` needs a TEMPLATE, as in: ktune tune gemm");
    json_writer all = {0};
    bool several = true;
    ktune_status status =
        given->counts[FLAG_MISSES] ? tune_misses(given, &all) : tune_devices(given, &all, &several);
    if (given->counts[FLAG_JSON] && (all.out.length || !status) && !all.out.failed)
        printf(several ? "{\"sweeps\": [%s]}\n" : "%s\n", text_string(&all.out));
    status = status ? status : text_status(&all.out);
    text_free(&all.out);
    return status;
}

ktune_status command_tune(options *given)
{
    return sharing_run(given, tune);
}
