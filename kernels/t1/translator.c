#include "kernels/t1/translator.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/number.h"

static const char *checked(translator *state, const char *allocated)
{
    state->json.out.failed |= !allocated;
    return allocated ? allocated : "";
}

const char *t1_format(translator *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *made = arena_format_list(&state->memory, format, arguments);
    va_end(arguments);
    return checked(state, made);
}

const char *t1_keep(translator *state, text *content)
{
    return checked(state, text_keep(content, &state->memory));
}

void t1_set_origin(translator *state, const cJSON *from)
{
    if (from && ARRAY_PUSH(&state->out->origins, (json_origin){state->json.out.length, from}))
        state->json.out.failed = true;
}

void t1_line(translator *state, const cJSON *from)
{
    json_new_line(&state->json, 2 * state->depth);
    t1_set_origin(state, from);
}

void t1_open(translator *state, const cJSON *from, const char *key, char bracket)
{
    if (state->depth)
        t1_line(state, NULL);
    t1_set_origin(state, from);
    (bracket == '{' ? json_open_object : json_open_list)(&state->json, key);
    state->depth++;
}

void t1_close(translator *state, char bracket)
{
    bool has_members = state->json.needs_comma;
    state->depth--;
    state->json.needs_comma = false;
    if (has_members)
        t1_line(state, NULL);
    (bracket == '}' ? json_close_object : json_close_list)(&state->json);
}

void t1_write_expression(translator *state, const cJSON *from, const char *key, const char *expression)
{
    value number = value_parse(&state->memory, expression);
    t1_set_origin(state, from);
    if (number.kind == VALUE_INTEGER)
        json_write_integer(&state->json, key, number.integer);
    else if (number.kind == VALUE_REAL && strcmp(number_shortest(number.real).text, expression) == 0)
        json_write_real(&state->json, key, number.real);
    else
        json_write_string(&state->json, key, expression);
}

const char *t1_path(translator *state, const char *path)
{
    if (!state->absolute)
        return path;
    const char *from_here = checked(state, file_beside(&state->memory, state->t1->name, path));
    return checked(state, file_absolute(&state->memory, from_here));
}

void t1_note(translator *state, const cJSON *node, const char *message)
{
    json_place(state->t1, node, JSON_WHOLE, &state->out->notes);
    text_format(&state->out->notes, ": %s\n", message);
}

void t1_mark_unrunnable(translator *state)
{
    if (state->out->unrunnable_reason.length)
        text_format(&state->out->notes, "%s\n", error_message());
    else
        text_add(&state->out->unrunnable_reason, error_message());
}

static const char *reason_to_ignore(const char *key)
{
    static const char *const reasons[][2] = {
        {"OutputFile", "results go to the database, and `ktune db export` writes them to a file"},
        {"OutputFormat", "the format is chosen when results are exported"},
        {"LoggingLevel", "ktune has one level"},
        {"Device", "the device is chosen when ktune runs"},
        {"SimulationInput", "to replay a file, choose the device replay:FILE"},
        {"Profiling", "ktune reads no hardware counters"},
        {"RandomSeed", "ktune's random numbers come from a fixed seed"},
        {"GlobalSize", "as in Kernel Tuner, the grid comes from ProblemSize and GridDiv"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (strcmp(key, reasons[i][0]) == 0)
            return reasons[i][1];
    return NULL;
}

void t1_note_others(translator *state, const cJSON *object, const char *const *supported)
{
    enum { MAX_NOTES_BYTES = 16384 }; /* each note costs a pass over the file */
    JSON_EACH (item, cJSON_IsObject(object) ? object : NULL) {
        suggestion nearest = {.typed = item->string};
        const char *const *known = supported;
        for (; *known && strcmp(*known, item->string) != 0; known++)
            suggestion_offer(&nearest, *known);
        if (*known || cJSON_IsNull(item) || cJSON_IsFalse(item))
            continue;
        if (state->out->notes.length > MAX_NOTES_BYTES) {
            t1_note(state, item, "ignored, as are the other unknown keys after it");
            return;
        }
        const char *reason = reason_to_ignore(item->string);
        error_set("ignored: %s", reason ? reason : "ktune does not know this key");
        if (!reason)
            suggestion_append(&nearest);
        t1_note(state, item, error_message());
    }
}

const cJSON *t1_member(const cJSON *object, const char *key)
{
    const cJSON *member = json_member(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

ktune_status t1_require(translator *state, const cJSON *object, const char *key, const cJSON **result)
{
    *result = t1_member(object, key);
    if (!cJSON_IsObject(object))
        return JSON_FAIL(state->t1, object, "expected an object with the key '%s'", key);
    return *result ? KTUNE_OK : JSON_FAIL(state->t1, object, "the key '%s' is missing", key);
}

ktune_status t1_require_string(translator *state, const cJSON *object, const char *key, const cJSON **result)
{
    TRY(t1_require(state, object, key, result));
    return cJSON_IsString(*result) ? KTUNE_OK : JSON_FAIL(state->t1, *result, "expected a string");
}

ktune_status t1_word(translator *state, const cJSON *object, const char *key, const char *const *words,
                     int *result)
{
    const cJSON *node = t1_member(object, key);
    if (!node)
        return KTUNE_OK;
    TRY(t1_require_string(state, object, key, &node));
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(node->valuestring, words[i]) == 0) {
            *result = i;
            return KTUNE_OK;
        }
    }
    ktune_status status = name_choose(node->valuestring, words, key, KTUNE_INVALID_INPUT, result);
    if (status)
        json_locate_error(state->t1, node, JSON_WHOLE);
    return status;
}

ktune_status t1_list(translator *state, const cJSON *object, const char *key, size_t most,
                     const cJSON **result)
{
    *result = t1_member(object, key);
    if (cJSON_IsArray(*result) && json_count(*result) > most)
        return JSON_FAIL(state->t1, *result, "has %zu entries; the limit is %zu", json_count(*result), most);
    return KTUNE_OK;
}

const cJSON *t1_first(const cJSON *list)
{
    return cJSON_IsArray(list) || (cJSON_IsObject(list) && !json_first(list)) ? json_first(list) : list;
}

const cJSON *t1_next(const cJSON *list, const cJSON *item)
{
    return item == list ? NULL : item->next;
}

const cJSON *t1_find(const cJSON *list, const char *key, const char *string)
{
    T1_EACH (item, list)
        if (json_string(item, key) && strcmp(json_string(item, key), string) == 0)
            return item;
    return NULL;
}
