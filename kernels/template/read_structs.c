/* The types of arguments: "structs", their layout, and the expressions that are given field by field. */
#include <stdlib.h>
#include <string.h>

#include "kernels/template/reader.h"

enum { MAX_FIELD_ALIGNMENT = 256 };

/* Without `slots`, a type that depends on anything is laid out as one byte. */
static ktune_status lay_out_plain(const expr *type, const value *slots, const kernel_language *language,
                                  element_type *result)
{
    expr_evaluator state = {.slots = slots};
    value name = slots || type->op == OP_CONSTANT ? evaluate(&state, type) : value_string("uint8");
    ktune_status status =
        name.kind == VALUE_STRING
            ? element_parse(name.string, result)
            : FAIL(KTUNE_INVALID_INPUT, "the value of %s is not the name of a type", type->name);
    evaluator_free(&state);
    if (!status)
        *result = language_lay_out(language, *result);
    return status;
}

bool template_type_depends_on(template_type type, uint32_t slot)
{
    for (uint32_t i = 0; type.record && i < type.record->field_count; i++)
        if (template_type_depends_on(type.record->fields[i].type, slot))
            return true;
    return expr_find_variable(type.name, slot, 1);
}

static ktune_status lay_out_field(const template_field *field, const value *slots,
                                  const kernel_language *language, arena *memory, element_builder *builder)
{
    element_type type;
    TRY(template_lay_out(field->type, slots, language, memory, &type));
    return element_add_field(builder, memory, field->name, type, field->count, (uint32_t)field->align);
}

ktune_status template_lay_out(template_type type, const value *slots, const kernel_language *language,
                              arena *memory, element_type *result)
{
    if (!type.record && type.has_pointers) {
        *result = element_pointer();
        return KTUNE_OK;
    }
    if (!type.record)
        return lay_out_plain(type.name, slots, language, result);
    element_builder builder = {0};
    ktune_status status = KTUNE_OK;
    for (uint32_t i = 0; i < type.record->field_count; i++) {
        if ((status = lay_out_field(&type.record->fields[i], slots, language, memory, &builder))) {
            error_prefix("%s: ", type.record->fields[i].name);
            goto done;
        }
    }
    status = element_finish_struct(&builder, memory, result);
done:
    free(builder.fields.items);
    return status;
}

ktune_status reader_type(reader *state, const cJSON *node, template_type *result)
{
    const kernel_template *out = state->out;
    const char *name = NULL;
    TRY(reader_string(state, node, &name));
    suggestion nearest = {.typed = name};
    for (uint32_t i = 0; i < out->setting_count; i++)
        if (strcmp(name, out->settings[i].name) == 0)
            return reader_expr(state, node, SCOPE_DEVICE, &result->name);
    for (uint32_t i = 0; i < out->struct_count; i++) {
        suggestion_offer(&nearest, out->structs[i].name);
        if (strcmp(name, out->structs[i].name) == 0)
            result->record = &out->structs[i];
    }
    element_type type;
    result->has_pointers =
        result->record ? result->record->outline.has_pointers : strcmp(name, "pointer") == 0;
    suggestion_offer(&nearest, "pointer");
    if (result->record || result->has_pointers || element_parse(name, &type) == KTUNE_OK)
        return reader_literal(state, node, &result->name);
    /* A type or a struct of that name goes first, as it did before these could hold a type. */
    const cJSON *root = state->document.root;
    if (json_member(json_member(root, "parameters"), name) ||
        json_member(json_member(root, "derived"), name)) {
        TRY(reader_expr(state, node, SCOPE_CONFIG, &result->name));
        return expr_find_variable(result->name, SLOT_SIZES, KTUNE_MAX_SIZES)
                   ? JSON_FAIL(&state->document, node, "a type cannot depend on a problem size")
                   : KTUNE_OK;
    }
    if (nearest.best) {
        error_set("unknown type '%s'", name);
        suggestion_append(&nearest);
    }
    json_locate_error(&state->document, node, JSON_WHOLE);
    return KTUNE_INVALID_INPUT;
}

static ktune_status read_field(reader *state, const cJSON *node, template_field *field)
{
    const cJSON *type = node, *align = NULL;
    *field = (template_field){.name = arena_string(&state->out->memory, node->string), .count = 1};
    if (!name_is_identifier(node->string))
        return JSON_FAIL(&state->document, node, "'%s' cannot be the name of a field", node->string);
    if (cJSON_IsObject(node)) {
        TRY(json_check_keys(&state->document, node, (const char *[]){"type", "count", "align", NULL}));
        TRY(reader_require(state, node, "type", &type));
        TRY(reader_whole(state, json_member(node, "count"), &field->count));
        TRY(reader_whole(state, align = json_member(node, "align"), &field->align));
    }
    if (align &&
        (field->align < 1 || field->align > MAX_FIELD_ALIGNMENT || field->align & (field->align - 1)))
        return JSON_FAIL(&state->document, align, "expected a power of two up to %d", MAX_FIELD_ALIGNMENT);
    return field->name ? reader_type(state, type, &field->type) : KTUNE_NO_MEMORY;
}

static ktune_status read_struct(reader *state, const cJSON *node, template_struct *record)
{
    arena *memory = &state->out->memory;
    element_type plain;
    TRY(reader_new_name(state, node, node->string, &record->name));
    if (element_parse(record->name, &plain) == KTUNE_OK)
        return JSON_FAIL(&state->document, node, "'%s' is already the name of a type", record->name);
    TRY(reader_expect(state, node, true, ELEMENT_MAX_FIELDS));
    template_field *fields = ARENA_NEW(memory, template_field, json_count(node));
    if (!(record->fields = fields))
        return KTUNE_NO_MEMORY;
    JSON_EACH (item, node)
        TRY(read_field(state, item, &fields[record->field_count++]));
    ktune_status status =
        template_lay_out((template_type){.record = record}, NULL, NULL, memory, &record->outline);
    if (status)
        json_locate_error(&state->document, node, JSON_WHOLE);
    return status;
}

ktune_status reader_read_structs(reader *state)
{
    const cJSON *structs = json_member(state->document.root, "structs");
    TRY(reader_expect(state, structs, true, TEMPLATE_MAX_STRUCTS));
    JSON_EACH (node, structs) {
        TRY(read_struct(state, node, &state->out->structs[state->out->struct_count]));
        state->out->struct_count++;
    }
    return KTUNE_OK;
}

static ktune_status find_field(const template_struct *record, const char *name, int *index)
{
    const char *names[ELEMENT_MAX_FIELDS + 1] = {0};
    for (uint32_t i = 0; i < record->outline.field_count; i++)
        names[i] = record->outline.fields[i].name;
    return name_choose(name, names, "field", KTUNE_INVALID_INPUT, index);
}

static const expr *select_field(const kernel_template *names, arena *memory,
                                const template_argument *argument, int field)
{
    uint32_t slot = SLOT_ARGUMENTS + (uint32_t)(argument - names->arguments);
    return expr_binary(memory, OP_INDEX, expr_variable(memory, argument->name, slot),
                       expr_constant(memory, value_integer(field)));
}

const expr *reader_field(const kernel_template *names, arena *memory, const char *name)
{
    int length = (int)strcspn(name, "."), field = 0;
    for (uint32_t i = 0; i < names->argument_count; i++) {
        const template_argument *argument = &names->arguments[i];
        if (argument->type.record && strncmp(argument->name, name, (size_t)length) == 0 &&
            !argument->name[length])
            return find_field(argument->type.record, name + length + 1, &field)
                       ? NULL
                       : select_field(names, memory, argument, field);
    }
    error_set("unknown name '%s': '%.*s' is not an argument of a struct type", name, length, name);
    return NULL;
}

static scope_level level_of_field(scope_level level, const template_argument *argument, int field)
{
    const template_struct *record = argument->type.record;
    bool is_pointer = record ? record->outline.fields[field].type.has_pointers : argument->type.has_pointers;
    return is_pointer && level != SCOPE_EXPECT ? SCOPE_POINTER : level;
}

static bool needs_value(scope_level level, const template_argument *argument)
{
    return level == SCOPE_CONFIG || level == SCOPE_POINTER || argument->is_table;
}

/* A value may be a JSON list, with one expression for each lane. */
static ktune_status read_lanes(reader *state, const cJSON *node, scope_level level,
                               const template_argument *argument, int field, const expr **result)
{
    level = level_of_field(level, argument, field);
    if (!needs_value(level, argument) || !cJSON_IsArray(node))
        return reader_expr(state, node, level, result);
    const expr *lanes[ELEMENT_MAX_BYTES];
    uint32_t count = 0;
    TRY(reader_expect(state, node, false, COUNT_OF(lanes)));
    JSON_EACH (item, node)
        TRY(reader_expr(state, item, level, &lanes[count++]));
    return (*result = expr_make(&state->out->memory, OP_LIST, count, lanes)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* A field that is left out of a fill is random, and one left out of an `expect` must stay as it was. */
static ktune_status complete_field(reader *state, const cJSON *node, scope_level level,
                                   const template_argument *argument, int field, const expr **part)
{
    arena *memory = &state->out->memory;
    if (needs_value(level_of_field(level, argument, field), argument))
        return JSON_FAIL(&state->document, node, "the field '%s' has no value",
                         argument->type.record->outline.fields[field].name);
    *part = level == SCOPE_FILL
                ? expr_variable(memory, "random", SLOT_RANDOM)
                : expr_binary(memory, OP_INDEX, select_field(state->out, memory, argument, field),
                              expr_variable(memory, "i", SLOT_ELEMENT));
    return *part ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_elements(reader *state, const cJSON *node, scope_level level,
                             const template_argument *argument, const expr **result)
{
    const template_struct *record = argument->type.record;
    if (!node || !record)
        return read_lanes(state, node, level, argument, 0, result);
    const expr *parts[ELEMENT_MAX_FIELDS] = {0}, *common = NULL;
    if (!cJSON_IsObject(node) && argument->type.has_pointers && level != SCOPE_EXPECT)
        return JSON_FAIL(&state->document, node,
                         "%s has pointers, so it needs an object with an expression for each field",
                         record->name);
    if (!cJSON_IsObject(node))
        TRY(reader_expr(state, node, level, &common));
    JSON_EACH (item, node) {
        int field = 0;
        if (find_field(record, item->string, &field)) {
            json_locate_error(&state->document, item, JSON_WHOLE);
            return KTUNE_INVALID_INPUT;
        }
        TRY(read_lanes(state, item, level, argument, field, &parts[field]));
    }
    for (int i = 0; i < (int)record->outline.field_count; i++)
        if (!parts[i] && !(parts[i] = common))
            TRY(complete_field(state, node, level, argument, i, &parts[i]));
    *result = expr_make(&state->out->memory, OP_LIST, record->outline.field_count, parts);
    return *result ? KTUNE_OK : KTUNE_NO_MEMORY;
}
