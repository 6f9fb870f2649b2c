/* The keys of a stage that say what is compiled: source, code and compiler. */
#include <string.h>

#include "base/encoding.h"
#include "kernels/source/tokens.h"
#include "kernels/template/reader.h"

enum { MAX_SOURCES = 256, MAX_COMPILERS = 16 };

/* The files for one language, with room for the stage's code and a NULL. */
typedef struct path_list {
    const char **items;
    size_t count;
} path_list;

static ktune_status locate(reader *state, const cJSON *node)
{
    json_locate_error(&state->document, node, JSON_WHOLE);
    return KTUNE_INVALID_INPUT;
}

static void suggest_language_keys(void)
{
    EACH_LANGUAGE (language)
        error_append("%s{\"%s\": ...}", language == language_table ? "" : " or ", language->name);
}

static ktune_status check_language_keys(reader *state, const cJSON *node, const char *other)
{
    const char *names[LANGUAGE_COUNT + 2] = {[LANGUAGE_COUNT] = other};
    for (size_t i = 0; i < LANGUAGE_COUNT; i++)
        names[i] = language_table[i].name;
    return json_check_keys(&state->document, node, names);
}

/* One path, or a list of them. */
static ktune_status read_paths(reader *state, const cJSON *node, path_list *list)
{
    bool is_list = cJSON_IsArray(node);
    TRY(is_list ? reader_expect(state, node, false, MAX_SOURCES) : KTUNE_OK);
    if (is_list && !json_first(node))
        return JSON_FAIL(&state->document, node, "expected at least one file");
    if (!(list->items = ARENA_NEW(&state->out->memory, const char *, (is_list ? json_count(node) : 1) + 2)))
        return KTUNE_NO_MEMORY;
    for (const cJSON *item = is_list ? json_first(node) : node; item; item = is_list ? item->next : NULL)
        TRY(reader_path(state, item, &list->items[list->count++]));
    return KTUNE_OK;
}

/* A file with an unknown extension, such as a header, suits any language. */
static bool suits(path_list list, const kernel_language *language)
{
    bool any = false;
    for (size_t i = 0; i < list.count; i++) {
        const kernel_language *own = language_of_path(list.items[i]);
        if (path_is_portable(list.items[i]) && !language->prelude)
            return false;
        if (own && own != language && !path_has_weak_extension(list.items[i]))
            return false;
        any = any || own == language || path_is_portable(list.items[i]);
    }
    return any;
}

static ktune_status read_sources(reader *state, const cJSON *node, path_list lists[LANGUAGE_COUNT])
{
    bool any = false;
    TRY(cJSON_IsObject(node) ? check_language_keys(state, node, "portable") : KTUNE_OK);
    for (size_t i = 0; i < LANGUAGE_COUNT; i++) {
        const cJSON *own = cJSON_IsObject(node) ? json_member(node, language_table[i].name) : node;
        TRY(read_paths(state, own || !language_table[i].prelude ? own : json_member(node, "portable"),
                       &lists[i]));
        if (!cJSON_IsObject(node) && !suits(lists[i], &language_table[i]))
            lists[i].count = 0;
        any = any || lists[i].count;
    }
    if (any || cJSON_IsObject(node))
        return KTUNE_OK;
    error_set("%s", cJSON_IsArray(node) ? "the files must be of one language, and a name must end in "
                                        : "the name must end in ");
    language_list_extensions();
    error_append(" or " PORTABLE_EXTENSION " (portable); for any other, write ");
    suggest_language_keys();
    return locate(state, node);
}

/* A string, or a list of lines. */
static ktune_status read_text(reader *state, const cJSON *node, text *out)
{
    bool is_list = cJSON_IsArray(node);
    for (const cJSON *item = is_list ? json_first(node) : node; item; item = is_list ? item->next : NULL) {
        if (!cJSON_IsString(item))
            return JSON_FAIL(&state->document, item, "expected a string, or a list of lines");
        text_format(out, "%s\n", item->valuestring);
    }
    return encoding_normalise(out) ? locate(state, node) : text_status(out);
}

/* The extension for code by itself, from the keyword that marks its first kernel. */
static ktune_status find_extension(reader *state, const cJSON *node, const char *code, const char **extension)
{
    arena memory = {0};
    code_span all = {0};
    ktune_status status = code_read_span(&memory, code, &all);
    for (const code_token *at = all.first; !status && at < all.end && !*extension; at++) {
        /* A keyword without underscores is also a name in other languages. */
        bool before_void = *at->text == '_' || code_in(at + 1, "void __attribute__ " PORTABLE_BLOCK_SHAPE);
        *extension = code_is(at, PORTABLE_KERNEL) && before_void ? PORTABLE_EXTENSION : NULL;
        EACH_LANGUAGE (language)
            if (language->version.word ? code_is(at - 1, "#") && code_is(at, language->version.word)
                                       : before_void && code_in(at, language->kernel_keywords) &&
                                             (!language->base.name || language_shows_in(language, code)))
                *extension = language->extensions[0];
    }
    arena_free(&memory);
    if (status || *extension)
        return status;
    error_set("the code has no kernel that shows its language; write ");
    suggest_language_keys();
    return locate(state, node);
}

/* The code becomes a file beside the template, so that its includes are found there. */
static ktune_status add_code(reader *state, const text *code, const char *extension, path_list *list)
{
    kernel_template *out = state->out;
    const char *path =
        arena_format(&out->memory, "%s#code%zu%s", out->path, out->stages.count + 1, extension);
    if (!path || (!list->count && !(list->items = ARENA_NEW(&out->memory, const char *, 2))))
        return KTUNE_NO_MEMORY;
    list->items[list->count++] = path;
    return file_set_add(&out->files, path, text_string(code), code->length);
}

static ktune_status read_code(reader *state, const cJSON *node, bool has_source,
                              path_list lists[LANGUAGE_COUNT])
{
    text code = {0};
    const char *shown = NULL;
    bool by_language = cJSON_IsObject(node);
    ktune_status status =
        by_language ? check_language_keys(state, node, NULL) : read_text(state, node, &code);
    if (!status && !by_language && !has_source)
        status = find_extension(state, node, text_string(&code), &shown);
    for (size_t i = 0; i < LANGUAGE_COUNT && !status; i++) {
        const kernel_language *language = &language_table[i];
        const cJSON *own = by_language ? json_member(node, language->name) : NULL;
        if (own) {
            text_truncate(&code, 0);
            if ((status = read_text(state, own, &code)))
                break;
        }
        if (by_language ? own != NULL
            : shown     ? (path_is_portable(shown) && language->prelude) || shown == language->extensions[0]
                        : lists[i].count)
            status = add_code(state, &code, shown ? shown : language->extensions[0], &lists[i]);
    }
    text_free(&code);
    return status;
}

static ktune_status read_compiler(reader *state, const cJSON *node, template_stage *stage)
{
    const char *names[MAX_COMPILERS + 1] = {0};
    const kernel_compiler *named[MAX_COMPILERS];
    int count = 0, chosen = -1;
    for (size_t i = 0; compiler_table[i] && count < MAX_COMPILERS; i++)
        if ((names[count] = compiler_table[i]->name))
            named[count++] = compiler_table[i];
    TRY(reader_word(state, node, names, "compiler", &chosen));
    stage->compiler = chosen < 0 ? NULL : named[chosen];
    return KTUNE_OK;
}

ktune_status reader_read_code(reader *state, const cJSON *node, template_stage *stage)
{
    const cJSON *source = json_member(node, "source"), *code = json_member(node, "code");
    path_list lists[LANGUAGE_COUNT] = {0};
    TRY(code ? KTUNE_OK : reader_require(state, node, "source", &source));
    TRY(source ? read_sources(state, source, lists) : KTUNE_OK);
    TRY(code ? read_code(state, code, source != NULL, lists) : KTUNE_OK);
    for (size_t i = 0; i < LANGUAGE_COUNT; i++)
        stage->sources[i] = lists[i].count ? lists[i].items : NULL;
    return read_compiler(state, json_member(node, "compiler"), stage);
}
