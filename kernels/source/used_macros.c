#include "kernels/source/used_macros.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/source/constant.h"
#include "kernels/source/defines.h"

typedef enum outcome { OUTCOME_FALSE, OUTCOME_TRUE, OUTCOME_UNKNOWN } outcome;

/* One #if, up to its #endif. */
typedef struct conditional {
    bool is_live; /* the compiler may read the present branch */
    bool is_over; /* it reads none of the later ones */
} conditional;

typedef struct scan {
    arena memory;
    macro_state *macros;
    size_t count;
    bool *has_prefix; /* by macro: a token that may be pasted is the start of its name */
    bool pastes;
    bool starts_over; /* the source defines a macro that was taken to be known */
    hash branches;
    ARRAY(conditional) open;
} scan;

static bool has_word(const char *quoted, const char *word)
{
    for (const char *at = quoted; (at = strstr(at + 1, word));)
        if (!name_is_part(at[-1]) && !name_is_part(at[strlen(word)]))
            return true;
    return false;
}

static void note_token(scan *state, const char *spelling)
{
    if (name_starts_with(spelling, DEFINE_VALUE_PREFIX))
        spelling += strlen(DEFINE_VALUE_PREFIX);
    /* The last two are the preludes' names for it. */
    state->pastes |=
        (*spelling == '#' || *spelling == 'K') && code_word_in(spelling, "## KTUNE_PASTE KTUNE_JOIN");
    const char *quoted = strchr(spelling, '"');
    for (size_t i = 0; i < state->count; i++) {
        macro_state *macro = &state->macros[i];
        if (quoted) {
            macro->is_used |= has_word(quoted, macro->name); /* _Pragma may read it as code */
        } else if (*macro->name == *spelling && name_starts_with(macro->name, spelling)) {
            state->has_prefix[i] = true;
            macro->is_used |= !macro->name[strlen(spelling)];
        }
    }
}

static void note_tokens(scan *state, code_span tokens)
{
    CODE_EACH (at, tokens)
        note_token(state, at->text);
}

static macro_state *find_known(const scan *state, const code_token *name)
{
    for (size_t i = 0; i < state->count; i++)
        if (state->macros[i].is_known && code_is(name, state->macros[i].name))
            return &state->macros[i];
    return NULL;
}

/* Leaves a name in place that is not known, which then makes the expression no constant. */
static ktune_status substitute(scan *state, code_span condition, code_list *plain)
{
    CODE_EACH (at, condition) {
        code_token next = *at;
        bool tests = code_is(at, "defined"), in_brackets = tests && code_is(at + 1, "(");
        const macro_state *macro = find_known(state, at + tests + in_brackets);
        if (macro && !(next.text = arena_format(&state->memory, "%lld",
                                                tests ? macro->is_defined : (long long)macro->number)))
            return KTUNE_NO_MEMORY;
        if (macro)
            at += tests + 2 * in_brackets;
        TRY(ARRAY_PUSH(plain, next));
    }
    return KTUNE_OK;
}

/* With a negative or an unsigned number, the preprocessor's arithmetic is not that of code_constant. */
static bool may_wrap(code_span condition)
{
    CODE_EACH (at, condition)
        if (code_in(at, "- ~") || (name_is_digit(*at->text) && strpbrk(at->text, "uU")))
            return true;
    return false;
}

static ktune_status decide(scan *state, code_span line, outcome *result)
{
    const code_token *word = line.first + 1;
    code_span condition = {word + 1, line.end};
    code_list plain = {0};
    int64_t number = 0;
    ktune_status status = KTUNE_OK;
    *result = OUTCOME_UNKNOWN;
    if (code_is(word, "else")) {
        *result = OUTCOME_TRUE;
    } else if (code_in(word, "ifdef ifndef")) {
        const macro_state *macro = find_known(state, condition.first);
        *result = macro ? (outcome)(macro->is_defined == code_is(word, "ifdef")) : OUTCOME_UNKNOWN;
    } else if (code_in(word, "if elif") && !may_wrap(condition) &&
               !(status = substitute(state, condition, &plain)) && plain.count &&
               code_constant((code_span){plain.items, plain.items + plain.count}, &number)) {
        *result = number ? OUTCOME_TRUE : OUTCOME_FALSE;
    }
    if (*result == OUTCOME_UNKNOWN)
        note_tokens(state, condition);
    hash_bytes(&state->branches, &(char){(char)*result}, 1);
    free(plain.items);
    return status;
}

static bool is_live(const scan *state)
{
    return !state->open.count || state->open.items[state->open.count - 1].is_live;
}

static ktune_status enter_branch(scan *state, code_span line)
{
    conditional *inner = &state->open.items[state->open.count - 1];
    outcome taken = OUTCOME_FALSE;
    if (!inner->is_over)
        TRY(decide(state, line, &taken));
    inner->is_live = taken != OUTCOME_FALSE;
    inner->is_over |= taken == OUTCOME_TRUE;
    return KTUNE_OK;
}

static ktune_status read_directive(scan *state, code_span line)
{
    const code_token *word = line.first + 1;
    if (code_in(word, "if ifdef ifndef")) {
        conditional inner = {.is_over = !is_live(state)};
        TRY(ARRAY_PUSH(&state->open, inner));
    }
    if (state->open.count && code_in(word, "if ifdef ifndef elif elifdef elifndef else"))
        return enter_branch(state, line);
    state->open.count -= state->open.count && code_is(word, "endif");
    if (!is_live(state) || code_in(word, "undef endif") || code_in(word + 1, "push_macro pop_macro"))
        return KTUNE_OK;
    if (code_is(word, "line") && line.end - word > 2)
        line.end = word + 2; /* without the file's name */
    /* A header that ktune does not read may have a macro that pastes. */
    state->pastes |= code_is(word, "include") && line.end - word > 1 && *word[1].text != '"';
    macro_state *redefined = code_is(word, "define") ? find_known(state, word + 1) : NULL;
    if (redefined) {
        redefined->is_known = false;
        state->starts_over = true;
    }
    note_tokens(state, (code_span){word + 1, line.end});
    return KTUNE_OK;
}

static ktune_status read_text(scan *state, code_span all)
{
    state->open.count = 0;
    for (code_span line = {all.first, all.first}; line.first < all.end; line.first = line.end) {
        for (line.end++; line.end < all.end && !line.end->starts_line;)
            line.end++;
        if (!code_is(line.first, "#") && is_live(state))
            note_tokens(state, line);
        else if (code_is(line.first, "#") && line.end - line.first > 1)
            TRY(read_directive(state, line));
    }
    return KTUNE_OK;
}

/* By a digraph, or where a backslash continues a name on the next line. */
static bool pastes_unusually(const char *code)
{
    for (const char *at = code; (at = strstr(at, "\\\n")); at++)
        if (at > code && name_is_part(at[-1]) && name_is_part(at[2]))
            return true;
    return strstr(code, "%:%:");
}

static ktune_status read_texts(scan *state, const char *const *texts, size_t count)
{
    do {
        state->starts_over = false;
        for (size_t i = 0; i < count; i++) {
            code_span all;
            state->pastes |= pastes_unusually(texts[i]);
            TRY(code_read_span(&state->memory, texts[i], &all));
            TRY(read_text(state, all));
        }
    } while (state->starts_over);
    return KTUNE_OK;
}

ktune_status used_macros_find(const char *const *texts, size_t text_count, macro_state *macros,
                              size_t macro_count, hash *branches)
{
    scan state = {.macros = macros, .count = macro_count, .branches = *branches};
    state.has_prefix = ARENA_NEW(&state.memory, bool, macro_count + 1);
    ktune_status status = state.has_prefix ? read_texts(&state, texts, text_count) : KTUNE_NO_MEMORY;
    /* A text that is too long to read may use anything. */
    for (size_t i = 0; i < macro_count && status != KTUNE_NO_MEMORY; i++)
        macros[i].is_used |= status || (state.pastes && state.has_prefix[i]);
    *branches = state.branches;
    free(state.open.items);
    arena_free(&state.memory);
    return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
}
