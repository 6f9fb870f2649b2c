#include "db/sync/courier.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "db/sql.h"

/* While failures repeat the pause doubles, up to the longest. */
enum { PAUSE_SECONDS = 2, LONGEST_PAUSE_SECONDS = 60 };

struct courier {
    store *db;
    text address, name;
    const logger *log;
    bool is_down, has_pulled;
    int64_t delivered; /* SQLite's data_version before the last sync that succeeded */
    int pause;
    sem_t finishing;
    pthread_t thread;
};

/* The remote is left alone while no other connection has written to the database. */
static ktune_status deliver(courier *self)
{
    int64_t version = 0;
    sync_summary summary;
    TRY(sql_run(self->db, &version, "PRAGMA data_version", ""));
    if (self->has_pulled && version == self->delivered)
        return KTUNE_OK;
    sync_options options = {.direction = self->has_pulled ? SYNC_PUSH_ONLY : SYNC_BOTH, .log = self->log};
    TRY(sync_run(self->db, self->address.data, &options, &summary));
    self->has_pulled = true;
    self->delivered = version;
    return KTUNE_OK;
}

static void note_outcome(courier *self, ktune_status outcome)
{
    if (outcome && !self->is_down)
        log_write(self->log, KTUNE_LOG_WARNING,
                  "the remote is unavailable, so results stay in %s until a later sync: %s", self->db->path,
                  error_message());
    else if (!outcome && self->is_down)
        log_write(self->log, KTUNE_LOG_INFO, "the remote %s is back, and has caught up", self->name.data);
    self->pause = outcome && self->is_down ? MINIMUM(2 * self->pause, LONGEST_PAUSE_SECONDS) : PAUSE_SECONDS;
    self->is_down = outcome != KTUNE_OK;
}

/* True if the command has finished. */
static bool rest(courier *self)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += self->pause;
    return sem_timedwait(&self->finishing, &until) == 0;
}

static void *work(void *context)
{
    courier *self = context;
    for (bool last = false; !last;) {
        last = rest(self);
        note_outcome(self, deliver(self));
        /* A command that has had to wait for a failure does not wait for another. */
        last = last || (self->is_down && sem_trywait(&self->finishing) == 0);
    }
    return NULL;
}

/* Signals are for the command's own threads. */
static ktune_status start_thread(courier *self)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&self->thread, NULL, work, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? FAIL(KTUNE_NO_MEMORY, "cannot start a thread for the remote") : KTUNE_OK;
}

static ktune_status start(courier *self, const char *database, const char *address)
{
    text path = {0};
    text_add(&self->address, address);
    TRY(text_status(&self->address));
    TRY(sync_remote_name(address, &self->name));
    ktune_status status = store_choose_path(database, &path);
    if (!status)
        status = store_open(path.data, STORE_WRITE, &self->db);
    text_free(&path);
    TRY(status);
    status = deliver(self);
    if (status == KTUNE_INVALID_ARGUMENT)
        return status;
    note_outcome(self, status);
    return start_thread(self);
}

static void release(courier *self)
{
    store_close(self->db);
    sem_destroy(&self->finishing);
    text_free(&self->address);
    text_free(&self->name);
    free(self);
}

ktune_status courier_start(const char *database, const char *address, const logger *log, courier **result)
{
    *result = NULL;
    if (!(address = sync_choose_remote(address)))
        return KTUNE_OK;
    courier *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    *self = (courier){.log = log, .pause = PAUSE_SECONDS};
    sem_init(&self->finishing, 0, 0);
    ktune_status status = start(self, database, address);
    if (status)
        release(self);
    else
        *result = self;
    return status;
}

void courier_finish(courier *self)
{
    if (!self)
        return;
    sem_post(&self->finishing);
    pthread_join(self->thread, NULL);
    release(self);
}
