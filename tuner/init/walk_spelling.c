/* Respells an expression of the host code so that it has the same type anywhere. A kernel's template
 * arguments that C++ deduces can then be written with decltype. */
#include "tuner/init/walk.h"

enum { MAX_SPELLING = 8192 };

static bool spell_variable(const operand *content, text *out)
{
    const walk_type *type = &content->type;
    int64_t number = 0;
    if (content->spelling)
        text_format(out, content->kind == IS_NUMBER && content->type.is_integer ? "(%s)" : "%s",
                    content->spelling);
    else if (type->name && content->kind == IS_TYPE)
        text_add(out, type->name);
    else if (type->name && quantity_is_number(content->number, &number) && type->is_const && !type->pointers)
        text_format(out, "%lld", (long long)number);
    else if (type->name)
        text_format(out, "((%s%s%s)0)", type->is_const && type->pointers ? "const " : "", type->name,
                    type->pointers ? " *" : "");
    else if (content->kind == IS_NUMBER && content->number && !content->number->varies)
        text_format(out, "%lld", (long long)quantity_estimate(content->number, 1));
    else
        return false;
    return true;
}

static bool spell_name(walk *state, const code_token *word, text *out)
{
    const slot *local = walk_find(state->variables, word->text);
    const declaration *global = outline_find(state->code, word->text);
    if (local)
        return spell_variable(&(local->refers_to ? local->refers_to : local)->content, out);
    bool is_plain =
        code_is_qualifier(word) ||
        code_in(word, "sizeof decltype true false nullptr static_cast reinterpret_cast") ||
        (global ? !global->space : code_is(word + 1, "::") || code_is_type(&state->code->unit->scope, word));
    const char *space = global ? global->space : state->open_namespace;
    text_format(out, "%s%s%s", is_plain || !space ? "" : space, is_plain || !space ? "" : "::", word->text);
    return true;
}

const char *walk_spell(walk *state, code_span tokens, const char *literal)
{
    text out = {0};
    bool is_known = tokens.first < tokens.end;
    for (const code_token *at = tokens.first; is_known && at < tokens.end; at++) {
        text_add(&out,
                 at > tokens.first && (code_is(at - 1, ",") || (code_is_name(at) && code_is_name(at - 1)))
                     ? " "
                     : "");
        if (code_is_name(at) && !code_in(at - 1, ". -> ::"))
            is_known = spell_name(state, at, &out) && out.length < MAX_SPELLING;
        else
            text_add(&out, literal && name_is_digit(*at->text) ? literal : at->text);
    }
    state->store->failed |= out.failed;
    const char *kept = text_keep(&out, state->store->memory);
    return is_known ? kept : NULL;
}
