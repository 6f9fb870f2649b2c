#include "device/replay/result.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/name.h"
#include "base/number.h"
#include "device/replay/time_unit.h"

enum { NEVER_RUN = TRIAL_STATUS_COUNT };

/* T4's words, Kernel Tuner's and KTT's. */
static const struct {
    const char *word;
    int status;
} outcomes[] = {
    {"correct", TRIAL_OK},
    {"compile", TRIAL_COMPILE},
    {"CompilationFailedConfig", TRIAL_COMPILE},
    {"runtime", TRIAL_CRASH},
    {"RuntimeFailedConfig", TRIAL_CRASH},
    {"ErrorConfig", TRIAL_CRASH},
    {"timeout", TRIAL_TIMEOUT},
    {"correctness", TRIAL_WRONG},
    {"constraints", NEVER_RUN},
    {"InvalidConfig", NEVER_RUN},
    {"Ok", TRIAL_OK},
    {"CompilationFailed", TRIAL_COMPILE},
    {"DeviceLimitsExceeded", TRIAL_RESOURCES},
    {"ComputationFailed", TRIAL_CRASH},
    {"ValidationFailed", TRIAL_WRONG},
};

static bool is_outcome(const cJSON *node, int *status)
{
    for (size_t i = 0; i < COUNT_OF(outcomes) && cJSON_IsString(node); i++) {
        if (strcasecmp(node->valuestring, outcomes[i].word) == 0) {
            *status = outcomes[i].status;
            return true;
        }
    }
    return false;
}

/* Kernel Tuner writes an error's name in place of a time. All such names have the same suffix. */
static bool is_error_name(const cJSON *node, int *status)
{
    return cJSON_IsString(node) && name_ends_with(node->valuestring, "Config") && is_outcome(node, status);
}

static ktune_status read_outcome(const json_document *document, const cJSON *node, int *status)
{
    if (is_outcome(node, status))
        return KTUNE_OK;
    return JSON_FAIL(document, node,
                     "expected a time, or an outcome such as correct, compile, runtime or timeout");
}

double result_mean(const cJSON *runs)
{
    double sum = 0;
    JSON_EACH (item, runs)
        sum += cJSON_IsNumber(item) ? item->valuedouble : NAN;
    return sum / (double)json_count(runs);
}

/* What a kernel's time is called, by preference. The second is KTT's name. */
static const char *const time_names[] = {"time",     "TotalDuration", "runtime",
                                         "duration", "kernel_time",   "execution_time"};

static const char *first_name(const cJSON *named)
{
    return cJSON_GetStringValue(cJSON_IsArray(named) ? json_first(named) : named);
}

const char *result_other_objective(const cJSON *named)
{
    const char *name = first_name(named);
    for (size_t i = 0; name && i < COUNT_OF(time_names); i++)
        if (strcasecmp(name, time_names[i]) == 0)
            return NULL;
    return name;
}

static const cJSON *find_measurement(const cJSON *record, const char *name)
{
    JSON_EACH (item, name ? json_member(record, "measurements") : NULL)
        if (json_string(item, "name") && strcasecmp(json_string(item, "name"), name) == 0)
            return item;
    return NULL;
}

/* The measurement with one of the names of time; else the objective's, if it is in a unit of time. */
static const cJSON *find_time(const cJSON *record)
{
    for (size_t i = 0; i < COUNT_OF(time_names); i++) {
        const cJSON *named = find_measurement(record, time_names[i]);
        const char *unit = json_string(named, "unit");
        /* Only "time" is surely a time whatever its unit, which is then an error. */
        if (named && (i == 0 || !unit || !*unit || time_unit_of(unit) > 0))
            return named;
    }
    const cJSON *objective = find_measurement(record, first_name(json_member(record, "objectives")));
    return time_unit_of(json_string(objective, "unit")) > 0 ? objective : NULL;
}

/* T4 allows a number, a list of numbers, or a string, in which a unit may follow the number. */
static ktune_status read_figure(const json_document *document, const cJSON *figure, recorded_result *result)
{
    const char *written = cJSON_GetStringValue(figure), *rest = written;
    result->time = written                  ? number_parse(written, &rest)
                   : cJSON_IsNumber(figure) ? figure->valuedouble
                                            : result_mean(figure);
    const char *unit = written ? rest + strspn(rest, " ") : "";
    if (cJSON_IsObject(figure) || cJSON_IsBool(figure) || (written && rest == written) ||
        (*unit && !(time_unit_of(unit) > 0)))
        return JSON_FAIL(document, figure, "the time of a correct result must be a number");
    result->unit_ms = *unit ? time_unit_of(unit) : result->unit_ms;
    return KTUNE_OK;
}

/* The measurement of time, else the mean of the run times. The unit that is stated nearest to it counts. */
static ktune_status read_t4_time(const json_document *document, recorded_result *result, int *status)
{
    const cJSON *record = document->root, *times = json_member(record, "times"),
                *runs = json_member(times, "runtimes");
    const cJSON *timed = find_time(record), *figure = json_member(timed, "value");
    JSON_EACH (item, json_member(record, "measurements"))
        if (is_error_name(json_member(item, "value"), status))
            return KTUNE_OK;
    if (!figure && !json_first(runs))
        return JSON_FAIL(document, record,
                         "a correct result needs a measurement named \"time\", or \"runtimes\"");
    const cJSON *objectives = json_member(record, "objectives");
    result->timed = timed;
    if (!timed || timed != find_measurement(record, first_name(objectives)))
        result->objective = result_other_objective(objectives);
    TRY(time_unit_find(document, record, &result->unit_ms));
    TRY(time_unit_find(document, times, &result->unit_ms));
    if (figure || !(result->unit_ms > 0))
        TRY(time_unit_read(document, json_member(timed, "unit"), &result->unit_ms));
    if (figure)
        return read_figure(document, figure, result);
    result->time = result_mean(runs);
    return KTUNE_OK;
}

static ktune_status read_t4_result(json_document *document, recorded_result *result, int *status)
{
    const cJSON *record = document->root, *correctness = json_member(record, "correctness");
    result->tuned = result->configuration = json_member(record, "configuration");
    if (!cJSON_IsObject(result->configuration))
        return JSON_FAIL(document, record, "a result needs a \"configuration\" object");
    if (json_member(record, "invalidity"))
        TRY(read_outcome(document, json_member(record, "invalidity"), status));
    if (*status == TRIAL_OK &&
        (cJSON_IsFalse(correctness) || (cJSON_IsNumber(correctness) && correctness->valuedouble == 0)))
        *status = TRIAL_WRONG;
    return *status == TRIAL_OK ? read_t4_time(document, result, status) : KTUNE_OK;
}

static ktune_status read_cache_result(json_document *document, recorded_result *result, int *status)
{
    const cJSON *record = document->root, *time = json_member(record, "time"),
                *error = json_member(record, "__error__"), *runs = json_member(record, "times");
    result->configuration = record;
    /* Depending on its version, Kernel Tuner puts an error under "__error__" or under the objective. */
    JSON_EACH (item, record)
        if (is_error_name(item, status))
            return KTUNE_OK;
    if (cJSON_IsString(error)) {
        *status = TRIAL_CRASH;
        return KTUNE_OK;
    }
    if (cJSON_IsString(time))
        return name_is_digit(*time->valuestring) ? read_figure(document, time, result)
                                                 : read_outcome(document, time, status);
    if (!time && !json_first(runs))
        return JSON_FAIL(document, record, "a result needs a \"time\"");
    /* Older versions of Kernel Tuner wrote 1e20 for a failure. */
    result->time = !time                                              ? result_mean(runs)
                   : cJSON_IsNumber(time) && time->valuedouble < 1e20 ? time->valuedouble
                                                                      : NAN;
    return KTUNE_OK;
}

/* KTT lists a configuration as names and values, which are turned into T4's object in place. */
static ktune_status read_ktt_result(json_document *document, recorded_result *result, int *status)
{
    cJSON *record = document->root, *pairs = cJSON_GetObjectItemCaseSensitive(record, "Configuration");
    const cJSON *outcome = json_member(record, "Status"), *time = json_member(record, "TotalDuration");
    if (!cJSON_IsArray(pairs) || !outcome || !time)
        return JSON_FAIL(document, record,
                         "a result needs a \"Configuration\" list, a \"Status\" and a \"TotalDuration\"");
    JSON_EACH (pair, pairs)
        if (!json_string(pair, "Name") || !json_member(pair, "Value"))
            return JSON_FAIL(document, pair, "a parameter needs a \"Name\" and a \"Value\"");
    for (size_t left = json_count(pairs); left > 0; left--) {
        cJSON *pair = cJSON_DetachItemFromArray(pairs, 0),
              *item = cJSON_DetachItemFromObjectCaseSensitive(pair, "Value");
        bool added = cJSON_AddItemToObject(pairs, json_string(pair, "Name"), item);
        cJSON_Delete(pair);
        if (!added) {
            cJSON_Delete(item);
            return FAIL_MEMORY();
        }
    }
    pairs->type = cJSON_Object;
    result->tuned = result->configuration = pairs;
    TRY(read_outcome(document, outcome, status));
    return *status == TRIAL_OK ? read_figure(document, time, result) : KTUNE_OK;
}

ktune_status result_read(json_document *document, recording_format format, recorded_result *result)
{
    static ktune_status (*const readers[])(json_document *, recorded_result *,
                                           int *) = {[RECORDING_T4] = read_t4_result,
                                                     [RECORDING_CACHE] = read_cache_result,
                                                     [RECORDING_KTT] = read_ktt_result};
    int status = TRIAL_OK;
    result->document = document;
    result->format = format;
    TRY(readers[format](document, result, &status));
    result->never_run = status == NEVER_RUN;
    if (result->never_run)
        return KTUNE_OK;
    result->status = status == TRIAL_OK && !(result->time > 0 && isfinite(result->time))
                         ? TRIAL_CRASH
                         : (trial_status)status;
    result->time = result->status == TRIAL_OK ? result->time : 0;
    return KTUNE_OK;
}
