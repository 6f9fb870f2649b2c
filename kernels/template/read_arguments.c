/* The key "arguments": buffers, scalars, tables, textures and tensor maps. */
#include <string.h>

#include "kernels/template/reader.h"

ktune_status reader_find_argument(reader *state, const cJSON *node, const char *name, uint8_t *index)
{
    const char *names[TEMPLATE_MAX_ARGUMENTS + 1] = {0};
    for (uint32_t i = 0; i < state->out->argument_count; i++)
        names[i] = state->out->arguments[i].name;
    int found = 0;
    ktune_status status = name_choose(name, names, "argument", KTUNE_INVALID_INPUT, &found);
    if (status)
        json_locate_error(&state->document, node, JSON_WHOLE);
    *index = (uint8_t)found;
    return status;
}

static ktune_status read_null(reader *state, const cJSON *node, template_argument *argument)
{
    arena *memory = &state->out->memory;
    if (!node)
        return KTUNE_OK;
    if (!argument_is_buffer(argument))
        return JSON_FAIL(&state->document, node, "local memory cannot be null");
    TRY(reader_expr(state, node, SCOPE_CONFIG, &argument->null));
    argument->count =
        expr_if(memory, argument->null, expr_constant(memory, value_integer(0)), argument->count);
    return argument->count ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* From the first element to the last. It has the form that a user would give `count`, so that changing from
 * that key to `shape` keeps the kernel's version. */
static const expr *span_of(arena *memory, const expr *shape, const expr *strides)
{
    const expr *one = expr_constant(memory, value_integer(1)), *span = NULL;
    for (uint32_t i = 0; i < shape->count; i++) {
        const expr *term = shape->operands[i], *stride = strides ? strides->operands[i] : NULL;
        bool is_last = i + 1 == shape->count;
        if (stride && !(is_last && stride->op == OP_CONSTANT && stride->constant.kind == VALUE_INTEGER &&
                        stride->constant.integer == 1)) {
            term = expr_binary(memory, OP_MULTIPLY, expr_binary(memory, OP_SUBTRACT, term, one), stride);
            term = is_last ? expr_binary(memory, OP_ADD, term, one) : term;
        }
        span = i ? expr_binary(memory, strides ? OP_ADD : OP_MULTIPLY, span, term) : term;
    }
    return shape->count ? span : one;
}

static ktune_status read_shape(reader *state, const cJSON *node, template_argument *argument)
{
    const cJSON *strides = json_member(node, "strides");
    TRY(reader_expr(state, json_member(node, "count"), SCOPE_CONFIG, &argument->count));
    TRY(reader_extents(state, json_member(node, "shape"), KTUNE_MAX_RANK, &argument->shape));
    TRY(reader_extents(state, strides, KTUNE_MAX_RANK, &argument->strides));
    if (strides && (!argument->shape || argument->shape->count != argument->strides->count))
        return JSON_FAIL(&state->document, strides, "needs a \"shape\" with as many entries");
    if (!argument->count)
        argument->count = span_of(&state->out->memory, argument->shape, argument->strides);
    return argument->count ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status declare_buffer(reader *state, const cJSON *node, template_argument *argument)
{
    static const char *const words[] = {"in", "out", "inout", "scratch", "local", "unchecked", NULL};
    static const argument_access accesses[] = {ACCESS_IN,      ACCESS_OUT,  ACCESS_INOUT,
                                               ACCESS_SCRATCH, ACCESS_NONE, ACCESS_IN};
    const cJSON *member = NULL, *fill = json_member(node, "fill");
    int word = 0;
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"type", "count", "shape", "strides", "access", "align", "fill",
                                         "null", "reinterpret", NULL}));
    TRY(reader_new_name(state, node, node->string, &argument->name));
    TRY(read_shape(state, node, argument));
    TRY(reader_require(state, node, "access", &member));
    TRY(reader_word(state, member, words, "access", &word));
    argument->access = accesses[word];
    argument->is_unchecked = strcmp(words[word], "unchecked") == 0;
    argument->kind = argument->access == ACCESS_NONE ? ARGUMENT_SHARED : ARGUMENT_BUFFER;
    TRY(reader_expr(state, json_member(node, "align"), SCOPE_CONFIG, &argument->align));
    if (fill && !argument_is_data(argument))
        return JSON_FAIL(&state->document, fill,
                         "a %s buffer starts undefined; a stage's \"clear\" zeroes scratch", words[word]);
    return read_null(state, json_member(node, "null"), argument);
}

static ktune_status declare_table(reader *state, const cJSON *node, template_argument *argument)
{
    argument->kind = ARGUMENT_BUFFER;
    argument->access = ACCESS_IN;
    argument->is_table = true;
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"type", "count", "value", "null", "reinterpret", NULL}));
    TRY(reader_new_name(state, node, node->string, &argument->name));
    TRY(reader_expr(state, json_member(node, "count"), SCOPE_CONFIG, &argument->count));
    return read_null(state, json_member(node, "null"), argument);
}

static ktune_status declare_scalar(reader *state, const cJSON *node, template_argument *argument)
{
    argument->kind = ARGUMENT_SCALAR;
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"type", "value", "runtime", "reinterpret", NULL}));
    TRY(reader_flag(state, json_member(node, "runtime"), &argument->runtime));
    /* A scalar may share the name of the size that it passes. */
    return (argument->name = arena_string(&state->out->memory, node->string)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status declare_texture(reader *state, const cJSON *node, template_argument *argument)
{
    argument->kind = ARGUMENT_SCALAR;
    argument->type.name = expr_constant(&state->out->memory, value_string("uint64"));
    argument->texture = ARENA_NEW(&state->out->memory, template_texture, 1);
    TRY(argument->type.name && argument->texture ? KTUNE_OK : KTUNE_NO_MEMORY);
    return reader_new_name(state, node, node->string, &argument->name);
}

static ktune_status declare_tensor_map(reader *state, const cJSON *node, template_argument *argument)
{
    argument->kind = ARGUMENT_SCALAR;
    argument->type.name = expr_constant(&state->out->memory, value_string("uint64x16"));
    argument->tensor_map = ARENA_NEW(&state->out->memory, template_tensor_map, 1);
    TRY(argument->type.name && argument->tensor_map ? KTUNE_OK : KTUNE_NO_MEMORY);
    return reader_new_name(state, node, node->string, &argument->name);
}

/* Reads all but what may name another argument. */
static ktune_status declare(reader *state, const cJSON *node, template_argument *argument)
{
    const cJSON *member = NULL;
    TRY(reader_place(state, node, &argument->place));
    if (cJSON_IsObject(node) && json_member(node, "texture"))
        return declare_texture(state, node, argument);
    if (cJSON_IsObject(node) && json_member(node, "tensor_map"))
        return declare_tensor_map(state, node, argument);
    TRY(json_check_keys(&state->document, node,
                        (const char *[]){"type", "count", "shape", "strides", "access", "align", "fill",
                                         "null", "value", "runtime", "reinterpret", "texture", "tensor_map",
                                         NULL}));
    TRY(reader_require(state, node, "type", &member));
    TRY(reader_type(state, member, &argument->type));
    TRY(reader_flag(state, json_member(node, "reinterpret"), &argument->reinterpret));
    bool has_count = json_member(node, "count"), has_value = json_member(node, "value");
    if (has_count && has_value && argument->type.has_pointers)
        return declare_table(state, node, argument);
    if (has_value || json_member(node, "runtime"))
        return declare_scalar(state, node, argument);
    if (has_count || json_member(node, "shape"))
        return declare_buffer(state, node, argument);
    return JSON_FAIL(&state->document, node,
                     "a buffer needs the key 'count' or 'shape', and a scalar the key 'value'");
}

static ktune_status read_fill(reader *state, const cJSON *node, template_argument *argument)
{
    const cJSON *fill = json_member(node, "fill"), *path = NULL;
    bool is_file = cJSON_IsObject(fill) && (!argument->type.record || json_member(fill, "file"));
    bool is_input = argument->access == ACCESS_IN || argument->access == ACCESS_INOUT;
    if (argument->type.has_pointers && (is_file || (!fill && is_input)))
        return JSON_FAIL(
            &state->document, fill ? fill : node,
            "it holds pointers, so it needs a \"fill\" that says where they point, such as \"x + i * n\"");
    if (!is_file)
        return reader_elements(state, fill, SCOPE_FILL, argument, &argument->fill);
    TRY(json_check_keys(&state->document, fill, (const char *[]){"file", NULL}));
    TRY(reader_require(state, fill, "file", &path));
    return reader_path(state, path, &argument->fill_file);
}

static ktune_status read_contents(reader *state, const cJSON *node, template_argument *argument)
{
    const cJSON *given = NULL;
    if (argument->texture)
        return reader_read_texture(state, node, argument);
    if (argument->tensor_map)
        return reader_read_tensor_map(state, node, argument);
    if (argument->kind != ARGUMENT_SCALAR && !argument->is_table)
        return read_fill(state, node, argument);
    TRY(reader_require(state, node, "value", &given));
    if (!argument->is_table)
        return reader_elements(state, given, SCOPE_CONFIG, argument, &argument->value);
    TRY(reader_elements(state, given, SCOPE_FILL, argument, &argument->fill));
    if (expr_find_variable(argument->fill, SLOT_RANDOM, 1))
        return JSON_FAIL(&state->document, given, "applications get this value too, so it cannot be random");
    return KTUNE_OK;
}

ktune_status reader_read_arguments(reader *state)
{
    kernel_template *out = state->out;
    const cJSON *arguments = json_member(state->document.root, "arguments");
    TRY(reader_expect(state, arguments, true, TEMPLATE_MAX_ARGUMENTS));
    JSON_EACH (node, arguments) {
        TRY(declare(state, node, &out->arguments[out->argument_count]));
        out->argument_count++;
    }
    template_argument *argument = out->arguments;
    JSON_EACH (node, arguments) {
        TRY(read_contents(state, node, argument));
        for (uint32_t i = 0; argument->type.has_pointers && i < out->argument_count; i++)
            if (expr_find_variable(argument_contents(argument), SLOT_ARGUMENTS + i, 1))
                argument->targets |= 1ULL << i;
        argument++;
    }
    return KTUNE_OK;
}
