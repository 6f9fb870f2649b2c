#include "planner/device/replay/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/name.h"
#include "planner/device/replay/stream.h"

typedef struct reading {
    json_stream stream;
    result_visitor visit; /* NULL to read the header alone */
    void *context;
    recording_header *header;
    double result_unit_ms; /* what the results themselves say; 0 until one does */
    bool has_results;
} reading;

enum { NEVER_RUN = TRIAL_STATUS_COUNT };

/* T4's words, and Kernel Tuner's. */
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
};

static ktune_status read_outcome(const json_document *document, const cJSON *node, int *status)
{
    for (size_t i = 0; i < COUNT_OF(outcomes) && cJSON_IsString(node); i++) {
        *status = outcomes[i].status;
        if (strcmp(node->valuestring, outcomes[i].word) == 0)
            return KTUNE_OK;
    }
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

/* The measurement named "time", else the mean of the run times. */
static ktune_status read_t4_time(reading *state, const cJSON *record, double *time)
{
    const json_document *document = &state->stream.document;
    JSON_EACH (item, json_member(record, "measurements")) {
        const char *name = json_string(item, "name");
        const cJSON *figure = json_member(item, "value");
        if (!name || strcasecmp(name, "time") != 0 || !figure)
            continue;
        double unit = 0;
        TRY(read_unit(document, json_member(item, "unit"), &unit));
        state->result_unit_ms = state->result_unit_ms > 0 ? state->result_unit_ms : unit;
        *time = cJSON_IsNumber(figure) ? figure->valuedouble * (unit > 0 ? unit / state->result_unit_ms : 1)
                                       : NAN;
        return cJSON_IsNumber(figure) || cJSON_IsNull(figure)
                   ? KTUNE_OK
                   : JSON_FAIL(document, figure, "the time of a correct result must be a number");
    }
    const cJSON *runs = json_member(json_member(record, "times"), "runtimes");
    if (!json_first(runs))
        return JSON_FAIL(document, record,
                         "a correct result needs a measurement named \"time\", or \"runtimes\"");
    *time = 0;
    JSON_EACH (item, runs)
        *time += cJSON_IsNumber(item) ? item->valuedouble : NAN;
    *time /= (double)json_count(runs);
    return KTUNE_OK;
}

static ktune_status read_t4_result(reading *state, recorded_result *result, int *status)
{
    const cJSON *record = result->document->root, *correctness = json_member(record, "correctness");
    result->configuration = json_member(record, "configuration");
    if (!cJSON_IsObject(result->configuration))
        return JSON_FAIL(result->document, record, "a result needs a \"configuration\" object");
    if (json_member(record, "invalidity"))
        TRY(read_outcome(result->document, json_member(record, "invalidity"), status));
    if (*status == TRIAL_OK &&
        (cJSON_IsFalse(correctness) || (cJSON_IsNumber(correctness) && correctness->valuedouble == 0)))
        *status = TRIAL_WRONG;
    return *status == TRIAL_OK ? read_t4_time(state, record, &result->time) : KTUNE_OK;
}

static ktune_status read_cache_result(recorded_result *result, int *status)
{
    const cJSON *record = result->document->root, *time = json_member(record, "time"),
                *error = json_member(record, "__error__");
    result->configuration = record;
    if (cJSON_IsString(error) || cJSON_IsString(time))
        return read_outcome(result->document, cJSON_IsString(error) ? error : time, status);
    if (!time)
        return JSON_FAIL(result->document, record, "a result needs a \"time\"");
    /* Older versions of Kernel Tuner wrote 1e20 for a failure. */
    result->time = cJSON_IsNumber(time) && time->valuedouble < 1e20 ? time->valuedouble : NAN;
    return KTUNE_OK;
}

static ktune_status read_result(reading *state, bool t4)
{
    recorded_result result = {.document = &state->stream.document};
    int status = TRIAL_OK;
    TRY(t4 ? read_t4_result(state, &result, &status) : read_cache_result(&result, &status));
    state->header->skipped += status == NEVER_RUN;
    if (status == NEVER_RUN)
        return KTUNE_OK;
    result.status = status == TRIAL_OK && !(result.time > 0 && isfinite(result.time)) ? TRIAL_CRASH
                                                                                      : (trial_status)status;
    result.time = result.status == TRIAL_OK ? result.time : 0;
    return state->visit(state->context, &result);
}

/* An interrupted tuner leaves its file open, so the end of the file ends the results too. */
static ktune_status read_results(reading *state, bool t4)
{
    json_stream *stream = &state->stream;
    state->has_results = true;
    if (!json_stream_accept(stream, t4 ? '[' : '{'))
        return json_stream_fail(stream, t4 ? "\"results\" must be a list" : "\"cache\" must be an object");
    for (bool whole = true; json_stream_peek(stream) && !json_stream_accept(stream, t4 ? ']' : '}');) {
        if (!t4)
            TRY(json_stream_value(stream, false, &whole));
        if (!t4 && !json_stream_accept(stream, ':') && json_stream_peek(stream))
            return json_stream_fail(stream, "expected ':' after the key");
        if (json_stream_peek(stream) && json_stream_peek(stream) != '{')
            return json_stream_fail(stream, "expected a result, {...}");
        TRY(json_stream_value(stream, state->visit != NULL, &whole));
        state->header->cut_short = !whole;
        if (whole && state->visit)
            TRY(read_result(state, t4));
        json_stream_accept(stream, ',');
    }
    return stream->status;
}

static ktune_status read_metadata(reading *state, const cJSON *metadata)
{
    const json_document *document = &state->stream.document;
    target *device = &state->header->device;
    const cJSON *environment = json_member(metadata, "environment");
    const char *names[] = {json_string(metadata, "device"), json_string(metadata, "device_name"),
                           json_string(environment, "device_name"),
                           json_string(json_member(environment, "device_query"), "name")};
    for (size_t i = 0; i < COUNT_OF(names) && !*device->name; i++)
        target_set_text(device->name, names[i] ? names[i] : "");
    return read_unit(document, json_member(metadata, "timeunit"), &state->header->unit_ms);
}

static void read_sizes(const json_document *document, recording_header *header)
{
    const cJSON *root = document->root;
    header->size_count = json_integer(document, root, &header->sizes[0]);
    JSON_EACH (item, root) {
        if (header->size_count == KTUNE_MAX_SIZES ||
            !json_integer(document, item, &header->sizes[header->size_count++])) {
            header->size_count = 0;
            return;
        }
    }
}

static ktune_status read_member(reading *state, int key)
{
    json_stream *stream = &state->stream;
    if (key == 0 || key == 1)
        return read_results(state, key == 0);
    bool whole = true;
    TRY(json_stream_value(stream, key > 0, &whole));
    const cJSON *root = stream->document.root;
    if (key == 2 && root)
        return read_metadata(state, root);
    if (key == 3 && cJSON_IsString(root))
        target_set_text(state->header->device.name, root->valuestring);
    if (key == 4 && root)
        read_sizes(&stream->document, state->header);
    return KTUNE_OK;
}

static ktune_status read_members(reading *state)
{
    static const char *const keys[] = {"results", "cache", "metadata", "device_name", "problem_size", NULL};
    json_stream *stream = &state->stream;
    if (!json_stream_accept(stream, '{'))
        return json_stream_fail(stream, "expected a T4 file or a Kernel Tuner cache, which start with '{'");
    while (json_stream_peek(stream) == '"') {
        bool whole = true;
        int key = -1;
        TRY(json_stream_value(stream, true, &whole));
        if (!whole || !json_stream_accept(stream, ':'))
            return json_stream_fail(stream, "expected a key and ':'");
        (void)name_choose(stream->document.root->valuestring, keys, "key", KTUNE_NOT_FOUND, &key);
        TRY(read_member(state, key));
        /* T4 names no sizes. */
        if (!state->visit && *state->header->device.name && (key == 2 || state->header->size_count))
            return KTUNE_OK;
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
    if (!status)
        status = read_members(state);
    if (state->result_unit_ms > 0)
        header->unit_ms = state->result_unit_ms;
    if (!*header->device.name) {
        target_set_text(header->device.name, file_base_name(path));
        header->device.name[strcspn(header->device.name, ".")] = '\0';
    }
    json_stream_close(&state->stream);
    free(state);
    return status;
}

ktune_status recording_describe(const char *path, target *device)
{
    recording_header header;
    ktune_status status = recording_read(path, NULL, NULL, &header);
    *device = header.device;
    return status;
}
