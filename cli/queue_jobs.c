/* `queue list`, `queue cancel` and `queue retry`, which pick jobs in the same way. */
#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/queue_report.h"

typedef ARRAY(job_filter) filter_list;

static ktune_status read_states(options *given, uint32_t *states)
{
    if (!given->counts[FLAG_STATE])
        return KTUNE_OK;
    const char **names = options_split(&given->memory, option_text(given, FLAG_STATE));
    if (!names)
        return KTUNE_NO_MEMORY;
    *states = 0;
    do {
        int state = 0;
        TRY(name_choose(*names ? *names : "", job_state_names, "state", KTUNE_INVALID_ARGUMENT, &state));
        *states |= 1U << state;
    } while (*++names);
    return KTUNE_OK;
}

static ktune_status read_ids(options *given, uint32_t states, filter_list *filters)
{
    if (!given->operand)
        return ARRAY_PUSH(filters, (job_filter){1, INT64_MAX, states});
    char *rest = arena_string(&given->memory, given->operand);
    for (char *last; (last = strsep(&rest, ","));) {
        job_filter range = {.states = states};
        const char *first = strsep(&last, "-");
        if (!number_parse_integer(first, &range.first) ||
            !number_parse_integer(last ? last : first, &range.last) || range.first > range.last)
            return FAIL(KTUNE_INVALID_ARGUMENT, "jobs are given by their ids, as in 7 or 3,10-20, not '%s'",
                        given->operand);
        TRY(ARRAY_PUSH(filters, range));
    }
    return filters->count ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status apply(queue *jobs, queue_action action, const filter_list *filters, bool by_id,
                          queue_report *report)
{
    text missing = {0};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < filters->count && !status; i++) {
        job_filter range = filters->items[i];
        int64_t before = report->shown;
        status = action(jobs, range, &report->visitor);
        if (by_id && report->shown == before)
            text_format(&missing, range.first == range.last ? "%s%lld" : "%s%lld-%lld",
                        missing.length ? ", " : "", (long long)range.first, (long long)range.last);
    }
    if (!status && missing.length)
        status = FAIL(KTUNE_NOT_FOUND, "there is no job %s", missing.data);
    text_free(&missing);
    return status;
}

static ktune_status act_on_jobs(options *given, queue_action action, const char *verb)
{
    if (verb && !given->operand && !given->counts[FLAG_STATE])
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "say which jobs: by their ids, as in 7 or 3,10-20, or with --state, as in --state parked");
    uint32_t states = ANY_JOB_STATE;
    filter_list filters = {0};
    queue *jobs = NULL;
    queue_report report;
    queue_report_open(&report, given, verb);
    ktune_status status = read_states(given, &states);
    if (status)
        goto done;
    status = read_ids(given, states, &filters);
    if (status)
        goto done;
    status = queue_open(option_text(given, FLAG_REMOTE), &jobs);
    if (status)
        goto done;
    status = apply(jobs, action, &filters, given->operand && states == ANY_JOB_STATE, &report);
done:
    queue_close(jobs);
    free(filters.items);
    return queue_report_close(&report, status);
}

ktune_status command_queue_list(options *given)
{
    return act_on_jobs(given, queue_list, NULL);
}

ktune_status command_queue_cancel(options *given)
{
    return act_on_jobs(given, queue_cancel, "cancelled");
}

ktune_status command_queue_retry(options *given)
{
    return act_on_jobs(given, queue_retry, "retried");
}
