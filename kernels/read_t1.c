/* The ConfigurationSpace of a T1 file, the input format that Kernel Tuner and KTT share. */
#include <string.h>

#include "base/file.h"
#include "kernels/reader.h"

enum { MAX_CONDITIONS = 1024 };

static ktune_status read_parameter(reader *state, const cJSON *node)
{
    template_choice *parameter = &state->out->parameters[state->out->parameter_count];
    const cJSON *member = NULL, *fallback = json_member(node, "Default");
    const char *name = NULL;
    TRY(reader_require(state, node, "Name", &member));
    TRY(reader_string(state, member, &name));
    TRY(reader_new_name(state, member, name, &parameter->name));
    TRY(reader_place(state, node, &parameter->place));
    TRY(reader_require(state, node, "Values", &member));
    TRY(reader_values(state, member, &parameter->values));
    TRY(reader_literal(state, cJSON_IsArray(fallback) ? json_first(fallback) : fallback,
                       &parameter->fallback));
    state->out->parameter_count++;
    return KTUNE_OK;
}

/* T1 conditions have no names, so each goes by its own text. */
static ktune_status read_condition(reader *state, const cJSON *node)
{
    named_expr condition = {0};
    const cJSON *member = NULL;
    TRY(reader_require(state, node, "Expression", &member));
    TRY(reader_string(state, member, &condition.name));
    TRY(reader_place(state, member, &condition.place));
    TRY(reader_expr(state, member, SCOPE_CONFIG, &condition.tree));
    return ARRAY_PUSH(&state->out->constraints, condition);
}

static ktune_status read_name(reader *state)
{
    template *out = state->out;
    const cJSON *root = state->document.root;
    const char *name = json_string(json_member(root, "General"), "BenchmarkName"),
               *file = file_base_name(out->path);
    if (!name)
        name = json_string(json_member(root, "KernelSpecification"), "KernelName");
    out->name =
        name && *name ? arena_string(&out->memory, name) : arena_copy(&out->memory, file, strcspn(file, "."));
    return out->name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_read_t1(reader *state)
{
    const cJSON *description = json_member(state->document.root, "ConfigurationSpace"), *parameters = NULL;
    const cJSON *conditions = json_member(description, "Conditions");
    state->out->from_t1 = true;
    TRY(read_name(state));
    TRY(reader_require(state, description, "TuningParameters", &parameters));
    TRY(reader_expect(state, parameters, false, KTUNE_MAX_PARAMETERS));
    TRY(reader_expect(state, conditions, false, MAX_CONDITIONS));
    JSON_EACH (node, parameters)
        TRY(read_parameter(state, node));
    JSON_EACH (node, conditions)
        TRY(read_condition(state, node));
    return KTUNE_OK;
}
