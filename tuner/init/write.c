/* A draft as JSON, laid out as a person would write it. */
#include "base/json_writer.h"
#include "base/number.h"
#include "tuner/init/draft.h"

typedef struct page {
    draft *state;
    json_writer json;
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
    if (number_parse_integer(expression, &number))
        json_write_integer(&out->json, key, number);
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

static bool has_macros(const draft *state, macro_role first, macro_role last)
{
    for (size_t i = 0; i < state->macro_count; i++)
        if (state->macros[i].role >= first && state->macros[i].role <= last)
            return true;
    return false;
}

static void write_macro(page *out, const draft_macro *macro)
{
    new_line(out);
    if (macro->role != AS_PARAMETER) {
        write_expression(out, macro->name,
                         macro->word ? macro->word
                                     : draft_format(out->state, "%lld", (long long)macro->fallback));
        return;
    }
    json_open_object(&out->json, macro->name);
    json_open_list(&out->json, "values");
    for (size_t i = 0; i < macro->count; i++)
        json_write_integer(&out->json, NULL, macro->values[i]);
    json_close_list(&out->json);
    json_write_integer(&out->json, "default", macro->fallback);
    json_close_object(&out->json);
}

static void write_macros(page *out, const char *key, macro_role first, macro_role last)
{
    open_section(out, key);
    for (size_t i = 0; i < out->state->macro_count; i++)
        if (out->state->macros[i].role >= first && out->state->macros[i].role <= last)
            write_macro(out, &out->state->macros[i]);
    close_section(out);
}

static void write_space(page *out)
{
    draft *state = out->state;
    new_line(out);
    json_open_object(&out->json, "problem");
    for (size_t i = 0; i < state->size_count; i++) {
        const draft_macro *macro = draft_find_macro(state, state->sizes[i]);
        int64_t fixed = state->fixed_sizes[i];
        if (!fixed) {
            json_write_integer(&out->json, state->sizes[i],
                               macro && macro->has_fallback ? macro->fallback : state->default_size);
            continue;
        }
        json_open_object(&out->json, state->sizes[i]);
        json_write_integer(&out->json, "default", fixed);
        json_write_integer(&out->json, "min", fixed);
        json_write_integer(&out->json, "max", fixed);
        json_close_object(&out->json);
    }
    json_close_object(&out->json);
    if (has_macros(state, AS_SETTING, AS_TYPE))
        write_macros(out, "settings", AS_SETTING, AS_TYPE);
    write_macros(out, "parameters", AS_PARAMETER, AS_PARAMETER);
    if (state->most_threads && strcmp(state->most_threads, state->threads) != 0) {
        open_section(out, "constraints");
        write_line(out, "launch_bounds",
                   draft_format(state, "%s <= %s", state->threads, state->most_threads));
        close_section(out);
    }
}

/* After the structs that it contains, and once. */
static void write_struct(page *out, const code_struct *record)
{
    for (size_t i = 0; i < out->written_count; i++)
        if (out->written[i] == record)
            return;
    for (size_t i = 0; i < record->member_count; i++)
        if (record->members[i].type.record)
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
                          draft_type_name(out->state, &member->type));
        if (member->count > 1)
            json_write_integer(&out->json, "count", member->count);
        if (member->alignment)
            json_write_integer(&out->json, "align", member->alignment);
        if (!bare)
            json_close_object(&out->json);
    }
    close_section(out);
}

static void write_value(page *out, const char *key, const char *name, element_type type)
{
    if (draft_find_size(out->state, name) >= 0)
        json_write_string(&out->json, key, name);
    else if (type.kind == ELEMENT_REAL)
        json_write_real(&out->json, key, 0.5);
    else
        json_write_integer(&out->json, key, !draft_name_suggests(name, "offset start first begin"));
}

static void write_argument(page *out, const draft_argument *argument)
{
    static const char *const accesses[] = {
        [ACCESS_IN] = "in", [ACCESS_OUT] = "out", [ACCESS_INOUT] = "inout"};
    const code_type *type = &argument->declared->type;
    new_line(out);
    json_open_object(&out->json, argument->name);
    json_write_string(&out->json, "type", argument->type);
    if (argument->kind != ARGUMENT_SCALAR) {
        write_expression(out, "count", argument->count);
        json_write_string(&out->json, "access",
                          argument->kind == ARGUMENT_SHARED ? "local" : accesses[argument->access]);
    } else if (type->known && type->record) {
        json_open_object(&out->json, "value");
        for (const element_field *field = type->element.fields;
             field < type->element.fields + type->element.field_count; field++)
            write_value(out, field->name, field->name, field->type);
        json_close_object(&out->json);
    } else {
        write_value(out, "value", argument->name, type->element);
    }
    if (argument->kind == ARGUMENT_SCALAR && draft_find_size(out->state, argument->name) < 0)
        json_write_boolean(&out->json, "runtime", true);
    if (argument->fill)
        write_expression(out, "fill", argument->fill);
    json_close_object(&out->json);
}

static void write_arguments(page *out)
{
    const draft *state = out->state;
    for (size_t i = 0; i < state->argument_count; i++)
        if (state->arguments[i].declared->type.known && state->arguments[i].declared->type.record)
            write_struct(out, state->arguments[i].declared->type.record);
    if (out->written_count)
        close_section(out);
    open_section(out, "arguments");
    for (size_t i = 0; i < state->argument_count; i++)
        write_argument(out, &state->arguments[i]);
    close_section(out);
}

static void write_stage(page *out, const draft_paths *paths)
{
    const draft *state = out->state;
    const char *passed[TEMPLATE_MAX_ARGUMENTS];
    size_t count = 0, options = 0;
    for (; count < state->argument_count && !state->arguments[count].symbol; count++)
        passed[count] = state->arguments[count].name;
    while (paths->options[options])
        options++;
    write_line(out, "source", paths->source);
    write_line(out, "entry", state->entry);
    if (options)
        write_list(out, "options", paths->options, options);
    write_list(out, "arguments", passed, count);
    if (count < state->argument_count) {
        open_section(out, "symbols");
        for (; count < state->argument_count; count++)
            write_line(out, state->arguments[count].symbol, state->arguments[count].name);
        close_section(out);
    }
    if (has_macros(state, AS_SIZE, AS_SIZE)) {
        open_section(out, "defines");
        for (size_t i = 0; i < state->macro_count; i++)
            if (state->macros[i].role == AS_SIZE)
                write_line(out, state->macros[i].name, state->macros[i].name);
        close_section(out);
    }
    write_list(out, "block", state->block, (size_t)state->axis_count);
    write_list(out, "grid", state->grid, (size_t)state->axis_count);
    if (state->dynamic_shared_bytes)
        write_line(out, "dynamic_shared_bytes", state->dynamic_shared_bytes);
}

void draft_write(draft *state, const draft_paths *paths, text *result)
{
    page out = {.state = state, .json.out = *result, .depth = 1};
    json_open_object(&out.json, NULL);
    if (paths->schema)
        write_line(&out, "$schema", paths->schema);
    write_line(&out, "ktune", "1");
    write_line(&out, "name", state->kernel->name);
    write_space(&out);
    write_arguments(&out);
    new_line(&out);
    json_open_list(&out.json, "stages");
    json_open_object(&out.json, NULL);
    out.depth++;
    write_stage(&out, paths);
    close_section(&out);
    json_close_list(&out.json);
    close_section(&out);
    text_add(&out.json.out, "\n");
    *result = out.json.out;
}
