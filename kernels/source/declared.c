#include "kernels/source/declared.h"

#include "base/keyset.h"
#include "kernels/source/tokens.h"

typedef struct scan {
    const char *code;
    code_span all;
    stage_macros macros;
    declared_name *results;
    text *out;
    size_t copied; /* bytes of the code that are in `out` */
    keyset own_macros;
    bool is_guard[CODE_MAX_NESTING]; /* of each open #if */
    int depth, conditionals;
    int parentheses;
    bool in_constant, in_enum;
    const code_token *header_end; /* of the last `template <...>` */
} scan;

static const stage_macro *macro_at(const scan *state, const code_token *at)
{
    return code_is_name(at) ? defines_find(state->macros, at->text) : NULL;
}

static ktune_status read_directive(scan *state, code_span line)
{
    const code_token *word = line.first + 1;
    if (code_in(word, "if*") && state->depth++ < CODE_MAX_NESTING) {
        bool is_guard = code_is(word, "ifndef") && !macro_at(state, word + 1) &&
                        code_is(line.end + 1, "define") && code_is(line.end + 2, word[1].text);
        state->is_guard[state->depth - 1] = is_guard;
        state->conditionals += !is_guard;
    } else if (code_is(word, "endif") && state->depth && state->depth-- <= CODE_MAX_NESTING) {
        state->conditionals -= !state->is_guard[state->depth];
    }
    CODE_EACH (at, line) {
        const stage_macro *macro = macro_at(state, at);
        if (macro) {
            state->results[macro - state->macros.items].tested |= code_in(word, "if* elif*");
            state->results[macro - state->macros.items].mentions++;
        }
    }
    return code_is(word, "define") ? keyset_add_string(&state->own_macros, word[1].text, NULL) : KTUNE_OK;
}

/* Whether a number could not stand here. */
static bool declares_number(const scan *state, const code_token *before, const code_token *at)
{
    if (code_in(before, ". -> ::") || code_in(at + 1, "= += -= /= %= |= &= ^= ++ -- . -> :: (") ||
        code_is(at + 1, "*="))
        return true;
    before -= code_is(before, "...");
    return code_is_name(before) && !macro_at(state, before) &&
           keyset_find_string(&state->own_macros, before->text) == KEYSET_ABSENT &&
           !code_in(before,
                    "return case else do sizeof throw co_* and or not xor compl bitand bitor not_eq unroll");
}

static bool declares_type(const code_token *before, const code_token *at)
{
    return code_in(before, "typename class using") && code_in(at + 1, ", > >> =");
}

static bool is_literal(code_span tokens)
{
    CODE_EACH (at, tokens)
        if (code_is_name(at) && !code_in(at, "true false"))
            return false;
    return true;
}

static void replace_value(scan *state, const stage_macro *macro, code_span old)
{
    size_t start = old.first->offset, end = old.end[-1].offset + strlen(old.end[-1].text);
    if (start < state->copied)
        return;
    text_append(state->out, state->code + state->copied, start - state->copied);
    text_format(state->out, DEFINE_VALUE_PREFIX "%s", macro->name);
    for (size_t i = start; i < end; i++)
        text_add(state->out, state->code[i] == '\n' ? "\n" : "");
    state->copied = end;
}

/* The value after "NAME =" or in "NAME{...}". It is empty unless the name is a constant's. */
static code_span constant_value(const scan *state, const code_token *before, const code_token *at)
{
    code_span given = {at, at};
    if (!(state->in_constant || state->in_enum) || state->parentheses || at < state->header_end ||
        code_in(before, ". -> ::"))
        return given;
    if (code_is(at + 1, "{"))
        return code_inside(at + 1, state->all.end);
    if (!code_is(at + 1, "="))
        return given;
    for (given.first = given.end = at + 2; given.end < state->all.end && !code_in(given.end, ", ; }");) {
        /* The commas of a C++ template's arguments do not end it. */
        const code_token *after =
            code_is(given.end, "<") ? code_after_angles(given.end, state->all.end) : NULL;
        given.end = after && code_in(after - 1, "> >>") && code_in(after, "( { :: ;")
                        ? after
                        : code_next(given.end, state->all.end);
    }
    return given;
}

static void read_name(scan *state, const stage_macro *macro, const code_token *before, const code_token *at)
{
    declared_name *result = &state->results[macro - state->macros.items];
    code_span given = constant_value(state, before, at);
    bool is_constant = given.first < given.end;
    bool as_number = is_constant || (macro->is_number && declares_number(state, before, at));
    result->mentions++;
    result->declared |= as_number || declares_type(before, at);
    result->for_certain |= as_number && !state->conditionals && macro->is_number;
    if (is_constant && define_overrides(macro)) {
        result->for_certain = true;
        if (state->out)
            replace_value(state, macro, given);
    } else if (is_constant && !result->constant && !state->conditionals && is_literal(given)) {
        result->constant = state->code + at->offset;
    }
}

static void follow_statement(scan *state, const code_token *at)
{
    state->parentheses = MAXIMUM(state->parentheses + code_is(at, "(") - code_is(at, ")"), 0);
    if (code_is(at, "template") && code_is(at + 1, "<"))
        state->header_end = code_after_angles(at + 1, state->all.end);
    if (state->parentheses || at < state->header_end)
        return;
    state->in_constant =
        code_in(at, "const constexpr __constant constant") || (state->in_constant && !code_in(at, "; { }"));
    state->in_enum = code_is(at, "enum") || (state->in_enum && !code_in(at, "; }"));
}

static ktune_status read_code(scan *state)
{
    const code_token *before = state->all.first - 1;
    for (const code_token *at = state->all.first, *end = NULL; at < state->all.end; at = end) {
        end = at + 1;
        if (at->starts_line && code_is(at, "#")) {
            while (end < state->all.end && !end->starts_line)
                end++;
            TRY(read_directive(state, (code_span){at, end}));
            continue;
        }
        const stage_macro *macro = macro_at(state, at);
        if (macro)
            read_name(state, macro, before, at);
        follow_statement(state, at);
        before = at;
    }
    return KTUNE_OK;
}

static bool names_any(const char *code, stage_macros macros)
{
    for (size_t i = 0; i < macros.count; i++)
        for (const char *at = code; (at = strstr(at, macros.items[i].name)); at++)
            if ((at == code || !name_is_part(at[-1])) && !name_is_part(at[strlen(macros.items[i].name)]))
                return true;
    return false;
}

ktune_status declared_scan(const char *code, stage_macros macros, declared_name *results, text *overridden)
{
    arena memory = {0};
    scan state = {.code = code,
                  .macros = macros,
                  .results = results,
                  .out = overridden,
                  .own_macros.width = HASH_WORDS};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < macros.count; i++)
        results[i] = (declared_name){0};
    if (!names_any(code, macros) || (status = code_read_span(&memory, code, &state.all)))
        goto done;
    state.header_end = state.all.first;
    status = read_code(&state);
done:
    if (overridden)
        text_add(overridden, code + state.copied);
    keyset_free(&state.own_macros);
    arena_free(&memory);
    return status == KTUNE_INVALID_INPUT ? KTUNE_OK
                                         : status; /* a source past the tokenizer's limit may compile */
}
