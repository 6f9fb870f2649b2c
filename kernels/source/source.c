#include "kernels/source/source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/utf8.h"
#include "kernels/source/host_code.h"
#include "kernels/source/signature.h"

enum { MAX_INCLUDE_DEPTH = 64, MAX_INCLUDED_BYTES = 32 << 20, MAX_INCLUDES = 10000 };

typedef struct expansion {
    kernel_template *template;
    const template_stage *stage;
    const kernel_language *language;
    text out;
    hash digest;
    const char *open[MAX_INCLUDE_DEPTH]; /* the contents of the files being expanded */
    int depth, conditionals, includes;
    size_t included_bytes;
} expansion;

/* One line of a file, with the lines that backslashes join to it. */
typedef struct line {
    const char *path, *start, *end;
    const char *word; /* the directive's name, or NULL */
    size_t number;
} line;

static ktune_status expand_file(expansion *state, const stored_file *file);

static void add_hashed(expansion *state, const char *start, size_t length)
{
    text_append(&state->out, start, length);
    hash_bytes(&state->digest, start, length);
}

static void add_line_marker(expansion *state, size_t number, const char *path)
{
    text_format(&state->out, "\n#line %zu \"", number);
    for (const char *at = file_base_name(path); *at; at++)
        text_append(&state->out, (unsigned char)*at < ' ' || strchr("\"\\?", *at) ? "_" : at, 1);
    text_add(&state->out, "\"\n");
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

/* Finds the end of the line that starts at `current->start`, and carries comments across lines. */
static void scan_line(line *current, bool *in_comment)
{
    const char *at = current->start;
    bool first = true, rest_is_comment = false;
    char quote = 0;
    current->word = NULL;
    for (; *at && *at != '\n'; at++) {
        if (at[0] == '\\' && at[1] && (quote || at[1] == '\n')) {
            at++;
        } else if (*in_comment) {
            *in_comment = !(at[0] == '*' && at[1] == '/');
            at += !*in_comment;
        } else if (quote || rest_is_comment) {
            quote = (char)(*at == quote ? 0 : quote);
        } else if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
            *in_comment = *++at == '*';
            rest_is_comment = !*in_comment;
        } else if (*at != ' ' && *at != '\t') {
            current->word = first && *at == '#' ? skip_blanks(at + 1) : current->word;
            quote = (char)(*at == '"' || *at == '\'' ? *at : 0);
            first = false;
        }
    }
    current->end = at + (*at == '\n');
}

/* What follows `word` at `at`, or NULL if another word stands there. */
static const char *after_word(const char *at, const char *word)
{
    return at && name_starts_with(at, word) && !name_length(at + strlen(word))
               ? skip_blanks(at + strlen(word))
               : NULL;
}

/* Empty for an option that names no folder. */
static const char *include_folder(const template_stage *stage, uint32_t index)
{
    const char *option = stage->options[index].name;
    if (index > 0 && strcmp(stage->options[index - 1].name, "-I") == 0)
        return option;
    if (name_starts_with(option, "--include-path="))
        return strchr(option, '=') + 1;
    return name_starts_with(option, "-I") ? skip_blanks(option + 2) : "";
}

bool source_is_folder_option(const template_stage *stage, uint32_t index)
{
    return *include_folder(stage, index) || strcmp(stage->options[index].name, "-I") == 0;
}

/* Headers of a toolkit are left to the compiler, and so are neither expanded nor hashed. */
static ktune_status is_toolkit_folder(arena *memory, const char *folder, bool *result)
{
    *result = false;
    EACH_LANGUAGE (language) {
        if (!language->toolkit_marker)
            continue;
        const char *marker = arena_format(memory, "%s/%s", folder, language->toolkit_marker);
        if (!marker)
            return KTUNE_NO_MEMORY;
        *result = *result || file_exists(marker);
    }
    return KTUNE_OK;
}

/* KTUNE_NOT_FOUND leaves the include to the compiler: it may be a system header, or under a false #if. */
static ktune_status find_include(expansion *state, const line *current, const char *name, bool quoted,
                                 stored_file *file)
{
    arena *memory = &state->template->memory;
    ktune_status status = KTUNE_NOT_FOUND;
    if (quoted) {
        const char *path = file_beside(memory, current->path, name);
        status = path ? file_set_text(&state->template->files, path, file) : KTUNE_NO_MEMORY;
    }
    for (uint32_t i = 0; i < state->stage->option_count && status == KTUNE_NOT_FOUND; i++) {
        const char *folder = include_folder(state->stage, i);
        if (!*folder)
            continue;
        folder = file_beside(memory, state->template->path, folder);
        const char *path = folder ? arena_format(memory, "%s/%s", folder, name) : NULL;
        bool of_toolkit = false;
        if (!path)
            return KTUNE_NO_MEMORY;
        TRY(is_toolkit_folder(memory, folder, &of_toolkit));
        if (!of_toolkit)
            status = file_set_text(&state->template->files, path, file);
    }
    const char *standard = state->language->standard_header ? state->language->standard_header(name) : NULL;
    if (status != KTUNE_NOT_FOUND || !standard)
        return status;
    *file = (stored_file){name, standard, strlen(standard)};
    return KTUNE_OK;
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
        hide_macro(state, state->template->parameters[i].name);
    for (uint32_t i = 0; i < state->stage->define_count; i++)
        hide_macro(state, state->stage->defines[i].name);
    text_format(&state->out, "#include <%s>\n" SOURCE_MACROS_AGAIN, header);
    hash_string(&state->digest, header);
}

static ktune_status expand_include(expansion *state, const line *current, const char *operand, bool *handled)
{
    size_t length = strcspn(operand + (*operand != '\0'), *operand == '<' ? ">\n" : "\"\n");
    if ((*operand != '"' && *operand != '<') || operand[length + 1] == '\n' || !operand[length + 1])
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s:%zu: #include needs a \"name\" or a <name>; ktune cannot follow one that a macro "
                    "computes, so choose with #if",
                    current->path, current->number);
    const char *name = arena_copy(&state->template->memory, operand + 1, length);
    stored_file file;
    ktune_status status = name ? find_include(state, current, name, *operand == '"', &file) : KTUNE_NO_MEMORY;
    bool of_toolkit = status == KTUNE_NOT_FOUND && code_word_in(name, state->language->toolkit_headers);
    if (of_toolkit)
        include_without_macros(state, name);
    *handled = status == KTUNE_OK || of_toolkit;
    if (status && status != KTUNE_NOT_FOUND)
        return status;
    state->included_bytes += status ? 0 : file.length;
    if (state->depth == MAX_INCLUDE_DEPTH || ++state->includes > MAX_INCLUDES ||
        state->included_bytes > MAX_INCLUDED_BYTES)
        return FAIL(KTUNE_INVALID_INPUT, "%s:%zu: includes exceed the limit of %d levels, %d files or 32 MiB",
                    current->path, current->number, MAX_INCLUDE_DEPTH, MAX_INCLUDES);
    if (status)
        return KTUNE_OK;
    /* A header that includes itself is empty the second time, because of its guard. */
    for (int i = 0; i < state->depth; i++)
        if (strcmp(state->open[i], file.data) == 0)
            return KTUNE_OK;
    return expand_file(state, &file);
}

static const char *tuned_macro(const kernel_template *template, const char *at)
{
    for (uint32_t i = 0; i < template->parameter_count; i++)
        if (after_word(at, template->parameters[i].name))
            return template->parameters[i].name;
    for (uint32_t i = 0; i < template->setting_count; i++)
        if (after_word(at, template->settings[i].name))
            return template->settings[i].name;
    return NULL;
}

/* Under an #if, only the compiler knows whether the line is live, so there it becomes an #error. */
static ktune_status refuse_redefinition(expansion *state, const line *current, const char *name)
{
    if (!state->conditionals)
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s:%zu: the source redefines %s, which the template sets; remove the line, or put it "
                    "under #ifndef %s",
                    current->path, current->number, name, name);
    text_format(&state->out, "#error \"the source redefines %s, which the template sets\"\n", name);
    hash_string(&state->digest, name);
    return KTUNE_OK;
}

/* `handled` tells that the line was replaced. */
static ktune_status expand_directive(expansion *state, const line *current, const stored_file *file,
                                     bool *guarded, bool *handled)
{
    const char *operand = after_word(current->word, "include");
    if (operand)
        return expand_include(state, current, operand, handled);
    if (after_word(after_word(current->word, "pragma"), "once")) {
        *handled = true;
        if (*guarded)
            return KTUNE_OK;
        hash content = hash_start();
        hash_bytes(&content, file->data, file->length);
        text_format(&state->out, "#ifndef KTUNE_ONCE_%s\n#define KTUNE_ONCE_%s\n", hash_hex(content).text,
                    hash_hex(content).text);
        hash_string(&state->digest, "once");
        *guarded = true;
        return KTUNE_OK;
    }
    state->conditionals += name_starts_with(current->word, "if") - name_starts_with(current->word, "endif");
    operand = after_word(current->word, "define");
    const char *name = tuned_macro(state->template, operand ? operand : after_word(current->word, "undef"));
    *handled = name != NULL;
    return name ? refuse_redefinition(state, current, name) : KTUNE_OK;
}

static ktune_status expand_file(expansion *state, const stored_file *file)
{
    state->open[state->depth++] = file->data;
    add_line_marker(state, 1, file->path);
    bool in_comment = false, guarded = false;
    for (line current = {.path = file->path, .start = file->data, .number = 1}; *current.start;
         current.start = current.end) {
        bool handled = false, began_in_comment = in_comment;
        scan_line(&current, &in_comment);
        size_t before = state->out.length;
        text_add(&state->out, began_in_comment && current.word ? "*/\n" : "");
        if (current.word)
            TRY(expand_directive(state, &current, file, &guarded, &handled));
        for (const char *at = current.start; at < current.end; at++)
            current.number += *at == '\n';
        if (handled) {
            add_line_marker(state, current.number, file->path);
            text_add(&state->out, in_comment ? "/*" : "");
        } else {
            text_truncate(&state->out, before);
            add_hashed(state, current.start, (size_t)(current.end - current.start));
        }
    }
    if (guarded)
        text_add(&state->out, "\n#endif");
    add_hashed(state, "\n", 1);
    state->depth--;
    return KTUNE_OK;
}

static ktune_status expand_stage(expansion *state, stage_source *result)
{
    const char *path = stage_path(state->stage, state->language);
    if (!path)
        return FAIL(KTUNE_INVALID_INPUT, "there is no %s source; choose a device of another backend",
                    state->language->title);
    stored_file file = {.data = ""};
    if (path_is_portable(path))
        TRY(file_set_text(&state->template->files, state->language->prelude, &file));
    result->prelude = file.data;
    hash_string(&state->digest, file.data);
    TRY(file_set_text(&state->template->files, path, &file));
    return expand_file(state, &file);
}

bool source_mentions(const char *code, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = code; (at = strstr(at, name)); at++)
        if ((at == code || !name_is_part(at[-1])) && (at[length] == '_' || !name_is_part(at[length])))
            return true;
    for (size_t i = 0; i < length; i++)
        if (!name_is_part(name[i]))
            return true; /* it may be spelled with escapes */
    for (const char *at = code; (at = strchr(at, '#')); at++)
        if (at[1] == '#' || after_word(skip_blanks(at + 1), "include"))
            return true;
    return false;
}

static uint64_t parameters_used(const kernel_template *template, const template_stage *stage,
                                const char *body)
{
    uint64_t used = 0;
    for (uint32_t i = 0; i < template->parameter_count; i++) {
        const char *name = template->parameters[i].name;
        bool found = source_mentions(body, name) || source_mentions(stage->entry, name);
        for (uint32_t k = 0; k < stage->option_count; k++)
            found =
                found || strstr(stage->options[k].name, name) || strstr(stage->options[k].name, "-include");
        for (uint32_t k = 0; k < stage->symbols.count; k++)
            found = found || source_mentions(stage->symbol_names[k], name);
        used |= (uint64_t)found << i;
    }
    return used;
}

static void note_template_parameters(const kernel_template *template, const char *entry, code_span list,
                                     stage_source *result)
{
    for (code_span fallback; list.first < list.end;) {
        const code_token *name = signature_template_parameter(code_take_item(&list), &fallback);
        if (!name || !source_mentions(entry, name->text))
            continue;
        for (uint32_t i = 0; i < template->parameter_count; i++)
            result->late_parameters |= (uint64_t)code_is(name, template->parameters[i].name) << i;
        for (uint32_t i = 0; i < template->setting_count; i++)
            result->late_settings |= (uint64_t)code_is(name, template->settings[i].name) << i;
    }
}

static ktune_status find_late_macros(const kernel_template *template, const char *entry, stage_source *result)
{
    arena memory = {0};
    code_span all = {0};
    ktune_status status = code_read_span(&memory, result->body, &all);
    if (status)
        goto done;
    CODE_EACH (at, all)
        if (code_is(at - 1, "template") && code_is(at, "<"))
            note_template_parameters(template, entry, code_inside_angles(at, all.end), result);
done:
    arena_free(&memory);
    return status;
}

static ktune_status remove_host_code(kernel_template *template, const template_stage *stage, char *body,
                                     hash *digest)
{
    /* With this option, unmarked functions are device functions. */
    for (uint32_t i = 0; i < stage->option_count; i++)
        if (strstr(stage->options[i].name, "default-device") ||
            strstr(stage->options[i].name, "device-as-default"))
            return KTUNE_OK;
    /* The entry, the options and the values of macros can all name what the source declares. */
    stored_file written = {.data = stage->entry};
    if (*template->path)
        TRY(file_set_text(&template->files, template->path, &written));
    return host_code_remove(body, written.data, digest);
}

static ktune_status build_source(expansion *state, stage_source *result)
{
    kernel_template *template = state->template;
    const template_stage *stage = state->stage;
    *result = (stage_source){0};
    TRY(expand_stage(state, result));
    char *body = text_keep(&state->out, &template->memory);
    if (!body)
        return KTUNE_NO_MEMORY;
    result->body = body;
    if (state->language->has_host_code && !*result->prelude)
        TRY(remove_host_code(template, stage, body, &state->digest));
    if (strchr(stage->entry, '<'))
        TRY(find_late_macros(template, stage->entry, result));
    result->digest = state->digest;
    result->parameters = parameters_used(template, stage, body);
    return KTUNE_OK;
}

ktune_status source_expand(kernel_template *template, const template_stage *stage,
                           const kernel_language *language, stage_source *result)
{
    expansion state = {.template = template, .stage = stage, .language = language, .digest = hash_start()};
    ktune_status status = build_source(&state, result);
    text_free(&state.out);
    return status ? FAIL_AT(status, "%s: ", stage->place) : KTUNE_OK;
}

/* Whether the string, as the value of a #define, would continue onto the next line. */
static bool continues_line(const char *string)
{
    const char *end = string + strlen(string);
    while (end > string && strchr(" \t\f\v", end[-1]))
        end--;
    return strpbrk(string, "\r\n") || strstr(string, "/*") || strstr(string, "?\?/") ||
           (end > string && end[-1] == '\\');
}

/* NVRTC accepts a non-ASCII letter only as an escape. Other compilers accept the escape too. */
static void begin_define(const char *name, text *out)
{
    text_add(out, "#define ");
    uint32_t code = 0;
    for (size_t length; *name && (length = utf8_read(name, &code)); name += length)
        text_format(out, length == 1 ? "%c" : "\\u%04x", code);
}

ktune_status source_define(const char *name, value item, text *out)
{
    if (item.kind == VALUE_STRING && continues_line(item.string))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the value of %s must fit on one line, with no /* and no backslash at its end, as it "
                    "becomes a macro",
                    name);
    if (item.kind > VALUE_STRING || (item.kind == VALUE_REAL && !isfinite(item.real)))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the value of %s must be a finite number or a string, as it becomes a macro", name);
    begin_define(name, out);
    text_add(out, " ");
    if (item.kind == VALUE_STRING)
        text_add(out, item.string);
    else
        value_print(item.kind == VALUE_BOOLEAN ? value_integer(item.integer) : item, out);
    text_add(out, "\n");
    if (item.kind != VALUE_STRING || !*item.string)
        return KTUNE_OK;
    const char *rest = item.string;
    while (name_is_part(*rest))
        rest++;
    if (!*rest) {
        begin_define(name, out);
        text_format(out, "_%s 1\n", item.string);
    }
    return KTUNE_OK;
}
