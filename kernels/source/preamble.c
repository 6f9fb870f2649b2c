#include "kernels/source/preamble.h"

static bool is_renamed(const source_files *set)
{
    return stage_borrows(set->stage, set->language) && !stage_is_portable(set->stage, set->language);
}

void preamble_write(const source_files *set, text *out)
{
    language_write_preamble(set->language, out);
    if (is_renamed(set))
        text_add(out, file_set_builtin(set->language->base.renames));
}

void preamble_write_prelude(const source_files *set, text *out)
{
    const kernel_language *base = language_base(set->language);
    if (!stage_is_portable(set->stage, set->language))
        return;
    text_add(out, base ? file_set_builtin(base->prelude) : "");
    text_add(out, file_set_builtin(set->language->prelude));
}

void preamble_hash(const source_files *set, hash *digest)
{
    if (is_renamed(set))
        hash_string(digest, set->language->base.name);
}
