#include "tuner/queue/work.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "db/sync/background_sync.h"

#include "tuner/client/public_kernel.h"
#include "tuner/queue/heartbeat.h"

enum { DEFAULT_LEASE_SECONDS = 60, OUTAGE_SECONDS = 600, PUSH_ATTEMPTS = 3 };

static const double SHORTEST_PAUSE = 0.1, LONGEST_PAUSE = 5;

const char *const job_outcome_names[] = {"done", "failed", "returned", "lost"};

/* One attempt at a job. */
typedef struct job_attempt {
    bound_job job;
    ktune_tune_result *swept;
    job_outcome outcome;
    ktune_status status;
    text error;
    double seconds;
    bool is_passed_over;
} job_attempt;

/* The node's device under one backend. */
typedef struct node_device {
    const device_info *info;
    selector offered;
    const char *worker;
    text passed_over; /* the ids of the jobs that it leaves to other nodes */
} node_device;

typedef struct queue_node {
    const work_options *options;
    arena memory;
    node_device *devices, *device; /* all, and the one that has or seeks a job */
    text database;
    store *db; /* for syncing */
    lease held;
    job_attempt *now;
} queue_node;

typedef ktune_status (*work_step)(queue_node *self);

static bool must_quit(const queue_node *self)
{
    return atomic_load(&self->options->switches->quit);
}

static void sleep_unless_quit(const queue_node *self, double seconds)
{
    for (double end = clock_seconds() + seconds; !must_quit(self) && clock_seconds() < end;)
        clock_sleep(fmin(fmax(end - clock_seconds(), 0), SHORTEST_PAUSE));
}

/* Asks less often the longer the wait has been. False, and no wait, once it has been `limit` seconds. */
static bool wait_longer(const queue_node *self, double since, double limit)
{
    double waited = clock_seconds() - since;
    if (waited >= limit || must_quit(self))
        return false;
    sleep_unless_quit(self, fmin(fmin(fmax(waited / 4, SHORTEST_PAUSE), LONGEST_PAUSE), limit - waited));
    return true;
}

/* Repeats a step for as long as the server is out of reach. The second try is at once, since a connection
 * that lay idle over a restart is found dead only by using it. */
static ktune_status retry_while_offline(queue_node *self, work_step step)
{
    double since = clock_seconds();
    for (int tries = 1;; tries++) {
        ktune_status status = step(self);
        if (status != KTUNE_DATABASE_FAILED || !queue_is_cut_off(self->held.jobs))
            return status;
        if (tries == 2)
            log_write(self->options->log, KTUNE_LOG_WARNING, "waiting for the queue: %s", error_message());
        if (tries > 1 && !wait_longer(self, since, fmax(OUTAGE_SECONDS, self->options->idle_seconds)))
            return status;
    }
}

static ktune_status under_heartbeat(queue_node *self, work_step step)
{
    heartbeat beat;
    TRY(heartbeat_start(&beat, &self->held, &self->options->switches->drop_job, self->options->log));
    ktune_status status = step(self);
    heartbeat_stop(&beat);
    self->now->outcome = atomic_load(&beat.lost) ? OUTCOME_LOST : self->now->outcome;
    return status;
}

/* After an outage it goes on with the same device, for which the server may have granted a job already. */
static ktune_status take_job(queue_node *self)
{
    for (;; self->device++) {
        self->held.worker = self->device->worker;
        TRY(lease_take(&self->held, &self->device->offered, &self->device->passed_over));
        if (self->held.job || self->device == self->devices + self->options->device_count - 1)
            return KTUNE_OK;
    }
}

static ktune_status confirm_lease(queue_node *self)
{
    bool kept = true;
    TRY(lease_renew(&self->held, &kept));
    self->now->outcome = kept ? self->now->outcome : OUTCOME_LOST;
    return KTUNE_OK;
}

static ktune_status end_lease(queue_node *self)
{
    job_attempt *now = self->now;
    bool keeps_error = now->outcome == OUTCOME_RETURNED && !now->is_passed_over;
    return lease_end(&self->held, &now->outcome, keeps_error ? NULL : text_string(&now->error), now->seconds);
}

static ktune_status push_results(queue_node *self)
{
    return sync_run(self->db, self->held.jobs->address,
                    &(sync_options){.direction = SYNC_PUSH_ONLY, .log = self->options->log},
                    &(sync_summary){0});
}

/* Whoever added the job sees only its error, and not the node's output. */
static void explain_no_winner(const ktune_tune_result *swept)
{
    const ktune_conflict *found = &swept->space.conflict;
    const ktune_trial *failed = swept->first_failure;
    for (size_t i = 0; i < found->count; i++)
        error_append("%s%s", i ? ", " : "; these constraints cannot hold together: ",
                     public_constraint_name(&found->constraints[i]));
    if (failed)
        error_append("; the first, %s, failed with status %s\n%s", failed->config_text,
                     ktune_trial_status_name(failed->status), failed->message);
}

static int pass_event(void *context, const ktune_tune_result *so_far, ktune_tune_event event)
{
    const queue_node *self = context;
    self->options->on_event(self->options->context, self->now->job.kernel, so_far, event);
    return atomic_load(&self->options->switches->drop_job);
}

static int pass_trial(void *context, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    const queue_node *self = context;
    self->options->on_trial(self->options->context, so_far, trial);
    return atomic_load(&self->options->switches->drop_job);
}

static void pass_message(void *context, ktune_log_level level, const char *message)
{
    const queue_node *self = context;
    self->options->on_message(self->now->job.kernel, level, message);
}

/* Else a job with more time than any one node has would never end. */
static void deduct_time(ktune_tune_options *settings, const template_tuning *stated, double spent)
{
    if (!settings->max_evaluations && settings->max_seconds <= 0) {
        settings->max_evaluations = stated->max_evaluations;
        settings->max_seconds = stated->seconds;
        settings->fraction = stated->fraction;
    }
    if (settings->max_seconds > 0)
        settings->max_seconds = fmax(settings->max_seconds - spent, 1e-3);
}

static ktune_status tune_job(queue_node *self, ktune *kt)
{
    job_attempt *now = self->now;
    bound_job *job = &now->job;
    ktune_kernel *kernel = NULL;
    int64_t sizes[KTUNE_MAX_SIZES];
    ktune_tune_options settings = job->options;
    settings.jobs = self->options->compilers;
    settings.remote = ""; /* the node's own connections serve all its jobs */
    settings.on_progress = pass_event;
    settings.on_trial = pass_trial;
    settings.log = pass_message;
    settings.log_level = self->options->log_level;
    settings.context = self;
    deduct_time(&settings, &job->kernel->template->tuning, self->held.seconds_spent);
    public_kernel_sizes(job->kernel, job->sizes, job->given, sizes);
    TRY(public_kernel_data(job->kernel, &job->memory, &settings));
    TRY(public_kernel_open(kt, job->kernel, &kernel));
    ktune_status status =
        ktune_tune(kernel, sizes, job->kernel->template->size_count, &settings, &now->swept);
    if (status)
        error_set("%s", ktune_error_message());
    if (now->swept && status == KTUNE_NO_CONFIGURATION)
        explain_no_winner(now->swept);
    now->seconds = now->swept ? now->swept->seconds : 0;
    return status;
}

/* Pulls first, so that it goes on from whatever other nodes have measured. */
static ktune_status sweep_job(queue_node *self)
{
    const work_options *options = self->options;
    job_attempt *now = self->now;
    log_write(options->log, KTUNE_LOG_INFO, "job %lld begins", (long long)self->held.job);
    sync_options pull = {
        .direction = SYNC_PULL_ONLY, .log = options->log, .interrupted = &options->switches->drop_job};
    ktune_status pulled = sync_run(self->db, self->held.jobs->address, &pull, &(sync_summary){0});
    if (pulled == KTUNE_INTERRUPTED)
        return pulled;
    if (pulled)
        log_write(options->log, KTUNE_LOG_WARNING, "job %lld starts without the others' results: %s",
                  (long long)self->held.job, error_message());
    TRY(job_open(&now->job, self->held.order.data, &self->held.files, self->device->info));
    ktune *kt = NULL;
    TRY(public_open(self->database.data, &kt));
    ktune_status status = tune_job(self, kt);
    ktune_close(kt);
    return status;
}

static bool is_machines_fault(ktune_status status)
{
    return status == KTUNE_NO_DEVICE || status == KTUNE_DATABASE_FAILED || status == KTUNE_IO_FAILED;
}

/* A faulty machine would fail every job at once, and so park the whole queue. A failed device counts against
 * the job as well, since a kernel that breaks devices must not stop one node after another. */
static bool ends_the_work(const job_attempt *now)
{
    return (is_machines_fault(now->status) && !now->is_passed_over) ||
           (now->status == KTUNE_DEVICE_FAILED && now->outcome != OUTCOME_RETURNED);
}

/* Slurm signals the processes that run the kernels too, so after `quit` no failure is the job's. */
static void note_failure(queue_node *self, ktune_status status)
{
    job_attempt *now = self->now;
    if (!status || now->outcome == OUTCOME_LOST)
        return;
    now->outcome = is_machines_fault(status) || must_quit(self) ? OUTCOME_RETURNED : OUTCOME_FAILED;
    now->status = status;
    now->is_passed_over = false;
    text_truncate(&now->error, 0);
    text_add(&now->error, status == KTUNE_INTERRUPTED ? "" : error_message());
}

static bool has_compiler(const kernel_compiler *compiler, const device_info *device)
{
    text version = {0};
    ktune_status status = compiler->version(&device->properties, &version);
    text_free(&version);
    return !status;
}

/* Whether a stage names a compiler that is missing, on a node that can compile other jobs. */
static bool lacks_named_compiler(const bound_kernel *kernel)
{
    for (size_t i = 0; kernel && kernel->sources && i < kernel->template->stages.count; i++)
        if (!has_compiler(kernel_compiler_of(kernel, &kernel->template->stages.items[i]), &kernel->device))
            return has_compiler(backend_compiler(kernel->device.backend), &kernel->device);
    return false;
}

/* A job that fails for what this node is may well succeed on another, so it must not use up its attempts
 * here. */
static void pass_over_if_unsuited(queue_node *self)
{
    job_attempt *now = self->now;
    if (now->outcome == OUTCOME_FAILED)
        now->is_passed_over = self->held.prefers_another_backend && now->status != KTUNE_DEVICE_FAILED;
    else if (now->outcome == OUTCOME_RETURNED)
        now->is_passed_over = now->status == KTUNE_NO_DEVICE && lacks_named_compiler(now->job.kernel);
    if (!now->is_passed_over)
        return;
    text *ids = &self->device->passed_over;
    now->outcome = OUTCOME_RETURNED;
    text_format(ids, "%s%lld", ids->length ? " " : "", (long long)self->held.job);
}

/* An outage is waited out. A push that fails while the queue answers will not get better. */
static ktune_status deliver_results(queue_node *self)
{
    for (int tries = 1; self->now->outcome != OUTCOME_LOST; tries++) {
        ktune_status status = under_heartbeat(self, push_results);
        if (!status || tries == PUSH_ATTEMPTS)
            return status ? FAIL_AT(status, "the results cannot be pushed: ") : KTUNE_OK;
        TRY(retry_while_offline(self, confirm_lease));
    }
    return KTUNE_OK;
}

static ktune_status report_attempt(const queue_node *self)
{
    const job_attempt *now = self->now;
    work_result result = {self->held.job, now->outcome, now->error.length ? now->error.data : NULL,
                          now->job.kernel, now->swept};
    if (now->outcome == OUTCOME_LOST)
        result.error = "it was cancelled, or its lease ran out";
    return self->options->report(self->options->context, &result);
}

/* `taken` is how the taking went. It may fail with the job in hand, which must then go back. */
static ktune_status do_job(queue_node *self, ktune_status taken)
{
    job_attempt now = {.outcome = OUTCOME_DONE};
    self->now = &now;
    note_failure(self, taken ? taken : under_heartbeat(self, sweep_job));
    pass_over_if_unsuited(self);
    if (!is_machines_fault(now.status))
        note_failure(self, deliver_results(self));
    ktune_status status = now.outcome == OUTCOME_LOST ? KTUNE_OK : retry_while_offline(self, end_lease);
    if (status)
        error_prefix("job %lld will return when its lease runs out: ", (long long)self->held.job);
    else
        status = report_attempt(self);
    if (!status && ends_the_work(&now))
        status = FAIL(now.status, "this node stops at job %lld: %s", (long long)self->held.job,
                      text_string(&now.error));
    ktune_tune_result_free(now.swept);
    job_close(&now.job);
    text_free(&now.error);
    self->now = NULL;
    return status;
}

static ktune_status do_jobs(queue_node *self)
{
    for (double idle_since = clock_seconds();;) {
        stamp fresh;
        atomic_store(&self->options->switches->drop_job, false);
        if (must_quit(self))
            return FAIL(KTUNE_INTERRUPTED, "interrupted; what was measured is saved, and no job is held");
        TRY(stamp_now(&fresh));
        self->held.token = fresh.id;
        self->device = self->devices;
        ktune_status status = retry_while_offline(self, take_job);
        if (self->held.job) {
            TRY(do_job(self, status));
            TRY(text_status(&self->device->passed_over));
            idle_since = clock_seconds();
        } else if ((status || !wait_longer(self, idle_since, self->options->idle_seconds)) &&
                   !must_quit(self)) {
            return status;
        }
    }
}

static ktune_status describe_device(const device_info *device, arena *memory, node_device *result)
{
    if (device->kind != DEVICE_PRESENT && device->kind != DEVICE_REPLAY)
        return FAIL(KTUNE_INVALID_ARGUMENT, "nothing can be measured on '%s', which is only a description",
                    device->name);
    stamp made;
    TRY(stamp_now(&made));
    result->info = device;
    result->worker = arena_format(memory, "%s:%d (%s)", made.host, (int)getpid(), device->properties.name);
    return result->worker ? selector_of_device(&device->properties, memory, &result->offered)
                          : KTUNE_NO_MEMORY;
}

static ktune_status open_node(queue_node *self)
{
    const work_options *options = self->options;
    if (!(self->devices = ARENA_NEW(&self->memory, node_device, options->device_count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < options->device_count; i++)
        TRY(describe_device(&options->devices[i], &self->memory, &self->devices[i]));
    self->held.seconds = options->lease_seconds > 0 ? options->lease_seconds : DEFAULT_LEASE_SECONDS;
    TRY(queue_open(options->remote, &self->held.jobs));
    TRY(store_choose_path(options->database, &self->database));
    TRY(store_open(self->database.data, STORE_WRITE, &self->db));
    for (size_t i = 0; i < options->device_count; i++)
        log_write(options->log, KTUNE_LOG_INFO, "node %s takes jobs for: %s", self->devices[i].worker,
                  self->devices[i].offered.words);
    return KTUNE_OK;
}

ktune_status work_run(const work_options *options)
{
    queue_node self = {.options = options};
    background_sync *pusher = NULL;
    ktune_status status = open_node(&self);
    if (status)
        goto done;
    status = background_sync_start(options->database, options->remote, options->log, &pusher);
    if (status)
        goto done;
    status = do_jobs(&self);
done:
    background_sync_finish(pusher);
    queue_close(self.held.jobs);
    lease_free(&self.held);
    store_close(self.db);
    text_free(&self.database);
    for (size_t i = 0; self.devices && i < options->device_count; i++)
        text_free(&self.devices[i].passed_over);
    arena_free(&self.memory);
    return status;
}
