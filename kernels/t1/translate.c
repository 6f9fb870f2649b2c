#include "kernels/t1/translate.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/replay/time_unit.h"
#include "kernels/t1/translator.h"

bool t1_recognise(const cJSON *root)
{
    return json_member(root, "ConfigurationSpace") != NULL;
}

static void write_header(translator *state)
{
    const cJSON *root = state->t1->root, *general = t1_member(root, "General");
    const char *name = json_string(general, "BenchmarkName"), *file = file_base_name(state->t1->name);
    if (!name)
        name = json_string(state->kernel, "KernelName");
    if (!name || !*name)
        name = t1_format(state, "%.*s", (int)strcspn(file, "."), file);
    t1_note_others(state, root,
                   (const char *[]){"$schema", "General", "ConfigurationSpace", "BenchmarkConfig", "Search",
                                    "Budget", "KernelSpecification", NULL});
    t1_note_others(state, general, (const char *[]){"BenchmarkName", "FormatVersion", "TimeUnit", NULL});
    if (time_unit_read(state->t1, t1_member(general, "TimeUnit"), &state->out->result_unit_ms))
        text_format(&state->out->notes, "%s\n", error_message());
    t1_line(state, root);
    json_write_integer(&state->json, "ktune", 1);
    t1_line(state, root);
    json_write_string(&state->json, "name", name);
}

static ktune_status write_launch(translator *state)
{
    t1_arguments arguments = {0};
    TRY(t1_read_language(state));
    TRY(t1_write_arguments(state, &arguments));
    TRY(t1_write_stage(state, &arguments));
    return t1_write_verify(state, &arguments);
}

static ktune_status write_template(translator *state)
{
    t1_open(state, state->t1->root, NULL, '{');
    write_header(state);
    TRY(t1_write_space(state));
    TRY(t1_write_tuning(state));
    size_t length = state->json.out.length, origins = state->out->origins.count;
    ktune_status status = write_launch(state);
    if (status == KTUNE_NO_MEMORY)
        return status;
    /* The search space is still useful without the launch. */
    if (status) {
        t1_mark_unrunnable(state);
        text_truncate(&state->json.out, length);
        state->out->origins.count = origins;
        state->json.needs_comma = true;
        state->depth = 1;
    }
    t1_close(state, '}');
    text_add(&state->json.out, "\n");
    TRY(text_status(&state->out->notes));
    TRY(text_status(&state->out->unrunnable_reason));
    return text_status(&state->json.out);
}

ktune_status t1_translate(const json_document *t1, file_set *files, const template_choice *parameters,
                          bool absolute, t1_translation *result)
{
    *result = (t1_translation){0};
    translator state = {.t1 = t1,
                        .kernel = t1_member(t1->root, "KernelSpecification"),
                        .files = files,
                        .read_parameters = parameters,
                        .absolute = absolute,
                        .out = result};
    ktune_status status = write_template(&state);
    result->body = state.json.out;
    arena_free(&state.memory);
    return status;
}

void t1_translation_free(t1_translation *translation)
{
    text_free(&translation->body);
    text_free(&translation->notes);
    text_free(&translation->unrunnable_reason);
    free(translation->origins.items);
}
