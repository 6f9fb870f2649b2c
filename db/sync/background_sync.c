#include "db/sync/background_sync.h"

#include <stdlib.h>

#include "base/background_thread.h"
#include "base/clock.h"
#include "base/file.h"
#include "db/store/sql.h"
#include "db/sync/publish.h"

/* While failures repeat the pause doubles, up to the longest. */
enum { PAUSE_SECONDS = 2, LONGEST_PAUSE_SECONDS = 60 };

static const double PUBLISHING_PAUSE_SECONDS = 60;

struct background_sync {
    store *db;
    text address, name;
    const logger *log;
    bool is_down, has_pulled;
    int64_t synced_version; /* SQLite's data_version before the last sync that succeeded */
    const home *shared;     /* or NULL */
    bool is_unpublished;    /* the snapshot may lack something that has been synced */
    double published_at;
    int pause;
    background_thread thread;
};

/* Does not contact the remote unless another connection has written to the database. */
static ktune_status sync_changes(background_sync *self)
{
    int64_t version = 0;
    sync_summary summary;
    TRY(sql_run(self->db, &version, "PRAGMA data_version", ""));
    if (self->has_pulled && version == self->synced_version)
        return KTUNE_OK;
    sync_options options = {.direction = self->has_pulled ? SYNC_PUSH_ONLY : SYNC_BOTH, .log = self->log};
    TRY(sync_run(self->db, self->address.data, &options, &summary));
    self->has_pulled = self->is_unpublished = true;
    self->synced_version = version;
    return KTUNE_OK;
}

static void note_outcome(background_sync *self, ktune_status outcome)
{
    if (outcome && !self->is_down)
        log_write(self->log, KTUNE_LOG_WARNING,
                  "the remote is unavailable, so results stay in %s until a later sync: %s", self->db->path,
                  error_message());
    else if (!outcome && self->is_down)
        log_write(self->log, KTUNE_LOG_INFO, "the remote %s is available again, and up to date",
                  self->name.data);
    self->pause = outcome && self->is_down ? MINIMUM(2 * self->pause, LONGEST_PAUSE_SECONDS) : PAUSE_SECONDS;
    self->is_down = outcome != KTUNE_OK;
}

static void publish_if_due(background_sync *self, bool last)
{
    if (!self->shared || !self->is_unpublished || self->is_down ||
        (!last && clock_seconds() < self->published_at + PUBLISHING_PAUSE_SECONDS))
        return;
    self->is_unpublished =
        publish_snapshot(self->db, self->address.data, self->shared->snapshot, self->log) != KTUNE_OK;
    self->published_at = clock_seconds();
    if (self->is_unpublished)
        log_write(self->log, KTUNE_LOG_WARNING,
                  "lookups do not see the newest results until a later command publishes them: %s",
                  error_message());
}

/* Nobody writes to that file any more, so it is safe to read without locks. */
static void pull_old_database(background_sync *self)
{
    sync_summary summary;
    sync_options options = {.direction = SYNC_PULL_ONLY, .log = self->log, .needs_no_locks = true};
    ktune_status status = sync_run(self->db, self->shared->database, &options, &summary);
    if (status && status != KTUNE_NOT_FOUND)
        log_write(self->log, KTUNE_LOG_WARNING, "%s, so its results are left out", error_message());
}

static void *work(void *context)
{
    background_sync *self = context;
    for (bool last = false; !last;) {
        last = !background_thread_sleep(&self->thread, self->pause);
        note_outcome(self, sync_changes(self));
        publish_if_due(self, last);
        /* If the command ended during a failed sync, do not make it wait for another attempt. */
        last = last || (self->is_down && !background_thread_sleep(&self->thread, 0));
    }
    return NULL;
}

static ktune_status start(background_sync *self, const char *database, const char *address)
{
    text_add(&self->address, address);
    TRY(text_status(&self->address));
    TRY(sync_remote_name(address, &self->name));
    TRY(store_open_chosen(database, STORE_WRITE, &self->db));
    ktune_status status = sync_changes(self);
    if (status == KTUNE_INVALID_ARGUMENT)
        return status;
    note_outcome(self, status);
    if (self->shared && file_exists(self->shared->database)) {
        pull_old_database(self);
        self->synced_version = 0; /* a connection's own writes do not change its data_version */
    }
    return background_thread_start(&self->thread, work, self)
               ? FAIL(KTUNE_NO_MEMORY, "cannot start a thread for the remote")
               : KTUNE_OK;
}

static void release(background_sync *self)
{
    store_close(self->db);
    text_free(&self->address);
    text_free(&self->name);
    free(self);
}

static ktune_status create(const char *database, const char *address, const home *shared, const logger *log,
                           background_sync **result)
{
    background_sync *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    *self = (background_sync){
        .log = log, .shared = shared, .published_at = clock_seconds(), .pause = PAUSE_SECONDS};
    ktune_status status = start(self, database, address);
    if (status)
        release(self);
    else
        *result = self;
    return status;
}

ktune_status background_sync_start(const char *database, const char *address, const logger *log,
                                   background_sync **result)
{
    *result = NULL;
    return (address = sync_choose_remote(address)) ? create(database, address, NULL, log, result) : KTUNE_OK;
}

ktune_status background_sync_start_publishing(const char *database, const home *shared, const logger *log,
                                              background_sync **result)
{
    *result = NULL;
    ktune_status status = create(database, shared->remote, shared, log, result);
    if (status == KTUNE_DATABASE_FAILED)
        error_append("; that is this node's copy of %s, and is made again if you delete it", shared->remote);
    return status;
}

void background_sync_finish(background_sync *self)
{
    if (!self)
        return;
    background_thread_end(&self->thread);
    release(self);
}
