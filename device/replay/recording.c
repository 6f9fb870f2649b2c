#include "device/replay/recording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/name.h"
#include "base/number.h"
#include "device/replay/stream.h"
#include "device/replay/time_unit.h"

typedef struct reading {
    json_stream stream;
    result_visitor visit; /* NULL to read the header alone */
    void *context;
    recording_header *header;
    double first_unit_ms; /* of the first result that states one */
    cJSON *tuned;         /* a cache's parameters that have several values */
    cJSON *listed;        /* all of them */
    bool has_results;
    bool to_the_end; /* even without a visitor */
} reading;

/* The keys of the outer object. The first three hold the results of T4, of a cache, and of KTT. */
typedef enum section {
    SECTION_T4 = RECORDING_T4,
    SECTION_CACHE = RECORDING_CACHE,
    SECTION_KTT = RECORDING_KTT,
    SECTION_METADATA,
    SECTION_KTT_METADATA,
    SECTION_DEVICE,
    SECTION_SIZE_LIST,
    SECTION_NAMED_SIZES,
    SECTION_PARAMETERS,
    SECTION_OBJECTIVE,
    SECTION_GENERAL,
    SECTION_UNIT, /* which has several spellings */
    SECTION_OTHER
} section;

static const char *const section_keys[] = {"results",     "cache",       "Results",      "metadata",
                                           "Metadata",    "device_name", "problem_size", "problem",
                                           "tune_params", "objective",   "General",      NULL};

static ktune_status read_result(reading *state, section format)
{
    recorded_result result = {.tuned = state->tuned, .listed = state->listed};
    TRY(result_read(&state->stream.document, (recording_format)format, &result));
    recording_header *header = state->header;
    if (result.objective)
        snprintf(header->objective, sizeof header->objective, "%s", result.objective);
    if (!(state->first_unit_ms > 0))
        state->first_unit_ms = result.unit_ms;
    header->skipped += result.never_run;
    return result.never_run ? KTUNE_OK : state->visit(state->context, &result);
}

/* An interrupted tuner leaves its JSON unclosed, so the end of the file also ends the results. */
static ktune_status read_results(reading *state, section format)
{
    json_stream *stream = &state->stream;
    bool listed = format != SECTION_CACHE;
    state->has_results = true;
    state->header->format = (recording_format)format;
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

/* A whole number, which may be written as 4096.0 or in a string. */
static bool read_size(const json_document *document, const cJSON *node, int64_t *size)
{
    if (cJSON_IsString(node))
        return number_parse_integer(node->valuestring, size);
    if (json_integer(document, node, size))
        return true;
    bool whole = cJSON_IsNumber(node) && fabs(node->valuedouble) < 0x1p53 &&
                 node->valuedouble == floor(node->valuedouble);
    *size = whole ? (int64_t)node->valuedouble : 0;
    return whole;
}

/* A number or a list of numbers; or an object of numbers, which takes precedence. */
static void read_sizes(const json_document *document, const cJSON *node, recorded_sizes *result)
{
    recorded_sizes sizes = {.named = cJSON_IsObject(node)};
    sizes.count = read_size(document, node, &sizes.values[0]);
    sizes.unreadable = !sizes.count && (cJSON_IsString(node) || cJSON_IsNumber(node));
    JSON_EACH (item, node) {
        if (sizes.count == KTUNE_MAX_SIZES || !read_size(document, item, &sizes.values[sizes.count])) {
            result->unreadable = !result->count;
            return;
        }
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
    TRY(time_unit_find(document, environment, &state->header->unit_ms));
    return time_unit_find(document, metadata, &state->header->unit_ms);
}

static ktune_status read_parameters(reading *state, const cJSON *parameters)
{
    cJSON_Delete(state->tuned);
    cJSON_Delete(state->listed);
    state->tuned = cJSON_CreateObject();
    state->listed = cJSON_CreateObject();
    if (!state->tuned || !state->listed)
        return FAIL_MEMORY();
    JSON_EACH (values, cJSON_IsObject(parameters) ? parameters : NULL)
        if (!cJSON_AddNullToObject(state->listed, values->string) ||
            (json_count(values) > 1 && !cJSON_AddNullToObject(state->tuned, values->string)))
            return FAIL_MEMORY();
    return KTUNE_OK;
}

static ktune_status read_members(reading *state);

/* A cache that was saved with sorted keys lists its parameters after its results. */
static ktune_status look_ahead_for_parameters(reading *state)
{
    recording_header header = {0};
    reading ahead = {.header = &header, .to_the_end = true};
    ktune_status status = json_stream_open(&ahead.stream, state->stream.path);
    if (!status)
        status = read_members(&ahead);
    json_stream_close(&ahead.stream);
    state->tuned = ahead.tuned;
    state->listed = ahead.listed;
    return status;
}

static ktune_status read_member(reading *state, section key)
{
    json_stream *stream = &state->stream;
    if (key == SECTION_CACHE && state->visit && !state->tuned && !state->has_results)
        TRY(look_ahead_for_parameters(state));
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
    if (key == SECTION_GENERAL)
        return time_unit_find(&stream->document, root, &state->header->unit_ms);
    if (key == SECTION_UNIT)
        return time_unit_read(&stream->document, root, &state->header->unit_ms);
    if (key == SECTION_DEVICE && cJSON_IsString(root))
        property_set_text(state->header->device.name, root->valuestring);
    if (key == SECTION_SIZE_LIST || key == SECTION_NAMED_SIZES)
        read_sizes(&stream->document, root, &state->header->sizes);
    if (key == SECTION_OBJECTIVE && result_other_objective(root))
        snprintf(state->header->objective, sizeof state->header->objective, "%s",
                 result_other_objective(root));
    return KTUNE_OK;
}

static ktune_status read_members(reading *state)
{
    json_stream *stream = &state->stream;
    bool may_stop = !state->visit && !state->to_the_end;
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
        const char *name = stream->document.root->valuestring;
        if (!name_find(name, section_keys, &key) && time_unit_is_key(name))
            key = SECTION_UNIT;
        if (may_stop && key == SECTION_CACHE && has_sizes && *state->header->device.name)
            return KTUNE_OK;
        TRY(read_member(state, (section)key));
        if (may_stop && (key == SECTION_METADATA || key == SECTION_KTT_METADATA))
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
    *header = (recording_header){.device.backend = "replay"};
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
    if (!(header->unit_ms > 0))
        header->unit_ms = state->first_unit_ms;
    if (!*header->device.name) {
        property_set_text(header->device.name, file_base_name(path));
        header->device.name[strcspn(header->device.name, ".")] = '\0';
    }
    json_stream_close(&state->stream);
    cJSON_Delete(state->tuned);
    cJSON_Delete(state->listed);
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
