#include "tuner/queue/queue.h"

#include "base/json_writer.h"
#include "base/name.h"

const char *const job_state_names[] = {"queued", "running", "done", "parked", "cancelled", NULL};

#define OF_GOAL(key) "coalesce(CASE WHEN format > 1 THEN job_order::json ->> '" key "' END, '')"

/* What report_rows reads. One more column follows, which tells whether the job was changed. */
#define ENTRY                                                                                                \
    "id, state, kernel, settings, sizes, tag, array_to_string(backends, ' '), model, "                       \
    "array_to_string(words, ' '), failures, attempts, worker, error, added_by, "                             \
    "(1000 * extract(epoch FROM added))::bigint, seconds, extract(epoch FROM " LEASE_END                     \
    " - now())::float8, "                                                                                    \
    "conditions, " OF_GOAL("objective") ", " OF_GOAL("require")

#define FILTERED "id BETWEEN $1 AND $2 AND state = ANY (string_to_array($3, ' '))"
#define AFRESH "state = 'queued', failures = 0, error = '', seconds = 0, worker = '', lease = NULL"

/* The second SELECT sees the table as it was before the UPDATE. */
#define CHANGE(assignments, states)                                                                          \
    "WITH changed AS (UPDATE ktune_job SET " assignments " WHERE " FILTERED " AND state IN (" states ")"     \
    "  RETURNING *) "                                                                                        \
    "SELECT " ENTRY ", true FROM changed UNION ALL "                                                         \
    "SELECT " ENTRY ", false FROM ktune_job WHERE " FILTERED                                                 \
    "  AND NOT EXISTS (SELECT FROM changed WHERE changed.id = ktune_job.id) ORDER BY id"

#define LISTED_JOBS                                                                                          \
    "ROWS FROM (json_to_recordset($1::text::json) AS (identity text, sizes text, job_order text)) "          \
    "WITH ORDINALITY AS listed"

static ktune_status report_rows(const postgres *server, const job_visitor *report)
{
    for (int row = 0; row < postgres_row_count(server); row++) {
        int state = 0;
        TRY(name_choose(postgres_text(server, row, 1), job_state_names, "state of a job",
                        KTUNE_DATABASE_FAILED, &state));
        job_entry entry = {.id = postgres_integer(server, row, 0),
                           .state = (job_state)state,
                           .kernel = postgres_text(server, row, 2),
                           .settings = postgres_text(server, row, 3),
                           .sizes = postgres_text(server, row, 4),
                           .tag = postgres_text(server, row, 5),
                           .wanted = {postgres_text(server, row, 6), postgres_text(server, row, 7),
                                      postgres_text(server, row, 8)},
                           .failures = postgres_integer(server, row, 9),
                           .attempts = postgres_integer(server, row, 10),
                           .worker = postgres_text(server, row, 11),
                           .error = postgres_text(server, row, 12),
                           .added_by = postgres_text(server, row, 13),
                           .added = postgres_integer(server, row, 14),
                           .seconds = postgres_real(server, row, 15),
                           .lease_seconds_left = postgres_real(server, row, 16),
                           .conditions = postgres_text(server, row, 17),
                           .objective = postgres_text(server, row, 18),
                           .require = postgres_text(server, row, 19),
                           .changed = postgres_integer(server, row, 20) != 0};
        TRY(report->visit(report->context, &entry));
    }
    return KTUNE_OK;
}

static ktune_status run_filtered(queue *jobs, const char *sql, job_filter filter, const job_visitor *report)
{
    if (!jobs->has_tables)
        return KTUNE_OK;
    text states = {0};
    for (int state = 0; state < JOB_STATE_COUNT; state++)
        if (filter.states >> state & 1)
            text_join(&states, " ", job_state_names[state]);
    ktune_status status = text_status(&states);
    if (!status)
        status = postgres_query(jobs->server, sql, "iit", filter.first, filter.last, text_string(&states));
    text_free(&states);
    return status ? status : report_rows(jobs->server, report);
}

ktune_status queue_list(queue *jobs, job_filter filter, const job_visitor *report)
{
    return run_filtered(jobs, "SELECT " ENTRY ", false FROM ktune_job WHERE " FILTERED " ORDER BY id", filter,
                        report);
}

ktune_status queue_cancel(queue *jobs, job_filter filter, const job_visitor *report)
{
    return run_filtered(jobs, CHANGE("state = 'cancelled', lease = NULL", "'queued', 'running', 'parked'"),
                        filter, report);
}

ktune_status queue_retry(queue *jobs, job_filter filter, const job_visitor *report)
{
    return run_filtered(jobs, CHANGE(AFRESH, "'done', 'parked', 'cancelled'"), filter, report);
}

static ktune_status list_jobs(const job_batch *batch, json_writer *list)
{
    json_open_list(list, NULL);
    for (size_t i = 0; i < batch->jobs.count; i++) {
        const batch_job *job = &batch->jobs.items[i];
        json_open_object(list, NULL);
        json_write_string(list, "identity", hash_hex(job->identity).text);
        json_write_string(list, "sizes", job->sizes);
        json_write_string(list, "job_order", job->order);
        json_close_object(list);
    }
    json_close_list(list);
    return text_status(&list->out);
}

/* Jobs share their files, which may be large, so they are sent only once. */
static ktune_status insert_files(postgres *server, const job_batch *batch)
{
    hash_text id = hash_hex(batch->files_identity);
    TRY(postgres_query(server, "SELECT 1 FROM ktune_job_file WHERE id = $1", "t", id.text));
    return postgres_row_count(server) ? KTUNE_OK
                                      : postgres_query(server, "INSERT INTO ktune_job_file VALUES ($1, $2)",
                                                       "tb", id.text, batch->files.data, batch->files.length);
}

/* `changed` takes the ids of the jobs that were added or revived, as an array's literal. */
static ktune_status insert_jobs(postgres *server, const job_batch *batch, const char *list, int64_t attempts,
                                bool revive, text *changed)
{
    const bound_job *job = &batch->checked;
    /* Those who add take turns, since two lists with the same jobs in another order would deadlock. */
    TRY(postgres_script(server, "SELECT pg_advisory_xact_lock(" POSTGRES_LOCK_CLASS ", 2)"));
    TRY(insert_files(server, batch));
    TRY(postgres_query(server,
                       "WITH listed AS (SELECT * FROM " LISTED_JOBS "), "
                       "inserted AS (INSERT INTO ktune_job"
                       "    (identity, sizes, job_order, format, files, kernel, settings, conditions, tag,"
                       "     backends, model, words, attempts)"
                       "  SELECT identity, sizes, job_order, $2, $3, $4, $5, $6, $7,"
                       "    string_to_array($8, ' '), $9, string_to_array($10, ' '), $11 FROM listed"
                       "  WHERE NOT EXISTS (SELECT FROM ktune_job WHERE identity = listed.identity)"
                       "  ORDER BY ordinality ON CONFLICT DO NOTHING RETURNING id), "
                       "revived AS (UPDATE ktune_job SET " AFRESH ", attempts = $11"
                       "  WHERE identity IN (SELECT identity FROM listed) AND $12 = 1"
                       "    AND state IN ('parked', 'cancelled') RETURNING id) "
                       "SELECT array(TABLE inserted UNION ALL TABLE revived)::text",
                       "tittttttttii", list, (int64_t)job_format_of(&batch->request),
                       hash_hex(batch->files_identity).text, job->kernel->key.kernel,
                       job->kernel->key.settings, batch->conditions, job->options.tag, batch->wanted.backends,
                       batch->wanted.model, batch->wanted.words, attempts, (int64_t)revive));
    text_add(changed, postgres_text(server, 0, 0));
    return text_status(changed);
}

ktune_status queue_add(queue *jobs, const job_batch *batch, int64_t attempts, bool revive,
                       const job_visitor *report)
{
    if (!jobs->has_tables)
        TRY(queue_make_tables(jobs));
    postgres *server = jobs->server;
    json_writer list = {0};
    text changed = {0};
    ktune_status status = list_jobs(batch, &list);
    if (status || (status = postgres_begin(server)))
        goto done;
    status = postgres_end(server, insert_jobs(server, batch, list.out.data, attempts, revive, &changed));
    if (status)
        goto done;
    status = postgres_query(server,
                            "SELECT " ENTRY ", id IN (SELECT unnest($2::text::bigint[])) FROM ktune_job "
                            "WHERE identity IN (SELECT identity FROM " LISTED_JOBS ") ORDER BY id",
                            "tt", list.out.data, changed.data);
done:
    text_free(&list.out);
    text_free(&changed);
    return status ? status : report_rows(server, report);
}
