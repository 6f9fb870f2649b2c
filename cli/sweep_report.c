#include "cli/sweep_report.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/output.h"
#include "cli/sweep_failures.h"
#include "solver/value_json.h"
#include "tuner/client/public_kernel.h"

enum { VALUES_SHOWN = 8, EXCLUSIONS_SHOWN = 12 };

static const char CRASH_HINT[] =
    "  a kernel that crashes often reaches past a buffer: check each \"count\" and the \"grid\"\n";

static const struct {
    const char *name, *reason;
} endings[] = {
    [KTUNE_END_EXHAUSTED] = {"exhausted", "there are no more"},
    [KTUNE_END_EVALUATIONS] = {"evaluations", "that is the limit"},
    [KTUNE_END_TIME] = {"time", "time is up"},
    [KTUNE_END_CONVERGED] = {"converged", "more are unlikely to pay"},
    [KTUNE_END_CUT_SHORT] = {"cut short", "the sweep was cut short"},
    [KTUNE_END_FINAL_ONLY] = {"final", "only the final round was due"},
};

static value own_value(const ktune_value *item)
{
    if (item->kind == KTUNE_VALUE_STRING)
        return value_string(item->string);
    if (item->kind == KTUNE_VALUE_REAL)
        return value_real(item->real);
    return item->kind == KTUNE_VALUE_BOOLEAN ? value_boolean(item->integer) : value_integer(item->integer);
}

static bool is_by_device(const ktune_conflict *found)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->constraints[i].source == KTUNE_CONSTRAINT_DEVICE)
            return true;
    return false;
}

bool sweep_is_worth_showing(const ktune_tune_result *result)
{
    return result->trial_count || result->status == KTUNE_OK || result->status == KTUNE_NO_CONFIGURATION ||
           result->status == KTUNE_INTERRUPTED;
}

/* ---- JSON ---- */

static void write_names(json_writer *json, const ktune_conflict *found)
{
    json_open_list(json, "conflict");
    for (size_t i = 0; i < found->count; i++)
        json_write_string(json, NULL, public_constraint_name(&found->constraints[i]));
    json_close_list(json);
}

static void write_space(json_writer *json, const ktune_space *valid)
{
    json_write_count(json, "valid", valid->valid);
    json_write_boolean(json, "exact", valid->count_kind == KTUNE_COUNT_EXACT);
    write_names(json, &valid->conflict);
    json_open_list(json, "excluded");
    for (size_t i = 0; i < valid->exclusion_count; i++) {
        const ktune_exclusion *excluded = &valid->exclusions[i];
        json_open_object(json, NULL);
        json_write_string(json, "parameter", excluded->values[0].name);
        json_open_list(json, "values");
        for (size_t k = 0; k < excluded->value_count; k++)
            value_write_json(json, NULL, own_value(&excluded->values[k]));
        json_close_list(json);
        write_names(json, &excluded->reason);
        json_write_boolean(json, "by_device", is_by_device(&excluded->reason));
        json_close_object(json);
    }
    json_close_list(json);
}

static void write_values(json_writer *json, const ktune_trial *tried)
{
    json_open_object(json, "config");
    for (size_t i = 0; i < tried->parameter_count; i++)
        value_write_json(json, tried->config[i].name, own_value(&tried->config[i]));
    json_close_object(json);
}

/* Those that are known, of the energy, the error and the template's metrics. */
static bool next_metric(const ktune_trial *tried, size_t *index, const char **name, double *figure)
{
    *index = MAXIMUM(*index, METRIC_COLUMN_COUNT);
    while ((*name = ktune_trial_metric_name(tried, (*index)++)))
        if (!ktune_trial_metric(tried, *name, figure) && !isnan(*figure))
            return true;
    return false;
}

static void write_metrics(json_writer *json, const ktune_trial *tried)
{
    const char *name = NULL;
    double figure = 0;
    json_open_object(json, "metrics");
    for (size_t i = 0; next_metric(tried, &i, &name, &figure);)
        json_write_real(json, name, figure);
    json_close_object(json);
}

static void write_timed(json_writer *json, const char *key, const ktune_trial *timed)
{
    double work = 0;
    if (!timed) {
        json_write_string(json, key, NULL);
        return;
    }
    json->out.failed |= ktune_trial_metric(timed, "work", &work) != KTUNE_OK;
    json_open_object(json, key);
    write_values(json, timed);
    json_write_real(json, "time_ms", timed->time_ms);
    json_open_list(json, "interval_ms");
    json_write_real(json, NULL, timed->low_ms);
    json_write_real(json, NULL, timed->high_ms);
    json_close_list(json);
    json_write_integer(json, "samples", timed->samples);
    json_write_real(json, "work", work);
    write_metrics(json, timed);
    json_close_object(json);
}

static void write_trials(json_writer *json, const ktune_tune_result *result)
{
    json_open_list(json, "trials");
    for (size_t i = 0; i < result->trial_count; i++) {
        const ktune_trial *next = result->trials[i];
        json_open_object(json, NULL);
        write_values(json, next);
        json_write_string(json, "status", ktune_trial_status_name(next->status));
        json_write_real(json, "time_ms", next->status == KTUNE_TRIAL_OK ? next->time_ms : NAN);
        json_write_real(json, "choice_ms", next->choice_ms);
        write_metrics(json, next);
        if (next->status != KTUNE_TRIAL_OK)
            json_write_string(json, "message", next->message);
        json_close_object(json);
    }
    json_close_list(json);
}

static double busy_share(const ktune_tune_result *result)
{
    return result->seconds > 0 ? fmin(result->time_spent.device_busy / result->seconds, 1) : 0;
}

static void write_time_spent(json_writer *json, const ktune_tune_result *result)
{
    const ktune_time_spent *spent = &result->time_spent;
    json_open_object(json, "time_spent");
    json_write_real(json, "compile", spent->compile);
    json_write_real(json, "verify", spent->verify);
    json_write_real(json, "time", spent->time);
    json_write_real(json, "search", spent->search);
    json_write_real(json, "waiting", spent->waiting);
    json_close_object(json);
    json_write_real(json, "device_busy", busy_share(result));
    json_write_integer(json, "compiled", (int64_t)result->compiled);
    json_write_integer(json, "cached", (int64_t)result->cached);
    json_write_integer(json, "duplicates", (int64_t)result->duplicates);
}

void sweep_report_json(const bound_kernel *kernel, const ktune_tune_result *result, const char *error,
                       json_writer *json)
{
    kernel_instance instance;
    json->out.failed |=
        instance_open(&instance, kernel, kernel->constraints, result->sizes, ALL_SIZES) != KTUNE_OK;
    json_open_object(json, NULL);
    write_subject(json, &instance);
    instance_close(&instance);
    write_space(json, &result->space);
    write_timed(json, "best", result->best);
    write_timed(json, "default", result->default_config);
    json_write_real(json, "speedup", result->speedup > 0 ? result->speedup : NAN);
    json_write_integer(json, "evaluations", (int64_t)result->trial_count);
    json_write_integer(json, "reused", (int64_t)result->reused);
    json_write_integer(json, "finalists", (int64_t)result->finalists);
    json_write_integer(json, "retimed", (int64_t)result->retimed);
    json_write_boolean(json, "partial", result->partial);
    json_write_string(json, "ended", endings[result->ended].name);
    json_write_string(json, "error", error);
    json_write_real(json, "seconds", result->seconds);
    write_time_spent(json, result);
    write_trials(json, result);
    json_close_object(json);
}

/* ---- Text ---- */

static void describe_tuned(const bound_kernel *kernel, const ktune_tune_result *result, text *out)
{
    kernel_instance instance;
    out->failed |=
        instance_open(&instance, kernel, kernel->constraints, result->sizes, ALL_SIZES) != KTUNE_OK;
    describe_subject(&instance, out);
    instance_close(&instance);
}

static void describe_constraints(const ktune_conflict *found, text *out)
{
    for (const ktune_constraint *rule = found->constraints; rule < found->constraints + found->count; rule++)
        text_format(out, "  %s%s%s\n", public_constraint_name(rule), *rule->condition ? ": " : "",
                    rule->condition);
}

static void describe_exclusions(const ktune_space *valid, text *out)
{
    size_t shown = 0;
    for (size_t i = 0; i < valid->exclusion_count; i++) {
        const ktune_exclusion *excluded = &valid->exclusions[i];
        if (!is_by_device(&excluded->reason) || shown++ >= EXCLUSIONS_SHOWN)
            continue;
        text_format(out, "the device rules out %s = ", excluded->values[0].name);
        for (size_t k = 0; k < MINIMUM(excluded->value_count, VALUES_SHOWN); k++) {
            text_add(out, k ? ", " : "");
            value_print(own_value(&excluded->values[k]), out);
        }
        text_add(out, excluded->value_count > VALUES_SHOWN ? ", ...:\n" : ":\n");
        describe_constraints(&excluded->reason, out);
    }
    if (shown > EXCLUSIONS_SHOWN || (shown && !valid->exclusions_complete))
        text_add(out, "`ktune explain` lists the other values that are ruled out\n");
}

void sweep_report_start(const bound_kernel *kernel, const ktune_tune_result *result, bool verbose, text *out)
{
    static const char *const qualifiers[] = {
        [KTUNE_COUNT_EXACT] = "", [KTUNE_COUNT_ESTIMATE] = "about ", [KTUNE_COUNT_AT_LEAST] = "at least "};
    const ktune_space *valid = &result->space;
    describe_tuned(kernel, result, out);
    text_format(out, ": %s%s of %s configurations are valid", qualifiers[valid->count_kind],
                number_grouped(valid->valid).text, number_grouped(valid->combinations).text);
    if (result->shard_count)
        text_format(out, "; this is part %u/%u of them", result->shard_index, result->shard_count);
    text_format(out, result->reused ? "; known already: %zu\n" : "\n", result->reused);
    if (verbose)
        describe_exclusions(valid, out);
}

static bool has_crash(const ktune_tune_result *result)
{
    for (size_t i = 0; i < result->trial_count; i++)
        if (result->trials[i]->status == KTUNE_TRIAL_CRASH)
            return true;
    return false;
}

static void describe_best(const ktune_tune_result *result, text *out)
{
    const ktune_trial *best = result->best;
    text_format(out, "  %s: %s\n  time: %s", result->partial ? "best so far" : "winner", best->config_text,
                number_duration(best->time_ms).text);
    if (best->samples > 1)
        text_format(out, " (%s to %s, %lld samples)", number_duration(best->low_ms).text,
                    number_duration(best->high_ms).text, (long long)best->samples);
    if (result->default_config && strcmp(result->default_config->config_text, best->config_text) == 0)
        text_add(out, "; this is the default");
    else if (result->default_config)
        text_format(out, ", %.2f times as fast as the default", result->speedup);
    else if (!result->partial)
        text_add(out, "; the default failed or was not run");
    text_add(out, "\n");
    const char *name = NULL;
    double figure = 0;
    for (size_t i = 0; next_metric(best, &i, &name, &figure);)
        text_format(out, "  %s: %s\n", name, number_rounded(figure, 4).text);
}

static void describe_time_spent(const ktune_tune_result *result, bool verbose, text *out)
{
    const ktune_time_spent *spent = &result->time_spent;
    double percent = 100 / result->seconds;
    text_format(out,
                "  took %s: compile %.0f%%, verify %.0f%%, time %.0f%%, search %.0f%%, waiting %.0f%%; the "
                "device was busy for %.0f%%\n",
                number_duration(1000 * result->seconds).text, percent * spent->compile,
                percent * spent->verify, percent * spent->time, percent * spent->search,
                percent * spent->waiting, 100 * busy_share(result));
    if (verbose)
        text_format(out, "  stages compiled: %zu; found in the cache: %zu\n", result->compiled,
                    result->cached);
}

void sweep_report_text(const bound_kernel *kernel, const ktune_tune_result *result, bool verbose, text *out)
{
    describe_tuned(kernel, result, out);
    if (result->space.conflict.count) {
        text_add(out, ": these constraints cannot hold together:\n");
        describe_constraints(&result->space.conflict, out);
        return;
    }
    text_add(out, "\n");
    if (result->best)
        describe_best(result, out);
    text_format(out, "  %zu configuration%s measured and %zu reused; %s\n", result->trial_count,
                result->trial_count == 1 ? "" : "s", result->reused, endings[result->ended].reason);
    if (result->duplicates)
        text_format(out, "  %zu of them had the same code and launch as another, and got its result\n",
                    result->duplicates);
    if (result->trial_count && kernel->device.kind == DEVICE_PRESENT)
        describe_time_spent(result, verbose, out);
    sweep_failures_summarise(result, verbose, out);
    if (kernel->device.kind == DEVICE_PRESENT && has_crash(result) &&
        messages_is_new(hash_of_string(CRASH_HINT)))
        text_add(out, CRASH_HINT);
    if (verbose && result->retimed)
        text_format(out, "  %zu timed again, to compare this host with others\n", result->retimed);
}
