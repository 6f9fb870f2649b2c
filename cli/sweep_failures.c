#include "cli/sweep_failures.h"

#include <stdlib.h>
#include <string.h>

#include "cli/messages.h"
#include "device/diagnostic.h"
#include "tuner/report/causes.h"

enum { CAUSES_PER_STATUS = 3 };

typedef struct counted_cause {
    hash key;
    const ktune_trial *example; /* the first */
    size_t first_trial, count;
} counted_cause;

typedef ARRAY(counted_cause) counted_causes;

void sweep_failures_describe(const ktune_trial *failed, bool whole, text *out)
{
    diagnostic cause = diagnostic_first_error(failed->message);
    text_format(out, "%s: %s: %.*s\n", ktune_trial_status_name(failed->status), failed->config_text,
                cause.length, cause.line);
    if (!whole || strlen(failed->message) <= (size_t)cause.length + 1)
        return;
    for (const char *line = failed->message; *line;) {
        size_t length = strcspn(line, "\n");
        text_format(out, "    %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static ktune_status count_causes(const ktune_tune_result *result, keyset *keys, counted_causes *causes)
{
    for (size_t i = 0; i < result->trial_count; i++) {
        const ktune_trial *tried = result->trials[i];
        if (tried->status == KTUNE_TRIAL_OK)
            continue;
        hash key = cause_key((trial_status)tried->status, tried->message);
        uint32_t number = 0;
        TRY(keyset_add(keys, &key, &number));
        if (number >= causes->count)
            TRY(ARRAY_PUSH(causes, (counted_cause){key, tried, i, 1}));
        else
            causes->items[number].count++;
    }
    return KTUNE_OK;
}

static int commonest_first(const void *left, const void *right)
{
    const counted_cause *a = left, *b = right;
    if (a->count != b->count)
        return THREE_WAY(b->count, a->count);
    if (a->example->status != b->example->status)
        return THREE_WAY(a->example->status, b->example->status);
    return THREE_WAY(a->first_trial, b->first_trial);
}

static void describe_tally(const size_t counts[TRIAL_STATUS_COUNT], const char *remark, text *out)
{
    size_t start = out->length;
    for (int status = 0; status < TRIAL_STATUS_COUNT; status++)
        if (counts[status])
            text_format(out, "%s%zu x %s", out->length == start ? "  " : ", ", counts[status],
                        ktune_trial_status_name((ktune_trial_status)status));
    if (out->length > start)
        text_format(out, ": %s\n", remark);
}

static void describe_causes(const counted_causes *causes, bool verbose, text *out)
{
    size_t named[TRIAL_STATUS_COUNT] = {0}, repeated[TRIAL_STATUS_COUNT] = {0},
           rare[TRIAL_STATUS_COUNT] = {0};
    for (size_t i = 0; i < causes->count; i++) {
        const counted_cause *cause = &causes->items[i];
        ktune_trial_status status = cause->example->status;
        if (!verbose && named[status]++ >= CAUSES_PER_STATUS) {
            rare[status] += cause->count;
        } else if (!verbose && !messages_is_new(cause->key)) {
            repeated[status] += cause->count;
        } else {
            text_format(out, "  %zu x ", cause->count);
            sweep_failures_describe(cause->example, false, out);
        }
    }
    describe_tally(repeated, "causes shown above", out);
    describe_tally(rare, "other causes, which `ktune report` lists", out);
}

void sweep_failures_summarise(const ktune_tune_result *result, bool verbose, text *out)
{
    keyset keys = {.width = HASH_WORDS};
    counted_causes causes = {0};
    out->failed |= count_causes(result, &keys, &causes) != KTUNE_OK;
    if (causes.count) {
        qsort(causes.items, causes.count, sizeof *causes.items, commonest_first);
        describe_causes(&causes, verbose, out);
    } else if (result->first_failure && (verbose || !result->best)) {
        text_add(out, "  the first stored failure is ");
        sweep_failures_describe(result->first_failure, verbose, out);
        if (result->first_failure->status == KTUNE_TRIAL_WRONG && !result->best)
            text_add(out, "  if that verdict is mistaken, withdraw it with `ktune db prune --kernel NAME "
                          "--status wrong`\n");
    }
    keyset_free(&keys);
    free(causes.items);
}
