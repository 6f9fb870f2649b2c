#include "db/sync/remote_directory.h"

#include "base/file.h"
#include "db/sync/fact_file.h"

/* A listing is outdated only by a compaction within that moment, so a few suffice. */
enum { MAX_LISTINGS = 16 };

typedef struct directory_remote {
    keyset listed, seen, skipped;
    uint32_t next; /* in `listed` */
    bool outdated; /* one of `listed` has been merged into a file that may not be listed */
    int listings;
    int64_t misnamed;
} directory_remote;

static ktune_status list(remote *self)
{
    directory_remote *state = self->state;
    state->next = 0;
    state->outdated = false;
    state->listings++;
    return fact_file_list(self->address, &state->listed, &state->misnamed);
}

static ktune_status open_directory(remote *self)
{
    directory_remote *state = self->state;
    state->listed = state->seen = state->skipped = FACT_FILE_NAMES;
    if (self->options->direction == SYNC_PULL_ONLY)
        return KTUNE_OK;
    text inside = {0};
    text_format(&inside, "%s/", self->address);
    ktune_status status = inside.failed ? FAIL_MEMORY() : file_make_parents(inside.data);
    text_free(&inside);
    return status;
}

static ktune_status mark_seen(remote *self, hash name)
{
    directory_remote *state = self->state;
    if (!keyset_has(&state->seen, &name))
        batch_add_hash(&self->cursor, name);
    TRY(text_status(&self->cursor));
    return keyset_add(&state->seen, &name, NULL);
}

/* Collects the ancestors of the listed files, in one set for the files already read and one for the rest. */
static ktune_status find_merged(remote *self, keyset *into_seen, keyset *into_unseen)
{
    directory_remote *state = self->state;
    for (uint32_t i = 0; i < state->listed.count; i++) {
        hash name = fact_file_name_at(&state->listed, i);
        ktune_status status = fact_file_read_ancestors(
            self->address, name, keyset_has(&state->seen, &name) ? into_seen : into_unseen);
        if (status == KTUNE_NO_MEMORY)
            return status;
        state->outdated |= status == KTUNE_NOT_FOUND;
    }
    return KTUNE_OK;
}

/* A file that is gone must have been merged, or facts are lost. It stays in the cursor until the file that it
 * was merged into has been read. */
static ktune_status check_missing_files(remote *self, keyset *into_seen, keyset *into_unseen, bool *intact)
{
    directory_remote *state = self->state;
    TRY(find_merged(self, into_seen, into_unseen));
    while (state->outdated && state->listings < MAX_LISTINGS) {
        TRY(list(self));
        TRY(find_merged(self, into_seen, into_unseen));
    }
    text_truncate(&self->cursor, 0);
    for (uint32_t i = 0; i < state->seen.count && *intact; i++) {
        hash name = fact_file_name_at(&state->seen, i);
        bool listed = keyset_has(&state->listed, &name);
        if (listed || !keyset_has(into_seen, &name)) {
            batch_add_hash(&self->cursor, name);
            *intact = listed || keyset_has(into_unseen, &name);
        }
    }
    return text_status(&self->cursor);
}

static ktune_status resume(remote *self, bool *intact)
{
    directory_remote *state = self->state;
    bool some_are_gone = false;
    hash name;
    keyset_free(&state->seen);
    TRY(list(self));
    for (byte_span rest = {self->cursor.data, self->cursor.length}; batch_take_hash(&rest, &name);) {
        TRY(keyset_add(&state->seen, &name, NULL));
        some_are_gone |= !keyset_has(&state->listed, &name);
    }
    *intact = self->cursor.length % sizeof name == 0;
    keyset into_seen = FACT_FILE_NAMES, into_unseen = FACT_FILE_NAMES;
    ktune_status status =
        some_are_gone ? check_missing_files(self, &into_seen, &into_unseen, intact) : KTUNE_OK;
    keyset_free(&into_seen);
    keyset_free(&into_unseen);
    return status;
}

static ktune_status pull_file(remote *self, hash name, text *batch)
{
    directory_remote *state = self->state;
    if (keyset_has(&state->seen, &name) || keyset_has(&state->skipped, &name))
        return KTUNE_OK;
    ktune_status status = fact_file_read(self->address, name, NULL, batch);
    if (status == KTUNE_NOT_FOUND) {
        state->outdated = true;
        return KTUNE_OK;
    }
    if (!status)
        return mark_seen(self, name);
    if (status != KTUNE_IO_FAILED)
        return status;
    log_write(self->options->log, KTUNE_LOG_WARNING, "%s; it is skipped", error_message());
    self->summary->skipped_files++;
    return keyset_add(&state->skipped, &name, NULL);
}

static ktune_status pull(remote *self, text *batch)
{
    directory_remote *state = self->state;
    while (batch->length < BATCH_BYTES) {
        if (state->next < state->listed.count)
            TRY(pull_file(self, fact_file_name_at(&state->listed, state->next++), batch));
        else if (state->outdated && state->listings < MAX_LISTINGS)
            TRY(list(self));
        else
            break;
    }
    if (!batch->length && state->misnamed) {
        log_write(self->options->log, KTUNE_LOG_WARNING,
                  "%s: %lld .facts files are skipped, because their names are not checksums", self->address,
                  (long long)state->misnamed);
        self->summary->skipped_files += state->misnamed;
    }
    return KTUNE_OK;
}

static ktune_status push(remote *self, const text *batch, int64_t *added)
{
    directory_remote *state = self->state;
    hash name;
    TRY(fact_file_publish(self->address, &FACT_FILE_NAMES, batch, &name));
    *added = batch_count(batch);
    if (fact_file_compact(self->address, &state->listed))
        log_write(self->options->log, KTUNE_LOG_WARNING, "small files are not merged: %s", error_message());
    return mark_seen(self, name);
}

static void close_directory(remote *self)
{
    directory_remote *state = self->state;
    keyset_free(&state->listed);
    keyset_free(&state->seen);
    keyset_free(&state->skipped);
}

const remote_kind remote_directory = {sizeof(directory_remote), open_directory, resume, pull, push,
                                      close_directory};
