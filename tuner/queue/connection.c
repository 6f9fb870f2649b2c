#include "tuner/queue/connection.h"

#include <stdlib.h>

#include "db/sync/sync.h"

/* docs/queue.md names columns in its grants. */
static const char *const migrations[] = {
    "CREATE TABLE ktune_job_file (id text PRIMARY KEY, packed bytea NOT NULL);"
    "CREATE TABLE ktune_job ("
    "  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    "  identity text NOT NULL UNIQUE,"
    "  format integer NOT NULL,"
    "  job_order text NOT NULL,"
    "  files text NOT NULL REFERENCES ktune_job_file,"
    "  kernel text NOT NULL, settings text NOT NULL, sizes text NOT NULL, tag text NOT NULL,"
    "  conditions text NOT NULL,"
    "  backends text[] NOT NULL, model text NOT NULL, words text[] NOT NULL,"
    "  attempts integer NOT NULL,"
    "  added timestamptz NOT NULL DEFAULT now(),"
    "  added_by text NOT NULL DEFAULT session_user,"
    "  state text NOT NULL DEFAULT 'queued'"
    "    CHECK (state IN ('queued', 'running', 'done', 'parked', 'cancelled')),"
    "  failures integer NOT NULL DEFAULT 0,"
    "  error text NOT NULL DEFAULT '',"
    "  seconds double precision NOT NULL DEFAULT 0,"
    "  worker text NOT NULL DEFAULT '',"
    "  lease text, lease_length interval, renewed timestamptz);"
    "CREATE INDEX ktune_job_queued ON ktune_job (failures, id) WHERE state = 'queued';"
    "CREATE INDEX ktune_job_running ON ktune_job (lease) WHERE state = 'running';"};

static const postgres_schema schema = {"queue", migrations, COUNT_OF(migrations)};

bool queue_is_cut_off(const queue *jobs)
{
    return !jobs->server || postgres_is_lost(jobs->server);
}

ktune_status queue_connect(queue *jobs)
{
    if (queue_is_cut_off(jobs)) {
        postgres_close(jobs->server);
        *jobs = (queue){.address = jobs->address};
        TRY(postgres_connect(jobs->address, &jobs->server));
    }
    if (jobs->has_tables)
        return KTUNE_OK;
    size_t version = 0;
    TRY(postgres_check_schema(jobs->server, &schema, &version));
    jobs->has_tables = version > 0;
    return jobs->has_tables ? queue_make_tables(jobs) : KTUNE_OK;
}

ktune_status queue_make_tables(queue *jobs)
{
    TRY(postgres_upgrade_schema(jobs->server, &schema));
    jobs->has_tables = true;
    return KTUNE_OK;
}

ktune_status queue_open(const char *remote, queue **result)
{
    *result = NULL;
    if (!(remote = sync_choose_remote(remote)) || !postgres_is_address(remote))
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "the queue is kept in PostgreSQL, so the remote, or KTUNE_REMOTE, must be a postgresql:// URL; "
            "without a server, divide a sweep into shards");
    if (!(*result = calloc(1, sizeof **result)))
        return FAIL_MEMORY();
    (*result)->address = remote;
    return queue_connect(*result);
}

void queue_close(queue *jobs)
{
    if (jobs)
        postgres_close(jobs->server);
    free(jobs);
}
