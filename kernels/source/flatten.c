#include "kernels/source/flatten.h"

#include "base/file.h"
#include "kernels/source/host_code.h"
#include "kernels/source/preamble.h"
#include "kernels/source/preprocess.h"

/* Marks where the macros must be defined again in a body. NVRTC has no #pragma pop_macro. */
#define FLAT_MACROS_AGAIN "/* ktune: the template's macros */\n"
#define REFUSAL "#error \"the source redefines "

enum { MAX_INCLUDE_DEPTH = 64, MAX_INCLUDED_BYTES = 32 << 20, MAX_INCLUDES = 10000 };

typedef struct expansion {
    source_files *set;
    kernel_template *template;
    text out;
    hash digest;
    const char *open[MAX_INCLUDE_DEPTH]; /* the contents of the files being expanded */
    int depth, conditionals, includes;
    size_t included_bytes;
    const char *unless_defined; /* the name in the directive before this one, if that was an #ifndef */
    uint64_t own_parameters;    /* those that a reference has defined for itself */
} expansion;

static ktune_status expand_file(expansion *state, const stored_file *file);

static void add_hashed(expansion *state, const char *start, size_t length)
{
    text_append(&state->out, start, length);
    hash_bytes(&state->digest, start, length);
}

static void hide_macro(expansion *state, const char *name)
{
    if (!preprocess_is_reserved(name))
        text_format(&state->out, "#undef %s\n", name);
}

/* The toolkit's headers use names such as T and N, which the template's macros would rewrite. */
static void include_without_macros(expansion *state, const char *header)
{
    for (uint32_t i = 0; i < state->template->setting_count; i++)
        hide_macro(state, state->template->settings[i].name);
    for (uint32_t i = 0; i < state->template->parameter_count; i++)
        if (!(state->own_parameters >> i & 1))
            hide_macro(state, state->template->parameters[i].name);
    for (uint32_t i = 0; i < state->set->stage->define_count; i++)
        hide_macro(state, state->set->stage->defines[i].name);
    text_format(&state->out, "#include <%s>\n" FLAT_MACROS_AGAIN, header);
    hash_string(&state->digest, header);
}

size_t flat_part_length(const char *part)
{
    const char *again = strstr(part, FLAT_MACROS_AGAIN);
    return again ? (size_t)(again - part) + strlen(FLAT_MACROS_AGAIN) : strlen(part);
}

static ktune_status find_computed(expansion *state, const source_line *line, stored_file *file)
{
    source_files *set = state->set;
    int found = NO_SOURCE_FILE;
    for (size_t i = 0; i < set->files.count && found == NO_SOURCE_FILE; i++)
        if (strcmp(set->files.items[i].stored.data, state->open[state->depth - 1]) == 0)
            TRY(files_follow(set, i, line, &found));
    if (found == NO_SOURCE_FILE)
        return FAIL(
            KTUNE_INVALID_INPUT,
            "%s:%zu: #include needs a \"name\" or a <name>, or a macro that always names the same file; "
            "choose among several with #if",
            line->path, line->number);
    *file = set->files.items[found].stored;
    return KTUNE_OK;
}

/* KTUNE_NOT_FOUND leaves the line to the compiler, unless it is `handled`. */
static ktune_status find_included(expansion *state, const source_line *line, const char *operand,
                                  stored_file *file, bool *handled)
{
    const kernel_language *language = state->set->language;
    include_name wanted;
    TRY(include_read_name(operand, &state->template->memory, &wanted));
    if (!wanted.name)
        return find_computed(state, line, file);
    ktune_status status =
        include_find(state->template, state->set->stage, line->path, wanted, &(uint32_t){0}, file);
    if (status != KTUNE_NOT_FOUND)
        return status;
    const char *standard = language->standard_header ? language->standard_header(wanted.name) : NULL;
    if (standard) {
        *file = (stored_file){wanted.name, standard, strlen(standard)};
        return KTUNE_OK;
    }
    if ((*handled = code_word_in(wanted.name, language->toolkit_headers)))
        include_without_macros(state, wanted.name);
    return KTUNE_NOT_FOUND;
}

static ktune_status expand_include(expansion *state, const source_line *line, const char *operand,
                                   bool *handled)
{
    stored_file file = {0};
    ktune_status status = find_included(state, line, operand, &file, handled);
    if (status && status != KTUNE_NOT_FOUND)
        return status;
    state->included_bytes += status ? 0 : file.length;
    if (state->depth == MAX_INCLUDE_DEPTH || ++state->includes > MAX_INCLUDES ||
        state->included_bytes > MAX_INCLUDED_BYTES)
        return FAIL(KTUNE_OUT_OF_RESOURCES,
                    "%s:%zu: includes exceed the limit of %d levels, %d files or 32 MiB", line->path,
                    line->number, MAX_INCLUDE_DEPTH, MAX_INCLUDES);
    if (status)
        return KTUNE_OK;
    *handled = true;
    /* A header that includes itself is empty the second time, because of its guard. */
    for (int i = 0; i < state->depth; i++)
        if (strcmp(state->open[i], file.data) == 0)
            return KTUNE_OK;
    return expand_file(state, &file);
}

static const template_choice *find_choice(const template_choice *choices, uint32_t count, const char *at)
{
    for (uint32_t i = 0; i < count; i++)
        if (line_after_word(at, choices[i].name))
            return &choices[i];
    return NULL;
}

/* Under an #if, only the compiler knows whether the line is live, so there it becomes an #error. So does a
 * line that is overridden, until the digest is taken. A reference gets no parameters, and may define them
 * itself. */
static ktune_status expand_definition(expansion *state, const source_line *line, bool *handled)
{
    const kernel_template *template = state->template;
    const char *name = line_macro(line);
    const template_choice *choice = find_choice(template->parameters, template->parameter_count, name);
    if (choice && state->set->stage->role == ROLE_REFERENCE &&
        (choice->overrides || !state->conditionals || line_after_word(state->unless_defined, choice->name))) {
        state->own_parameters |= 1ULL << (choice - template->parameters);
        return KTUNE_OK;
    }
    if (!choice && !(choice = find_choice(template->settings, template->setting_count, name)))
        return KTUNE_OK;
    if (!state->conditionals && !choice->overrides)
        return define_refuse(arena_format(&state->template->memory, "%s:%zu", line->path, line->number),
                             choice->name);
    text_format(&state->out, REFUSAL "%s, which the template sets\"\n", choice->name);
    hash_string(&state->digest, choice->name);
    *handled = true;
    return KTUNE_OK;
}

/* `handled` tells that the line was replaced. */
static ktune_status expand_directive(expansion *state, const source_line *line, const stored_file *file,
                                     bool *guarded, bool *handled)
{
    const char *operand = line_after_word(line->word, "include");
    if (operand)
        return expand_include(state, line, operand, handled);
    if ((*handled = line_is_pragma_once(line))) {
        if (!*guarded) {
            line_begin_guard(&state->out, file);
            hash_string(&state->digest, "once");
        }
        *guarded = true;
        return KTUNE_OK;
    }
    state->conditionals += line_nesting(line);
    TRY(expand_definition(state, line, handled));
    state->unless_defined = line_after_word(line->word, "ifndef");
    return KTUNE_OK;
}

static ktune_status expand_file(expansion *state, const stored_file *file)
{
    bool guarded = false;
    state->open[state->depth++] = file->data;
    line_mark(&state->out, 1, file_base_name(file->path));
    EACH_LINE (line, file) {
        bool handled = false;
        size_t before = state->out.length;
        if (line.word) {
            line_begin_replacement(&state->out, &line);
            TRY(expand_directive(state, &line, file, &guarded, &handled));
        }
        if (handled) {
            line_end_replacement(&state->out, &line, file_base_name(file->path));
        } else {
            text_truncate(&state->out, before);
            add_hashed(state, line.start, (size_t)(line.end - line.start));
        }
    }
    if (guarded)
        text_add(&state->out, "\n#endif");
    add_hashed(state, "\n", 1);
    state->depth--;
    return text_status(&state->out);
}

static ktune_status remove_host_code(expansion *state)
{
    const template_stage *stage = state->set->stage;
    /* With this option, unmarked functions are device functions. */
    for (uint32_t i = 0; i < stage->option_count; i++)
        if (strstr(stage->options[i].name, "default-device") ||
            strstr(stage->options[i].name, "device-as-default"))
            return KTUNE_OK;
    /* The entry, the options and the values of macros can all name what the source declares. */
    stored_file written = {.data = stage->entry};
    if (*state->template->path)
        TRY(file_set_text(&state->template->files, state->template->path, &written));
    ktune_status status = host_code_remove(state->out.data, written.data, &state->digest);
    return status == KTUNE_INVALID_INPUT ? KTUNE_OUT_OF_RESOURCES : status;
}

/* Drops the #error of each line that is overridden, and words the others for the user. */
static void settle_refusals(const expansion *state, text *out)
{
    const char *rest = text_string(&state->out);
    for (const char *at; (at = strstr(rest, REFUSAL));) {
        const stage_macro *macro = defines_find(state->set->macros, at + strlen(REFUSAL));
        const char *end = at + strcspn(at, "\n");
        text_append(out, rest, (size_t)((macro ? at : end) - rest));
        if (macro && !define_overrides(macro))
            define_write_refusal(macro->name, out);
        rest = end;
    }
    text_add(out, rest);
}

static ktune_status expand_stage(expansion *state, flat_source *result)
{
    source_files *set = state->set;
    text before = {0};
    preamble_write(set, &before);
    size_t unhashed = before.length;
    ktune_status status = preamble_write_prelude(set, &before);
    const char *prelude = text_keep(&before, &state->template->memory);
    if (status || !prelude)
        return status ? status : KTUNE_NO_MEMORY;
    hash_string(&state->digest, prelude + unhashed);
    for (size_t i = 0; i < set->root_count; i++) {
        const stored_file root = set->files.items[i].stored;
        TRY(expand_file(state, &root));
    }
    if (set->language->has_host_code && !prelude[unhashed])
        TRY(remove_host_code(state));
    preamble_hash(set, &state->digest);
    text body = {0};
    settle_refusals(state, &body);
    preamble_take_version(set->language, &body, &before);
    text_add(&before, prelude);
    *result = (flat_source){text_keep(&before, &state->template->memory),
                            text_keep(&body, &state->template->memory), state->digest};
    return result->prelude && result->body ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status flatten_source(source_files *set, flat_source *result)
{
    expansion state = {.set = set, .template = set->template, .digest = hash_start()};
    ktune_status status = expand_stage(&state, result);
    text_free(&state.out);
    return status;
}
