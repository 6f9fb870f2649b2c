#include "device/replay/recording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/name.h"
#include "device/replay/stream.h"

typedef struct reading {
    json_stream stream;
    result_visitor visit; /* NULL to read the header alone */
    void *context;
    recording_header *header;
    double result_unit_ms; /* what the results themselves say; 0 until one does */
    cJSON *tuned;          /* a cache's parameters that have several values */
    bool has_results;
} reading;

/* The keys of the outer object. The first three hold the results of T4, of a cache, and of KTT. */
typedef enum section {
    SECTION_T4,
    SECTION_CACHE,
    SECTION_KTT,
    SECTION_METADATA,
    SECTION_KTT_METADATA,
    SECTION_DEVICE,
    SECTION_SIZE_LIST,
    SECTION_NAMED_SIZES,
    SECTION_PARAMETERS,
    SECTION_OBJECTIVE,
    SECTION_OTHER
} section;

static const char *const section_keys[] = {
    "results",      "cache",   "Results",     "metadata",  "Metadata", "device_name",
    "problem_size", "problem", "tune_params", "objective", NULL};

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
        if (strcmp(node->valuestring, outcomes[i].word) == 0) {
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

static ktune_status read_unit(const json_document *document, const cJSON *node, double *milliseconds)
{
    static const struct {
        const char *symbol, *stem;
        double milliseconds;
    } units[] = {{"ms", "mil", 1},
                 {"s", "sec", 1e3},
                 {"us", "micro", 1e-3},
                 {"\xc2\xb5s", "\xce\xbcs", 1e-3},
                 {"ns", "nano", 1e-6}};
    const char *name = cJSON_GetStringValue(node);
    if (!name || !*name)
        return KTUNE_OK;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *milliseconds = units[i].milliseconds;
        if (strcasecmp(name, units[i].symbol) == 0 ||
            strncasecmp(name, units[i].stem, strlen(units[i].stem)) == 0)
            return KTUNE_OK;
    }
    return JSON_FAIL(document, node,
                     "unknown unit of time '%s'; use seconds, milliseconds, microseconds or nanoseconds",
                     name);
}

static double mean(const cJSON *runs)
{
    double sum = 0;
    JSON_EACH (item, runs)
        sum += cJSON_IsNumber(item) ? item->valuedouble : NAN;
    return sum / (double)json_count(runs);
}

/* `named` is a name or a list of them. */
static void note_objective(recording_header *header, const cJSON *named)
{
    const char *name = cJSON_GetStringValue(cJSON_IsArray(named) ? json_first(named) : named);
    if (name && strcasecmp(name, "time") != 0)
        snprintf(header->objective, sizeof header->objective, "%s", name);
}

/* The measurement named "time", else the mean of the run times. */
static ktune_status read_t4_time(reading *state, const cJSON *record, double *time, int *status)
{
    const json_document *document = &state->stream.document;
    const cJSON *timed = NULL, *runs = json_member(json_member(record, "times"), "runtimes");
    JSON_EACH (item, json_member(record, "measurements")) {
        const char *name = json_string(item, "name");
        if (is_error_name(json_member(item, "value"), status))
            return KTUNE_OK;
        if (!timed && name && strcasecmp(name, "time") == 0 && json_member(item, "value"))
            timed = item;
    }
    if (!timed && !json_first(runs))
        return JSON_FAIL(document, record,
                         "a correct result needs a measurement named \"time\", or \"runtimes\"");
    if (!timed) {
        *time = mean(runs);
        return KTUNE_OK;
    }
    const cJSON *figure = json_member(timed, "value");
    double unit = 0;
    TRY(read_unit(document, json_member(timed, "unit"), &unit));
    state->result_unit_ms = state->result_unit_ms > 0 ? state->result_unit_ms : unit;
    if (cJSON_IsString(figure) || cJSON_IsObject(figure) || cJSON_IsBool(figure))
        return JSON_FAIL(document, figure, "the time of a correct result must be a number");
    *time = cJSON_IsNumber(figure) ? figure->valuedouble : mean(figure);
    *time *= unit > 0 ? unit / state->result_unit_ms : 1;
    return KTUNE_OK;
}

static ktune_status read_t4_result(reading *state, recorded_result *result, int *status)
{
    const cJSON *record = result->document->root, *correctness = json_member(record, "correctness");
    result->tuned = result->configuration = json_member(record, "configuration");
    if (!cJSON_IsObject(result->configuration))
        return JSON_FAIL(result->document, record, "a result needs a \"configuration\" object");
    note_objective(state->header, json_member(record, "objectives"));
    if (json_member(record, "invalidity"))
        TRY(read_outcome(result->document, json_member(record, "invalidity"), status));
    if (*status == TRIAL_OK &&
        (cJSON_IsFalse(correctness) || (cJSON_IsNumber(correctness) && correctness->valuedouble == 0)))
        *status = TRIAL_WRONG;
    return *status == TRIAL_OK ? read_t4_time(state, record, &result->time, status) : KTUNE_OK;
}

static ktune_status read_cache_result(reading *state, recorded_result *result, int *status)
{
    const cJSON *record = result->document->root, *time = json_member(record, "time"),
                *error = json_member(record, "__error__"), *runs = json_member(record, "times");
    result->configuration = record;
    result->tuned = state->tuned;
    /* Depending on its version, Kernel Tuner puts an error under "__error__" or under the objective. */
    JSON_EACH (item, record)
        if (is_error_name(item, status))
            return KTUNE_OK;
    if (cJSON_IsString(error)) {
        *status = TRIAL_CRASH;
        return KTUNE_OK;
    }
    if (cJSON_IsString(time))
        return read_outcome(result->document, time, status);
    if (!time && !json_first(runs))
        return JSON_FAIL(result->document, record, "a result needs a \"time\"");
    /* Older versions of Kernel Tuner wrote 1e20 for a failure. */
    result->time = !time                                              ? mean(runs)
                   : cJSON_IsNumber(time) && time->valuedouble < 1e20 ? time->valuedouble
                                                                      : NAN;
    return KTUNE_OK;
}

/* KTT lists a configuration as names and values, which are turned into T4's object in place. */
static ktune_status read_ktt_result(reading *state, recorded_result *result, int *status)
{
    cJSON *record = state->stream.document.root,
          *pairs = cJSON_GetObjectItemCaseSensitive(record, "Configuration");
    const cJSON *outcome = json_member(record, "Status"), *time = json_member(record, "TotalDuration");
    if (!cJSON_IsArray(pairs) || !outcome || !cJSON_IsNumber(time))
        return JSON_FAIL(result->document, record,
                         "a result needs a \"Configuration\" list, a \"Status\" and a \"TotalDuration\"");
    JSON_EACH (pair, pairs)
        if (!json_string(pair, "Name") || !json_member(pair, "Value"))
            return JSON_FAIL(result->document, pair, "a parameter needs a \"Name\" and a \"Value\"");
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
    result->time = time->valuedouble;
    return read_outcome(result->document, outcome, status);
}

static ktune_status read_result(reading *state, section format)
{
    static ktune_status (*const readers[])(reading *, recorded_result *, int *) = {
        [SECTION_T4] = read_t4_result, [SECTION_CACHE] = read_cache_result, [SECTION_KTT] = read_ktt_result};
    recorded_result result = {.document = &state->stream.document};
    int status = TRIAL_OK;
    TRY(readers[format](state, &result, &status));
    state->header->skipped += status == NEVER_RUN;
    if (status == NEVER_RUN)
        return KTUNE_OK;
    result.status = status == TRIAL_OK && !(result.time > 0 && isfinite(result.time)) ? TRIAL_CRASH
                                                                                      : (trial_status)status;
    result.time = result.status == TRIAL_OK ? result.time : 0;
    return state->visit(state->context, &result);
}

/* An interrupted tuner leaves its JSON unclosed, so the end of the file also ends the results. */
static ktune_status read_results(reading *state, section format)
{
    json_stream *stream = &state->stream;
    bool listed = format != SECTION_CACHE;
    state->has_results = true;
    if (!json_stream_accept(stream, listed ? '[' : '{'))
        return json_stream_fail(stream,
                                listed ? "the results must be a list" : "\"cache\" must be an object");
    json_stream_accept(stream, ','); /* which Kernel Tuner leaves when it resumes an empty cache */
    for (bool whole = true; json_stream_peek(stream) && !json_stream_accept(stream, listed ? ']' : '}');) {
        if (!listed)
            TRY(json_stream_value(stream, false, &whole));
        if (!listed && !json_stream_accept(stream, ':') && json_stream_peek(stream))
            return json_stream_fail(stream, "expected ':' after the key");
        if (json_stream_peek(stream) && json_stream_peek(stream) != '{')
            return json_stream_fail(stream, "expected a result, {...}");
        TRY(json_stream_value(stream, state->visit != NULL, &whole));
        state->header->cut_short = !whole;
        if (whole && state->visit)
            TRY(read_result(state, format));
        json_stream_accept(stream, ',');
    }
    return stream->status;
}

/* A number or a list of numbers; or an object of numbers, which takes precedence. Expressions are skipped. */
static void read_sizes(const json_document *document, const cJSON *node, recorded_sizes *result)
{
    recorded_sizes sizes = {.named = cJSON_IsObject(node)};
    sizes.count = json_integer(document, node, &sizes.values[0]);
    JSON_EACH (item, node) {
        if (sizes.count == KTUNE_MAX_SIZES || !json_integer(document, item, &sizes.values[sizes.count]))
            return;
        snprintf(sizes.names[sizes.count++], RECORDED_NAME_CAPACITY, "%s", sizes.named ? item->string : "");
    }
    if (!result->named)
        *result = sizes;
}

static ktune_status read_metadata(reading *state, const cJSON *metadata)
{
    const json_document *document = &state->stream.document;
    device_properties *device = &state->header->device;
    const cJSON *environment = json_member(metadata, "environment");
    const char *names[] = {json_string(metadata, "device"), json_string(metadata, "Device"),
                           json_string(metadata, "device_name"), json_string(environment, "device_name"),
                           json_string(json_member(environment, "device_query"), "name")};
    for (size_t i = 0; i < COUNT_OF(names) && !*device->name; i++)
        property_set_text(device->name, names[i] ? names[i] : "");
    if (json_member(metadata, "problem"))
        read_sizes(document, json_member(metadata, "problem"), &state->header->sizes);
    TRY(read_unit(document, json_member(metadata, "TimeUnit"), &state->header->unit_ms));
    return read_unit(document, json_member(metadata, "timeunit"), &state->header->unit_ms);
}

static ktune_status read_parameters(reading *state, const cJSON *parameters)
{
    cJSON_Delete(state->tuned);
    if (!(state->tuned = cJSON_CreateObject()))
        return FAIL_MEMORY();
    JSON_EACH (values, cJSON_IsObject(parameters) ? parameters : NULL)
        if (json_count(values) > 1 && !cJSON_AddNullToObject(state->tuned, values->string))
            return FAIL_MEMORY();
    return KTUNE_OK;
}

static ktune_status read_member(reading *state, section key)
{
    json_stream *stream = &state->stream;
    if (key <= SECTION_KTT)
        return read_results(state, key);
    bool whole = true;
    TRY(json_stream_value(stream, key != SECTION_OTHER, &whole));
    const cJSON *root = stream->document.root;
    if (!root)
        return KTUNE_OK;
    if (key == SECTION_METADATA || key == SECTION_KTT_METADATA)
        return read_metadata(state, root);
    if (key == SECTION_PARAMETERS)
        return read_parameters(state, root);
    if (key == SECTION_DEVICE && cJSON_IsString(root))
        property_set_text(state->header->device.name, root->valuestring);
    if (key == SECTION_SIZE_LIST || key == SECTION_NAMED_SIZES)
        read_sizes(&stream->document, root, &state->header->sizes);
    if (key == SECTION_OBJECTIVE)
        note_objective(state->header, root);
    return KTUNE_OK;
}

static ktune_status read_members(reading *state)
{
    json_stream *stream = &state->stream;
    if (!json_stream_accept(stream, '{'))
        return json_stream_fail(stream, "expected a T4 file or a Kernel Tuner cache, which start with '{'");
    for (bool has_sizes = false; json_stream_peek(stream) == '"';) {
        bool whole = true;
        int key = SECTION_OTHER;
        TRY(json_stream_value(stream, true, &whole));
        if (state->has_results && !json_stream_peek(stream))
            break;
        if (!whole || !json_stream_accept(stream, ':'))
            return json_stream_fail(stream, "expected a key and ':'");
        name_find(stream->document.root->valuestring, section_keys, &key);
        if (!state->visit && key == SECTION_CACHE && has_sizes && *state->header->device.name)
            return KTUNE_OK;
        TRY(read_member(state, (section)key));
        if (!state->visit && (key == SECTION_METADATA || key == SECTION_KTT_METADATA))
            return KTUNE_OK;
        has_sizes |= key == SECTION_SIZE_LIST;
        json_stream_accept(stream, ',');
    }
    json_stream_accept(stream, '}');
    if (json_stream_peek(stream) || stream->status)
        return json_stream_fail(stream, "unexpected text; expected a key in double quotes, or the end");
    if (!state->has_results)
        return FAIL(KTUNE_INVALID_INPUT, "%s has neither \"results\" (T4) nor \"cache\" (Kernel Tuner)",
                    stream->path);
    return KTUNE_OK;
}

ktune_status recording_read(const char *path, result_visitor visit, void *context, recording_header *header)
{
    *header = (recording_header){.device.backend = "replay", .unit_ms = 1};
    reading *state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY();
    state->visit = visit;
    state->context = context;
    state->header = header;
    ktune_status status = json_stream_open(&state->stream, path);
    if (status)
        goto done;
    status = read_members(state);
done:
    if (state->result_unit_ms > 0)
        header->unit_ms = state->result_unit_ms;
    if (!*header->device.name) {
        property_set_text(header->device.name, file_base_name(path));
        header->device.name[strcspn(header->device.name, ".")] = '\0';
    }
    json_stream_close(&state->stream);
    cJSON_Delete(state->tuned);
    free(state);
    return status;
}

ktune_status recording_describe(const char *path, device_properties *device, recorded_sizes *sizes)
{
    recording_header header;
    ktune_status status = recording_read(path, NULL, NULL, &header);
    *device = header.device;
    *sizes = header.sizes;
    return status;
}
