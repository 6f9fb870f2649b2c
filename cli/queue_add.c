#include <stdlib.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/queue_report.h"
#include "cli/subject.h"
#include "cli/sweep_flags.h"

enum { DEFAULT_ATTEMPTS = 3, MAX_ATTEMPTS = 1000 };

typedef struct submission {
    queue *jobs;
    ktune_tune_options settings;
    int64_t attempts;
    queue_report report;
} submission;

static ktune_status make_batch(const submission *self, options *given, const char *name,
                               const batch_destination *to, job_batch *batch)
{
    job_request request = {subject_settings(given), self->settings};
    request.options.conditions = given->values[FLAG_WHERE];
    kernel_template *template = NULL;
    size_list problems = {0};
    ktune_status status = request.settings ? subject_load_template(given, name, &template) : KTUNE_NO_MEMORY;
    if (status || (status = sizes_read(given, template, &problems)))
        goto done;
    status = batch_open(batch, template, &request, to);
    for (size_t i = 0; i < problems.count && !status; i++)
        status = batch_add(batch, problems.items[i].sizes, problems.items[i].given);
done:
    free(problems.items);
    template_free(template);
    return status;
}

/* One for each --on and then each --device; else one for any device. */
static ktune_status make_numbered_batch(const submission *self, options *given, size_t index,
                                        job_batch *batch)
{
    if (index < given->counts[FLAG_ON] || !given->counts[FLAG_DEVICE])
        return make_batch(self, given, given->operand,
                          &(batch_destination){.words = given->values[FLAG_ON][index]}, batch);
    const char *name = given->values[FLAG_DEVICE][index - given->counts[FLAG_ON]];
    device_info like;
    if (device_open(name, &like))
        return FAIL_AT(KTUNE_INVALID_ARGUMENT,
                       "name a device that is elsewhere with --on, as in --on h100; --device %s: ", name);
    return make_batch(self, given, given->operand,
                      &(batch_destination){like.properties.backend, like.properties.name, .like = &like},
                      batch);
}

static ktune_status add_template(submission *self, options *given)
{
    size_t count = MAXIMUM(given->counts[FLAG_ON] + given->counts[FLAG_DEVICE], 1);
    job_batch *batches = ARENA_NEW(&given->memory, job_batch, count);
    ktune_status status = batches ? KTUNE_OK : KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count && !status; i++)
        status = make_numbered_batch(self, given, i, &batches[i]);
    for (size_t i = 0; i < count && !status; i++)
        status = queue_add(self->jobs, &batches[i], self->attempts, true, &self->report.visitor);
    for (size_t i = 0; batches && i < count; i++)
        batch_close(&batches[i]);
    return status;
}

/* A log is read again and again as it grows, so its jobs stay parked or cancelled. */
static ktune_status add_miss(submission *self, const options *given, const miss *wanted)
{
    miss_flags logged;
    job_batch batch = {0};
    sweep_flags_of_miss(given, wanted, &logged);
    self->settings.tag = wanted->tag;
    self->settings.objective = wanted->objective;
    self->settings.require = wanted->require;
    self->settings.cold_cache = wanted->cold_cache;
    ktune_status status =
        make_batch(self, &logged.given, wanted->template_name,
                   &(batch_destination){.backend = wanted->backend, .model = wanted->device}, &batch);
    if (!status)
        status = queue_add(self->jobs, &batch, self->attempts, false, &self->report.visitor);
    batch_close(&batch);
    arena_free(&logged.given.memory);
    return status;
}

static ktune_status add_misses(submission *self, options *given)
{
    if (given->counts[FLAG_ON] || given->counts[FLAG_DEVICE])
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the miss log names the devices, so --misses takes no --on or --device");
    miss_list misses = {0};
    size_t skipped = 0;
    ktune_status status = sweep_flags_read_misses(given, &misses);
    for (size_t i = 0; i < misses.count && !status; i++) {
        status = add_miss(self, given, &misses.items[i]);
        if (status == KTUNE_NOT_FOUND || status == KTUNE_INVALID_INPUT || status == KTUNE_INVALID_ARGUMENT) {
            log_write(&terminal_log, KTUNE_LOG_WARNING, "a miss is skipped: %s", error_message());
            skipped++;
            status = KTUNE_OK;
        }
    }
    free(misses.items);
    return status || !skipped ? status : FAIL(KTUNE_NO_CONFIGURATION, "not every miss could be queued");
}

ktune_status command_queue_add(options *given)
{
    if (!given->operand && !given->counts[FLAG_MISSES])
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "`ktune queue add` needs a TEMPLATE, as in: ktune queue add gemm --on h100");
    submission self = {.attempts = DEFAULT_ATTEMPTS};
    TRY(sweep_flags_read(given, &self.settings));
    TRY(option_integer(given, FLAG_ATTEMPTS, 1, MAX_ATTEMPTS, &self.attempts));
    queue_report_open(&self.report, given, "added");
    ktune_status status = queue_open(option_text(given, FLAG_REMOTE), &self.jobs);
    if (!status)
        status = given->counts[FLAG_MISSES] ? add_misses(&self, given) : add_template(&self, given);
    queue_close(self.jobs);
    return queue_report_close(&self.report, status);
}
