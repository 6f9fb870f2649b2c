#include "kernels/source/tree.h"

#include <stdlib.h>

#include "kernels/source/host_code.h"
#include "kernels/source/preamble.h"
#include "kernels/source/preprocess.h"

#define FILE_NAME "ktune-file-%d.h"
#define INCLUDE_FILE "#include \"" FILE_NAME "\"\n"

/* nvcc expands no macro in a #pragma, as NVRTC does. */
static const char PRAGMA_MACROS[] = "#define KTUNE_PRAGMA_TEXT(...) _Pragma(#__VA_ARGS__)\n"
                                    "#define KTUNE_UNROLL(...) KTUNE_PRAGMA_TEXT(unroll __VA_ARGS__)\n";

typedef struct builder {
    source_files *set;
    arena *memory;
    ARRAY(source_header) headers;
    hash digest;
    macro_reach *reach;
    /* Of the file in hand. */
    size_t number;
    declared_name *declared;
    int conditionals;
    bool guarded;
    text code, out;
} builder;

static ktune_status add_header(builder *state, const char *name, const char *content, bool is_stand_in)
{
    return name && content ? ARRAY_PUSH(&state->headers, (source_header){name, content, is_stand_in})
                           : KTUNE_NO_MEMORY;
}

/* A reserved name is meant for system headers too, and a computed include needs its own macros. */
static void hide_from_system(builder *state, bool is_computed)
{
    stage_macros macros = state->set->macros;
    for (const stage_macro *macro = macros.items; macro < macros.items + macros.count; macro++)
        if (!preprocess_is_reserved(macro->name) &&
            !(is_computed && computed_uses(&state->set->definitions, macro->name)))
            text_format(&state->out, "#undef %s\n", macro->name);
}

static void define_for_file(builder *state)
{
    text_add(&state->out, "\n#include \"" TREE_MACROS "\"\n");
    for (size_t i = 0; i < state->set->macros.count; i++)
        if (state->declared[i].hidden_throughout)
            text_format(&state->out, "#undef %s\n", state->set->macros.items[i].name);
}

static ktune_status write_include(builder *state, const source_line *line)
{
    const char *operand = files_include_operand(line);
    bool is_computed = *operand != '"' && *operand != '<';
    int file = NO_SOURCE_FILE;
    TRY(files_follow(state->set, state->number, line, &file));
    hash_integer(&state->digest, file);
    if (file != NO_SOURCE_FILE) {
        text_format(&state->out, INCLUDE_FILE, file);
    } else {
        hide_from_system(state, is_computed);
        line_mark(&state->out, line->number, line->path);
        text_format(&state->out, "#include %.*s%s", (int)(line->end - operand), operand,
                    line->ends_in_comment ? "*/" : "");
    }
    define_for_file(state);
    return KTUNE_OK;
}

/* Under an #if or in a header, only the compiler knows whether the line is live. */
static ktune_status write_redefinition(builder *state, const source_line *line, const stage_macro *macro)
{
    if (define_overrides(macro))
        return KTUNE_OK;
    if (!state->conditionals && state->number < state->set->root_count)
        return define_refuse(arena_format(state->memory, "%s:%zu", line->path, line->number), macro->name);
    line_mark(&state->out, line->number, line->path);
    define_write_refusal(macro->name, &state->out);
    return KTUNE_OK;
}

static ktune_status copy_line(builder *state, const source_line *line)
{
    const char *copied = line->start;
    for (const char *start = copied, *end = NULL;; start = end) {
        include_name wanted;
        int file = NO_SOURCE_FILE;
        TRY(files_next_query(state->set, line, &start, &end, &wanted));
        if (!wanted.name)
            break;
        TRY(files_find(state->set, state->number, wanted, &file));
        hash_integer(&state->digest, file);
        if (file != NO_SOURCE_FILE) {
            text_format(&state->out, "%.*s1", (int)(start - copied), copied);
            copied = end;
        }
    }
    text_append(&state->out, copied, (size_t)(line->end - copied));
    return KTUNE_OK;
}

/* What follows "#pragma unroll", if that may be a macro. */
static const char *unroll_count(const source_line *line)
{
    const char *count = line_after_word(line_after_word(line->word, "pragma"), "unroll");
    return count && (*count == '(' || (name_length(count) && !name_is_digit(*count))) ? count : NULL;
}

static ktune_status write_line(builder *state, const source_line *line, const stored_file *original)
{
    const stage_macro *redefined = defines_find(state->set->macros, line_macro(line));
    state->conditionals += line_nesting(line);
    if (!files_include_operand(line) && !line_is_pragma_once(line) && !unroll_count(line) &&
        !(redefined && redefined->choice))
        return copy_line(state, line);
    line_begin_replacement(&state->out, line);
    if (redefined) {
        TRY(write_redefinition(state, line, redefined));
    } else if (files_include_operand(line)) {
        TRY(write_include(state, line));
    } else if (unroll_count(line)) {
        line_mark(&state->out, line->number, line->path);
        text_format(&state->out, "KTUNE_UNROLL(%.*s%s)", (int)(line->end - unroll_count(line)),
                    unroll_count(line), line->ends_in_comment ? "*/" : "");
    } else if (state->conditionals) { /* a guard could not end outside the #if */
        text_add(&state->out, "#pragma once\n");
    } else if (!state->guarded) {
        line_begin_guard(&state->out, original);
        state->guarded = true;
    }
    line_end_replacement(&state->out, line, line->path);
    return KTUNE_OK;
}

/* Host code may have a constant of a macro's name, so constants are sought in a copy without it. */
static ktune_status scan_names(builder *state, const source_file *file)
{
    source_files *set = state->set;
    declared_code code = {file->stored.data, file->is_own ? CODE_OWN_FILE : CODE_LIBRARY_FILE, NULL};
    bool declares = false;
    text_truncate(&state->code, 0);
    TRY(declared_scan(code, set->macros, state->declared, &state->code));
    for (size_t i = 0; i < set->macros.count; i++)
        declares = declares || state->declared[i].first;
    if (!declares || !file->is_own)
        return KTUNE_OK;
    char *device_text = arena_string(state->memory, code.text);
    ktune_status status =
        device_text ? host_code_remove(device_text, set->stage->entry, &(hash){0}) : KTUNE_NO_MEMORY;
    code.device_text = device_text;
    text_truncate(&state->code, 0);
    return status ? status : declared_scan(code, set->macros, state->declared, &state->code);
}

static ktune_status take_names(builder *state, const source_file *file)
{
    for (size_t i = 0; i < state->set->macros.count; i++) {
        const declared_name *found = &state->declared[i];
        macro_reach *reach = &state->reach[i];
        if (found->constant && state->number < state->set->root_count)
            return define_refuse(
                declared_place(state->memory, file->plain_path, file->stored.data, found->constant),
                state->set->macros.items[i].name);
        if (found->first && file->is_own && !reach->declared_at)
            reach->declared_at =
                declared_place(state->memory, file->plain_path, file->stored.data, found->first);
        reach->is_declared |= found->first != NULL;
        reach->is_seen |= found->is_seen;
        reach->needs_value |= found->needs_value;
        if (found->overridden)
            hash_string(&state->digest, state->set->macros.items[i].name);
    }
    return KTUNE_OK;
}

static ktune_status write_file(builder *state, size_t number)
{
    const source_file file = state->set->files.items[number];
    state->number = number;
    state->conditionals = 0;
    state->guarded = false;
    hash_string(&state->digest, file.stored.data);
    TRY(scan_names(state, &file));
    TRY(take_names(state, &file));
    define_for_file(state);
    line_mark(&state->out, 1, file.plain_path);
    const stored_file adapted = {.path = file.plain_path, .data = text_string(&state->code)};
    EACH_LINE (line, &adapted)
        TRY(write_line(state, &line, &file.stored));
    text_add(&state->out, state->guarded ? "\n\n#endif\n" : "\n");
    return add_header(state, arena_format(state->memory, FILE_NAME, (int)number),
                      text_keep(&state->out, state->memory), false);
}

static bool is_relative(const char *name)
{
    int parents = 0;
    for (const char *at = name; (at = strstr(at, "..")); at += 2)
        parents++;
    return *name && *name != '/' && parents <= SOURCE_MAX_PARENTS && !name_starts_with(name, "ktune-");
}

static ktune_status add_named_header(builder *state, included_name included)
{
    const char *(*standard_header)(const char *) = state->set->language->standard_header;
    if (included.file == NO_SOURCE_FILE) {
        const char *stand_in = standard_header ? standard_header(included.name) : NULL;
        return stand_in ? add_header(state, included.name, stand_in, true) : KTUNE_OK;
    }
    hash_string(&state->digest, *included.name == '/' ? "" : included.name);
    hash_integer(&state->digest, included.file);
    return is_relative(included.name)
               ? add_header(state, included.name,
                            arena_format(state->memory, "#include <" FILE_NAME ">\n", included.file), false)
               : KTUNE_OK;
}

static ktune_status replace_option(builder *state, uint32_t index, const char **replaced)
{
    const template_stage *stage = state->set->stage;
    path_option given = include_read_option(stage, index);
    const char *folder = NULL;
    bool of_toolkit = false;
    int file = NO_SOURCE_FILE;
    if (!given.path)
        return KTUNE_OK;
    TRY(given.role == OPTION_FOLDER ? include_folder(state->set->template, given.path, &folder, &of_toolkit)
                                    : files_pre_include(state->set, index, &file));
    if (given.role == OPTION_FOLDER ? of_toolkit : file == NO_SOURCE_FILE)
        return KTUNE_OK;
    if (given.path == stage->options[index].name)
        replaced[index - 1] = "";
    replaced[index] = folder ? "" : arena_format(state->memory, INCLUDE_FILE, file);
    return replaced[index] ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status build(builder *state, stage_tree *result)
{
    source_files *set = state->set;
    const char **replaced = ARENA_NEW(state->memory, const char *, set->stage->option_count);
    result->reach = state->reach = ARENA_NEW(state->memory, macro_reach, set->macros.count);
    if (!replaced || !state->reach ||
        !(state->declared = ARENA_NEW(state->memory, declared_name, set->macros.count)))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < set->stage->option_count; i++)
        TRY(replace_option(state, i, replaced));
    hash_integer(&state->digest, (int64_t)set->root_count);
    for (size_t i = 0; i < set->files.count; i++)
        TRY(write_file(state, i));
    for (size_t i = 0; i < set->names.count; i++)
        TRY(add_named_header(state, set->names.items[i]));
    for (size_t i = 0; i < set->macros.count; i++)
        text_format(&state->out, "#undef %s\n", set->macros.items[i].name);
    result->undefine = text_keep(&state->out, state->memory);
    preamble_write(set, &state->out);
    preamble_hash(set, &state->digest);
    text_add(&state->out, PRAGMA_MACROS);
    for (size_t i = 0; i < set->root_count; i++)
        text_format(&state->out, INCLUDE_FILE, (int)i);
    text_add(&state->out, "#include \"" TREE_MACROS "\"\n"); /* for the entry */
    result->root = text_keep(&state->out, state->memory);
    result->headers =
        arena_copy(state->memory, state->headers.items, state->headers.count * sizeof *result->headers);
    result->header_count = state->headers.count;
    result->replaced_options = replaced;
    result->digest = state->digest;
    return result->undefine && result->root && result->headers ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status tree_build(source_files *set, stage_tree *result)
{
    builder state = {.set = set, .memory = &set->template->memory, .digest = hash_start()};
    ktune_status status = build(&state, result);
    free(state.headers.items);
    text_free(&state.code);
    text_free(&state.out);
    return status;
}
