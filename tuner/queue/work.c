#include "tuner/queue/work.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "db/sync/background_sync.h"
#include "tuner/queue/connection.h"
#include "tuner/queue/heartbeat.h"

enum { DEFAULT_LEASE_SECONDS = 60, OUTAGE_SECONDS = 600, PUSH_ATTEMPTS = 3 };

static const double SHORTEST_PAUSE = 0.1, LONGEST_PAUSE = 5;

const char *const job_outcome_names[] = {"done", "failed", "returned", "lost"};

/* One turn at a job. */
typedef struct turn {
    bound_job job;
    tuner tuning;
    sweep swept;
    job_outcome outcome;
    ktune_status status;
    text error;
    double seconds;
} turn;

typedef struct worker {
    const work_options *options;
    arena memory;
    selector device;
    text database;
    store *db; /* for syncing */
    lease held;
    turn *now;
} worker;

typedef ktune_status (*work_step)(worker *self);

static bool must_quit(const worker *self)
{
    return atomic_load(&self->options->switches->quit);
}

static void rest(const worker *self, double seconds)
{
    for (double end = clock_seconds() + seconds; !must_quit(self) && clock_seconds() < end;)
        clock_sleep(fmin(fmax(end - clock_seconds(), 0), SHORTEST_PAUSE));
}

/* Asks less often the longer the wait has been. False, and no rest, once it has been `limit` seconds. */
static bool wait_longer(const worker *self, double since, double limit)
{
    double waited = clock_seconds() - since;
    if (waited >= limit || must_quit(self))
        return false;
    rest(self, fmin(fmin(fmax(waited / 4, SHORTEST_PAUSE), LONGEST_PAUSE), limit - waited));
    return true;
}

/* Repeats a step for as long as the server is out of reach. The second try is at once, since a connection
 * that lay idle over a restart is found dead only by using it. */
static ktune_status persist(worker *self, work_step step)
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

static ktune_status under_heartbeat(worker *self, work_step step)
{
    heartbeat beat;
    TRY(heartbeat_start(&beat, &self->held, &self->options->switches->drop_job, self->options->log));
    ktune_status status = step(self);
    heartbeat_stop(&beat);
    self->now->outcome = atomic_load(&beat.lost) ? OUTCOME_LOST : self->now->outcome;
    return status;
}

static ktune_status take_job(worker *self)
{
    return lease_take(&self->held, &self->device);
}

static ktune_status confirm_lease(worker *self)
{
    bool kept = true;
    TRY(lease_renew(&self->held, &kept));
    self->now->outcome = kept ? self->now->outcome : OUTCOME_LOST;
    return KTUNE_OK;
}

static ktune_status end_lease(worker *self)
{
    return lease_end(&self->held, &self->now->outcome, text_string(&self->now->error), self->now->seconds);
}

static ktune_status push_results(worker *self)
{
    return sync_run(self->db, self->held.jobs->address,
                    &(sync_options){.direction = SYNC_PUSH_ONLY, .log = self->options->log},
                    &(sync_summary){0});
}

static ktune_status keep_first_failure(void *context, const measurement *fact)
{
    text *cause = context;
    if (fact->status != TRIAL_OK && !cause->length)
        text_format(cause, "the first, %s, failed with status %s\n%s", fact->config,
                    trial_status_name(fact->status), fact->message ? fact->message : "");
    return KTUNE_OK;
}

/* Whoever added the job sees only its error, and not the worker's output. The cause is read from the store,
 * since a second attempt reuses the failures of the first. */
static void explain_no_winner(const turn *now)
{
    const sweep *swept = &now->swept;
    text cause = {0};
    int64_t study = 0;
    for (uint32_t i = 0; i < swept->empty_because.count; i++)
        text_format(&cause, "%s%s", i ? ", " : "these constraints cannot hold together: ",
                    swept->instance.hard.constraints[swept->empty_because.members[i]].name);
    if (!cause.length && store_find_study(now->tuning.db, &swept->key, &study) == KTUNE_OK)
        (void)store_each_measurement(now->tuning.db, study, keep_first_failure, &cause);
    if (cause.length)
        error_append("; %s", cause.data);
    text_free(&cause);
}

/* Pulls first, so that it goes on from whatever other workers have measured. */
static ktune_status sweep_job(worker *self)
{
    const work_options *options = self->options;
    turn *now = self->now;
    log_write(options->log, KTUNE_LOG_INFO, "job %lld begins", (long long)self->held.job);
    sync_options pull = {
        .direction = SYNC_PULL_ONLY, .log = options->log, .interrupted = &options->switches->drop_job};
    ktune_status pulled = sync_run(self->db, self->held.jobs->address, &pull, &(sync_summary){0});
    if (pulled == KTUNE_INTERRUPTED)
        return pulled;
    if (pulled)
        log_write(options->log, KTUNE_LOG_WARNING, "job %lld starts without the others' results: %s",
                  (long long)self->held.job, error_message());
    TRY(job_open(&now->job, self->held.order.data, &self->held.files, options->device));
    sweep_options *settings = &now->job.options;
    settings->measuring.jobs = options->compilers;
    settings->measuring.interrupted = &options->switches->drop_job;
    settings->measuring.log = options->log;
    TRY(tuner_open(&now->tuning, now->job.kernel, now->job.constraints, settings, self->database.data));
    /* Else a job with more time than any one worker has would never end. */
    if (now->tuning.options.seconds > 0)
        now->tuning.options.seconds = fmax(now->tuning.options.seconds - self->held.seconds_spent, 1e-3);
    now->tuning.listen = options->progress;
    now->tuning.context = options->progress_context;
    ktune_status status = tuner_sweep(&now->tuning, now->job.sizes, now->job.given, &now->swept);
    if (status == KTUNE_NO_CONFIGURATION)
        explain_no_winner(now);
    now->seconds = clock_seconds() - now->swept.started;
    return status;
}

static bool is_machines_fault(ktune_status status)
{
    return status == KTUNE_NO_DEVICE || status == KTUNE_DATABASE_FAILED || status == KTUNE_IO_FAILED;
}

/* A sick machine would fail every job at once, and so park the whole queue. A failed device counts against
 * the job as well, since a kernel that breaks devices must not stop one worker after another. */
static bool ends_the_work(const turn *now)
{
    return is_machines_fault(now->status) ||
           (now->status == KTUNE_DEVICE_FAILED && now->outcome != OUTCOME_RETURNED);
}

/* Slurm signals the processes that run the kernels too, so after `quit` no failure is the job's. */
static void note_failure(worker *self, ktune_status status)
{
    turn *now = self->now;
    if (!status || now->outcome == OUTCOME_LOST)
        return;
    now->outcome = is_machines_fault(status) || must_quit(self) ? OUTCOME_RETURNED : OUTCOME_FAILED;
    now->status = status;
    text_truncate(&now->error, 0);
    text_add(&now->error, status == KTUNE_INTERRUPTED ? "" : error_message());
}

/* An outage is waited out. A push that fails while the queue answers will not get better. */
static ktune_status deliver_results(worker *self)
{
    for (int tries = 1; self->now->outcome != OUTCOME_LOST; tries++) {
        ktune_status status = under_heartbeat(self, push_results);
        if (!status || tries == PUSH_ATTEMPTS)
            return status ? FAIL_AT(status, "the results cannot be pushed: ") : KTUNE_OK;
        TRY(persist(self, confirm_lease));
    }
    return KTUNE_OK;
}

static ktune_status report_turn(const worker *self)
{
    const turn *now = self->now;
    work_result result = {self->held.job, now->outcome, now->error.length ? now->error.data : NULL,
                          now->swept.so_far.valid ? &now->swept : NULL};
    if (now->outcome == OUTCOME_LOST)
        result.error = "it was cancelled, or its lease ran out";
    return self->options->report(self->options->report_context, &result);
}

/* `taken` is how the taking went. It may fail with the job in hand, which must then go back. */
static ktune_status do_job(worker *self, ktune_status taken)
{
    turn now = {.outcome = OUTCOME_DONE};
    self->now = &now;
    note_failure(self, taken ? taken : under_heartbeat(self, sweep_job));
    tuner_close(&now.tuning);
    if (!is_machines_fault(now.status))
        note_failure(self, deliver_results(self));
    ktune_status status = now.outcome == OUTCOME_LOST ? KTUNE_OK : persist(self, end_lease);
    if (status)
        error_prefix("job %lld will return when its lease runs out: ", (long long)self->held.job);
    else
        status = report_turn(self);
    if (!status && ends_the_work(&now))
        status = FAIL(now.status, "this worker stops at job %lld: %s", (long long)self->held.job,
                      text_string(&now.error));
    sweep_free(&now.swept);
    job_close(&now.job);
    text_free(&now.error);
    self->now = NULL;
    return status;
}

static ktune_status do_jobs(worker *self)
{
    for (double idle_since = clock_seconds();;) {
        stamp fresh;
        atomic_store(&self->options->switches->drop_job, false);
        if (must_quit(self))
            return FAIL(KTUNE_INTERRUPTED, "interrupted; what was measured is saved, and no job is held");
        TRY(stamp_now(&fresh));
        self->held.token = fresh.id;
        ktune_status status = persist(self, take_job);
        if (self->held.job) {
            TRY(do_job(self, status));
            idle_since = clock_seconds();
        } else if ((status || !wait_longer(self, idle_since, self->options->idle_seconds)) &&
                   !must_quit(self)) {
            return status;
        }
    }
}

static ktune_status open_worker(worker *self)
{
    const work_options *options = self->options;
    const device_info *device = options->device;
    if (device->kind != DEVICE_PRESENT && device->kind != DEVICE_REPLAY)
        return FAIL(KTUNE_INVALID_ARGUMENT, "nothing can be measured on '%s', which is only a description",
                    device->name);
    stamp made;
    TRY(stamp_now(&made));
    TRY(selector_of_device(&device->properties, &self->memory, &self->device));
    self->held.seconds = options->lease_seconds > 0 ? options->lease_seconds : DEFAULT_LEASE_SECONDS;
    if (!(self->held.worker =
              arena_format(&self->memory, "%s:%d (%s)", made.host, (int)getpid(), device->properties.name)))
        return KTUNE_NO_MEMORY;
    TRY(queue_open(options->remote, &self->held.jobs));
    TRY(store_choose_path(options->database, &self->database));
    TRY(store_open(self->database.data, STORE_WRITE, &self->db));
    log_write(options->log, KTUNE_LOG_INFO, "worker %s takes jobs for: %s", self->held.worker,
              self->device.words);
    return KTUNE_OK;
}

ktune_status work_run(const work_options *options)
{
    worker self = {.options = options};
    background_sync *pusher = NULL;
    ktune_status status = open_worker(&self);
    if (!status)
        status = background_sync_start(options->database, options->remote, options->log, &pusher);
    if (!status)
        status = do_jobs(&self);
    background_sync_finish(pusher);
    queue_close(self.held.jobs);
    lease_free(&self.held);
    store_close(self.db);
    text_free(&self.database);
    arena_free(&self.memory);
    return status;
}
