/* A draft as JSON, laid out as a person would write it. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "base/number.h"
#include "tuner/init/draft.h"

typedef struct page {
    draft *state;
    json_writer json;
    draft_form form;
    int depth;
    const code_struct *written[TEMPLATE_MAX_STRUCTS];
    size_t written_count;
} page;

static void new_line(page *out)
{
    json_new_line(&out->json, 2 * out->depth);
}

static void open_section(page *out, const char *key)
{
    new_line(out);
    json_open_object(&out->json, key);
    out->depth++;
}

static void close_section(page *out)
{
    out->depth--;
    if (out->json.needs_comma)
        text_format(&out->json.out, "\n%*s", 2 * out->depth, "");
    json_close_object(&out->json);
}

static void write_expression(page *out, const char *key, const char *expression)
{
    int64_t number = 0;
    expression = expression ? expression : "1";
    const char *end = NULL;
    double real = number_parse(expression, &end);
    if (number_parse_integer(expression, &number))
        json_write_integer(&out->json, key, number);
    else if (!*end && strchr(expression, '.') && isfinite(real))
        json_write_real(&out->json, key, real);
    else
        json_write_string(&out->json, key, expression);
}

static void write_line(page *out, const char *key, const char *expression)
{
    new_line(out);
    write_expression(out, key, expression);
}

static void write_list(page *out, const char *key, const char *const *items, size_t count)
{
    new_line(out);
    json_open_list(&out->json, key);
    for (size_t i = 0; i < count; i++)
        write_expression(out, NULL, items[i]);
    json_close_list(&out->json);
}

static bool has_role(const symbol *name, symbol_role first, symbol_role last)
{
    return !name->alias && name->role >= first && name->role <= last;
}

static bool has_symbols(const draft *state, symbol_role first, symbol_role last)
{
    EACH_SYMBOL (name, &state->store)
        if (has_role(name, first, last))
            return true;
    return false;
}

static const char *value_of(page *out, const symbol *name)
{
    return name->word ? name->word : draft_format(out->state, "%lld", (long long)name->number);
}

static void write_macro(page *out, const symbol *macro)
{
    bool overrides = macro->overrides || macro->origin == FROM_DEFINITION,
         has_default = macro->role != AS_PARAMETER;
    new_line(out);
    if (macro->role != AS_PARAMETER && !overrides) {
        write_expression(out, macro->name, value_of(out, macro));
        return;
    }
    json_open_object(&out->json, macro->name);
    if (macro->given_values) {
        json_write_string(&out->json, "values", macro->given_values);
    } else if (macro->role == AS_PARAMETER) {
        json_open_list(&out->json, "values");
        for (size_t i = 0; i < macro->count; i++) {
            json_write_integer(&out->json, NULL, macro->values[i]);
            has_default |= macro->values[i] == macro->number;
        }
        json_close_list(&out->json);
    }
    if (has_default)
        write_expression(out, "default", value_of(out, macro));
    if (overrides)
        json_write_boolean(&out->json, "override", true);
    json_close_object(&out->json);
}

static void write_macros(page *out, const char *key, symbol_role first, symbol_role last)
{
    open_section(out, key);
    EACH_SYMBOL (macro, &out->state->store)
        if (has_role(macro, first, last))
            write_macro(out, macro);
    close_section(out);
}

static void write_size(page *out, const symbol *size)
{
    const char *fallback = size->follows ? draft_print(out->state, (fact){.value = size->follows}) : NULL;
    bool is_fixed = size->origin == FROM_DEFINITION && size->in_kernel;
    fallback = fallback ? fallback : value_of(out, size);
    if (!is_fixed && size->number > 0 && size->number <= INT32_MAX) {
        write_expression(out, size->name, fallback);
        return;
    }
    json_open_object(&out->json, size->name);
    write_expression(out, "default", fallback);
    if (is_fixed || size->number < 1)
        json_write_integer(&out->json, "min", size->number);
    if (is_fixed || size->number > INT32_MAX)
        json_write_integer(&out->json, "max", size->number);
    json_close_object(&out->json);
}

static void write_space(page *out)
{
    draft *state = out->state;
    if (has_symbols(state, AS_SIZE, AS_SIZE)) {
        new_line(out);
        json_open_object(&out->json, "problem");
        for (int follows = 0; follows < 2; follows++)
            EACH_SYMBOL (size, &state->store)
                if (has_role(size, AS_SIZE, AS_SIZE) && (size->follows != NULL) == follows)
                    write_size(out, size);
        json_close_object(&out->json);
    }
    if (has_symbols(state, AS_SETTING, AS_TYPE))
        write_macros(out, "settings", AS_SETTING, AS_TYPE);
    write_macros(out, "parameters", AS_PARAMETER, AS_PARAMETER);
    if (!state->constraint_count)
        return;
    open_section(out, "constraints");
    for (size_t i = 0; i < state->constraint_count; i++)
        write_line(out, state->constraints[i].name, draft_print(state, state->constraints[i].condition));
    close_section(out);
}

/* After the structs that it contains, and once. */
static void write_struct(page *out, const code_struct *record)
{
    for (size_t i = 0; i < out->written_count; i++)
        if (out->written[i] == record)
            return;
    for (size_t i = 0; i < record->member_count; i++)
        if (record->members[i].type.record && !record->members[i].type.pointers)
            write_struct(out, record->members[i].type.record);
    if (out->written_count == COUNT_OF(out->written))
        return;
    if (!out->written_count)
        open_section(out, "structs");
    out->written[out->written_count++] = record;
    open_section(out, record->name);
    for (const code_variable *member = record->members; member < record->members + record->member_count;
         member++) {
        bool bare = member->count == 1 && !member->alignment;
        new_line(out);
        if (!bare)
            json_open_object(&out->json, member->name);
        json_write_string(&out->json, bare ? member->name : "type",
                          member->type.pointers ? "pointer" : draft_type_name(out->state, &member->type));
        if (member->count > 1)
            json_write_integer(&out->json, "count", member->count);
        if (member->alignment)
            json_write_integer(&out->json, "align", member->alignment);
        if (!bare)
            json_close_object(&out->json);
    }
    close_section(out);
}

/* The lanes of a shader's vector share their field. Returns how many scalars the field has. */
static size_t write_field(page *out, const draft_argument *argument, const draft_scalar *first)
{
    text lanes = {0};
    size_t count = 0;
    for (; first + count < argument->scalars + argument->scalar_count && first[count].field == first->field;
         count++)
        text_join(&lanes, ", ", draft_print(out->state, first[count].value));
    const char *all = draft_keep(out->state, &lanes);
    if (count == 1 || argument->kind != ARGUMENT_SCALAR) {
        write_expression(out, first->field, count == 1 ? all : draft_format(out->state, "[%s][i]", all));
        return count;
    }
    json_open_list(&out->json, first->field);
    for (size_t i = 0; i < count; i++)
        write_expression(out, NULL, draft_print(out->state, first[i].value));
    json_close_list(&out->json);
    return count;
}

static void write_fields(page *out, const char *key, const draft_argument *argument)
{
    json_open_object(&out->json, key);
    for (size_t i = 0; i < argument->scalar_count;)
        i += write_field(out, argument, &argument->scalars[i]);
    json_close_object(&out->json);
}

/* One that no size or parameter fixes is the application's to pass. */
static void write_scalar(page *out, const draft_argument *argument)
{
    const code_struct *record = argument->declared.type.record;
    bool is_runtime = false;
    if (record)
        json_open_object(&out->json, "value");
    else if (argument->scalar_count > 1)
        json_open_list(&out->json, "value");
    for (const draft_scalar *one = argument->scalars; one < argument->scalars + argument->scalar_count;
         one++) {
        const quantity *sum = draft_resolve(out->state, one->value.value);
        write_expression(out,
                         record                       ? one->name
                         : argument->scalar_count > 1 ? NULL
                                                      : "value",
                         one->target ? one->target->name : draft_print(out->state, one->value));
        is_runtime |= !one->target && (!sum || quantity_is_number(sum, NULL));
    }
    if (record)
        json_close_object(&out->json);
    else if (argument->scalar_count > 1)
        json_close_list(&out->json);
    if (is_runtime)
        json_write_boolean(&out->json, "runtime", true);
}

static void write_file(page *out, const char *key, const char *path)
{
    json_open_object(&out->json, key);
    json_write_string(&out->json, "file", path);
    json_close_object(&out->json);
}

static void write_argument(page *out, const draft_argument *argument)
{
    static const char *const accesses[] = {[ACCESS_NONE] = "local",
                                           [ACCESS_IN] = "in",
                                           [ACCESS_OUT] = "out",
                                           [ACCESS_INOUT] = "inout",
                                           [ACCESS_SCRATCH] = "scratch"};
    const char *fill = draft_print(out->state, argument->fill);
    new_line(out);
    json_open_object(&out->json, argument->name);
    bool has_fields = argument->declared.type.record && argument->scalar_count && argument->scalars->field;
    bool is_texture = argument->is_texture && argument->target;
    json_write_string(&out->json, is_texture ? "texture" : "type",
                      is_texture ? argument->target->name : argument->type);
    if (is_texture) {
        for (int axis = 0; axis < MINIMUM(argument->texture_rank, 3); axis++)
            write_expression(out, (const char *[]){"width", "height", "depth"}[axis],
                             draft_print(out->state, (fact){.value = argument->extents[axis]}));
    } else if (argument->target) {
        const char *each = draft_print(out->state, (fact){.value = argument->extents[0]});
        write_expression(out, "count", draft_print(out->state, argument->count));
        write_expression(out, "value",
                         draft_format(out->state, each && strchr(each, ' ') ? "%s + i * (%s)" : "%s + i * %s",
                                      argument->target->name, each ? each : "0"));
    } else if (argument->kind == ARGUMENT_SCALAR && has_fields) {
        write_fields(out, "value", argument);
        json_write_boolean(&out->json, "runtime", true);
    } else if (argument->kind == ARGUMENT_SCALAR) {
        write_scalar(out, argument);
    } else {
        write_expression(out, "count", draft_print(out->state, argument->count));
        json_write_string(&out->json, "access", accesses[argument->access]);
    }
    if (argument->input.path)
        write_file(out, "fill", argument->input.path);
    else if (fill)
        write_expression(out, "fill", fill);
    else if (has_fields && argument->kind == ARGUMENT_BUFFER)
        write_fields(out, "fill", argument);
    if (argument->is_null)
        json_write_boolean(&out->json, "null", true);
    if (argument->is_stand_in)
        json_write_boolean(&out->json, "reinterpret", true);
    json_close_object(&out->json);
}

static void write_arguments(page *out)
{
    EACH_ARGUMENT (one, out->state)
        if (one->declared.type.record)
            write_struct(out, one->declared.type.record);
    if (out->written_count)
        close_section(out);
    open_section(out, "arguments");
    EACH_ARGUMENT (one, out->state)
        write_argument(out, one);
    close_section(out);
}

static void write_strings(page *out, const char *key, const char *const *items, size_t count)
{
    new_line(out);
    json_open_list(&out->json, key);
    for (size_t i = 0; i < count; i++)
        json_write_string(&out->json, NULL, items[i]);
    json_close_list(&out->json);
}

static void write_files(page *out)
{
    draft *state = out->state;
    size_t count = 0, room = 1;
    for (init_list list = INIT_SOURCES; list <= INIT_OPTIONS; list++)
        EACH_GIVEN (item, state, list)
            room++;
    const char **items = ARENA_NEW(&state->memory, const char *, room);
    if ((state->store.failed |= !items))
        return;
    EACH_GIVEN (path, state, INIT_SOURCES)
        items[count++] = draft_path(state, *path);
    items[count++] = draft_path(state, state->request->source);
    const kernel_language *by_name = language_of_path(state->request->source);
    bool names_language = by_name && by_name != state->language;
    const char *key = names_language ? state->language->name : "source";
    if (names_language)
        open_section(out, "source");
    if (count > 1)
        write_strings(out, key, items, count);
    else
        write_line(out, key, items[0]);
    if (names_language)
        close_section(out);
    count = 0;
    EACH_GIVEN (path, state, INIT_FOLDERS) {
        const char *folder = draft_path(state, draft_format(state, "%s/", *path));
        items[count++] = draft_format(state, "-I%s", *folder ? folder : ".");
    }
    EACH_GIVEN (option, state, INIT_OPTIONS)
        items[count++] = *option;
    if (count)
        write_strings(out, "options", items, count);
}

static void write_define(page *out, bool *is_open, const char *name, const char *expression)
{
    if (!*is_open)
        open_section(out, "defines");
    *is_open = true;
    write_line(out, name, expression);
}

/* A reference gets no parameters, but its source needs those macros too. */
static void write_defines(page *out, draft *stage)
{
    bool is_open = false, is_reference = stage != out->state;
    EACH_SYMBOL (name, &out->state->store) {
        if (name->is_constant)
            continue;
        if (name->origin == FROM_MACRO && has_role(name, AS_SIZE, AS_SIZE))
            write_define(out, &is_open, name->name, name->name);
        if (name->origin == FROM_MACRO && is_reference && has_role(name, AS_PARAMETER, AS_PARAMETER) &&
            !name->overrides) {
            const symbol *own = walk_find_symbol(&stage->store, name->name);
            write_define(out, &is_open, name->name,
                         draft_format(stage, name->word ? "'%s'" : "%s",
                                      value_of(out, own && !own->is_unused ? own : name)));
        }
    }
    for (size_t i = 0; i < stage->item_count; i++)
        if (stage->items[i].define)
            write_define(out, &is_open, stage->items[i].define,
                         draft_print(stage, (fact){.value = stage->items[i].name->alias}));
    if (is_open)
        close_section(out);
}

/* A setting or a parameter finds its constant by its name, and a reference gets no parameters. */
static void write_constants(page *out, draft *stage)
{
    bool is_open = false;
    EACH_SYMBOL (name, &stage->store) {
        bool is_set_by_name =
            stage == out->state && !name->is_numbered && name->role != AS_SIZE && !name->alias;
        if (!name->is_constant || !name->role || is_set_by_name)
            continue;
        if (!is_open)
            open_section(out, "constants");
        is_open = true;
        bool has_name = !name->is_numbered && !name_starts_with(name->name, "block_size_");
        write_line(out, has_name ? name->name : draft_format(stage, "%u", name->constant_number),
                   name->word ? name->word : draft_print(stage, (fact){.value = draft_symbol(stage, name)}));
    }
    if (is_open)
        close_section(out);
}

static void write_stage(page *out, const char *key, draft *stage)
{
    const char *items[TEMPLATE_MAX_ARGUMENTS];
    size_t count = 0;
    json_open_list(&out->json, key);
    json_open_object(&out->json, NULL);
    out->depth++;
    write_files(out);
    write_line(out, "entry", draft_entry(stage));
    for (; count < stage->passed_count; count++)
        items[count] = stage->arguments[count].name;
    write_strings(out, "arguments", items, count);
    if (count < stage->argument_count && stage->arguments[count].symbol) {
        open_section(out, "symbols");
        for (; count < stage->argument_count && stage->arguments[count].symbol; count++)
            write_line(out, stage->arguments[count].symbol, stage->arguments[count].name);
        close_section(out);
    }
    write_defines(out, stage);
    write_constants(out, stage);
    for (int is_grid = 0; is_grid < 2; is_grid++) {
        for (count = 0; count < (size_t)draft_count_axes(stage); count++)
            items[count] = draft_print(stage, (is_grid ? stage->grid : stage->block)[count]);
        write_list(out, is_grid ? "grid" : "block", items, count);
    }
    if (quantity_has_role(draft_resolve(stage, stage->shared_bytes), AS_PARAMETER))
        write_line(out, "shared_bytes", draft_print(stage, (fact){.value = stage->shared_bytes}));
    if (draft_print(stage, stage->dynamic_shared_bytes))
        write_line(out, "dynamic_shared_bytes", draft_print(stage, stage->dynamic_shared_bytes));
    close_section(out);
    json_close_list(&out->json);
}

static void write_checks(page *out)
{
    bool is_open = false;
    EACH_ARGUMENT (one, out->state) {
        bool is_output = one->access == ACCESS_OUT || one->access == ACCESS_INOUT;
        if (!one->expected.path && !(is_output && out->state->reference))
            continue;
        if (!is_open)
            open_section(out, "verify");
        is_open = true;
        new_line(out);
        if (one->expected.path) {
            write_file(out, one->name, one->expected.path);
            continue;
        }
        json_open_object(&out->json, one->name);
        write_stage(out, "reference", out->state->reference);
        json_close_object(&out->json);
    }
    if (is_open)
        close_section(out);
}

/* The schema is in the data folder of the installation prefix, or beside the command in a build folder. */
static const char *find_schema(draft *state)
{
    static const char *const places[] = {"../share/ktune/template.schema.json", "template.schema.json"};
    char command[PATH_MAX], found[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(places) && realpath("/proc/self/exe", command); i++) {
        const char *path = file_beside(&state->memory, command, places[i]);
        if (!path || !realpath(path, found))
            continue;
        text address = {0};
        text_add(&address, "file://");
        for (const char *at = found; *at; at++)
            text_format(&address, name_is_part(*at) || strchr("/.-", *at) ? "%c" : "%%%02X",
                        (unsigned char)*at);
        return draft_keep(state, &address);
    }
    return NULL;
}

static void write_probe(page *out)
{
    draft *state = out->state;
    open_section(out, "settings");
    EACH_SYMBOL (macro, &state->store) {
        symbol setting = *macro;
        setting.role = AS_SETTING;
        setting.given_values = NULL;
        bool is_macro = has_role(macro, AS_PARAMETER, AS_TYPE) ||
                        (has_role(macro, AS_SIZE, AS_SIZE) && macro->origin == FROM_MACRO);
        if (is_macro && !(out->form == FORM_BARE_PROBE && macro->is_undeclared))
            write_macro(out, &setting);
    }
    for (size_t i = 0; i < state->item_count; i++)
        if (state->items[i].define)
            json_write_integer(&out->json, state->items[i].define,
                               draft_estimate(state, state->items[i].name->alias, 1));
    close_section(out);
    open_section(out, "parameters");
    close_section(out);
    json_open_list(&out->json, "stages");
    json_open_object(&out->json, NULL);
    write_files(out);
    write_line(out, "entry", draft_entry(state));
    for (int is_grid = 0; is_grid < 2; is_grid++) {
        json_open_list(&out->json, is_grid ? "grid" : "block");
        json_write_integer(&out->json, NULL, 1);
        json_close_list(&out->json);
    }
    json_close_object(&out->json);
    json_close_list(&out->json);
}

static void write_template(page *out)
{
    const char *guesses = draft_list_guesses(out->state);
    if (*guesses)
        write_line(out, "description", draft_format(out->state, "Guessed: %s", guesses));
    write_space(out);
    write_arguments(out);
    new_line(out);
    write_stage(out, "stages", out->state);
    write_checks(out);
}

void draft_write(draft *state, draft_form form, text *result)
{
    page out = {.state = state, .json.out = *result, .form = form, .depth = 1};
    const char *schema = find_schema(state);
    json_open_object(&out.json, NULL);
    if (schema)
        write_line(&out, "$schema", schema);
    write_line(&out, "ktune", "1");
    /* Nearly every shader's entry is `main`. */
    const char *file = file_base_name(state->request->source);
    bool is_main = state->is_shader && strcmp(state->kernel_name, "main") == 0 && strcspn(file, ".");
    new_line(&out);
    json_write_string(&out.json, "name",
                      is_main            ? draft_format(state, "%.*s", (int)strcspn(file, "."), file)
                      : state->is_shader ? state->kernel_name
                                         : state->kernel->name);
    if (form == FORM_TEMPLATE)
        write_template(&out);
    else
        write_probe(&out);
    close_section(&out);
    text_add(&out.json.out, "\n");
    *result = out.json.out;
}
