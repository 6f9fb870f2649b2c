/* The keys that describe how a kernel runs: stages and verify. */
#include <string.h>

#include "kernels/template/reader.h"

enum { MAX_OPTIONS = 256 };

/* The values of a JSON list or object, each naming an argument. */
static ktune_status read_argument_list(reader *state, const cJSON *node, bool object, bool buffers_only,
                                       argument_list *list)
{
    TRY(reader_expect(state, node, object, TEMPLATE_MAX_ARGUMENTS));
    JSON_EACH (item, node) {
        const char *name = NULL;
        TRY(reader_string(state, item, &name));
        TRY(reader_find_argument(state, item, name, &list->items[list->count]));
        if (buffers_only && !argument_is_buffer(&state->out->arguments[list->items[list->count]]))
            return JSON_FAIL(&state->document, item, "'%s' is not a buffer", name);
        list->count++;
    }
    return KTUNE_OK;
}

static void reach(const kernel_template *template, uint64_t arguments, argument_list *reached)
{
    for (uint32_t i = 0; i < template->argument_count; i++) {
        if (!(arguments >> i & 1) || memchr(reached->items, (int)i, reached->count))
            continue;
        reached->items[reached->count++] = (uint8_t)i;
        reach(template, template->arguments[i].targets, reached);
    }
}

static void list_reached(const kernel_template *template, template_stage *stage)
{
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        reach(template, 1ULL << stage->arguments.items[i], &stage->reached);
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        reach(template, template->arguments[stage->symbols.items[i]].targets, &stage->reached);
}

static ktune_status read_axes(reader *state, const cJSON *parent, const char *key, const expr *axes[3])
{
    const cJSON *node = NULL;
    TRY(reader_require(state, parent, key, &node));
    if (!(axes[0] = axes[1] = axes[2] = expr_constant(&state->out->memory, value_integer(1))))
        return KTUNE_NO_MEMORY;
    if (!cJSON_IsArray(node))
        TRY(reader_expr(state, node, SCOPE_CONFIG, &axes[0]));
    if (axes[0]->op == OP_LIST || (cJSON_IsArray(node) && (!json_first(node) || json_count(node) > 3)))
        return JSON_FAIL(&state->document, node,
                         "expected a JSON list of one to three expressions, such as [\"X\", \"Y\"]");
    JSON_EACH (item, node)
        TRY(reader_expr(state, item, SCOPE_CONFIG, axes++));
    return KTUNE_OK;
}

static ktune_status read_options(reader *state, const cJSON *node, template_stage *stage)
{
    TRY(reader_expect(state, node, false, MAX_OPTIONS));
    if (!(stage->options = ARENA_NEW(&state->out->memory, named_expr, json_count(node))))
        return KTUNE_NO_MEMORY;
    JSON_EACH (item, node) {
        named_expr *option = &stage->options[stage->option_count++];
        const cJSON *word = item;
        if (cJSON_IsObject(item)) {
            TRY(json_check_keys(&state->document, item, (const char *[]){"option", "when", NULL}));
            TRY(reader_require(state, item, "option", &word));
            TRY(reader_expr(state, json_member(item, "when"), SCOPE_CONFIG, &option->tree));
        }
        TRY(reader_string(state, word, &option->name));
        TRY(reader_place(state, item, &option->place));
    }
    return KTUNE_OK;
}

static ktune_status read_constants(reader *state, const cJSON *node, template_stage *stage)
{
    JSON_EACH (item, node) {
        named_expr *constant = &stage->defines[stage->define_count++];
        stage->constant_count++;
        if (!name_is_identifier(item->string) &&
            (!*item->string || item->string[strspn(item->string, "0123456789")]))
            return JSON_FAIL(&state->document, item,
                             "'%s' is neither the name nor the number of a specialization constant",
                             item->string);
        if (!(constant->name = arena_string(&state->out->memory, item->string)))
            return KTUNE_NO_MEMORY;
        TRY(reader_place(state, item, &constant->place));
        TRY(reader_expr(state, item, SCOPE_CONFIG, &constant->tree));
    }
    return KTUNE_OK;
}

static ktune_status read_defines(reader *state, const cJSON *parent, bool is_reference, template_stage *stage)
{
    const kernel_template *out = state->out;
    const cJSON *node = json_member(parent, "defines"), *constants = json_member(parent, "constants");
    TRY(reader_expect(state, node, true, MAX_OPTIONS));
    TRY(reader_expect(state, constants, true, MAX_OPTIONS));
    if (!(stage->defines =
              ARENA_NEW(&state->out->memory, named_expr, json_count(node) + json_count(constants))))
        return KTUNE_NO_MEMORY;
    JSON_EACH (item, node) {
        named_expr *define = &stage->defines[stage->define_count++];
        bool taken = false;
        for (uint32_t i = 0; i < out->setting_count + (is_reference ? 0 : out->parameter_count); i++)
            taken = taken ||
                    strcmp(item->string, (i < out->setting_count ? out->settings[i]
                                                                 : out->parameters[i - out->setting_count])
                                             .name) == 0;
        if (taken || !name_is_identifier(item->string))
            return JSON_FAIL(&state->document, item, "'%s' %s", item->string,
                             taken ? "is a macro already" : "cannot be the name of a macro");
        if (!(define->name = arena_string(&state->out->memory, item->string)))
            return KTUNE_NO_MEMORY;
        TRY(reader_place(state, item, &define->place));
        TRY(reader_expr(state, item, SCOPE_CONFIG, &define->tree));
    }
    return read_constants(state, constants, stage);
}

static ktune_status read_resources(reader *state, const cJSON *node, template_stage *stage)
{
    TRY(reader_expr(state, json_member(node, "shared_bytes"), SCOPE_CONFIG, &stage->shared_bytes));
    TRY(reader_expr(state, json_member(node, "dynamic_shared_bytes"), SCOPE_CONFIG,
                    &stage->dynamic_shared_bytes));
    TRY(reader_expr(state, json_member(node, "registers"), SCOPE_CONFIG, &stage->registers));
    TRY(reader_expr(state, json_member(node, "max_registers"), SCOPE_CONFIG, &stage->max_registers));
    const cJSON *cost = json_member(node, "cost");
    const char *keys[COST_TERM_COUNT + 1];
    cost_term_keys(keys);
    if (cost)
        TRY(json_check_keys(&state->document, cost, keys));
    for (int i = 0; i < COST_TERM_COUNT; i++)
        if (cost_term_name(i))
            TRY(reader_expr(state, json_member(cost, cost_term_name(i)), SCOPE_CONFIG, &stage->cost[i]));
    return KTUNE_OK;
}

static ktune_status read_stage(reader *state, const cJSON *node, bool is_reference, template_stage *stage)
{
    static const char *const keys[] = {"source",    "code",          "compiler",
                                       "entry",     "arguments",     "block",
                                       "grid",      "shared_bytes",  "dynamic_shared_bytes",
                                       "registers", "max_registers", "options",
                                       "defines",   "symbols",       "clear",
                                       "when",      "role",          "cost",
                                       "cluster",   "cooperative",   "unverified",
                                       "warp_size", "constants",     NULL};
    const cJSON *member = NULL, *symbols = json_member(node, "symbols");
    TRY(json_check_keys(&state->document, node, keys));
    TRY(reader_place(state, node, &stage->place));
    TRY(reader_read_code(state, node, stage));
    TRY(reader_require(state, node, "entry", &member));
    TRY(reader_string(state, member, &stage->entry));
    TRY(read_argument_list(state, json_member(node, "arguments"), false, false, &stage->arguments));
    TRY(read_argument_list(state, json_member(node, "clear"), false, true, &stage->clear));
    TRY(read_argument_list(state, symbols, true, true, &stage->symbols));
    for (uint32_t i = 0; i < stage->clear.count; i++)
        if (state->out->arguments[stage->clear.items[i]].is_table)
            return JSON_FAIL(&state->document, json_member(node, "clear"),
                             "'%s' has a \"value\", so it cannot be cleared",
                             state->out->arguments[stage->clear.items[i]].name);
    list_reached(state->out, stage);
    const char **symbol_name = stage->symbol_names;
    JSON_EACH (item, symbols)
        if (!(*symbol_name++ = arena_string(&state->out->memory, item->string)))
            return KTUNE_NO_MEMORY;
    TRY(read_axes(state, node, "block", stage->block));
    TRY(read_axes(state, node, "grid", stage->grid));
    TRY(json_member(node, "cluster") ? read_axes(state, node, "cluster", stage->cluster) : KTUNE_OK);
    TRY(reader_expr(state, json_member(node, "cooperative"), SCOPE_CONFIG, &stage->cooperative));
    TRY(reader_expr(state, json_member(node, "warp_size"), SCOPE_CONFIG, &stage->warp_size));
    TRY(reader_flag(state, json_member(node, "unverified"), &stage->is_unverified));
    TRY(reader_expr(state, json_member(node, "when"), SCOPE_CONFIG, &stage->when));
    int role = ROLE_RUN;
    TRY(reader_word(state, json_member(node, "role"), (const char *[]){"run", "setup", "check", NULL}, "role",
                    &role));
    stage->role = (stage_role)role;
    TRY(read_options(state, json_member(node, "options"), stage));
    TRY(read_defines(state, node, is_reference, stage));
    return read_resources(state, node, stage);
}

static ktune_status read_stages(reader *state, const cJSON *node, bool references)
{
    TRY(reader_expect(state, node, false, KTUNE_MAX_STAGES));
    bool any_timed = false;
    JSON_EACH (item, node) {
        template_stage stage = {0};
        TRY(read_stage(state, item, references, &stage));
        any_timed = any_timed || stage.role == ROLE_RUN;
        stage.role = references ? ROLE_REFERENCE : stage.role;
        TRY(ARRAY_PUSH(&state->out->stages, stage));
    }
    if (!any_timed && (references ? node != NULL : json_count(node) > 0))
        return JSON_FAIL(&state->document, node, "needs a stage whose role is \"run\"");
    return KTUNE_OK;
}

static ktune_status read_check(reader *state, const cJSON *node)
{
    kernel_template *out = state->out;
    uint8_t index = 0;
    TRY(reader_find_argument(state, node, node->string, &index));
    if (!argument_is_output(&out->arguments[index]))
        return JSON_FAIL(&state->document, node, "'%s' is not an output: its access must be out or inout",
                         node->string);
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"expect", "file", "reference", "rtol", "atol", NULL}));
    template_check *check = &out->checks[index];
    TRY(reader_place(state, node, &check->place));
    TRY(reader_elements(state, json_member(node, "expect"), SCOPE_EXPECT, &out->arguments[index],
                        &check->expect));
    TRY(reader_path(state, json_member(node, "file"), &check->file));
    check->first_reference = (uint32_t)out->stages.count;
    TRY(read_stages(state, json_member(node, "reference"), true));
    check->reference_count = (uint32_t)out->stages.count - check->first_reference;
    if ((check->expect != NULL) + (check->file != NULL) + (check->reference_count > 0) > 1)
        return JSON_FAIL(&state->document, node, "give only one of expect, file and reference");
    TRY(reader_expr(state, json_member(node, "rtol"), SCOPE_CONFIG, &check->rtol));
    return reader_expr(state, json_member(node, "atol"), SCOPE_CONFIG, &check->atol);
}

/* A parameter that decides the type of the caller's data is a layout. */
static void mark_type_parameters(kernel_template *out)
{
    for (uint32_t i = 0; i < out->argument_count; i++)
        for (uint32_t p = 0; p < out->parameter_count; p++)
            if (argument_origin(&out->arguments[i]) == KTUNE_ARGUMENT_CALLER &&
                template_type_depends_on(out->arguments[i].type, SLOT_PARAMETERS + p))
                out->parameters[p].layout = true;
}

ktune_status reader_read_launch(reader *state)
{
    kernel_template *out = state->out;
    const cJSON *root = state->document.root, *verify = json_member(root, "verify");
    TRY(reader_read_structs(state));
    TRY(reader_read_arguments(state));
    mark_type_parameters(out);
    TRY(read_stages(state, json_member(root, "stages"), false));
    out->stage_count = (uint32_t)out->stages.count;
    TRY(reader_expect(state, verify, true, TEMPLATE_MAX_ARGUMENTS));
    JSON_EACH (node, verify)
        TRY(read_check(state, node));
    return KTUNE_OK;
}
