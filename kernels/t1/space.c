/* ConfigurationSpace, with the sizes and constants that it may name. */
#include <string.h>

#include "kernels/t1/translator.h"
#include "solver/evaluate.h"
#include "solver/value_json.h"

enum { MAX_CONDITIONS = 1024, MAX_CONSTANTS = 1024 };

/* An entry that is an expression does not become a problem size: it is substituted wherever it is used. */
static ktune_status write_problem(translator *state)
{
    const cJSON *sizes = t1_member(state->kernel, "ProblemSize");
    size_t count = 0, numbers = 0;
    if (!cJSON_IsArray(sizes)) {
        state->problem[0] = sizes;
    } else {
        TRY(t1_list(state, state->kernel, "ProblemSize", COUNT_OF(state->problem), &sizes));
        JSON_EACH (item, sizes)
            state->problem[count++] = item;
    }
    for (size_t axis = 0; axis < COUNT_OF(state->problem) && state->problem[axis]; axis++) {
        const char *size = NULL;
        TRY(t1_expression(state, state->problem[axis], T1_COUNT, &size));
        if (!cJSON_IsNumber(state->problem[axis]))
            continue;
        if (numbers++ == 0) {
            t1_line(state, sizes);
            json_open_object(&state->json, "problem");
        }
        t1_write_expression(state, state->problem[axis], t1_size_names[axis], size);
    }
    if (numbers)
        json_close_object(&state->json);
    return KTUNE_OK;
}

/* A fault if the expression does not parse, or names anything. */
static value evaluate_constant(translator *state, const char *expression)
{
    const expr *tree = NULL;
    size_t offset = 0;
    if (expr_parse(&state->memory, expression, NULL, &tree, &offset))
        return value_fault(FAULT_TYPE);
    expr_evaluator constants = {0};
    value result = value_keep(&state->memory, evaluate(&constants, tree));
    evaluator_free(&constants);
    return result;
}

/* Values may lack their brackets, as a tuple does in Python. Sets `list` to their value. */
static const char *with_brackets(translator *state, const char *values, value *list)
{
    *list = evaluate_constant(state, values);
    if (list->kind == VALUE_LIST)
        return values;
    const char *bracketed = t1_format(state, "[%s]", values);
    *list = evaluate_constant(state, bracketed);
    return list->kind == VALUE_LIST ? bracketed : values;
}

static bool is_among(value list, value wanted)
{
    return list.kind == VALUE_LIST &&
           variable_find(&(variable){.values = list.list->items, .count = (uint32_t)list.list->count},
                         wanted) != ANY_VALUE;
}

static ktune_status write_parameter(translator *state, const cJSON *node, size_t index)
{
    const cJSON *name = NULL, *listed = NULL, *fallback = t1_member(node, "Default");
    const char *values = NULL;
    TRY(t1_require_string(state, node, "Name", &name));
    TRY(t1_require(state, node, "Values", &listed));
    TRY(t1_expression(state, listed, T1_VALUES, &values));
    value list;
    values = with_brackets(state, values, &list);
    t1_note_others(state, node, (const char *[]){"Name", "Type", "Values", "Default", NULL});

    fallback = cJSON_IsArray(fallback) ? json_first(fallback) : fallback;
    const char *literal = fallback ? t1_literal(state, fallback) : NULL;
    value chosen = literal ? value_parse(&state->memory, literal) : value_fault(FAULT_TYPE);
    bool has_default = literal && is_among(list, chosen);
    if (fallback && !has_default)
        t1_note(state, fallback, "ignored: it is not one of the values");
    t1_line(state, node);
    json_open_object(&state->json, name->valuestring);
    t1_set_origin(state, listed);
    json_write_string(&state->json, "values", values);
    t1_set_origin(state, fallback);
    if (has_default)
        value_write_json(&state->json, "default", chosen);
    if (state->read_parameters && state->read_parameters[index].overrides)
        json_write_boolean(&state->json, "override", true);
    json_close_object(&state->json);
    return KTUNE_OK;
}

/* Constants become derived values, not settings, since neither tuner makes macros of them. */
static void write_constants(translator *state)
{
    t1_open(state, state->constants, "derived", '{');
    JSON_EACH (item, state->constants) {
        const char *literal = t1_literal(state, item);
        if (t1_find(state->parameters, "Name", item->string)) {
            t1_note(state, item, "ignored: a parameter has this name");
        } else if (!literal || !name_is_identifier(item->string) || expr_is_keyword(item->string)) {
            t1_note(state, item, "ignored: no expression can use it");
        } else {
            t1_line(state, item);
            t1_write_expression(state, item, item->string, literal);
        }
        if (strcmp(item->string, "iterations") == 0)
            t1_note(state, item, "only a constant here: ktune chooses how often to run a configuration");
    }
    t1_close(state, '}');
}

/* Conditions have no names, so each is named by its text. */
static ktune_status write_conditions(translator *state, const cJSON *conditions)
{
    t1_open(state, conditions, "constraints", '{');
    T1_EACH (node, conditions) {
        const cJSON *written = NULL;
        const char *condition = NULL;
        TRY(t1_require_string(state, node, "Expression", &written));
        TRY(t1_expression(state, written, T1_ANY, &condition));
        t1_note_others(state, node, (const char *[]){"Expression", "Parameters", NULL});
        if (t1_find(conditions, "Expression", written->valuestring) != node)
            continue;
        t1_line(state, written);
        json_write_string(&state->json, written->valuestring, condition);
    }
    t1_close(state, '}');
    return KTUNE_OK;
}

ktune_status t1_write_space(translator *state)
{
    const cJSON *description = json_member(state->t1->root, "ConfigurationSpace"), *conditions = NULL;
    state->constants = t1_member(state->t1->root, "BenchmarkConfig");
    if (state->constants &&
        (!cJSON_IsObject(state->constants) || json_count(state->constants) > MAX_CONSTANTS))
        return JSON_FAIL(state->t1, state->constants, "expected an object of up to %d constants",
                         MAX_CONSTANTS);
    TRY(t1_require(state, description, "TuningParameters", &state->parameters));
    TRY(t1_list(state, description, "TuningParameters", KTUNE_MAX_PARAMETERS, &state->parameters));
    TRY(t1_list(state, description, "Conditions", MAX_CONDITIONS, &conditions));
    t1_note_others(state, description, (const char *[]){"TuningParameters", "Conditions", NULL});

    TRY(write_problem(state));
    t1_open(state, state->parameters, "parameters", '{');
    size_t index = 0;
    T1_EACH (node, state->parameters)
        TRY(write_parameter(state, node, index++));
    t1_close(state, '}');
    if (json_first(state->constants))
        write_constants(state);
    return t1_first(conditions) ? write_conditions(state, conditions) : KTUNE_OK;
}
