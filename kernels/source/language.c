#include "kernels/source/language.h"

#include <string.h>

#include "base/name.h"
#include "kernels/data/file_set.h"

const kernel_language *language_named(const char *name)
{
    EACH_LANGUAGE (language)
        if (strcmp(language->name, name) == 0)
            return language;
    return NULL;
}

const kernel_language *language_base(const kernel_language *language)
{
    return language->base.name ? language_named(language->base.name) : NULL;
}

bool language_shows_in(const kernel_language *language, const char *code)
{
    static const char word[] = "include";
    for (const char *at = code; (at = strstr(at, word)); at++) {
        const char *open = at + strlen(word) + strspn(at + strlen(word), " \t");
        if ((*open == '<' || *open == '"') && name_starts_with(open + 1, language->name) &&
            open[1 + strlen(language->name)] == '/')
            return true;
    }
    return false;
}

static const kernel_language *language_by_weak_extension(const char *path)
{
    EACH_LANGUAGE (language)
        if (language->weak_extension && name_ends_with(path, language->weak_extension))
            return language;
    return NULL;
}

bool path_has_weak_extension(const char *path)
{
    return language_by_weak_extension(path);
}

const kernel_language *language_of_path(const char *path)
{
    EACH_LANGUAGE (language)
        for (const char *const *extension = language->extensions; *extension; extension++)
            if (name_ends_with(path, *extension))
                return language;
    return language_by_weak_extension(path);
}

bool path_is_portable(const char *path)
{
    return name_ends_with(path, PORTABLE_EXTENSION);
}

bool path_is_source(const char *path)
{
    return path_is_portable(path) || language_of_path(path);
}

void language_list_extensions(void)
{
    EACH_LANGUAGE (language)
        error_append("%s%s", language == language_table ? "" : ", ", language->extensions[0]);
}

element_type language_lay_out(const kernel_language *language, element_type type)
{
    return language && language->aligns_vectors ? element_align_to_size(type) : type;
}

void language_write_preamble(const kernel_language *language, text *out)
{
    for (const char *const *path = language->preamble; *path; path++)
        text_add(out, file_set_builtin(*path));
    for (const char *const *name = language->implied_headers; *name; name++)
        text_add(out, language->standard_header(*name));
}

void language_write_own_prelude(const kernel_language *language, text *out)
{
    const kernel_language *base = language_base(language);
    text_add(out, language->version.word ? language->version.usual : "");
    language_write_preamble(language, out);
    text_add(out, base ? file_set_builtin(base->prelude) : "");
    text_add(out, language->prelude ? file_set_builtin(language->prelude) : "");
}

void language_write_probe(const kernel_language *language, int token, text *out)
{
    text_format(out, "%s#define TOKEN %d\n%s", language->version.word ? language->version.usual : "", token,
                language->probe);
}
