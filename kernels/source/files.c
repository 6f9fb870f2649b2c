#include "kernels/source/files.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"

enum { MAX_FILES = 10000, MAX_BYTES = 64 << 20 };

/* Removes "." and each "folder/..", so that a header has one path however it is reached. */
static const char *plain_path(arena *memory, const char *path)
{
    char *plain = arena_string(memory, path);
    if (!plain)
        return NULL;
    char *out = plain + (*path == '/'), *floor = out;
    for (const char *at = path; *at; at += *at == '/') {
        size_t length = strcspn(at, "/");
        bool is_parent = length == 2 && name_starts_with(at, "..");
        if (is_parent && out > floor) {
            for (out--; out > floor && out[-1] != '/';)
                out--;
        } else if (length > 1 || (length == 1 && *at != '.')) {
            out = mempcpy(out, at, length + (at[length] == '/'));
            floor = is_parent ? out : floor;
        }
        at += length;
    }
    *out = '\0';
    return plain;
}

static bool has_same_text(const stored_file *a, const stored_file *b)
{
    return a->length == b->length && (a->data == b->data || memcmp(a->data, b->data, a->length) == 0);
}

static ktune_status add_file(source_files *set, const stored_file *stored, uint32_t position, int *file)
{
    source_file added = {*stored, plain_path(&set->template->memory, stored->path), false, position};
    TRY(added.plain_path ? ARRAY_RESERVE(&set->files, set->files.count + 1) : KTUNE_NO_MEMORY);
    hash key = hash_of_string(added.plain_path);
    uint32_t number = keyset_find(&set->paths, &key);
    /* Through a link, "folder/.." may lead to another file. */
    if (number != KEYSET_ABSENT && !has_same_text(&set->files.items[number].stored, stored))
        hash_string(&key, stored->path);
    TRY(keyset_add(&set->paths, &key, &number));
    if (number == set->files.count)
        set->files.items[set->files.count++] = added;
    *file = (int)number;
    if (set->files.count == MAX_FILES || set->template->files.memory.bytes - set->bytes_before > MAX_BYTES)
        return FAIL(KTUNE_INVALID_INPUT, "%s: includes exceed the limit of %d files or %d MiB",
                    added.plain_path, MAX_FILES, MAX_BYTES >> 20);
    return KTUNE_OK;
}

static ktune_status find_from(source_files *set, const char *from, include_name wanted, uint32_t option,
                              int *file)
{
    stored_file stored;
    *file = NO_SOURCE_FILE;
    ktune_status status = include_find(set->template, set->stage, from, wanted, &option, &stored);
    if (status)
        return status == KTUNE_NOT_FOUND ? KTUNE_OK : status;
    return add_file(set, &stored, option, file);
}

ktune_status files_find(source_files *set, size_t from, include_name wanted, int *file)
{
    return find_from(set, set->files.items[from].stored.path, wanted, 0, file);
}

ktune_status files_pre_include(source_files *set, uint32_t option, int *file)
{
    path_option given = include_read_option(set->stage, option);
    *file = NO_SOURCE_FILE;
    return given.role == OPTION_PRE_INCLUDE && given.path
               ? find_from(set, set->template->path, (include_name){given.path, true}, 0, file)
               : KTUNE_OK;
}

static ktune_status note_name(source_files *set, const char *name, int file)
{
    uint32_t number = 0;
    TRY(keyset_add_string(&set->noted, name, &number));
    if (number < set->names.count)
        return KTUNE_OK;
    included_name noted = {arena_string(&set->template->memory, name), file};
    return noted.name ? ARRAY_PUSH(&set->names, noted) : KTUNE_NO_MEMORY;
}

/* Most sources have no computed include, so definitions are read only when one is met. */
static ktune_status read_definitions(source_files *set)
{
    if (!set->defined_count)
        TRY(computed_add_stage(&set->definitions, set->stage, set->macros, set->slots));
    for (; set->defined_count < set->files.count; set->defined_count++)
        TRY(computed_add_file(&set->definitions, &set->files.items[set->defined_count].stored));
    return KTUNE_OK;
}

static ktune_status follow_computed(source_files *set, size_t from, const char *operand, const char *end,
                                    int *file)
{
    include_names names = {0};
    ktune_status status = read_definitions(set);
    if (status || (status = computed_names(&set->definitions, operand, end, &names)))
        goto done;
    for (size_t i = 0; i < names.count; i++)
        if ((status = files_find(set, from, names.items[i], file)) ||
            (status = note_name(set, names.items[i].name, *file)))
            goto done;
    *file = names.count == 1 ? *file : NO_SOURCE_FILE;
done:
    free(names.items);
    return status;
}

const char *files_include_operand(const source_line *line)
{
    const char *operand = line_after_word(line->word, "include");
    return operand ? operand : line_after_word(line->word, "include_next");
}

ktune_status files_follow(source_files *set, size_t from, const source_line *line, int *file)
{
    const char *operand = files_include_operand(line);
    bool is_next = line_after_word(line->word, "include_next");
    include_name wanted;
    *file = NO_SOURCE_FILE;
    TRY(include_read_name(operand, &set->template->memory, &wanted));
    set->needs_files |= !wanted.name;
    if (!wanted.name)
        return follow_computed(set, from, operand, line->end, file);
    if (is_next) {
        TRY(find_from(set, line->path, (include_name){wanted.name, false}, set->files.items[from].position,
                      file));
        set->needs_files |= *file != NO_SOURCE_FILE;
        return KTUNE_OK;
    }
    TRY(files_find(set, from, wanted, file));
    return !wanted.quoted || *file == NO_SOURCE_FILE ? note_name(set, wanted.name, *file) : KTUNE_OK;
}

ktune_status files_next_query(source_files *set, const source_line *line, const char **start,
                              const char **end, include_name *wanted)
{
    static const char word[] = "__has_include";
    *wanted = (include_name){0};
    for (const char *at = *start;
         line->word && (at = memmem(at, (size_t)(line->end - at), word, strlen(word))); at++) {
        const char *open = line_skip_blanks(at + strlen(word));
        const char *close = *open == '(' ? memchr(open, ')', (size_t)(line->end - open)) : NULL;
        TRY(close ? include_read_name(line_skip_blanks(open + 1), &set->template->memory, wanted) : KTUNE_OK);
        if (close && wanted->name) {
            *start = at;
            *end = close + 1;
            break;
        }
    }
    return KTUNE_OK;
}

static ktune_status scan_queries(source_files *set, size_t from, const source_line *line)
{
    for (const char *start = line->start, *end = NULL;; start = end) {
        include_name wanted;
        int file = NO_SOURCE_FILE;
        TRY(files_next_query(set, line, &start, &end, &wanted));
        if (!wanted.name)
            return KTUNE_OK;
        TRY(files_find(set, from, wanted, &file));
        set->needs_files |= file != NO_SOURCE_FILE;
    }
}

static bool tests_system(const source_files *set, const source_line *line)
{
    if (!line->word || !(line_nesting(line) > 0 || name_starts_with(line->word, "elif") ||
                         line_after_word(line->word, "pragma")))
        return false;
    for (const char *at = line->word; at < line->end; at += MAXIMUM(name_length(at), 1)) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)name_length(at), at);
        if (code_word_in(name, set->language->system_macros))
            return true;
    }
    return false;
}

static bool names_kernel(const source_files *set, const char *code)
{
    const char *entry = set->stage->entry, *end = entry + strcspn(entry, "<"), *start = end;
    while (start > entry && name_is_part(start[-1]))
        start--;
    size_t length = (size_t)(end - start), size = strlen(code);
    for (const char *at = code; length && (at = memmem(at, size - (size_t)(at - code), start, length)); at++)
        if (at > code && !name_is_part(at[-1]) && at[length + strspn(at + length, " \t\n")] == '(')
            return true;
    return false;
}

static ktune_status scan_file(source_files *set, size_t number)
{
    const stored_file stored = set->files.items[number].stored;
    bool is_own = set->files.items[number].is_own |=
        number < set->root_count || names_kernel(set, stored.data);
    EACH_LINE (line, &stored) {
        int file = NO_SOURCE_FILE;
        set->tests_system = set->tests_system || tests_system(set, &line);
        TRY(files_include_operand(&line) ? files_follow(set, number, &line, &file)
                                         : scan_queries(set, number, &line));
        if (file != NO_SOURCE_FILE && !set->files.items[file].position)
            set->files.items[file].is_own |= is_own;
    }
    return KTUNE_OK;
}

ktune_status files_gather(kernel_template *template, const template_stage *stage,
                          const kernel_language *language, const value *slots, source_files *result)
{
    *result = (source_files){.template = template,
                             .stage = stage,
                             .language = language,
                             .slots = slots,
                             .definitions.names.width = HASH_WORDS,
                             .paths.width = HASH_WORDS,
                             .noted.width = HASH_WORDS,
                             .bytes_before = template->files.memory.bytes};
    const char *const *paths = stage_paths(stage, language);
    int file = NO_SOURCE_FILE;
    if (!paths)
        return FAIL(KTUNE_INVALID_INPUT, "there is no %s source; choose a device of another backend",
                    language->title);
    TRY(defines_list(template, stage, slots, &result->macros));
    for (stored_file stored; *paths; paths++) {
        TRY(file_set_text(&template->files, *paths, &stored));
        TRY(add_file(result, &stored, 0, &file));
    }
    result->root_count = result->files.count;
    for (uint32_t i = 0; i < stage->option_count; i++) {
        TRY(files_pre_include(result, i, &file));
        result->needs_files |= file != NO_SOURCE_FILE;
    }
    /* A file that is found late may define what an earlier computed include needs. */
    size_t before = 0;
    do {
        before = result->files.count;
        for (size_t i = 0; i < result->files.count; i++)
            TRY(scan_file(result, i));
    } while (result->defined_count && before != result->files.count);
    return KTUNE_OK;
}

void files_free(source_files *set)
{
    free(set->files.items);
    free(set->names.items);
    computed_free(&set->definitions);
    keyset_free(&set->paths);
    keyset_free(&set->noted);
}
