#include "kernels/source/declared.h"

#include <stdlib.h>

#include "base/keyset.h"
#include "kernels/source/lines.h"
#include "kernels/source/structure.h"

/* What is known of one macro's name so far. */
typedef struct name_tally {
    size_t mentions, device_mentions, hidden_mentions, mentions_here;
    bool declared_here; /* in the declaration in hand */
    bool is_wide;       /* declared outside any function, so any code may mean that */
    bool is_expected;   /* a directive tests or defines it */
} name_tally;

typedef enum edit_kind { EDIT_HIDE, EDIT_SHOW, EDIT_OVERRIDE, EDIT_REFUSE } edit_kind;

typedef struct edit {
    size_t start, end, order, macro;
    edit_kind kind;
} edit;

typedef struct scan {
    declared_code code;
    stage_macros macros;
    declared_name *results;
    name_tally *tallies;
    code_walk walk;
    keyset own_macros;
    const code_token *call_end; /* of the last call of one of those */
    ARRAY(edit) edits;
} scan;

static const stage_macro *macro_at(const scan *state, const code_token *at)
{
    return code_is_name(at) ? defines_find(state->macros, at->text) : NULL;
}

static size_t end_of(const code_token *at)
{
    return at->offset + strlen(at->text);
}

static ktune_status add_edit(scan *state, edit_kind kind, size_t macro, size_t start, size_t end)
{
    edit added = {start, end, state->edits.count, macro, kind};
    return ARRAY_PUSH(&state->edits, added);
}

static ktune_status read_directive(scan *state, code_span line)
{
    const code_token *word = line.first + 1;
    CODE_EACH (at, line) {
        const stage_macro *macro = macro_at(state, at);
        name_tally *tally = macro ? &state->tallies[macro - state->macros.items] : NULL;
        if (!tally || code_is(word, "undef"))
            continue;
        tally->is_expected |= code_in(word, "if* elif*") || (code_is(word, "define") && at == word + 1);
        tally->mentions++;
        tally->device_mentions++;
    }
    return code_is(word, "define") ? keyset_add_string(&state->own_macros, word[1].text, NULL) : KTUNE_OK;
}

static bool is_own_macro(const scan *state, const code_token *at)
{
    return keyset_find_string(&state->own_macros, at->text) != KEYSET_ABSENT;
}

/* Whether a number could not stand here. */
static bool declares_number(const scan *state, const code_token *before, const code_token *at)
{
    /* A macro may drop its argument, and a word in capitals may be an operator that an option defines. */
    bool may_be_macro = at < state->call_end ||
                        (code_is_name(before) && !strpbrk(before->text, "abcdefghijklmnopqrstuvwxyz"));
    if (state->code.kind == CODE_FLAT && may_be_macro && !code_in(before, ". ->"))
        return false;
    if (code_in(before, ". -> ::") || code_in(at + 1, "= += -= /= %= |= &= ^= ++ -- . -> :: (") ||
        code_is(at + 1, "*="))
        return true;
    before -= code_is(before, "...");
    return code_is_name(before) && !macro_at(state, before) && !is_own_macro(state, before) &&
           !code_in(before,
                    "return case else do sizeof throw co_* and or not xor compl bitand bitor not_eq unroll");
}

static bool declares_type(const code_token *before, const code_token *at)
{
    return code_in(before, "typename class") && code_in(at + 1, ", > >> =");
}

static bool names_any_of(code_span tokens, const char *name)
{
    CODE_EACH (at, tokens)
        if (name ? code_is(at, name) : code_is_name(at) && !code_in(at, "true false"))
            return true;
    return false;
}

/* The value in "NAME = ...", "NAME{...}" or "NAME(...)". It is empty unless the name is a constant's or an
 * alias's. */
static code_span constant_value(const code_walk *walk, const code_token *at)
{
    const code_token *end = walk->all.end;
    code_span given = {at, at};
    if (!(walk->in_constant || code_is(walk->before, "using")) || walk->parentheses ||
        at < walk->header_end || code_in(walk->before, ". -> ::"))
        return given;
    if (code_in(at + 1, "{ (") && (code_is_name(walk->before) || code_is(walk->before, ",")) &&
        code_in(code_next(at + 1, end), "; ,"))
        return code_inside(at + 1, end);
    if (!code_is(at + 1, "="))
        return given;
    for (given.first = given.end = at + 2; given.end < end && !code_in(given.end, ", ; }");) {
        /* The commas of a C++ template's arguments do not end it. */
        const code_token *after =
            code_is(given.end, "<") && code_is_name(given.end - 1) ? code_after_angles(given.end, end) : NULL;
        given.end = after && code_in(after - 1, "> >>") && code_in(after, "( { :: ;")
                        ? after
                        : code_next(given.end, end);
    }
    return given;
}

/* In a function, a `const` whose value has names in it may well be computed at run time. */
static ktune_status read_constant(scan *state, size_t number, const code_token *at, code_span given)
{
    const stage_macro *macro = &state->macros.items[number];
    const code_walk *walk = &state->walk;
    if (names_any_of(given, macro->name)) /* it follows another constant of that name */
        return KTUNE_OK;
    if (define_overrides(macro))
        return add_edit(state, EDIT_OVERRIDE, number, given.first->offset, end_of(given.end - 1));
    bool is_fixed = !walk->function_depth || walk->is_compile_time || code_is(walk->before, "using") ||
                    !names_any_of(given, NULL);
    if (!is_fixed || !macro->choice || macro->is_in_entry || !state->code.device_text ||
        state->code.device_text[at->offset] == ' ')
        return KTUNE_OK;
    if (!walk->conditionals && !state->results[number].constant)
        state->results[number].constant = state->code.text + at->offset;
    return add_edit(state, EDIT_REFUSE, number, given.first->offset, end_of(given.end - 1));
}

static ktune_status read_name(scan *state, size_t number, const code_token *at)
{
    const stage_macro *macro = &state->macros.items[number];
    const code_walk *walk = &state->walk;
    name_tally *tally = &state->tallies[number];
    code_span given = constant_value(walk, at);
    bool is_constant = given.first < given.end;
    bool as_number = macro->is_number && (is_constant || declares_number(state, walk->before, at));
    tally->mentions++;
    tally->mentions_here++;
    tally->device_mentions += state->code.device_text && state->code.device_text[at->offset] != ' ';
    if (is_constant)
        TRY(read_constant(state, number, at, given));
    if (state->code.kind == CODE_FLAT
            ? !(as_number && !walk->conditionals) && !(is_constant && define_overrides(macro))
            : !as_number && !is_constant && !declares_type(walk->before, at))
        return KTUNE_OK;
    if (!state->results[number].first)
        state->results[number].first = state->code.text + at->offset;
    tally->is_wide |= !walk->function_depth && !walk->parentheses && at >= walk->header_end &&
                      !code_in(walk->before, ". -> ::");
    /* In a flat text, a C++ template's parameter that the entry sets is hidden under every #if too. */
    tally->is_wide |= state->code.kind == CODE_FLAT && macro->is_in_entry && at < walk->header_end;
    if (tally->declared_here)
        return KTUNE_OK;
    tally->declared_here = true;
    return add_edit(state, EDIT_HIDE, number, walk->declaration->offset, walk->declaration->offset);
}

static ktune_status end_declaration(scan *state, const code_token *last)
{
    for (size_t i = 0; i < state->macros.count; i++) {
        name_tally *tally = &state->tallies[i];
        tally->hidden_mentions += tally->declared_here ? tally->mentions_here : 0;
        TRY(tally->declared_here ? add_edit(state, EDIT_SHOW, i, end_of(last), end_of(last)) : KTUNE_OK);
        tally->declared_here = false;
        tally->mentions_here = 0;
    }
    return KTUNE_OK;
}

static ktune_status read_code(scan *state)
{
    code_walk *walk = &state->walk;
    state->call_end = walk->all.first;
    for (const code_token *at = walk->all.first; at < walk->all.end;) {
        code_span line = structure_take_directive(walk, at);
        if (line.end > at) {
            TRY(read_directive(state, line));
            at = line.end;
            continue;
        }
        const stage_macro *macro = macro_at(state, at);
        if (at >= state->call_end && code_is(at + 1, "(") && is_own_macro(state, at))
            state->call_end = code_next(at + 1, walk->all.end);
        walk->declaration = walk->declaration ? walk->declaration : at;
        TRY(macro ? read_name(state, (size_t)(macro - state->macros.items), at) : KTUNE_OK);
        TRY(structure_take_token(walk, at) ? end_declaration(state, at) : KTUNE_OK);
        at++;
    }
    return KTUNE_OK;
}

static void conclude(scan *state)
{
    /* Where brackets match only after preprocessing, declarations cannot be told apart. */
    bool only_whole = state->code.kind == CODE_LIBRARY_FILE || !structure_is_balanced(&state->walk);
    for (size_t i = 0; i < state->macros.count; i++) {
        const name_tally *tally = &state->tallies[i];
        declared_name *result = &state->results[i];
        result->hidden_throughout = result->first && !tally->is_expected && (tally->is_wide || only_whole);
        result->is_seen = !result->hidden_throughout && tally->mentions > tally->hidden_mentions;
        if (tally->is_expected || tally->device_mentions < 2)
            result->constant = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < state->edits.count; i++) {
        const edit *next = &state->edits.items[i];
        const name_tally *tally = &state->tallies[next->macro];
        declared_name *result = &state->results[next->macro];
        if (next->kind <= EDIT_SHOW
                ? result->hidden_throughout || only_whole
                : next->kind == EDIT_REFUSE &&
                      (state->code.kind == CODE_FLAT || tally->is_expected || tally->device_mentions < 2))
            continue;
        result->needs_value = true;
        result->overridden |= next->kind == EDIT_OVERRIDE;
        result->is_seen |= result->overridden;
        state->edits.items[kept++] = *next;
    }
    state->edits.count = kept;
}

static int compare_edits(const void *left, const void *right)
{
    const edit *a = left, *b = right;
    return a->start != b->start ? THREE_WAY(a->start, b->start) : THREE_WAY(a->order, b->order);
}

/* The comment after each # keeps the line from being taken for one of the source's own. */
static void write_edit(const scan *state, const edit *next, size_t line, text *out)
{
    const char *name = state->macros.items[next->macro].name;
    if (next->kind <= EDIT_SHOW)
        text_format(out, "\n#/**/undef %s\n", name);
    if (next->kind == EDIT_SHOW)
        text_format(out, "#/**/define %s " DEFINE_VALUE_PREFIX "%s\n", name, name);
    if (next->kind <= EDIT_SHOW)
        text_format(out, "#line %zu\n", line);
    else if (next->kind == EDIT_OVERRIDE)
        text_format(out, DEFINE_VALUE_PREFIX "%s", name);
    else /* only the compiler knows whether the line is live, and it will name this as undefined */
        text_format(out, "the_template_sets_%s_too_so_give_it_override_there", name);
    for (size_t i = next->start; i < next->end; i++)
        text_add(out, state->code.text[i] == '\n' ? "\n" : "");
}

static void write_adapted(scan *state, text *out)
{
    const char *code = state->code.text;
    source_line line = {.end = code, .next_number = 1};
    size_t copied = 0;
    array_sort(state->edits.items, state->edits.count, sizeof(edit), compare_edits);
    for (size_t i = 0; i < state->edits.count; i++) {
        const edit *next = &state->edits.items[i];
        if (next->start < copied)
            continue;
        text_append(out, code + copied, next->start - copied);
        write_edit(state, next, line_number_at(&line, code + next->start), out);
        copied = next->end;
    }
    text_add(out, code + copied);
}

static bool names_a_macro(const char *code, stage_macros macros)
{
    for (size_t i = 0; i < macros.count; i++)
        for (const char *at = code; (at = strstr(at, macros.items[i].name)); at++)
            if ((at == code || !name_is_part(at[-1])) && !name_is_part(at[strlen(macros.items[i].name)]))
                return true;
    return false;
}

ktune_status declared_scan(declared_code code, stage_macros macros, declared_name *results, text *adapted)
{
    arena memory = {0};
    scan state = {.code = code, .macros = macros, .results = results, .own_macros.width = HASH_WORDS};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < macros.count; i++)
        results[i] = (declared_name){0};
    if (!names_a_macro(code.text, macros) || (status = structure_start(&memory, code.text, &state.walk)))
        goto done;
    status =
        (state.tallies = ARENA_NEW(&memory, name_tally, macros.count)) ? read_code(&state) : KTUNE_NO_MEMORY;
    if (!status)
        conclude(&state);
done:
    if (adapted)
        write_adapted(&state, adapted);
    free(state.edits.items);
    keyset_free(&state.own_macros);
    arena_free(&memory);
    /* A source past the tokenizer's limit may still compile. */
    return status && status != KTUNE_INVALID_INPUT ? status : adapted ? text_status(adapted) : KTUNE_OK;
}

const char *declared_place(arena *memory, const char *path, const char *code, const char *at)
{
    source_line line = {.end = code, .next_number = 1};
    size_t length = strlen(path);
    for (const char *mark = code; (mark = strstr(mark, "#line ")) && mark < at; mark++) {
        const char *name = mark + strcspn(mark, "\"\n");
        path = *name == '"' ? name + 1 : path;
        length = *name == '"' ? strcspn(path, "\"\n") : length;
    }
    return arena_format(memory, "%.*s:%zu", (int)length, path, line_number_at(&line, at));
}
