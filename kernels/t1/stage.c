/* The launch in KernelSpecification. KTT states the grid, and Kernel Tuner divides a ProblemSize. */
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "kernels/source/source.h"
#include "kernels/t1/translator.h"

enum { MAX_ITEMS = 256, MAX_OPTIONS_BYTES = 16384 };

static const char *const axis_keys[] = {"X", "Y", "Z", NULL};
static const char *const divisor_keys[] = {"GridDivX", "GridDivY", "GridDivZ"};

/* An expression for each axis, and the node that it came from. */
typedef struct extent {
    const char *axes[3];
    const cJSON *from[3];
} extent;

ktune_status t1_read_language(translator *state)
{
    const cJSON *name = NULL;
    TRY(t1_require(state, state->t1->root, "KernelSpecification", &state->kernel));
    TRY(t1_require_string(state, state->kernel, "Language", &name));
    EACH_LANGUAGE (language) {
        if (strcasecmp(name->valuestring, language->title) == 0) {
            state->language = language;
            return KTUNE_OK;
        }
    }
    const char *known = language_table[0].title;
    for (size_t i = 1; i < LANGUAGE_COUNT; i++)
        known = t1_format(state, "%s%s%s", language_table[i].title, i == 1 ? " and " : ", ", known);
    return JSON_FAIL(state->t1, name, "ktune runs %s, and not %s", known, name->valuestring);
}

/* Looks beside the T1 file, and then where Kernel Tuner does too. `code` stays NULL if there is none. */
static ktune_status write_source(translator *state, const char **code)
{
    const cJSON *name = NULL;
    TRY(t1_require_string(state, state->kernel, "KernelFile", &name));
    const char *path = name->valuestring;
    const char *places[] = {path, t1_format(state, "../%s", path), file_absolute(&state->memory, path)};
    for (size_t i = 0; i < COUNT_OF(places) && !*code; i++) {
        stored_file file;
        const char *tried = places[i] ? file_beside(&state->memory, state->t1->name, places[i]) : NULL;
        TRY(tried ? KTUNE_OK : KTUNE_NO_MEMORY);
        ktune_status status = file_set_text(state->files, tried, &file);
        if (status && status != KTUNE_NOT_FOUND) {
            json_locate_error(state->t1, name, JSON_WHOLE);
            return status;
        }
        *code = status ? NULL : file.data;
        path = status ? path : places[i];
    }
    if (!*code) {
        (void)JSON_FAIL(
            state->t1, name,
            "the source %s is missing: it is not beside this file, in the folder above, or in the "
            "current folder",
            path);
        t1_mark_unrunnable(state);
    }
    t1_line(state, name);
    if (name_ends_with(path, state->language->extensions[0])) {
        json_write_string(&state->json, "source", t1_path(state, path));
    } else {
        json_open_object(&state->json, "source");
        json_write_string(&state->json, state->language->name, t1_path(state, path));
        json_close_object(&state->json);
    }
    return KTUNE_OK;
}

static ktune_status write_entry(translator *state)
{
    const cJSON *name = NULL, *types = NULL;
    TRY(t1_require_string(state, state->kernel, "KernelName", &name));
    TRY(t1_list(state, state->kernel, "KernelTypeNames", MAX_ITEMS, &types));
    const char *entry = name->valuestring;
    T1_EACH (type, types) {
        if (!cJSON_IsString(type))
            return JSON_FAIL(state->t1, type, "expected a string");
        entry = t1_format(state, "%s%s%s%s", entry, type == t1_first(types) ? "<" : ", ", type->valuestring,
                          t1_next(types, type) ? "" : ">");
    }
    t1_line(state, name);
    json_write_string(&state->json, "entry", entry);
    return KTUNE_OK;
}

static ktune_status read_extent(translator *state, const char *key, extent *result)
{
    const cJSON *node = NULL;
    TRY(t1_require(state, state->kernel, key, &node));
    TRY(t1_require(state, node, "X", &result->from[0]));
    t1_note_others(state, node, axis_keys);
    for (int axis = 0; axis < 3; axis++) {
        result->axes[axis] = "1";
        if ((result->from[axis] = t1_member(node, axis_keys[axis])))
            TRY(t1_expression(state, result->from[axis], T1_COUNT, &result->axes[axis]));
    }
    return KTUNE_OK;
}

static const char *divide(translator *state, const char *total, const char *divisor)
{
    return strcmp(divisor, "1") == 0 ? total : t1_format(state, "ceil_div(%s, %s)", total, divisor);
}

/* GlobalSize counts threads if GlobalSizeType is "OpenCL", and otherwise blocks. */
static ktune_status read_global_size(translator *state, const extent *block, extent *grid)
{
    int counts_blocks = state->language->t1.counts_blocks;
    TRY(t1_word(state, state->kernel, "GlobalSizeType", (const char *[]){"OpenCL", "CUDA", "Vulkan", NULL},
                &counts_blocks));
    TRY(read_extent(state, "GlobalSize", grid));
    for (int axis = 0; axis < 3 && !counts_blocks; axis++)
        grid->axes[axis] = divide(state, grid->axes[axis], block->axes[axis]);
    return KTUNE_OK;
}

static ktune_status divide_problem(translator *state, const extent *block, extent *grid)
{
    for (int axis = 0; axis < 3; axis++) {
        const cJSON *size = state->problem[axis], *factors = NULL;
        const char *total = t1_size_names[axis], *divisor = block->axes[axis];
        TRY(t1_list(state, state->kernel, divisor_keys[axis], MAX_ITEMS, &factors));
        grid->axes[axis] = "1";
        grid->from[axis] = factors ? factors : size;
        if (!size)
            continue;
        if (!cJSON_IsNumber(size))
            TRY(t1_expression(state, size, T1_COUNT, &total));
        T1_EACH (item, factors) {
            const char *factor = NULL;
            TRY(t1_expression(state, item, T1_COUNT, &factor));
            factor = t1_operand(state, factor);
            divisor = item == t1_first(factors) ? factor : t1_format(state, "%s * %s", divisor, factor);
        }
        grid->axes[axis] = divide(state, total, divisor);
    }
    return KTUNE_OK;
}

/* Whether the file is written for Kernel Tuner, which never reads GlobalSize. */
static bool divides_problem(const translator *state)
{
    return state->problem[0] &&
           (t1_member(state->kernel, "GridDivX") || t1_member(state->kernel, "GridDivY") ||
            t1_find(state->parameters, "Name", t1_block_names[0]) || !t1_member(state->kernel, "GlobalSize"));
}

static void write_extent(translator *state, const char *key, const extent *sizes)
{
    int count = 3;
    while (count > 1 && strcmp(sizes->axes[count - 1], "1") == 0)
        count--;
    t1_line(state, sizes->from[0]);
    json_open_list(&state->json, key);
    for (int axis = 0; axis < count; axis++)
        t1_write_expression(state, sizes->from[axis], NULL, sizes->axes[axis]);
    json_close_list(&state->json);
}

/* Kernel Tuner defines its block and grid as macros. Those that the source cannot be using are left out. KTT
 * defines the block for some languages. */
static void write_defines(translator *state, const char *code, const extent *block, const extent *grid)
{
    static const char *const grid_names[] = {"grid_size_x", "grid_size_y", "grid_size_z"};
    t1_line(state, state->kernel);
    json_open_object(&state->json, "defines");
    if (!t1_find(state->parameters, "Name", "kernel_tuner"))
        json_write_integer(&state->json, "kernel_tuner", 1);
    for (int i = 0; i < 6 && divides_problem(state); i++) {
        const char *name = (i < 3 ? t1_block_names : grid_names)[i % 3];
        const extent *sizes = i < 3 ? block : grid;
        if (!t1_find(state->parameters, "Name", name) && (!code || source_mentions(code, name)))
            t1_write_expression(state, sizes->from[i % 3], name, sizes->axes[i % 3]);
    }
    for (int axis = 0; axis < 3; axis++) {
        const char *name = state->language->t1.block_macros[axis];
        if (name && !t1_find(state->parameters, "Name", name))
            t1_write_expression(state, block->from[axis], name, block->axes[axis]);
    }
    json_close_object(&state->json);
}

static void write_option(translator *state, const cJSON *from, const char *option)
{
    for (const dropped_option *dropped = state->language->t1.dropped; dropped->prefix; dropped++) {
        if (name_starts_with(option, dropped->prefix)) {
            t1_note(state, from, t1_format(state, "%s is left out: %s", option, dropped->reason));
            return;
        }
    }
    if (name_starts_with(option, "-I") && option[2])
        option = t1_format(state, "-I%s", t1_path(state, option + 2));
    json_write_string(&state->json, NULL, option);
}

/* The next option of a command line, joined to its value in the form that the compiler takes. */
static const char *take_option(translator *state, const char **line)
{
    const char *start = *line, *flag_end = start + strcspn(start, " ="),
               *value_start = flag_end + strspn(flag_end, " ");
    /* The value of -Xptxas and the like is an option itself. */
    bool forwards = name_starts_with(start, "-X") || name_starts_with(start, "--ptxas-options ");
    bool has_value = *flag_end == ' ' && *value_start && (*value_start != '-' || forwards);
    const char *end = strstr(has_value ? value_start : start, " -");
    *line = end = end ? end : start + strlen(start);
    while (end[-1] == ' ')
        end--;
    int flag_length = (int)(flag_end - start);
    if (!has_value ||
        (flag_length > 2 && (!state->language->t1.joins_option_value || strchr("DI", start[1]))))
        return t1_format(state, "%.*s", (int)(end - start), start);
    return t1_format(state, "%.*s%s%.*s", flag_length, start, flag_length > 2 ? "=" : "",
                     (int)(end - value_start), value_start);
}

/* KTT joins the strings, so one may hold several options, or only the value of the one before. */
static ktune_status write_options(translator *state)
{
    const cJSON *listed = NULL;
    text joined = {0};
    TRY(t1_list(state, state->kernel, "CompilerOptions", MAX_ITEMS, &listed));
    T1_EACH (item, listed) {
        if (!cJSON_IsString(item) || joined.length + strlen(item->valuestring) > MAX_OPTIONS_BYTES) {
            text_free(&joined);
            return JSON_FAIL(state->t1, item, "expected strings, of up to %d bytes in all",
                             MAX_OPTIONS_BYTES);
        }
        text_add(&joined, " ");
        for (const char *at = item->valuestring; *at; at++)
            text_append(&joined, strchr("\t\r\n", *at) ? " " : at, 1);
    }
    const char *line = t1_keep(state, &joined);
    if (!line[strspn(line, " ")])
        return KTUNE_OK;
    t1_line(state, listed);
    json_open_list(&state->json, "options");
    while (*(line += strspn(line, " ")))
        write_option(state, listed, take_option(state, &line));
    json_close_list(&state->json);
    return KTUNE_OK;
}

static void write_bindings(translator *state, const t1_arguments *arguments)
{
    bool has_symbols = false;
    t1_line(state, t1_member(state->kernel, "Arguments"));
    json_open_list(&state->json, "arguments");
    for (int is_late = 0; is_late < 2; is_late++) {
        for (const t1_argument *one = arguments->items; one < arguments->items + arguments->count; one++) {
            if (one->passed && is_late == (one->is_scalar && state->language->t1.passes_scalars_last))
                json_write_string(&state->json, NULL, one->name);
            has_symbols |= one->symbol != NULL;
        }
    }
    json_close_list(&state->json);
    if (!has_symbols)
        return;
    t1_line(state, NULL);
    json_open_object(&state->json, "symbols");
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->items[i].symbol)
            json_write_string(&state->json, arguments->items[i].symbol, arguments->items[i].name);
    json_close_object(&state->json);
}

static ktune_status write_shared_memory(translator *state, const t1_arguments *arguments)
{
    const cJSON *stated = t1_member(state->kernel, "SharedMemory");
    const char *bytes = "0";
    if (stated)
        TRY(t1_expression(state, stated, T1_COUNT, &bytes));
    for (size_t i = 0; i < arguments->count; i++) {
        const char *more = arguments->items[i].shared_bytes;
        if (more)
            bytes =
                strcmp(bytes, "0") == 0 ? more : t1_format(state, "%s + %s", t1_operand(state, bytes), more);
    }
    if (strcmp(bytes, "0") != 0) {
        t1_line(state, stated);
        t1_write_expression(state, stated, "dynamic_shared_bytes", bytes);
    }
    return KTUNE_OK;
}

ktune_status t1_write_stage(translator *state, const t1_arguments *arguments)
{
    const char *code = NULL;
    extent block, grid;
    bool divided = divides_problem(state);
    t1_note_others(state, state->kernel,
                   (const char *[]){"Language", "KernelName", "KernelFile", "KernelTypeNames",
                                    "BenchmarkName", "CompilerOptions", "LocalSize", "GlobalSizeType",
                                    "ProblemSize", "SharedMemory", "Arguments", "ReferenceArguments",
                                    divided ? "GridDivX" : "GlobalSize", divided ? "GridDivY" : NULL,
                                    "GridDivZ", NULL});
    t1_open(state, state->kernel, "stages", '[');
    t1_open(state, state->kernel, NULL, '{');
    TRY(write_source(state, &code));
    TRY(write_entry(state));
    write_bindings(state, arguments);
    TRY(read_extent(state, "LocalSize", &block));
    TRY((divided ? divide_problem : read_global_size)(state, &block, &grid));
    write_extent(state, "block", &block);
    write_extent(state, "grid", &grid);
    TRY(write_shared_memory(state, arguments));
    TRY(write_options(state));
    write_defines(state, code, &block, &grid);
    t1_close(state, '}');
    t1_close(state, ']');
    return KTUNE_OK;
}
