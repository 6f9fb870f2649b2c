#include "tuner/queue/lease.h"

#include <string.h>

#include "base/json_writer.h"

#define AFTER_FAILURE                                                                                        \
    "failures = failures + 1, state = CASE WHEN failures + 1 < attempts THEN 'queued' ELSE 'parked' END"
#define STILL_HELD " WHERE id = $1 AND lease = $2 AND state = 'running' RETURNING id"

/* A death counts as a failure, or a job that brings its nodes down would go round for ever. */
static const char RETURN_EXPIRED[] =
    "UPDATE ktune_job SET " AFTER_FAILURE ", lease = NULL,"
    "  error = 'the worker ' || worker || ' stopped renewing its lease' "
    "WHERE id IN (SELECT id FROM ktune_job WHERE state = 'running' AND " LEASE_END " < now()"
    "  FOR UPDATE SKIP LOCKED)";

/* The first choice is a job that this very request took before, when its answer was lost. */
static const char TAKE[] =
    "UPDATE ktune_job SET state = 'running', lease = $1, worker = $2, renewed = now(),"
    "  lease_length = make_interval(secs => $3) "
    "WHERE id = coalesce("
    "  (SELECT id FROM ktune_job WHERE state = 'running' AND lease = $1 FOR UPDATE),"
    "  (SELECT id FROM ktune_job WHERE state = 'queued' AND format <= $4 AND $5::text = ANY (backends)"
    "     AND model IN ('', $6) AND words <@ string_to_array($7, ' ')"
    "     AND id <> ALL (string_to_array($8, ' ')::bigint[])"
    "   ORDER BY failures, id LIMIT 1 FOR UPDATE SKIP LOCKED)) "
    "RETURNING id, seconds, job_order, files, (backends[1] <> $5 AND model = '' AND words = '{}')::int";

static ktune_status replace_text(text *content, const postgres *server, int column)
{
    text_free(content);
    text_append(content, postgres_text(server, 0, column), postgres_length(server, 0, column));
    return text_status(content);
}

static ktune_status fetch_files(lease *held)
{
    postgres *server = held->jobs->server;
    TRY(postgres_query(
        server,
        "SELECT packed, id FROM ktune_job_file WHERE id = (SELECT files FROM ktune_job WHERE id = $1)", "i",
        held->job));
    if (!postgres_row_count(server))
        return FAIL(KTUNE_DATABASE_FAILED, "job %lld was deleted as it began", (long long)held->job);
    TRY(replace_text(&held->files, server, 0));
    return replace_text(&held->files_id, server, 1);
}

ktune_status lease_take(lease *held, const selector *device, const text *passed_over)
{
    held->job = 0;
    TRY(queue_connect(held->jobs));
    postgres *server = held->jobs->server;
    if (!held->jobs->has_tables)
        return KTUNE_OK;
    TRY(postgres_query(server, RETURN_EXPIRED, ""));
    TRY(postgres_query(server, TAKE, "ttditttt", hash_hex(held->token).text, held->worker, held->seconds,
                       (int64_t)JOB_FORMAT, device->backends, device->model, device->words,
                       text_string(passed_over)));
    if (!postgres_row_count(server))
        return KTUNE_OK;
    held->job = postgres_integer(server, 0, 0);
    held->seconds_spent = postgres_real(server, 0, 1);
    held->prefers_another_backend = postgres_integer(server, 0, 4) != 0;
    TRY(replace_text(&held->order, server, 2));
    return strcmp(text_string(&held->files_id), postgres_text(server, 0, 3)) == 0 ? KTUNE_OK
                                                                                  : fetch_files(held);
}

ktune_status lease_renew(lease *held, bool *kept)
{
    TRY(queue_connect(held->jobs));
    TRY(postgres_query(held->jobs->server, "UPDATE ktune_job SET renewed = now()" STILL_HELD, "it", held->job,
                       hash_hex(held->token).text));
    *kept = postgres_row_count(held->jobs->server) > 0;
    return KTUNE_OK;
}

/* A compiler's log need not be UTF-8, which the server insists on; as JSON, it is made so. */
static ktune_status record_outcome(lease *held, job_outcome outcome, const char *error, double seconds)
{
#define END_WITH(assignments)                                                                                \
    "UPDATE ktune_job SET seconds = seconds + $3, error = coalesce($4::text::json #>> '{}', "                \
    "error), " assignments STILL_HELD
    static const char *const statements[] = {[OUTCOME_DONE] = END_WITH("state = 'done'"),
                                             [OUTCOME_FAILED] = END_WITH(AFTER_FAILURE),
                                             [OUTCOME_RETURNED] = END_WITH("state = 'queued'")};
#undef END_WITH
    json_writer quoted = {0};
    json_write_string(&quoted, NULL, error);
    ktune_status status = text_status(&quoted.out);
    if (!status)
        status = postgres_query(held->jobs->server, statements[outcome], "itdt", held->job,
                                hash_hex(held->token).text, seconds, quoted.out.data);
    text_free(&quoted.out);
    return status;
}

ktune_status lease_end(lease *held, job_outcome *outcome, const char *error, double seconds)
{
    TRY(queue_connect(held->jobs));
    postgres *server = held->jobs->server;
    TRY(record_outcome(held, *outcome, error, seconds));
    /* The token outlasts the lease only where its own node ended it: in an earlier call, then. */
    if (!postgres_row_count(server))
        TRY(postgres_query(server, "SELECT 1 FROM ktune_job WHERE id = $1 AND lease = $2", "it", held->job,
                           hash_hex(held->token).text));
    *outcome = postgres_row_count(server) ? *outcome : OUTCOME_LOST;
    return KTUNE_OK;
}

void lease_free(lease *held)
{
    text_free(&held->order);
    text_free(&held->files);
    text_free(&held->files_id);
}
