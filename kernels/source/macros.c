#include "kernels/source/macros.h"

#include <stdlib.h>

/* Input is read from the top of a stack. A token without text marks the end of a macro's expansion. */

void macro_table_free(macro_table *table)
{
    keyset_free(&table->names);
    free(table->macros.items);
}

code_macro *macro_find(const macro_table *table, const char *name)
{
    uint32_t number = keyset_find_string(&table->names, name);
    return number == KEYSET_ABSENT ? NULL : &table->macros.items[number];
}

ktune_status macro_set(macro_table *table, const char *name, code_macro macro)
{
    uint32_t number = 0;
    TRY(ARRAY_RESERVE(&table->macros, table->macros.count + 1));
    TRY(keyset_add_string(&table->names, name, &number));
    table->macros.items[number] = macro;
    table->macros.count = table->names.count;
    return KTUNE_OK;
}

static ktune_status spend(macro_table *table, size_t steps)
{
    if ((table->steps += steps) > 2 * (size_t)CODE_MAX_TOKENS || table->nesting > CODE_MAX_NESTING)
        return FAIL(KTUNE_INVALID_INPUT, "macros expand to more than %d tokens or %d levels",
                    2 * CODE_MAX_TOKENS, CODE_MAX_NESTING);
    return KTUNE_OK;
}

static ktune_status push_reversed(macro_table *table, code_list *stack, code_span tokens)
{
    TRY(spend(table, (size_t)(tokens.end - tokens.first) + 1));
    for (const code_token *at = tokens.end; at > tokens.first;)
        TRY(ARRAY_PUSH(stack, *--at));
    return KTUNE_OK;
}

/* NULL at the end of the input. */
static const code_token *peek(macro_table *table, code_list *stack)
{
    for (; stack->count && !stack->items[stack->count - 1].text; stack->count--)
        macro_find(table, stack->items[stack->count - 1].macro)->in_use = false;
    return stack->count ? &stack->items[stack->count - 1] : NULL;
}

/* Takes a call's brackets off the stack, and gives what is between them. */
static ktune_status take_arguments(macro_table *table, code_list *stack, code_span *arguments)
{
    code_list taken = {0};
    ktune_status status = KTUNE_OK;
    stack->count--;
    for (int depth = 1; peek(table, stack);) {
        code_token next = stack->items[--stack->count];
        if (!(depth += code_is(&next, "(") - code_is(&next, ")")))
            break;
        if ((status = ARRAY_PUSH(&taken, next)))
            goto done;
    }
    status = code_keep(&taken, table->memory, arguments);
done:
    free(taken.items);
    return status;
}

/* Whether the token is one of the macro's parameters. Only round brackets hide a comma from a macro. */
static bool find_argument(const code_macro *macro, code_span arguments, const code_token *word,
                          code_span *found)
{
    const code_token *at = arguments.first;
    for (code_span rest = macro->parameters; rest.first < rest.end && code_is_name(word);) {
        code_span parameter = code_take_item(&rest);
        bool takes_rest = code_is(parameter.end - 1, "...");
        found->first = at;
        for (int depth = 0; at < arguments.end && (depth || takes_rest || !code_is(at, ",")); at++)
            depth += code_is(at, "(") - code_is(at, ")");
        found->end = at;
        if (code_is(word, code_is(parameter.first, "...") ? "__VA_ARGS__" : parameter.first->text))
            return true;
        at += at < arguments.end;
    }
    return false;
}

/* Appends tokens as they are, but joins the first to the last of `out` if `pasted`. */
static ktune_status append(macro_table *table, code_span tokens, bool pasted, code_list *out)
{
    CODE_EACH (at, tokens) {
        if (!pasted || at != tokens.first || code_is(&out->items[out->count - 1], ",")) {
            TRY(ARRAY_PUSH(out, *at));
            continue;
        }
        code_token *last = &out->items[out->count - 1];
        TRY(spend(table, strlen(last->text) + strlen(at->text)));
        *last = (code_token){.text = arena_format(table->memory, "%s%s", last->text, at->text),
                             .uncertain = last->uncertain || at->uncertain};
        if (!last->text)
            return KTUNE_NO_MEMORY;
    }
    return KTUNE_OK;
}

/* Without blanks or escapes, which is enough for the name of a header. */
static ktune_status append_string(macro_table *table, code_span tokens, code_list *out)
{
    text spelled = {0};
    text_add(&spelled, "\"");
    CODE_EACH (at, tokens)
        text_add(&spelled, *at->text == '"' ? "" : at->text);
    text_add(&spelled, "\"");
    code_token string = {.text = text_keep(&spelled, table->memory)};
    TRY(string.text ? spend(table, strlen(string.text)) : KTUNE_NO_MEMORY);
    return ARRAY_PUSH(out, string);
}

static ktune_status substitute(macro_table *table, const code_macro *macro, code_span arguments,
                               code_list *out)
{
    size_t joined_from = 0; /* where the operands of the present run of ## began */
    CODE_EACH (at, macro->body) {
        code_span part = {at, at + 1}, given;
        bool after_paste = code_is(at - 1, "##");
        if (code_is(at, "##"))
            continue;
        joined_from = after_paste ? joined_from : out->count;
        TRY(spend(table, 1 + (size_t)(arguments.end - arguments.first) +
                             (size_t)(macro->parameters.end - macro->parameters.first)));
        if (code_is(at, "#") && at + 1 < macro->body.end) {
            bool is_known = find_argument(macro, arguments, ++at, &given);
            TRY(append_string(table, is_known ? given : (code_span){at, at}, out));
            continue;
        }
        bool is_parameter = find_argument(macro, arguments, at, &given);
        if (is_parameter && !after_paste && !code_is(at + 1, "##"))
            TRY(macro_expand(table, given, out));
        else
            TRY(append(table, is_parameter ? given : part, after_paste && out->count > joined_from, out));
    }
    return KTUNE_OK;
}

static ktune_status push_expansion(macro_table *table, code_macro *macro, code_token name, code_list *stack)
{
    code_span arguments = {0};
    if (macro->takes_arguments)
        TRY(take_arguments(table, stack, &arguments));
    code_list result = {0};
    bool was_uncertain = table->next_uncertain;
    ktune_status status = substitute(table, macro, arguments, &result);
    if (status)
        goto done;
    table->next_uncertain |= was_uncertain || (name.uncertain && !result.count);
    for (size_t i = 0; i < result.count; i++) {
        result.items[i].uncertain |= name.uncertain;
        if (result.count == 1 && !macro->takes_arguments)
            result.items[i].macro = name.text;
    }
    if (!result.count || (status = ARRAY_PUSH(stack, (code_token){.macro = name.text})))
        goto done;
    macro->in_use = true;
    status = push_reversed(table, stack, (code_span){result.items, result.items + result.count});
done:
    free(result.items);
    return status;
}

static ktune_status expand_stack(macro_table *table, code_list *stack, code_list *out)
{
    while (peek(table, stack)) {
        code_token next = stack->items[--stack->count];
        code_macro *macro = code_is_name(&next) ? macro_find(table, next.text) : NULL;
        next.uncertain |= macro && macro->uncertain;
        next.no_expand |= macro && macro->in_use;
        bool expands = macro && macro->defined && !next.no_expand;
        if (expands && macro->takes_arguments)
            expands = peek(table, stack) && code_is(peek(table, stack), "(");
        if (expands) {
            TRY(push_expansion(table, macro, next, stack));
            continue;
        }
        next.uncertain |= table->next_uncertain;
        table->next_uncertain = false;
        TRY(ARRAY_PUSH(out, next));
    }
    return KTUNE_OK;
}

ktune_status macro_expand(macro_table *table, code_span input, code_list *out)
{
    code_list stack = {0};
    table->nesting++;
    ktune_status status = push_reversed(table, &stack, input);
    if (status)
        goto done;
    status = expand_stack(table, &stack, out);
done:
    table->nesting--;
    free(stack.items);
    return status;
}
