#include "kernels/source/preamble.h"

#include <string.h>

#include "kernels/source/lines.h"

/* Ported code often keeps its files' names. */
static bool is_renamed(const source_files *set)
{
    bool is = stage_borrows(set->stage, set->language) && !stage_is_portable(set->stage, set->language);
    for (size_t i = 0; is && i < set->files.count; i++)
        is = !language_shows_in(set->language, set->files.items[i].stored.data);
    return is;
}

void preamble_write(const source_files *set, text *out)
{
    language_write_preamble(set->language, out);
    if (is_renamed(set))
        text_add(out, file_set_builtin(set->language->base.renames));
}

/* Through the template's files, so that a queued job carries the prelude that its version was hashed over. */
ktune_status preamble_write_prelude(const source_files *set, text *out)
{
    const kernel_language *languages[] = {language_base(set->language), set->language};
    for (size_t i = 0; i < COUNT_OF(languages) && stage_is_portable(set->stage, set->language); i++) {
        stored_file prelude = {.data = ""};
        TRY(languages[i] ? file_set_text(&set->template->files, languages[i]->prelude, &prelude) : KTUNE_OK);
        text_add(out, prelude.data);
    }
    return KTUNE_OK;
}

void preamble_take_version(const kernel_language *language, text *body, text *out)
{
    bool is_found = false;
    if (!language->version.word)
        return;
    EACH_LINE (line, &(stored_file){.data = text_string(body)}) {
        if (!line_after_word(line.word, language->version.word))
            continue;
        int length = (int)strcspn(line.word, "/\\\n");
        if (!is_found)
            text_format(out, "#%.*s\n", length, line.word);
        is_found = true;
        memset(body->data + (line.word - body->data), ' ', (size_t)length); /* a lone # does nothing */
    }
    text_format(out, "%s%s", is_found ? "" : language->version.usual, language->version.then);
}

void preamble_hash(const source_files *set, hash *digest)
{
    if (is_renamed(set))
        hash_string(digest, set->language->base.name);
}
