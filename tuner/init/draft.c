#include "tuner/init/draft.h"

#include <stdarg.h>
#include <stdio.h>

const char *draft_keep(draft *state, text *content)
{
    const char *kept = text_keep(content, &state->memory);
    state->failed |= !kept;
    return kept ? kept : "";
}

const char *draft_format(draft *state, const char *format, ...)
{
    char line[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text content = {0};
    text_add(&content, line);
    return draft_keep(state, &content);
}

draft_macro *draft_find_macro(draft *state, const char *name)
{
    for (size_t i = 0; name && i < state->macro_count; i++)
        if (strcmp(state->macros[i].name, name) == 0)
            return &state->macros[i];
    return NULL;
}

draft_macro *draft_add_macro(draft *state, const char *name)
{
    draft_macro *found = draft_find_macro(state, name);
    if (found || state->macro_count == COUNT_OF(state->macros) || expr_is_keyword(name))
        return found;
    state->macros[state->macro_count] = (draft_macro){.name = draft_format(state, "%s", name), .fallback = 1};
    return &state->macros[state->macro_count++];
}

void draft_add_value(draft_macro *macro, int64_t number)
{
    size_t at = 0;
    while (at < macro->count && macro->values[at] < number)
        at++;
    if (macro->count == DRAFT_MAX_VALUES || (at < macro->count && macro->values[at] == number))
        return;
    memmove(&macro->values[at + 1], &macro->values[at], (macro->count++ - at) * sizeof number);
    macro->values[at] = number;
}

const char *draft_word(draft *state, const code_token *word)
{
    bool is_named =
        word->macro && (draft_find_macro(state, word->macro) || draft_find_size(state, word->macro) >= 0);
    return is_named ? word->macro : word->text;
}

const char *draft_expression(draft *state, code_span tokens)
{
    text out = {0};
    CODE_EACH (at, tokens) {
        const char *word = draft_word(state, at);
        if (name_is_digit(*word)) {
            text_append(&out, word, strcspn(word, "uUlL"));
        } else if (draft_find_macro(state, word) || (at->macro && draft_find_size(state, word) >= 0) ||
                   code_word_in(word, "( )")) {
            text_add(&out, word);
        } else if (code_word_in(word, "+ - * / % << >>")) {
            text_format(&out, " %s ", *word == '/' ? "//" : word);
        } else {
            text_truncate(&out, 0);
            break;
        }
    }
    const char *kept = draft_keep(state, &out);
    return *kept ? kept : NULL;
}

const char *draft_free_name(draft *state, const char *name)
{
    for (;; name = draft_format(state, "%s_", name)) {
        bool taken =
            expr_is_keyword(name) || draft_find_macro(state, name) || draft_find_size(state, name) >= 0;
        for (size_t i = 0; i < state->argument_count; i++)
            taken = taken || strcmp(state->arguments[i].name, name) == 0;
        if (!taken || state->failed || strlen(name) > ERROR_CAPACITY / 2)
            return name;
    }
}

bool draft_name_suggests(const char *name, const char *words)
{
    char lower[128];
    snprintf(lower, sizeof lower, "^%s$", name);
    for (char *at = lower; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    for (const char *at = words; *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        if (memmem(lower, strlen(lower), at, length))
            return true;
        at += length;
    }
    return false;
}

bool draft_names_block(const char *name)
{
    return draft_name_suggests(name,
                               "block ^wg _wg local threads group ^tpb ^bs$ ^bx$ ^by$ ^bz$ ^ls$ ^lws") &&
           !draft_name_suggests(name, "blocks groups per_thread ^use_ _mem cache");
}

bool draft_names_size(const char *name)
{
    return !draft_name_suggests(name, "block tile vec thread group local warp filter kernel window mask "
                                      "radius iter step unroll bin") &&
           draft_name_suggests(
               name, "^n$ ^m$ ^k$ ^w$ ^h$ ^nx$ ^ny$ ^nz$ ^ni$ ^nj$ ^nk$ ^n_ ^num ^nnz size count len "
                     "width height depth rows cols columns dim batch elem ^ld pitch");
}
