/* The keys that describe a space: sizes, settings, parameters, and the expressions over them. */
#include <math.h>
#include <string.h>

#include "kernels/template/reader.h"

enum { FORMAT_VERSION = 1, MAX_NAMED = 1024, MAX_METRICS = 64 };
static const int64_t MAX_SIZE = (int64_t)1 << 59;

ktune_status reader_whole(reader *state, const cJSON *node, int64_t *result)
{
    const expr *tree = NULL;
    TRY(reader_expr(state, node, SCOPE_NOTHING, &tree));
    expr_evaluator constants = {0};
    ktune_status status = tree ? evaluate_whole(&constants, tree, result) : KTUNE_OK;
    evaluator_free(&constants);
    if (status)
        json_locate_error(&state->document, node, JSON_WHOLE);
    return status;
}

static ktune_status read_size(reader *state, const cJSON *node)
{
    template_size size = {.min = 1, .max = INT32_MAX, .key = true, .implied = -1};
    TRY(reader_new_name(state, node, node->string, &size.name));
    TRY(reader_place(state, node, &size.place));
    const cJSON *fallback = node;
    if (cJSON_IsObject(node)) {
        TRY(json_check_keys(&state->document, node,
                            (const char *[]){"default", "min", "max", "key", "implied", NULL}));
        TRY(reader_require(state, node, "default", &fallback));
        TRY(reader_whole(state, json_member(node, "min"), &size.min));
        TRY(reader_whole(state, json_member(node, "max"), &size.max));
        TRY(reader_flag(state, json_member(node, "key"), &size.key));
        TRY(reader_whole(state, json_member(node, "implied"), &size.implied));
        if (json_member(node, "implied") && (size.implied < size.min || size.implied > size.max))
            return JSON_FAIL(&state->document, json_member(node, "implied"), "lies outside min and max");
    }
    TRY(reader_expr(state, fallback, SCOPE_SIZES, &size.fallback));
    if (size.min < 0 || size.min > size.max || size.max > MAX_SIZE)
        return JSON_FAIL(&state->document, node,
                         "needs 0 <= min <= max <= 2**59, but min is %lld and max is %lld",
                         (long long)size.min, (long long)size.max);
    state->out->sizes[state->out->size_count++] = size;
    return KTUNE_OK;
}

static ktune_status read_choice(reader *state, const cJSON *node, bool setting, template_choice *choice)
{
    TRY(reader_new_name(state, node, node->string, &choice->name));
    TRY(reader_place(state, node, &choice->place));
    if (!cJSON_IsObject(node))
        return setting && !cJSON_IsArray(node) ? reader_literal(state, node, &choice->fallback)
                                               : reader_values(state, node, &choice->values);
    const cJSON *values = json_member(node, "values"), *fallback = json_member(node, "default");
    TRY(json_check_keys(
        &state->document, node,
        (const char *[]){"values", "default", "implied", "override", setting ? NULL : "layout", NULL}));
    if (!setting || !fallback)
        TRY(reader_require(state, node, "values", &values));
    TRY(reader_values(state, values, &choice->values));
    TRY(reader_literal(state, fallback, &choice->fallback));
    TRY(reader_literal(state, json_member(node, "implied"), &choice->implied));
    TRY(reader_flag(state, json_member(node, "override"), &choice->overrides));
    return reader_flag(state, json_member(node, "layout"), &choice->layout);
}

static ktune_status read_named(reader *state, const cJSON *node, bool defines_name, named_expr *entry)
{
    if (defines_name)
        TRY(reader_new_name(state, node, node->string, &entry->name));
    else if (!(entry->name = arena_string(&state->out->memory, node->string)))
        return KTUNE_NO_MEMORY;
    TRY(reader_place(state, node, &entry->place));
    TRY(reader_expr(state, node, SCOPE_CONFIG, &entry->tree));
    if (defines_name && !(entry->tree = expr_named(&state->out->memory, entry->tree, entry->name)))
        return KTUNE_NO_MEMORY;
    return KTUNE_OK;
}

static ktune_status read_metrics(reader *state, const cJSON *group)
{
    kernel_template *out = state->out;
    TRY(reader_expect(state, group, true, MAX_METRICS));
    JSON_EACH (node, group) {
        named_expr entry = {0};
        TRY(reader_new_name(state, node, node->string, &entry.name));
        if (!reader_parse(out, &out->memory, SCOPE_METRIC, NULL, entry.name, &entry.tree, &(size_t){0}))
            return JSON_FAIL(&state->document, node,
                             "'%s' is measured by a sweep, so a metric needs another name", entry.name);
        TRY(reader_place(state, node, &entry.place));
        TRY(reader_expr(state, node, SCOPE_METRIC, &entry.tree));
        if (!(entry.tree = expr_named(&out->memory, entry.tree, entry.name)))
            return KTUNE_NO_MEMORY;
        TRY(ARRAY_PUSH(&out->metrics, entry));
    }
    return KTUNE_OK;
}

static ktune_status read_amount(reader *state, const cJSON *node, int most, double *result)
{
    if (node && !(cJSON_IsNumber(node) && node->valuedouble > 0 && node->valuedouble <= most))
        return JSON_FAIL(&state->document, node, "expected a number above 0, up to %d", most);
    *result = node ? node->valuedouble : 0;
    return KTUNE_OK;
}

static ktune_status read_tuning(reader *state, const cJSON *node)
{
    template_tuning *tuning = &state->out->tuning;
    const cJSON *strategy = json_member(node, "strategy");
    double count = 0;
    if (!node)
        return KTUNE_OK;
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"strategy", "max_evals", "seconds", "fraction", NULL}));
    TRY(reader_string(state, strategy, &tuning->strategy));
    TRY(reader_place(state, strategy ? strategy : node, &tuning->place));
    TRY(read_amount(state, json_member(node, "max_evals"), INT32_MAX, &count));
    tuning->max_evaluations = (int64_t)ceil(count);
    TRY(read_amount(state, json_member(node, "seconds"), INT32_MAX, &tuning->seconds));
    return read_amount(state, json_member(node, "fraction"), 1, &tuning->fraction);
}

static ktune_status read_header(reader *state)
{
    static const char *const keys[] = {"ktune",    "name",       "description", "$schema",     "problem",
                                       "settings", "parameters", "derived",     "constraints", "claims",
                                       "work",     "arguments",  "stages",      "verify",      "tuning",
                                       "structs",  "metrics",    NULL};
    const cJSON *root = state->document.root, *node = NULL;
    int64_t version = 0;
    /* The version is checked first, so that a newer file is not rejected for its unknown keys. */
    if ((node = json_member(root, "ktune")) && !json_integer(&state->document, node, &version))
        return JSON_FAIL(&state->document, node, "expected the format version as a whole number, such as %d",
                         FORMAT_VERSION);
    if (node && version != FORMAT_VERSION)
        return JSON_FAIL(&state->document, node, "this ktune reads format version %d only", FORMAT_VERSION);
    TRY(json_check_keys(&state->document, root, keys));
    TRY(reader_require(state, root, "ktune", &node));
    TRY(reader_require(state, root, "name", &node));
    TRY(reader_string(state, node, &state->out->name));
    if (!*state->out->name)
        return JSON_FAIL(&state->document, node, "the name is empty");
    return reader_string(state, json_member(root, "description"), &state->out->description);
}

static ktune_status read_variables(reader *state)
{
    kernel_template *out = state->out;
    const cJSON *root = state->document.root, *settings = json_member(root, "settings"),
                *sizes = json_member(root, "problem"), *parameters = NULL;
    TRY(reader_require(state, root, "parameters", &parameters));
    TRY(reader_expect(state, settings, true, TEMPLATE_MAX_SETTINGS));
    TRY(reader_expect(state, sizes, true, KTUNE_MAX_SIZES));
    TRY(reader_expect(state, parameters, true, KTUNE_MAX_PARAMETERS));
    JSON_EACH (node, settings) {
        TRY(read_choice(state, node, true, &out->settings[out->setting_count]));
        out->setting_count++;
    }
    JSON_EACH (node, sizes)
        TRY(read_size(state, node));
    JSON_EACH (node, parameters) {
        TRY(read_choice(state, node, false, &out->parameters[out->parameter_count]));
        out->parameter_count++;
    }
    return KTUNE_OK;
}

ktune_status reader_read_space(reader *state)
{
    kernel_template *out = state->out;
    const cJSON *root = state->document.root;
    TRY(read_header(state));
    TRY(read_tuning(state, json_member(root, "tuning")));
    TRY(read_variables(state));
    const struct {
        const char *key;
        named_expr_list *list;
    } groups[] = {{"derived", &out->derived}, {"constraints", &out->constraints}, {"claims", &out->claims}};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const cJSON *group = json_member(root, groups[i].key);
        TRY(reader_expect(state, group, true, MAX_NAMED));
        JSON_EACH (node, group) {
            named_expr entry = {0};
            TRY(read_named(state, node, groups[i].list == &out->derived, &entry));
            TRY(ARRAY_PUSH(groups[i].list, entry));
        }
    }
    TRY(read_metrics(state, json_member(root, "metrics")));
    return reader_expr(state, json_member(root, "work"), SCOPE_CONFIG, &out->work);
}
