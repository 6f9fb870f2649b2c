#include "kernels/source/join.h"

#include "base/file.h"

/* A header is repeated while its copies are shorter than this in all. */
enum { MAX_DEPTH = 200, REPEATED_BYTES = 16 << 10, LEAST_BYTES = 1 << 10 };

typedef struct joined_file {
    size_t bytes;
    bool is_open;
    bool is_settled; /* it has a guard, and a copy outside any #if */
} joined_file;

typedef struct joining {
    source_files *set;
    joined_file *files;
    size_t file_count;
    int depth;
    text *out;
} joining;

/* How many #ifs its guard takes: 1, or 0 for #pragma once. -1 if it has none. */
static int guard_nesting(const stored_file *file)
{
    const char *tested = NULL;
    EACH_LINE (line, file) {
        const char *defined = line_after_word(line.word, "define");
        if (line_is_pragma_once(&line))
            return tested != NULL;
        if (line.word && tested)
            return defined && strncmp(defined, tested, name_length(defined)) == 0 ? 1 : -1;
        if (line.word && !(tested = line_after_word(line.word, "ifndef")))
            break;
    }
    return -1;
}

static ktune_status join_file(joining *state, int number, bool is_conditional)
{
    joined_file *known = number >= 0 && (size_t)number < state->file_count ? &state->files[number] : NULL;
    if (!known || known->is_open || known->is_settled || state->depth == MAX_DEPTH)
        return KTUNE_OK;
    const stored_file stored = state->set->files.items[number].stored;
    int guard = guard_nesting(&stored), nesting = -MAXIMUM(guard, 0);
    bool settles = guard >= 0 && !is_conditional;
    if (known->bytes >= REPEATED_BYTES && !settles)
        return KTUNE_OK;
    *known = (joined_file){known->bytes + MAXIMUM(stored.length, LEAST_BYTES), true, settles};
    state->depth++;
    if (guard == 0)
        line_begin_guard(state->out, &stored);
    line_mark(state->out, 1, file_base_name(stored.path));
    EACH_LINE (line, &stored) {
        int file = NO_SOURCE_FILE;
        nesting += line_nesting(&line);
        TRY(files_include_operand(&line) ? files_follow(state->set, (size_t)number, &line, &file) : KTUNE_OK);
        const stage_macro *redefined = defines_find(state->set->macros, line_macro(&line));
        if (file == NO_SOURCE_FILE && !(redefined && define_overrides(redefined))) {
            text_append(state->out, line.start, (size_t)(line.end - line.start));
            continue;
        }
        line_begin_replacement(state->out, &line);
        TRY(join_file(state, file, is_conditional || nesting > 0));
        line_end_replacement(state->out, &line, file_base_name(stored.path));
    }
    text_add(state->out, guard == 0 ? "\n\n#endif\n" : "\n");
    state->depth--;
    known->is_open = false;
    return text_status(state->out);
}

ktune_status join_files(source_files *set, text *out)
{
    joining state = {set, ARENA_NEW(&set->template->memory, joined_file, set->files.count), set->files.count,
                     0, out};
    if (!state.files)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < set->stage->option_count; i++) {
        int file = NO_SOURCE_FILE;
        TRY(files_pre_include(set, i, &file));
        TRY(join_file(&state, file, false));
    }
    for (size_t i = 0; i < set->root_count; i++)
        TRY(join_file(&state, (int)i, false));
    return KTUNE_OK;
}
