#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/shards.h"
#include "cli/sharing.h"
#include "cli/signals.h"
#include "cli/subject.h"
#include "cli/sweep_flags.h"
#include "cli/sweep_progress.h"
#include "cli/sweep_report.h"
#include "tuner/client/goal_check.h"
#include "tuner/client/public_kernel.h"

static const char INTERRUPTED[] =
    "interrupted; what was measured is saved, and the same command goes on from there";

/* One call of ktune_tune_all: a template on one or more devices. */
typedef struct tuning {
    size_t count; /* of devices, and of each of the three arrays */
    subject *subjects;
    progress_display *displays;
    ktune_kernel **kernels;
    ktune *kt;
    ktune_tune_options settings;
    bool as_json;
    bool output_failed;
} tuning;

/* A size without a winner does not stop the others. */
static bool stops_all(ktune_status status)
{
    return status && status != KTUNE_NO_CONFIGURATION;
}

static progress_display *display_of(const tuning *self, const ktune_tune_result *result)
{
    size_t device = 0;
    while (self->kernels[device] != result->kernel)
        device++;
    return &self->displays[device];
}

static int show_event(void *context, const ktune_tune_result *so_far, ktune_tune_event event)
{
    tuning *self = context;
    progress_display *display = display_of(self, so_far);
    sweep_progress_event(display, so_far, event);
    if (event == KTUNE_TUNE_FINISHED && !self->as_json && sweep_is_worth_showing(so_far)) {
        text summary = {0};
        sweep_report_text(display->kernel, so_far, display->verbose, &summary);
        self->output_failed |= output_text(&summary, stdout) != KTUNE_OK;
        fflush(stdout);
    }
    return self->output_failed || atomic_load(&signals_interrupted);
}

static int show_trial(void *context, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    sweep_progress_trial(display_of(context, so_far), so_far, trial);
    return atomic_load(&signals_interrupted);
}

/* Call close_tuning whatever the outcome. */
static ktune_status open_tuning(tuning *self, options *given, const char *name)
{
    size_t count = MAXIMUM(given->counts[FLAG_DEVICE], 1);
    *self = (tuning){.subjects = ARENA_NEW(&given->memory, subject, count),
                     .displays = ARENA_NEW(&given->memory, progress_display, count),
                     .kernels = ARENA_NEW(&given->memory, ktune_kernel *, count),
                     .as_json = given->counts[FLAG_JSON] > 0};
    if (!self->subjects || !self->displays || !self->kernels)
        return KTUNE_NO_MEMORY;
    self->count = count;
    messages_set_kernel(name);
    TRY(sweep_flags_read(given, &self->settings));
    for (size_t i = 0; i < count; i++) {
        const char *device = given->values[FLAG_DEVICE][i];
        TRY(subject_open_on(&self->subjects[i], given, name, device));
        self->displays[i] =
            (progress_display){.kernel = self->subjects[i].kernel,
                               .label = count == 1 ? "" : arena_format(&given->memory, "%s: ", device),
                               .group = self->displays,
                               .group_count = count,
                               .verbose = given->counts[FLAG_VERBOSE] > 0};
        if (!self->displays[i].label)
            return KTUNE_NO_MEMORY;
    }
    TRY(shards_read(given, &self->settings));
    self->settings.remote = ""; /* sharing_run serves it, for all the calls of one command */
    self->settings.on_progress = show_event;
    self->settings.on_trial = show_trial;
    self->settings.log = terminal_log.write;
    self->settings.log_level = self->displays->verbose ? KTUNE_LOG_DEBUG : KTUNE_LOG_INFO;
    self->settings.context = self;
    TRY(public_kernel_data(self->subjects->kernel, &given->memory, &self->settings));
    TRY(public_open(option_text(given, FLAG_DB), &self->kt));
    for (size_t i = 0; i < count; i++)
        TRY(public_kernel_open(self->kt, self->subjects[i].kernel, &self->kernels[i]));
    return KTUNE_OK;
}

static void close_tuning(tuning *self)
{
    ktune_close(self->kt);
    for (size_t i = 0; i < self->count; i++)
        subject_close(&self->subjects[i]);
}

/* Adds an object for each sweep to `all`, with commas between. */
static ktune_status run_tuning(tuning *self, arena *memory, json_writer *all)
{
    const subject *first = self->subjects;
    size_t width = first->kernel->template->size_count;
    int64_t *sizes = ARENA_NEW(memory, int64_t, first->problems.count * width + 1);
    ktune_tune_result *results = NULL;
    if (!sizes)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < first->problems.count; i++)
        public_kernel_sizes(first->kernel, first->problems.items[i].sizes, first->problems.items[i].given,
                            &sizes[i * width]);
    signals_catch(signals_note_interrupt);
    ktune_status status = ktune_tune_all(self->kernels, self->count, sizes, width, first->problems.count,
                                         &self->settings, &results);
    for (const ktune_tune_result *next = results; next && self->as_json; next = next->next)
        if (sweep_is_worth_showing(next))
            sweep_report_json(display_of(self, next)->kernel, next,
                              next->status == KTUNE_INTERRUPTED ? INTERRUPTED : next->error, all);
    ktune_tune_result_free(results);
    if (self->output_failed)
        return FAIL(KTUNE_IO_FAILED, "cannot write the result");
    return status ? FAIL(status, "%s", status == KTUNE_INTERRUPTED ? INTERRUPTED : ktune_error_message())
                  : KTUNE_OK;
}

static ktune_status print_json(const options *given, json_writer *all, bool several, ktune_status status)
{
    if (given->counts[FLAG_JSON] && (all->out.length || !status) && !all->out.failed)
        printf(several ? "{\"sweeps\": [%s]}\n" : "%s\n", text_string(&all->out));
    if (!status)
        status = text_status(&all->out);
    text_free(&all->out);
    return status;
}

static ktune_status tune_template(options *given)
{
    tuning self;
    json_writer all = {0};
    bool several = true;
    ktune_status status = open_tuning(&self, given, given->operand);
    if (status)
        goto done;
    several =
        self.count > 1 || self.subjects->problems.count > 1 || self.settings.shard_by == KTUNE_SHARD_BY_SIZES;
    status = run_tuning(&self, &given->memory, &all);
done:
    close_tuning(&self);
    return print_json(given, &all, several, status);
}

static ktune_status skip_miss(void)
{
    log_write(&terminal_log, KTUNE_LOG_WARNING, "a miss is skipped: %s", error_message());
    return FAIL(KTUNE_NO_CONFIGURATION, "not every miss could be tuned");
}

static ktune_status tune_miss(options *given, const miss *wanted, json_writer *all)
{
    miss_flags logged;
    tuning self;
    sweep_flags_of_miss(given, wanted, &logged);
    ktune_status status = open_tuning(&self, &logged.given, wanted->template_name);
    if (status == KTUNE_NOT_FOUND || status == KTUNE_INVALID_INPUT)
        status = skip_miss();
    if (status)
        goto done;
    const device_properties *properties = &self.subjects->kernel->device.properties;
    if (strcmp(properties->name, wanted->device) != 0 ||
        !properties_backend_is(properties, wanted->backend)) {
        log_write(&terminal_log, KTUNE_LOG_INFO, "skipping %s at %s, which missed on another device: %s (%s)",
                  wanted->template_name, wanted->sizes, wanted->device, wanted->backend);
        goto done;
    }
    self.settings.tag = wanted->tag;
    self.settings.cold_cache = wanted->cold_cache;
    self.settings.objective = wanted->objective;
    self.settings.require = wanted->require;
    if ((status = goal_check(self.subjects->kernel, &self.settings)))
        status = status == KTUNE_INVALID_INPUT ? skip_miss() : status;
    else
        status = run_tuning(&self, &logged.given.memory, all);
done:
    close_tuning(&self);
    arena_free(&logged.given.memory);
    return status;
}

static ktune_status tune_misses(options *given)
{
    miss_list misses = {0};
    json_writer all = {0};
    ktune_status status = sweep_flags_read_misses(given, &misses);
    for (size_t i = 0; i < misses.count && !stops_all(status); i++) {
        ktune_status own = tune_miss(given, &misses.items[i], &all);
        if (own)
            status = own;
        else if (status)
            error_set("not every miss has a winner");
    }
    free(misses.items);
    return print_json(given, &all, true, status);
}

ktune_status command_tune(options *given)
{
    if (!given->counts[FLAG_MISSES] && !given->operand)
        return FAIL(KTUNE_INVALID_ARGUMENT, "`ktune tune` needs a TEMPLATE, as in: ktune tune gemm");
    if (!given->counts[FLAG_VERBOSE])
        messages_hold_similar();
    ktune_status status = sharing_run(given, given->counts[FLAG_MISSES] ? tune_misses : tune_template);
    messages_report_held();
    return status;
}
