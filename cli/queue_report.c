#include "cli/queue_report.h"

#include <math.h>
#include <string.h>

#include "cli/output.h"

static void write_words(json_writer *json, const char *key, const char *words)
{
    text copy = {0};
    text_add(&copy, words);
    json_open_list(json, key);
    for (char *rest = *words ? copy.data : NULL, *word; (word = strsep(&rest, " "));)
        json_write_string(json, NULL, word);
    json_close_list(json);
    json->out.failed |= copy.failed;
    text_free(&copy);
}

static void write_job(json_writer *json, const job_entry *job, const char *verb)
{
    json_open_object(json, NULL);
    json_write_integer(json, "id", job->id);
    json_write_string(json, "state", job_state_names[job->state]);
    json_write_string(json, "kernel", job->kernel);
    write_pairs(json, "settings", job->settings);
    write_pairs(json, "problem", job->sizes);
    json_write_string(json, "where", job->conditions);
    json_write_string(json, "objective", *job->objective ? job->objective : "time");
    json_write_string(json, "require", job->require);
    json_write_string(json, "tag", job->tag);
    json_open_object(json, "on");
    write_words(json, "backends", job->wanted.backends);
    json_write_string(json, "model", *job->wanted.model ? job->wanted.model : NULL);
    write_words(json, "words", job->wanted.words);
    json_close_object(json);
    json_write_integer(json, "failures", job->failures);
    json_write_integer(json, "attempts", job->attempts);
    json_write_string(json, "worker", *job->worker ? job->worker : NULL);
    json_write_string(json, "error", *job->error ? job->error : NULL);
    json_write_real(json, "seconds", job->seconds);
    json_write_real(json, "lease_seconds_left", job->state == JOB_RUNNING ? job->lease_seconds_left : NAN);
    json_write_string(json, "added_by", job->added_by);
    json_write_integer(json, "date", job->added);
    if (verb)
        json_write_boolean(json, verb, job->changed);
    json_close_object(json);
}

static void describe_job(const job_entry *job, const char *verb, text *out)
{
    text_format(out, "%6lld  %-9s  %s", (long long)job->id, job_state_names[job->state], job->kernel);
    if (*job->settings)
        text_format(out, " (%s)", job->settings);
    const char *details[][2] = {{" at ", job->sizes},
                                {" where ", job->conditions},
                                {" for the lowest ", job->objective},
                                {" that meets ", job->require},
                                {" with the tag ", job->tag}};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        text_format(out, "%s%s", *details[i][1] ? details[i][0] : "", details[i][1]);
    text_add(out, " on ");
    selector_describe(&job->wanted, out);
    if (job->state == JOB_RUNNING || job->state == JOB_DONE)
        text_format(out, ", by %s", job->worker);
    if (job->state == JOB_RUNNING && job->lease_seconds_left < 0)
        text_add(out, ", which has gone silent; the next node takes it over");
    text_add(out, verb && !job->changed ? "  (unchanged)\n" : "\n");
    if (job->failures && job->state != JOB_DONE)
        text_format(out, "%19sfailed %lld of %lld attempts: %.*s\n", "", (long long)job->failures,
                    (long long)job->attempts, (int)strcspn(job->error, "\n"), job->error);
    else if (*job->error && job->state == JOB_QUEUED)
        text_format(out, "%19sleft to other nodes: %.*s\n", "", (int)strcspn(job->error, "\n"), job->error);
}

static ktune_status add_job(void *context, const job_entry *job)
{
    queue_report *report = context;
    report->shown++;
    report->changed += job->changed;
    report->by_state[job->state]++;
    if (report->as_json)
        write_job(&report->result, job, report->verb);
    else
        describe_job(job, report->verb, &report->result.out);
    return text_status(&report->result.out);
}

void queue_report_open(queue_report *report, const options *given, const char *verb)
{
    *report =
        (queue_report){.visitor = {add_job, report}, .verb = verb, .as_json = given->counts[FLAG_JSON] > 0};
    if (report->as_json) {
        json_open_object(&report->result, NULL);
        json_open_list(&report->result, "jobs");
    }
}

static void write_totals(queue_report *report)
{
    json_writer *json = &report->result;
    json_close_list(json);
    json_open_object(json, "states");
    for (int state = 0; state < JOB_STATE_COUNT; state++)
        json_write_integer(json, job_state_names[state], report->by_state[state]);
    json_close_object(json);
    if (report->verb)
        json_write_integer(json, report->verb, report->changed);
    json_close_object(json);
}

static void describe_totals(queue_report *report)
{
    text *out = &report->result.out;
    if (report->verb)
        text_format(out, "%s %lld of ", report->verb, (long long)report->changed);
    text_format(out, "%lld job%s", (long long)report->shown, report->shown == 1 ? "" : "s");
    const char *separator = ": ";
    for (int state = 0; state < JOB_STATE_COUNT && !report->verb; state++) {
        if (report->by_state[state]) {
            text_format(out, "%s%lld %s", separator, (long long)report->by_state[state],
                        job_state_names[state]);
            separator = ", ";
        }
    }
}

ktune_status queue_report_close(queue_report *report, ktune_status status)
{
    if (status && !report->shown) {
        text_free(&report->result.out);
        return status;
    }
    if (report->as_json)
        write_totals(report);
    else
        describe_totals(report);
    ktune_status printed = output_json(&report->result);
    return printed ? printed : status;
}
