#include "db/sync/sync.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/name.h"
#include "db/postgres/address.h"
#include "db/ranking/transaction.h"
#include "db/sync/remote_database.h"
#include "db/sync/remote_directory.h"
#include "db/sync/remote_postgres.h"

static const double LOCK_TIMEOUT_SECONDS = 300, LOCK_POLL_SECONDS = 0.01, WORK_PER_COMMIT = 3;

typedef struct exchange {
    store *db;
    const remote_kind *kind;
    remote other;
    text name;      /* as it is printed */
    text key;       /* in the table `remote` */
    int64_t number; /* there */
    batch_position pushed;
    text batch, lock_path;
    int lock;
} exchange;

const char *sync_choose_remote(const char *given)
{
    const char *address = given ? given : getenv("KTUNE_REMOTE");
    return address && *address ? address : NULL;
}

ktune_status sync_remote_name(const char *address, text *name)
{
    if (postgres_is_address(address))
        return postgres_public_name(address, name);
    /* As a path, a mistyped URL would put its password into the name of a folder. */
    if (!*address || strstr(address, "://") || name_starts_with(address, "postgresql:") ||
        name_starts_with(address, "postgres:") || strstr(address, "password=") || strstr(address, "dbname="))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "a remote is a database file, a directory, or postgresql://USER@HOST/DATABASE");
    text_add(name, address);
    return text_status(name);
}

static const remote_kind *kind_of(const char *address)
{
    struct stat info;
    if (postgres_is_address(address))
        return &remote_postgres;
    bool is_directory =
        stat(address, &info) == 0 ? S_ISDIR(info.st_mode) : !strchr(file_base_name(address), '.');
    return is_directory ? &remote_directory : &remote_database;
}

static ktune_status open_remote(exchange *self)
{
    const char *address = self->other.address;
    TRY(sync_remote_name(address, &self->name));
    if (file_is_same(self->db->path, address))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the remote %s is the local database itself", address);
    self->kind = kind_of(address);
    if (!(self->other.state = calloc(1, self->kind->state_size)))
        return FAIL_MEMORY();
    TRY(self->kind->open(&self->other));
    char *resolved = self->kind == &remote_postgres ? NULL : realpath(address, NULL);
    text_add(&self->key, resolved ? resolved : self->name.data);
    free(resolved);
    return text_status(&self->key);
}

static ktune_status check_interrupt(const exchange *self)
{
    const atomic_bool *interrupted = self->other.options->interrupted;
    return interrupted && atomic_load(interrupted)
               ? FAIL(KTUNE_INTERRUPTED, "interrupted; the next sync resumes from here")
               : KTUNE_OK;
}

static bool is_still_at(int file, const char *path)
{
    struct stat held, named;
    return fstat(file, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* Two syncs of one database with one remote would do the same work, and overwrite each other's cursor.
 * SQLite's own lock would keep sweeps waiting for the network, so this one is on a file beside the database.
 * Its holder deletes it, and a waiter then starts again. */
static ktune_status take_lock(exchange *self)
{
    hash key = hash_of_string(self->key.data);
    text_format(&self->lock_path, "%s-sync-%08x", sqlite3_db_filename(self->db->connection, "main"),
                (unsigned)hash_mix(key.low));
    TRY(text_status(&self->lock_path));
    for (double deadline = clock_seconds() + LOCK_TIMEOUT_SECONDS; clock_seconds() < deadline;) {
        int file = open(self->lock_path.data, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
        int cause = file < 0 || flock(file, LOCK_EX | LOCK_NB) != 0 ? errno : 0;
        if (!cause && is_still_at(file, self->lock_path.data)) {
            self->lock = file;
            return KTUNE_OK;
        }
        if (file >= 0)
            close(file);
        if (cause && cause != EWOULDBLOCK)
            return FAIL(KTUNE_IO_FAILED, "cannot lock %s: %s", self->lock_path.data, strerror(cause));
        TRY(check_interrupt(self));
        clock_sleep(LOCK_POLL_SECONDS);
    }
    return FAIL(KTUNE_DATABASE_FAILED, "another sync of %s with %s has not ended in %.0f s", self->db->path,
                self->name.data, LOCK_TIMEOUT_SECONDS);
}

static ktune_status load_progress(exchange *self)
{
    sqlite3_stmt *rows = NULL;
    ktune_status status = sql_query(
        self->db, &rows, "SELECT remote, pulled, pushed FROM remote WHERE name = ? AND length(pushed) = ?",
        "ti", self->key.data, (int64_t)sizeof self->pushed);
    while (sql_next(self->db, rows, &status)) {
        const void *pulled = sqlite3_column_blob(rows, 1), *pushed = sqlite3_column_blob(rows, 2);
        self->number = sqlite3_column_int64(rows, 0);
        if (pushed)
            memcpy(&self->pushed, pushed, sizeof self->pushed);
        if (pulled)
            status = remote_save_cursor(&self->other, pulled, (size_t)sqlite3_column_bytes(rows, 1));
    }
    return status;
}

/* Writes nothing where nothing has changed. */
static ktune_status save_progress(exchange *self)
{
    const text *cursor = &self->other.cursor;
    int64_t saved = 0;
    TRY(sql_run(self->db, &saved, "SELECT pulled = ? AND pushed = ? FROM remote WHERE remote = ?", "bbi",
                text_string(cursor), cursor->length, (const char *)&self->pushed, sizeof self->pushed,
                self->number));
    if (saved)
        return KTUNE_OK;
    TRY(store_begin(self->db, STORE_WRITE));
    return store_end(self->db,
                     sql_run(self->db, NULL, "UPDATE remote SET pulled = ?, pushed = ? WHERE remote = ?",
                             "bbi", text_string(cursor), cursor->length, (const char *)&self->pushed,
                             sizeof self->pushed, self->number));
}

/* Under a new number no fact counts as having come from the remote, so it gets back all that it has lost. */
static ktune_status reset_progress(exchange *self)
{
    self->pushed = (batch_position){0};
    text_truncate(&self->other.cursor, 0);
    TRY(store_begin(self->db, STORE_WRITE));
    return store_end(self->db, sql_run(self->db, &self->number,
                                       "INSERT OR REPLACE INTO remote (name, pulled, pushed)"
                                       " VALUES (?, x'', zeroblob(?)) RETURNING remote",
                                       "ti", self->key.data, (int64_t)sizeof self->pushed));
}

static ktune_status resume(exchange *self)
{
    bool intact = false;
    TRY(load_progress(self));
    TRY(self->kind->resume(&self->other, &intact));
    if (intact)
        return self->number ? KTUNE_OK : reset_progress(self);
    log_write(self->other.options->log, KTUNE_LOG_INFO,
              "%s no longer has all that it had at the last sync, so everything is compared again",
              self->name.data);
    TRY(reset_progress(self));
    return self->kind->resume(&self->other, &intact);
}

/* A pull or a push. */
typedef struct transfer {
    ktune_status (*fetch)(exchange *self, bool *is_last);
    ktune_status (*deliver)(exchange *self, int64_t *added);
    store *target; /* NULL where each batch is committed by itself */
    int64_t *total;
    bool is_last;
} transfer;

static ktune_status fetch_remote(exchange *self, bool *is_last)
{
    TRY(self->kind->pull(&self->other, &self->batch));
    *is_last = self->batch.length == 0;
    return KTUNE_OK;
}

static ktune_status deliver_locally(exchange *self, int64_t *added)
{
    batch_counts counts = {.pruned = &self->other.summary->pruned_here};
    TRY(batch_apply(self->db, self->number, &self->pushed, &self->batch, &counts));
    *added = counts.added;
    self->other.summary->skipped_facts += counts.malformed;
    self->other.summary->later_facts += counts.later;
    return save_progress(self);
}

static ktune_status fetch_local(exchange *self, bool *is_last)
{
    TRY(store_begin(self->db, STORE_READ));
    TRY(store_end(self->db, batch_collect(self->db, self->number, &self->pushed, &self->batch)));
    *is_last = self->batch.length < BATCH_BYTES;
    return KTUNE_OK;
}

static ktune_status deliver_remotely(exchange *self, int64_t *added)
{
    ktune_status status = self->kind->push(&self->other, &self->batch, added);
    return status ? FAIL_AT(status, "cannot push: ") : KTUNE_OK;
}

static ktune_status fetch(exchange *self, transfer *current)
{
    text_truncate(&self->batch, 0);
    TRY(check_interrupt(self));
    return current->fetch(self, &current->is_last);
}

/* Delivers the fetched batch, and further ones until the time is up. */
static ktune_status deliver_until(exchange *self, transfer *current, double deadline, int64_t *added)
{
    while (self->batch.length) {
        int64_t count = 0;
        TRY(current->deliver(self, &count));
        *added += count;
        if (current->is_last || clock_seconds() >= deadline)
            break;
        TRY(fetch(self, current));
    }
    return KTUNE_OK;
}

/* A commit ranks whole studies and rewrites much of an index, so it costs more as a database grows. Letting a
 * transaction last longer than the commit before keeps the total linear. */
static ktune_status commit_some(exchange *self, transfer *current, double *commit_seconds)
{
    int64_t added = 0;
    if (current->target)
        TRY(store_begin(current->target, STORE_WRITE));
    ktune_status status =
        deliver_until(self, current, clock_seconds() + WORK_PER_COMMIT * *commit_seconds, &added);
    /* The commit ranks studies, and needs the memory. */
    if (current->target)
        text_free(&self->batch);
    double started = clock_seconds();
    TRY(current->target ? store_end(current->target, status) : status);
    *commit_seconds = current->target ? clock_seconds() - started : 0;
    *current->total += added;
    return KTUNE_OK;
}

/* A push that is not recorded is repeated, which changes nothing. */
static ktune_status run_transfer(exchange *self, transfer current)
{
    for (double commit_seconds = 0; !current.is_last;) {
        TRY(fetch(self, &current));
        if (self->batch.length)
            TRY(commit_some(self, &current, &commit_seconds));
        TRY(save_progress(self));
    }
    return KTUNE_OK;
}

static ktune_status run(exchange *self)
{
    sync_direction direction = self->other.options->direction;
    sync_summary *summary = self->other.summary;
    TRY(open_remote(self));
    TRY(take_lock(self));
    TRY(resume(self));
    if (direction != SYNC_PUSH_ONLY)
        TRY(run_transfer(self, (transfer){fetch_remote, deliver_locally, self->db, &summary->pulled, false}));
    if (direction != SYNC_PULL_ONLY)
        TRY(run_transfer(self,
                         (transfer){fetch_local, deliver_remotely, self->other.db, &summary->pushed, false}));
    return KTUNE_OK;
}

static void warn_of_pruned(const logger *log, const char *database, const pruned_facts *pruned)
{
    if (pruned->deleted || pruned->refused)
        log_write(log, KTUNE_LOG_WARNING,
                  "%s: %lld stored facts are deleted and %lld arriving ones refused because of a prune: %s",
                  database, (long long)pruned->deleted, (long long)pruned->refused, pruned->cause);
}

ktune_status sync_run(store *db, const char *address, const sync_options *options, sync_summary *summary)
{
    *summary = (sync_summary){0};
    exchange self = {
        .db = db, .other = {.address = address, .options = options, .summary = summary}, .lock = -1};
    ktune_status status = run(&self);
    if (summary->skipped_facts)
        log_write(options->log, KTUNE_LOG_WARNING, "%s: %lld malformed facts are skipped", self.name.data,
                  (long long)summary->skipped_facts);
    warn_of_pruned(options->log, db->path, &summary->pruned_here);
    warn_of_pruned(options->log, self.name.data, &summary->pruned_there);
    if (summary->later_facts)
        log_write(options->log, KTUNE_LOG_WARNING,
                  "%s: %lld facts come from a later ktune; they are kept and passed on, but upgrade ktune to "
                  "use them",
                  self.name.data, (long long)summary->later_facts);
    if (self.lock >= 0) {
        unlink(self.lock_path.data);
        close(self.lock);
    }
    if (self.other.state)
        self.kind->close(&self.other);
    free(self.other.state);
    text *texts[] = {&self.other.cursor, &self.name, &self.key, &self.batch, &self.lock_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    return status;
}
