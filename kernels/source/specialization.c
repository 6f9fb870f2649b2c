#include "kernels/source/specialization.h"

#include "kernels/source/tokens.h"

static void mark(stage_macros macros, const stage_macro *macro)
{
    if (macro && macro->is_number)
        macros.items[macro - macros.items].is_constant = true;
}

/* The source then has a form in which the name is a macro, as after #ifndef NAME. */
static bool is_tested(code_span all, const char *name)
{
    bool in_condition = false;
    CODE_EACH (at, all) {
        in_condition = at->starts_line ? code_is(at, "#") && code_in(at + 1, "if* elif*") : in_condition;
        if (in_condition && code_is(at, name))
            return true;
    }
    return false;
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
        if (macro && !is_tested(all, macro->name))
            mark(macros, macro);
    }
    arena_free(&memory);
    return status;
}
