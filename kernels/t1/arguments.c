/* Arguments, and the ReferenceArguments that say what they should hold afterwards. */
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/number.h"
#include "kernels/data/element.h"
#include "kernels/t1/translator.h"

enum { MEMORY_VECTOR, MEMORY_SCALAR, MEMORY_LOCAL, MEMORY_SYMBOL };
static const char *const memory_types[] = {"Vector", "Scalar", "Local", "Symbol", NULL};

enum { FILL_CONSTANT, FILL_RANDOM, FILL_GENERATOR, FILL_RAW, FILL_SCRIPT, FILL_HDF };
static const char *const fill_types[] = {"Constant", "Random",    "Generator", "BinaryRaw",
                                         "Script",   "BinaryHDF", NULL};

/* KTT's default threshold, and the difference below which its relative comparison accepts anything. */
static const double KTT_TOLERANCE = 1e-4;

/* A buffer's initial contents: one of the two, or neither if ktune cannot generate what the file asks for. */
typedef struct contents {
    int kind;
    const cJSON *from;
    const char *expression, *file;
} contents;

static ktune_status read_random(translator *state, const cJSON *top, element_type type, const char **result)
{
    *result = "random";
    if (!top || (cJSON_IsNumber(top) && top->valuedouble == 0))
        return KTUNE_OK;
    const char *limit = NULL;
    TRY(t1_expression(state, top, T1_ANY, &limit));
    *result =
        t1_format(state, type.kind == ELEMENT_REAL ? "(random + 1) / 2 * %s" : "abs(random) * %s // 101",
                  cJSON_IsNumber(top) ? limit : t1_operand(state, limit));
    return KTUNE_OK;
}

static ktune_status read_contents(translator *state, const cJSON *node, element_type type, contents *result)
{
    *result = (contents){.kind = FILL_CONSTANT, .from = t1_member(node, "FillValue"), .expression = "0"};
    TRY(t1_word(state, node, "FillType", fill_types, &result->kind));
    if (result->kind == FILL_RANDOM)
        return read_random(state, result->from, type, &result->expression);
    if (result->kind != FILL_CONSTANT)
        TRY(t1_require_string(state, node, "DataSource", &result->from));
    if (result->kind <= FILL_GENERATOR)
        return result->from ? t1_expression(state, result->from, T1_ANY, &result->expression) : KTUNE_OK;
    result->expression = NULL;
    result->file = result->kind == FILL_RAW ? result->from->valuestring : NULL;
    return KTUNE_OK;
}

static bool is_custom(const cJSON *node)
{
    return strcasecmp(json_string(node, "Type"), "custom") == 0;
}

/* T1's float16 is OpenCL's vector, and not a half. A custom type is taken as its bytes. */
static ktune_status read_type(translator *state, t1_argument *argument, element_type *type)
{
    static const char *const renamed[][2] = {
        {"bool", "uint8"}, {"custom", "uint8"}, {"float16", "float32x16"}};
    const cJSON *name = NULL, *stated = t1_member(argument->node, "TypeSize");
    TRY(t1_require_string(state, argument->node, "Type", &name));
    text lower = {0};
    for (const char *at = name->valuestring; *at; at++)
        text_format(&lower, "%c", *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    argument->type = t1_keep(state, &lower);
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(argument->type, renamed[i][0]) == 0)
            argument->type = renamed[i][1];
    if (element_parse(argument->type, type)) {
        json_locate_error(state->t1, name, JSON_WHOLE);
        return KTUNE_INVALID_INPUT;
    }
    if (stated && !is_custom(argument->node) && stated->valuedouble != element_bytes(*type))
        t1_note(state, stated, t1_format(state, "ignored: the type has %u bytes", element_bytes(*type)));
    return KTUNE_OK;
}

static bool is_free(const translator *state, const t1_arguments *earlier, const char *name)
{
    for (size_t i = 0; i < earlier->count; i++)
        if (strcmp(earlier->items[i].name, name) == 0)
            return false;
    for (size_t i = 0; i < COUNT_OF(t1_size_names); i++)
        if (strcmp(t1_size_names[i], name) == 0)
            return false;
    return !expr_is_keyword(name) && !t1_find(state->parameters, "Name", name) &&
           !json_member(state->constants, name);
}

/* In T1 a name is optional, and need be neither an identifier nor unique. */
static const char *choose_name(translator *state, const t1_arguments *earlier, const cJSON *node)
{
    const char *stem = json_string(node, "Name");
    if (!stem || !name_is_identifier(stem))
        stem = t1_format(state, "argument_%zu", earlier->count);
    const char *name = stem;
    for (int suffix = 2; *name && !is_free(state, earlier, name); suffix++)
        name = t1_format(state, "%s_%d", stem, suffix);
    return name;
}

static ktune_status read_count(translator *state, const cJSON *node, int memory, const contents *fill,
                               element_type type, const char **count)
{
    const cJSON *size = t1_member(node, "Size");
    if (!size && fill->file) {
        stored_file data = {0};
        const char *path = file_beside(&state->memory, state->t1->name, fill->file);
        if (!path || file_set_data(state->files, path, &data)) {
            json_locate_error(state->t1, fill->from, JSON_WHOLE);
            return KTUNE_INVALID_INPUT;
        }
        *count = t1_format(state, "%zu", data.length / element_bytes(type));
        return KTUNE_OK;
    }
    *count = "1";
    if (size || memory != MEMORY_SYMBOL) {
        TRY(t1_require(state, node, "Size", &size));
        TRY(t1_expression(state, size, T1_COUNT, count));
    }
    if (is_custom(node)) {
        const char *bytes = NULL;
        TRY(t1_require(state, node, "TypeSize", &size));
        TRY(t1_expression(state, size, T1_COUNT, &bytes));
        *count = t1_format(state, "%s * %s", t1_operand(state, *count), t1_operand(state, bytes));
    }
    return KTUNE_OK;
}

static ktune_status write_scalar(translator *state, const t1_argument *argument, contents fill,
                                 element_type type)
{
    if (is_custom(argument->node) || !fill.expression)
        return JSON_FAIL(state->t1, argument->node, "a scalar needs a built-in Type and a FillValue");
    if (fill.kind != FILL_GENERATOR) {
        TRY(t1_require(state, argument->node, "FillValue", &fill.from));
        TRY(t1_expression(state, fill.from, T1_ANY, &fill.expression));
    }
    if (fill.kind == FILL_RANDOM)
        t1_note(state, fill.from, "a scalar is not drawn at random: it has this value, as in both tuners");
    if (type.kind != ELEMENT_REAL && strpbrk(fill.expression, "./"))
        fill.expression = t1_format(state, "int(%s)", fill.expression);
    t1_write_expression(state, fill.from, "value", fill.expression);
    return KTUNE_OK;
}

static void write_fill(translator *state, const t1_argument *argument, contents fill)
{
    if (fill.expression && is_custom(argument->node))
        t1_note(state, argument->node, "a custom type is filled byte by byte");
    if (fill.expression) {
        t1_write_expression(state, fill.from, "fill", fill.expression);
        return;
    }
    if (!fill.file) {
        fill.file = t1_format(state, "%s.bin", argument->name);
        (void)JSON_FAIL(state->t1, t1_member(argument->node, "FillType"),
                        "ktune cannot fill from a %s source; save the raw bytes as %s, and use BinaryRaw",
                        fill_types[fill.kind], fill.file);
        t1_mark_unrunnable(state);
    }
    t1_set_origin(state, fill.from);
    json_open_object(&state->json, "fill");
    json_write_string(&state->json, "file", t1_path(state, fill.file));
    json_close_object(&state->json);
}

static const cJSON *reference_of(const translator *state, const cJSON *node)
{
    const char *name = json_string(node, "Name");
    return name ? t1_find(t1_member(state->kernel, "ReferenceArguments"), "TargetName", name) : NULL;
}

static ktune_status write_access(translator *state, t1_argument *argument, int memory)
{
    enum { READ_ONLY, WRITE_ONLY, READ_WRITE };
    static const char *const t1_words[] = {"ReadOnly", "WriteOnly", "ReadWrite", NULL};
    static const char *const words[] = {"in", "out", "inout"};
    const cJSON *marked = t1_member(argument->node, "Output");
    int access = argument->symbol || memory == MEMORY_SYMBOL ? READ_ONLY : READ_WRITE;
    TRY(t1_word(state, argument->node, "AccessType", t1_words, &access));
    bool is_result =
        cJSON_IsTrue(marked) || (marked && marked->valuedouble != 0) || reference_of(state, argument->node);
    access = access == READ_ONLY && is_result ? READ_WRITE : access;
    argument->output = access != READ_ONLY && memory != MEMORY_LOCAL;
    json_write_string(&state->json, "access", memory == MEMORY_LOCAL ? "local" : words[access]);
    /* Neither is reliable: ReadWrite is the default, and Kernel Tuner has only float vectors. */
    bool vague =
        (access == READ_WRITE && !is_result) || (state->problem[0] && strcmp(argument->type, "float") == 0);
    if (vague && memory != MEMORY_LOCAL)
        json_write_boolean(&state->json, "reinterpret", true);
    return KTUNE_OK;
}

/* KTT's Symbol is only copied to constant memory; Kernel Tuner's MemType is passed to the kernel too. In a
 * language without symbols, both are ordinary arguments. */
static ktune_status read_memory(translator *state, t1_argument *argument, int *memory)
{
    const cJSON *name = NULL;
    int constant = 0;
    bool has_symbols = state->language->has_symbols;
    TRY(t1_require(state, argument->node, "MemoryType", &name));
    TRY(t1_word(state, argument->node, "MemoryType", memory_types, memory));
    TRY(t1_word(state, argument->node, "MemType", (const char *[]){"Global", "Constant", NULL}, &constant));
    if (*memory == MEMORY_SYMBOL && !has_symbols && !t1_member(argument->node, "Size"))
        *memory = MEMORY_SCALAR;
    argument->passed = (*memory != MEMORY_SYMBOL || !has_symbols) &&
                       (*memory != MEMORY_LOCAL || state->language->shared_is_parameter);
    if (has_symbols && (*memory == MEMORY_SYMBOL || (constant && *memory == MEMORY_VECTOR))) {
        TRY(t1_require_string(state, argument->node, "Name", &name));
        argument->symbol = name->valuestring;
    }
    if (has_symbols && constant && !argument->symbol)
        t1_note(state, t1_member(argument->node, "MemType"), "ignored: only a Vector is copied to a symbol");
    return KTUNE_OK;
}

static ktune_status write_argument(translator *state, t1_argument *argument)
{
    const cJSON *node = argument->node;
    const char *count = NULL;
    element_type type;
    contents fill;
    int memory = MEMORY_VECTOR;
    TRY(read_type(state, argument, &type));
    TRY(read_memory(state, argument, &memory));
    argument->is_scalar = memory == MEMORY_SCALAR;
    TRY(read_contents(state, node, type, &fill));
    if (memory != MEMORY_SCALAR)
        TRY(read_count(state, node, memory, &fill, type, &count));
    t1_note_others(state, node,
                   (const char *[]){"Name", "Type", "TypeSize", "Size", "MemoryType", "MemType", "AccessType",
                                    "Output", "FillType", "FillValue", "DataSource", NULL});
    if (memory == MEMORY_LOCAL && !state->language->shared_is_parameter) {
        argument->shared_bytes = t1_format(state, "%s * %u", t1_operand(state, count), element_bytes(type));
        return KTUNE_OK;
    }
    t1_line(state, node);
    json_open_object(&state->json, argument->name);
    json_write_string(&state->json, "type", argument->type);
    if (memory == MEMORY_SCALAR) {
        TRY(write_scalar(state, argument, fill, type));
    } else {
        t1_write_expression(state, t1_member(node, "Size"), "count", count);
        TRY(write_access(state, argument, memory));
        if (memory != MEMORY_LOCAL)
            write_fill(state, argument, fill);
    }
    json_close_object(&state->json);
    return KTUNE_OK;
}

ktune_status t1_write_arguments(translator *state, t1_arguments *result)
{
    const cJSON *listed = NULL, *references = NULL;
    TRY(t1_list(state, state->kernel, "Arguments", TEMPLATE_MAX_ARGUMENTS, &listed));
    TRY(t1_list(state, state->kernel, "ReferenceArguments", TEMPLATE_MAX_ARGUMENTS, &references));
    t1_open(state, listed, "arguments", '{');
    T1_EACH (node, listed) {
        t1_argument argument = {.node = node, .name = choose_name(state, result, node)};
        TRY(write_argument(state, &argument));
        result->items[result->count++] = argument;
    }
    t1_close(state, '}');
    return KTUNE_OK;
}

/* KTT compares integers exactly, whatever the threshold. */
static ktune_status write_tolerances(translator *state, const cJSON *reference, element_type type)
{
    enum { EACH, RELATIVE, SUM };
    static const char *const methods[] = {"SideBySideComparison", "SideBySideRelativeComparison",
                                          "AbsoluteDifference", NULL};
    const cJSON *stated = t1_member(reference, "ValidationThreshold");
    const char *slack = t1_format(state, "%s", number_shortest(KTT_TOLERANCE).text), *threshold = slack;
    int method = EACH;
    TRY(t1_word(state, reference, "ValidationMethod", methods, &method));
    if (stated)
        TRY(t1_expression(state, stated, T1_ANY, &threshold));
    if (type.kind != ELEMENT_REAL)
        return KTUNE_OK;
    if (method == SUM)
        t1_note(state, t1_member(reference, "ValidationMethod"),
                "the threshold bounds each element's difference, and not their sum");
    t1_write_expression(state, stated, "rtol", method == RELATIVE ? threshold : "0");
    t1_write_expression(state, stated, "atol", method == RELATIVE ? slack : threshold);
    return KTUNE_OK;
}

static ktune_status write_check(translator *state, const t1_argument *argument)
{
    const cJSON *reference = reference_of(state, argument->node);
    element_type type;
    contents expected = {0};
    TRY(element_parse(argument->type, &type));
    /* Neither tuner checks such an output, so the tolerance must allow for another order of summation. */
    if (!reference && (type.kind != ELEMENT_REAL || type.scalar_bytes != sizeof(float)))
        return KTUNE_OK;
    t1_line(state, reference ? reference : argument->node);
    json_open_object(&state->json, argument->name);
    if (!reference) {
        json_write_real(&state->json, "rtol", 1e-3);
        json_write_real(&state->json, "atol", 1e-3);
    } else {
        TRY(read_contents(state, reference, type, &expected));
        t1_set_origin(state, expected.from);
        if (expected.file)
            json_write_string(&state->json, "file", t1_path(state, expected.file));
        else if (expected.expression && expected.kind != FILL_RANDOM)
            t1_write_expression(state, NULL, "expect", expected.expression);
        else
            t1_note(state, t1_member(reference, "FillType"),
                    "ktune cannot make these values, and compares with the default configuration's instead");
        TRY(write_tolerances(state, reference, type));
    }
    json_close_object(&state->json);
    return KTUNE_OK;
}

static ktune_status check_target(translator *state, const cJSON *reference, const t1_arguments *arguments)
{
    const cJSON *target_name = NULL;
    TRY(t1_require_string(state, reference, "TargetName", &target_name));
    t1_note_others(state, reference,
                   (const char *[]){"Name", "TargetName", "FillType", "FillValue", "DataSource",
                                    "ValidationMethod", "ValidationThreshold", NULL});
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->items[i].output && reference_of(state, arguments->items[i].node) == reference)
            return KTUNE_OK;
    return JSON_FAIL(state->t1, target_name, "no Vector is named '%s', or it has a reference already",
                     target_name->valuestring);
}

ktune_status t1_write_verify(translator *state, const t1_arguments *arguments)
{
    const cJSON *references = t1_member(state->kernel, "ReferenceArguments");
    T1_EACH (reference, references)
        TRY(check_target(state, reference, arguments));
    t1_open(state, references, "verify", '{');
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->items[i].output)
            TRY(write_check(state, &arguments->items[i]));
    t1_close(state, '}');
    return KTUNE_OK;
}
