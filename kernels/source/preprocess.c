#include "kernels/source/preprocess.h"

#include <stdlib.h>

#include "kernels/source/constant.h"

typedef struct branch {
    bool live, taken; /* this branch; any of its #if so far */
    bool uncertain;
    const code_token *guarded; /* the name in an #ifndef */
} branch;

typedef struct pass {
    preprocessed *code;
    code_list out;
    branch open[CODE_MAX_NESTING + 1]; /* the first is the file itself */
    int depth;
} pass;

bool preprocess_is_reserved(const char *name)
{
    return code_word_in(
        name, "_* cl_* CL_* CLK_* CUDA* CUB_* CU_* NV_* POCL_* FP_* FLT_* DBL_* HALF_* INT_M* UINT_M* "
              "LONG_M* ULONG_M* SHRT_M* USHRT_M* CHAR_* UCHAR_MAX SCHAR_M* M_PI* M_E M_E_F M_LN* "
              "M_LOG* M_SQRT* M_1_* M_2_* KTUNE_* NULL NAN INFINITY MAXFLOAT HUGE_VAL* NDEBUG "
              "INT8_M* INT16_M* INT32_M* INT64_M* UINT8_M* UINT16_M* UINT32_M* UINT64_M* LLONG_M* ULLONG_M* "
              "SIZE_MAX");
}

static ktune_status note(pass *state, macro_use_kind kind, const code_token *at, code_span tokens)
{
    const char *name = at->macro ? at->macro : at->text;
    if (!name_is_identifier(name) || preprocess_is_reserved(name) || code_word_in(name, "true false defined"))
        return KTUNE_OK;
    return ARRAY_PUSH(&state->code->uses, (macro_use){kind, name, at, tokens});
}

static bool is_defined(pass *state, const code_token *name)
{
    const code_macro *macro = macro_find(&state->code->table, name->text);
    state->open[state->depth].uncertain |= macro ? macro->uncertain : preprocess_is_reserved(name->text);
    return macro && macro->defined;
}

static ktune_status expand_to_span(preprocessed *code, code_list *input, code_span *result)
{
    code_list expanded = {0};
    code_span kept;
    bool was_uncertain = code->table.next_uncertain;
    code->table.next_uncertain = false;
    ktune_status status = code_keep(input, &code->memory, &kept);
    if (status)
        goto done;
    if ((status = macro_expand(&code->table, kept, &expanded)))
        goto done;
    status = code_keep(&expanded, &code->memory, result);
done:
    code->table.next_uncertain = was_uncertain;
    free(expanded.items);
    return status;
}

static ktune_status resolve_defined(pass *state, code_span condition, code_list *out)
{
    CODE_EACH (at, condition) {
        const code_token *name = at + 1 + (at + 1 < condition.end && code_is(at + 1, "("));
        if (!code_is(at, "defined") || name >= condition.end) {
            TRY(ARRAY_PUSH(out, *at));
            continue;
        }
        bool defined = is_defined(state, name);
        if (!defined && code_is(at - 1, "!") && at - 1 == condition.first)
            state->open[state->depth].guarded = name;
        TRY(defined ? KTUNE_OK : note(state, MACRO_SWITCH, name, condition));
        TRY(ARRAY_PUSH(out, (code_token){.text = defined ? "1" : "0"}));
        at = MINIMUM(name + (name > at + 1), condition.end - 1);
    }
    return KTUNE_OK;
}

static ktune_status zero_names(pass *state, code_span condition, code_list *out)
{
    CODE_EACH (at, condition) {
        state->open[state->depth].uncertain |= at->uncertain;
        if (code_is_name(at))
            is_defined(state, at);
        TRY(note(state, MACRO_TESTED, at, condition));
        TRY(ARRAY_PUSH(out, code_is_name(at) ? (code_token){.text = code_is(at, "true") ? "1" : "0"} : *at));
    }
    return KTUNE_OK;
}

static ktune_status test_condition(pass *state, code_span condition, bool *truth)
{
    code_list list = {0};
    code_span expanded;
    int64_t number = 0;
    ktune_status status = resolve_defined(state, condition, &list);
    if (status)
        goto done;
    if ((status = expand_to_span(state->code, &list, &expanded)))
        goto done;
    if ((status = zero_names(state, expanded, &list)))
        goto done;
    if (!(list.count && code_constant((code_span){list.items, list.items + list.count}, &number)))
        state->open[state->depth].uncertain = true;
done:
    *truth = number != 0;
    free(list.items);
    return status;
}

/* Whether the line after an #ifndef defines its name, and so makes it the guard of a header. */
static bool is_header_guard(const pass *state, code_span operand)
{
    const code_token *next = operand.end;
    return state->code->written.end - next >= 3 && code_is(next, "#") && code_is(next + 1, "define") &&
           code_is(next + 2, operand.first->text) && next[3].starts_line;
}

static ktune_status enter_branch(pass *state, const code_token *word, code_span operand)
{
    if (name_starts_with(word->text, "if")) {
        if (state->depth == CODE_MAX_NESTING)
            return FAIL(KTUNE_INVALID_INPUT, "#if is nested deeper than %d levels", CODE_MAX_NESTING);
        const branch *outer = &state->open[state->depth++];
        state->open[state->depth] = (branch){.taken = !outer->live, .uncertain = outer->uncertain};
    }
    branch *now = &state->open[state->depth];
    now->live = false;
    now->guarded = NULL;
    if (now->taken) {
        /* The branch is skipped, but its condition still shows which values a macro may have. */
        branch before = *now;
        TRY(code_is(word, "elif") && now[-1].live ? test_condition(state, operand, &now->live) : KTUNE_OK);
        *now = before;
        return KTUNE_OK;
    }
    if (code_in(word, "ifdef ifndef") && operand.first < operand.end) {
        bool was_uncertain = now->uncertain, defined = is_defined(state, operand.first),
             negated = code_is(word, "ifndef");
        now->live = defined != negated;
        now->guarded = negated ? operand.first : NULL;
        if (negated && is_header_guard(state, operand) &&
            !macro_find(&state->code->table, operand.first->text))
            now->uncertain = was_uncertain;
        else if (!defined)
            TRY(note(state, MACRO_SWITCH, operand.first, operand));
    } else if (!(now->live = code_is(word, "else"))) {
        TRY(test_condition(state, operand, &now->live));
    }
    now->taken = now->live;
    return KTUNE_OK;
}

static ktune_status mark_macro_uncertain(macro_table *table, const char *name)
{
    code_macro *known = macro_find(table, name);
    if (known)
        known->uncertain = true;
    return known ? KTUNE_OK : macro_set(table, name, (code_macro){.uncertain = true});
}

static ktune_status define(pass *state, bool defined, code_span operand)
{
    const branch *now = &state->open[state->depth];
    const code_token *name = operand.first;
    if (!now->live)
        return now->uncertain ? mark_macro_uncertain(&state->code->table, name->text) : KTUNE_OK;
    code_macro macro = {.body = {name + 1, operand.end}, .defined = defined, .uncertain = now->uncertain};
    if (name + 1 < operand.end && code_is(name + 1, "(") && !name[1].after_space) {
        macro.takes_arguments = true;
        macro.parameters = code_inside(name + 1, operand.end);
        macro.body.first = code_next(name + 1, operand.end);
    } else if (defined) {
        TRY(note(state, now->guarded && code_is(now->guarded, name->text) ? MACRO_FALLBACK : MACRO_FIXED,
                 name, macro.body));
    }
    return macro_set(&state->code->table, name->text, macro);
}

static ktune_status read_pragma(pass *state, code_span operand)
{
    if (code_is(operand.first, "pop_macro") && operand.end - operand.first > 2) {
        const char *quoted = operand.first[2].text;
        const char *name = arena_copy(&state->code->memory, quoted + 1, strcspn(quoted + 1, "\""));
        return name ? mark_macro_uncertain(&state->code->table, name) : KTUNE_NO_MEMORY;
    }
    state->code->packs |= code_is(operand.first, "pack");
    for (const code_token *at = operand.first + 1; code_is(operand.first, "unroll") && at < operand.end; at++)
        if (!macro_find(&state->code->table, at->text))
            TRY(note(state, MACRO_COUNT, at, operand));
    return KTUNE_OK;
}

static ktune_status read_directive(pass *state, const code_token *word, code_span operand)
{
    if (code_in(word, "if ifdef ifndef") || (state->depth && code_in(word, "elif* else")))
        return enter_branch(state, word, operand);
    state->depth -= state->depth && code_is(word, "endif");
    state->code->stops |= code_is(word, "error") && state->open[state->depth].live;
    if (operand.first == operand.end)
        return KTUNE_OK;
    if (code_in(word, "define undef"))
        return define(state, code_is(word, "define"), operand);
    const branch *now = &state->open[state->depth];
    if (!now->live && !now->uncertain)
        return KTUNE_OK;
    state->code->lacks_header |= code_is(word, "include");
    return code_is(word, "pragma") ? read_pragma(state, operand) : KTUNE_OK;
}

static ktune_status read_text(pass *state, code_span lines)
{
    const branch *now = &state->open[state->depth];
    size_t first = state->out.count;
    state->code->skips_code |= !now->live;
    state->code->table.next_uncertain |= now->uncertain;
    TRY(now->live ? macro_expand(&state->code->table, lines, &state->out) : KTUNE_OK);
    for (size_t i = first; i < state->out.count; i++)
        state->out.items[i].uncertain |= now->uncertain;
    return KTUNE_OK;
}

static ktune_status read_lines(pass *state)
{
    code_span all = state->code->written;
    for (const code_token *at = all.first, *end = NULL; at < all.end; at = end) {
        bool directive = at->starts_line && code_is(at, "#");
        for (end = at + 1; end < all.end && !(end->starts_line && (directive || code_is(end, "#")));)
            end++;
        if (!directive)
            TRY(read_text(state, (code_span){at, end}));
        else if (at + 1 < end)
            TRY(read_directive(state, at + 1, (code_span){at + 2, end}));
    }
    return KTUNE_OK;
}

/* The compiler's own macros get likely values, and those set by options are unknown. All are uncertain. */
static ktune_status predefine(preprocessed *code, const char *options, const kernel_language *language)
{
    code_span pairs, words;
    TRY(preprocess_more(code, options, &words));
    TRY(preprocess_more(code, language->predefined, &pairs));
    for (const code_token *at = pairs.first; at < pairs.end; at += 2)
        TRY(macro_set(&code->table, at->text,
                      (code_macro){.body = {at + 1, at + 2}, .defined = true, .uncertain = true}));
    CODE_EACH (at, words) {
        if (code_is(at - 1, "-") && code_in(at, "D* U*"))
            TRY(mark_macro_uncertain(&code->table, at->text[1] ? at->text + 1 : at[1].text));
        else if (code_is(at, "macro") && at + 2 < words.end) /* --define-macro=NAME */
            TRY(mark_macro_uncertain(&code->table, at[1 + code_is(at + 1, "=")].text));
    }
    return KTUNE_OK;
}

ktune_status preprocess_more(preprocessed *code, const char *source, code_span *result)
{
    code_list list = {0};
    ktune_status status = code_tokenize(&code->memory, source, &list);
    if (status)
        goto done;
    status = expand_to_span(code, &list, result);
done:
    free(list.items);
    return status;
}

ktune_status preprocess_run(const char *source, const char *options, const kernel_language *language,
                            preprocessed *result)
{
    *result = (preprocessed){.table = {.memory = &result->memory, .names.width = HASH_WORDS}};
    /* A header that an option brings in may define anything. */
    pass state = {
        .code = result,
        .open = {{.live = true, .uncertain = strstr(options, "-include ") || strstr(options, "-include=")}}};
    TRY(predefine(result, options, language));
    TRY(code_read_span(&result->memory, source, &result->written));
    ktune_status status = read_lines(&state);
    if (status)
        goto done;
    status = code_keep(&state.out, &result->memory, &result->tokens);
done:
    free(state.out.items);
    return status;
}

void preprocess_free(preprocessed *code)
{
    macro_table_free(&code->table);
    free(code->uses.items);
    arena_free(&code->memory);
}
