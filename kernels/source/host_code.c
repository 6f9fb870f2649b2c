#include "kernels/source/host_code.h"

#include <stdlib.h>

#include "kernels/source/signature.h"

enum { MAX_PASSES = 32 };

typedef enum removal { KEEP, KEEP_IF_USED, REMOVE } removal;

/* A declaration, or a macro's name and value. */
typedef struct piece {
    code_span tokens;
    const code_token *head_end;
    removal decision;
    bool is_macro, followed;
} piece;

typedef struct host_code_scan {
    arena memory;
    char *source;
    code_span code, directives;
    ARRAY(piece) pieces;
    keyset macros, device_macros, used;
    bool has_host_code;
} host_code_scan;

static bool has_name(const keyset *names, const code_token *word)
{
    return code_is_name(word) && keyset_find_string(names, word->text) != KEYSET_ABSENT;
}

static ktune_status add_name(keyset *names, const code_token *word)
{
    uint32_t number = 0;
    return keyset_add_string(names, word->text, &number);
}

static const code_token *line_end(const code_token *at, const code_token *end)
{
    while (++at < end && !at->starts_line)
        ;
    return at;
}

static ktune_status read_tokens(host_code_scan *state)
{
    code_list all = {0}, code = {0}, directives = {0};
    bool in_directive = false;
    ktune_status status = code_tokenize(&state->memory, state->source, &all);
    if (status)
        goto done;
    for (size_t i = 0; i < all.count; i++) {
        in_directive = all.items[i].starts_line ? code_is(&all.items[i], "#") : in_directive;
        code_list *list = in_directive ? &directives : &code;
        if ((status = ARRAY_PUSH(list, all.items[i])))
            goto done;
    }
    if ((status = code_keep(&code, &state->memory, &state->code)))
        goto done;
    status = code_keep(&directives, &state->memory, &state->directives);
done:
    free(all.items);
    free(code.items);
    free(directives.items);
    return status;
}

static bool brackets_match(code_span code)
{
    int64_t depth = 0;
    for (const code_token *at = code.first; at < code.end && depth >= 0; at++)
        depth += code_in(at, "( [ {") - code_in(at, ") ] }");
    return depth == 0;
}

static bool is_for_device(const host_code_scan *state, code_span tokens)
{
    CODE_EACH (at, tokens)
        if (code_in(at, "__global__ __device__ __constant__ __shared__ __managed__") ||
            has_name(&state->device_macros, at))
            return true;
    return false;
}

/* Unread headers, options and the template also define macros, so this goes by the name's spelling. */
static bool may_be_macro(const host_code_scan *state, const code_token *word)
{
    if (!code_is_name(word) || code_in(word, "__host__ __forceinline__ __half __half2 __nv_*"))
        return false;
    return has_name(&state->macros, word) || *word->text == '_' ||
           (word->text[1] && !strpbrk(word->text, "abcdefghijklmnopqrstuvwxyz"));
}

static ktune_status read_macros(host_code_scan *state)
{
    CODE_EACH (at, state->directives) {
        if (!at->starts_line || !code_is(at + 1, "define") || !code_is_name(at + 2))
            continue;
        piece macro = {{at + 2, line_end(at + 2, state->directives.end)}, at + 3, KEEP_IF_USED, true, false};
        TRY(ARRAY_PUSH(&state->pieces, macro));
        TRY(add_name(&state->macros, at + 2));
    }
    for (uint32_t pass = 0, known = UINT32_MAX; pass < MAX_PASSES && known != state->device_macros.count;
         pass++) {
        known = state->device_macros.count;
        for (size_t i = 0; i < state->pieces.count; i++)
            if (is_for_device(state, state->pieces.items[i].tokens))
                TRY(add_name(&state->device_macros, state->pieces.items[i].tokens.first));
    }
    return KTUNE_OK;
}

/* Brackets also stand in the types of variables, as in `int (*callback)(int)`. */
static bool is_function(const code_declaration *found)
{
    if (!found->parameters)
        return false;
    const code_token *after = code_next(found->parameters, found->tokens.end);
    return code_find((code_span){after, found->tokens.end}, "=") == found->tokens.end &&
           (code_in(after, "; { : const noexcept ->") || code_is(found->parameters - 1, "operator")) &&
           !code_in(found->parameters + 1, "* &");
}

static removal classify(const host_code_scan *state, const code_declaration *found, code_span head,
                        bool is_member)
{
    const code_token *first = head.first;
    if (code_is(first, "using") && code_is(first + 1, "namespace"))
        return code_is(first + 2, "thrust") || (code_is(first + 2, "std") && code_is(first + 3, "::"))
                   ? REMOVE
                   : KEEP;
    /* A macro call may declare anything, and a virtual function affects the struct's layout. */
    if (head.first == head.end || is_for_device(state, found->tokens) || code_is(first, "static_assert") ||
        (found->parameters && may_be_macro(state, found->parameters - 1)) ||
        code_find(found->tokens, "virtual override") < found->tokens.end ||
        (is_member && !is_function(found)))
        return KEEP;
    bool in_doubt =
        code_find(head, "constexpr consteval typedef using namespace struct class union enum") < head.end ||
        (!is_member && !found->body && code_find(head, "const") < head.end) || code_is(head.end - 2, "::");
    CODE_EACH (at, head)
        in_doubt = in_doubt || may_be_macro(state, at);
    return !in_doubt ? REMOVE : is_member ? KEEP : KEEP_IF_USED;
}

/* Adds the declarations of a file, a namespace or a struct. */
static ktune_status read_scope(host_code_scan *state, code_span rest, bool of_struct, int depth)
{
    while (rest.first < rest.end && depth < CODE_MAX_NESTING) {
        const code_token *open = signature_scope_opening(rest), *start = rest.first;
        if (open || (of_struct && code_is(start + 1, ":"))) {
            TRY(open ? read_scope(state, code_inside(open, rest.end), false, depth + 1) : KTUNE_OK);
            rest.first = open ? code_next(open, rest.end) : start + 2;
            continue;
        }
        code_declaration found = signature_take_declaration(&rest);
        /* What looked like a constructor's body was a member initialiser. */
        while (found.body && rest.first < rest.end && code_in(rest.first, ", {"))
            found.tokens.end = rest.first = code_next(code_find(rest, "{"), rest.end);
        code_span head = {found.tokens.first,
                          found.parameters ? found.parameters : code_find(found.tokens, "= {")};
        piece added = {{start, rest.first},
                       found.body ? found.parameters : found.tokens.end,
                       classify(state, &found, head, of_struct),
                       false,
                       false};
        state->has_host_code |= added.decision == REMOVE;
        if (!of_struct || added.decision == REMOVE)
            TRY(ARRAY_PUSH(&state->pieces, added));
        if (!found.parameters && code_is(head.end, "{") && code_find(head, "struct class") < head.end &&
            code_find(head, "enum") == head.end)
            TRY(read_scope(state, code_inside(head.end, found.tokens.end), true, depth + 1));
    }
    return KTUNE_OK;
}

/* True if in doubt, such as when no declared name can be found. */
static bool is_used(const host_code_scan *state, const piece *one)
{
    if (one->is_macro)
        return has_name(&state->used, one->tokens.first);
    const code_token *at = one->tokens.first, *end = one->head_end;
    if (code_is(at, "template") && code_is(at + 1, "<"))
        at = code_after_angles(at + 1, end);
    bool names_inside = code_find((code_span){at, end}, "enum") < end, has_names = false;
    for (; at < end; at = names_inside || code_is(at + 1, "*") ? at + 1 : code_next(at, end)) {
        const code_token *after = code_is(at + 1, "<") ? code_after_angles(at + 1, end) : at + 1;
        if (code_is(at, "operator"))
            return true;
        if (!code_is_name(at) || !code_in(after, "; , = : [ ( ) { } final"))
            continue;
        if (has_name(&state->used, at))
            return true;
        has_names = true;
    }
    return !has_names;
}

/* `complete` is true if everything not kept by now is certainly unused. */
static ktune_status follow_uses(host_code_scan *state, bool *complete)
{
    *complete = false;
    for (int pass = 0; pass < MAX_PASSES && !*complete; pass++) {
        *complete = true;
        for (size_t i = state->pieces.count; i-- > 0;) {
            piece *one = &state->pieces.items[i];
            if (one->followed || one->decision == REMOVE ||
                (one->decision == KEEP_IF_USED && !is_used(state, one)))
                continue;
            *complete = false;
            one->followed = true;
            one->decision = KEEP;
            CODE_EACH (at, one->tokens) {
                if (code_is(at, "##")) /* token pasting can form any name */
                    return KTUNE_OK;
                bool is_gone = state->source[at->offset] == ' ';
                TRY(code_is_name(at) && !is_gone ? add_name(&state->used, at) : KTUNE_OK);
            }
        }
    }
    return KTUNE_OK;
}

static void blank(char *source, code_span tokens)
{
    CODE_EACH (at, tokens)
        for (size_t i = 0; at->text[i]; i++)
            source[at->offset + i] = at->text[i] == '\n' ? '\n' : ' ';
}

static void blank_pieces(const host_code_scan *state, removal which)
{
    const code_token *directive = state->directives.first, *end = state->directives.end;
    for (size_t i = 0; i < state->pieces.count; i++) {
        const piece *one = &state->pieces.items[i];
        if (one->is_macro || one->decision != which)
            continue;
        blank(state->source, one->tokens);
        /* Directives stay, except those that need the statement after them. */
        for (; directive < end && directive->offset < one->tokens.end[-1].offset;
             directive = line_end(directive, end))
            if (directive->offset > one->tokens.first->offset && code_is(directive + 1, "pragma") &&
                code_in(directive + 2, "unroll omp"))
                blank(state->source, (code_span){directive, line_end(directive, end)});
    }
}

static ktune_status hash_tokens(host_code_scan *state, hash *digest)
{
    code_span left = {0};
    TRY(code_read_span(&state->memory, state->source, &left));
    *digest = hash_start();
    for (const code_token *at = left.first; at < left.end;) {
        const code_token *end = line_end(at, left.end);
        bool is_marker = code_is(at, "#") && code_is(at + 1, "line");
        for (; at < end && !is_marker; at++) {
            hash_string(digest, at->text);
            hash_integer(digest, at->starts_line ? 2 : at->after_space);
        }
        at = end;
    }
    return KTUNE_OK;
}

static ktune_status remove_in(host_code_scan *state, const char *outside, hash *digest)
{
    TRY(read_tokens(state));
    if (!brackets_match(state->code))
        return KTUNE_OK;
    TRY(read_macros(state));
    TRY(read_scope(state, state->code, false, 0));
    if (!state->has_host_code && !strstr(state->source, "<<<"))
        return KTUNE_OK;
    for (const char *at = outside; *at; at += MAXIMUM(name_length(at), 1)) {
        code_token word = {.text = arena_copy(&state->memory, at, name_length(at))};
        TRY(word.text ? add_name(&state->used, &word) : KTUNE_NO_MEMORY);
    }
    bool complete = false;
    blank_pieces(state, REMOVE);
    TRY(follow_uses(state, &complete));
    if (complete)
        blank_pieces(state, KEEP_IF_USED);
    return hash_tokens(state, digest);
}

ktune_status host_code_remove(char *source, const char *outside, hash *digest)
{
    host_code_scan state = {.source = source,
                            .macros.width = HASH_WORDS,
                            .device_macros.width = HASH_WORDS,
                            .used.width = HASH_WORDS};
    ktune_status status = remove_in(&state, outside, digest);
    free(state.pieces.items);
    keyset_free(&state.macros);
    keyset_free(&state.device_macros);
    keyset_free(&state.used);
    arena_free(&state.memory);
    return status;
}
