#include "tuner/api/database.h"

static ktune_status join_shared_home(tuning_database *self, const logger *log)
{
    if (home_find(&self->memory, &self->shared_home) == KTUNE_NO_MEMORY)
        return KTUNE_NO_MEMORY;
    if (!self->shared_home.remote)
        return KTUNE_OK;
    TRY(home_local_database(&self->shared_home, &self->memory, &self->path));
    return background_sync_start_publishing(self->path, &self->shared_home, log, &self->to_home);
}

ktune_status tuning_database_open(tuning_database *self, const handle_contents *handle, const char *remote,
                                  const logger *log)
{
    self->path = handle->database;
    if (!self->path)
        return FAIL(KTUNE_NOT_FOUND,
                    "there is no place for the results: name a database, or set KTUNE_DB or HOME");
    if (handle->is_default_database)
        TRY(join_shared_home(self, log));
    return background_sync_start(self->path, remote, log, &self->to_remote);
}

void tuning_database_close(tuning_database *self)
{
    background_sync_finish(self->to_remote);
    background_sync_finish(self->to_home);
    arena_free(&self->memory);
}
