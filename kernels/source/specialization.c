#include "kernels/source/specialization.h"

#include "kernels/source/tokens.h"

static void mark(stage_macros macros, const stage_macro *macro)
{
    if (macro && macro->is_number)
        macros.items[macro - macros.items].is_constant = true;
}

ktune_status specialization_mark(const kernel_language *language, const char *code, stage_macros macros)
{
    for (size_t i = 0; !code && i < macros.count; i++)
        mark(macros, &macros.items[i]);
    if (!code || !language->constant_marker || !strstr(code, language->constant_marker))
        return KTUNE_OK;
    arena memory = {0};
    code_span all = {0};
    ktune_status status = code_read_span(&memory, code, &all);
    /* As in: layout(constant_id = 1) const uint NAME = 64; */
    for (const code_token *at = all.first; !status && at < all.end; at++) {
        if (!code_is(at, "(") ||
            code_find(code_inside(at, all.end), language->constant_marker) == code_inside(at, all.end).end)
            continue;
        const code_token *equals = code_find((code_span){code_next(at, all.end), all.end}, "= ;");
        const stage_macro *macro = equals < all.end ? defines_find(macros, equals[-1].text) : NULL;
        /* A source that also defines the name has a form in which that is a macro. */
        if (macro && !define_overrides(macro) && !define_has_refusal(code, macro->name))
            mark(macros, macro);
    }
    arena_free(&memory);
    return status;
}
