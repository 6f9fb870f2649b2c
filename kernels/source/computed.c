#include "kernels/source/computed.h"

#include <stdlib.h>

#include "solver/evaluate.h"

enum { MAX_VALUES = 1024, MAX_COMBINATIONS = 4096 };

static ktune_status read_tokens(include_macros *known, const char *start, const char *end, code_span *tokens)
{
    const char *copy = arena_copy(&known->memory, start, (size_t)(end - start));
    return copy ? code_read_span(&known->memory, copy, tokens) : KTUNE_NO_MEMORY;
}

/* The text is what follows "#define". */
static ktune_status add_definition(include_macros *known, const char *start, const char *end)
{
    code_span tokens;
    uint32_t number = 0;
    TRY(read_tokens(known, start, end, &tokens));
    const code_token *name = tokens.first;
    if (!code_is_name(name))
        return KTUNE_OK;
    code_macro macro = {.body = {name + 1, tokens.end}, .defined = true};
    if (code_is(name + 1, "(") && !name[1].after_space) {
        macro.takes_arguments = true;
        macro.parameters = code_inside(name + 1, tokens.end);
        macro.body.first = code_next(name + 1, tokens.end);
    }
    TRY(ARRAY_RESERVE(&known->macros, known->macros.count + 1));
    TRY(keyset_add_string(&known->names, name->text, &number));
    if (number == known->macros.count)
        known->macros.items[known->macros.count++] = (macro_definitions){.name = name->text};
    return ARRAY_PUSH(&known->macros.items[number].all, macro);
}

ktune_status computed_add_file(include_macros *known, const stored_file *file)
{
    EACH_LINE (line, file) {
        const char *name = line_after_word(line.word, "define");
        TRY(name ? add_definition(known, name, line.end) : KTUNE_OK);
    }
    return KTUNE_OK;
}

static ktune_status add_values(include_macros *known, const char *name, value item)
{
    for (size_t i = 0; item.kind == VALUE_LIST && i < MINIMUM(item.list->count, MAX_VALUES); i++)
        TRY(add_values(known, name, value_item(item.list, i)));
    text written = {0};
    ktune_status status = KTUNE_OK;
    /* A value that cannot be a macro is reported when it is compiled. */
    if (item.kind <= VALUE_STRING && define_write(name, item, &written) == KTUNE_OK)
        status = computed_add_file(known, &(stored_file){.data = text_string(&written)});
    text_free(&written);
    return status;
}

/* Where the expression has no value yet, the constants in it are the likely ones. */
static ktune_status add_expression(include_macros *known, const char *name, const expr *tree,
                                   const value *slots)
{
    expr_evaluator state = {.slots = slots};
    bool is_known = !expr_find_variable(tree, slots ? SLOT_SIZES : 0, SLOT_COUNT);
    ktune_status status = is_known ? add_values(known, name, evaluate(&state, tree)) : KTUNE_OK;
    evaluator_free(&state);
    for (uint32_t i = 0; i < tree->count && !is_known && !status; i++)
        status = add_expression(known, name, tree->operands[i], slots);
    return status;
}

static ktune_status add_option(include_macros *known, const template_stage *stage, uint32_t index)
{
    static const char *const flags[] = {"-D", "--define-macro"};
    const char *option = stage->options[index].name, *macro = NULL;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (index > 0 && strcmp(stage->options[index - 1].name, flags[i]) == 0)
            macro = option;
        else if (name_starts_with(option, flags[i]))
            macro = option + strlen(flags[i]) + strspn(option + strlen(flags[i]), "= ");
    }
    if (!macro)
        return KTUNE_OK;
    int length = (int)strcspn(macro, "=");
    const char *line =
        arena_format(&known->memory, "%.*s %s", length, macro, macro[length] ? macro + length + 1 : "1");
    return line ? add_definition(known, line, line + strlen(line)) : KTUNE_NO_MEMORY;
}

ktune_status computed_add_stage(include_macros *known, const template_stage *stage, stage_macros macros,
                                const value *slots)
{
    for (const stage_macro *macro = macros.items; macro < macros.items + macros.count; macro++) {
        if (macro->tree)
            TRY(add_expression(known, macro->name, macro->tree, slots));
        else
            TRY(add_values(known, macro->name,
                           slots ? slots[macro->slot] : macro->choice->fallback->constant));
    }
    for (uint32_t i = 0; i < stage->option_count; i++)
        TRY(add_option(known, stage, i));
    return KTUNE_OK;
}

/* Marks the macros that the tokens may expand. Pasting can complete any name that starts with a token. */
static void reach(include_macros *known, code_span tokens, int depth)
{
    CODE_EACH (at, tokens) {
        bool is_prefix = code_is(at + 1, "##") || (code_is_name(at) && name_ends_with(at->text, "_"));
        for (size_t i = 0; code_is_name(at) && i < known->macros.count; i++) {
            macro_definitions *macro = &known->macros.items[i];
            if (macro->reached ||
                !(is_prefix ? name_starts_with(macro->name, at->text) : code_is(at, macro->name)))
                continue;
            macro->reached = macro->used = true;
            for (size_t k = 0; k < macro->all.count && depth < CODE_MAX_NESTING; k++)
                reach(known, macro->all.items[k].body, depth + 1);
        }
    }
}

static ktune_status add_name(include_macros *known, const code_list *tokens, include_names *names)
{
    text spelled = {0};
    include_name found = {0};
    for (size_t i = 0; i < tokens->count; i++)
        text_add(&spelled, tokens->items[i].text);
    ktune_status status = include_read_name(text_string(&spelled), &known->memory, &found);
    text_free(&spelled);
    for (size_t i = 0; i < names->count && found.name; i++)
        if (names->items[i].quoted == found.quoted && strcmp(names->items[i].name, found.name) == 0)
            return KTUNE_OK;
    return status || !found.name ? status : ARRAY_PUSH(names, found);
}

/* `number` chooses a definition for each macro that is reached. `exists` is false past the last choice. */
static ktune_status expand_combination(include_macros *known, code_span operand, size_t number, bool *exists,
                                       include_names *names)
{
    macro_table table = {.memory = &known->memory, .names.width = HASH_WORDS};
    code_list expanded = {0};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < known->macros.count && !status; i++) {
        const macro_definitions *macro = &known->macros.items[i];
        size_t choices = macro->reached ? macro->all.count : 1;
        status = macro_set(&table, macro->name, macro->all.items[number % choices]);
        number /= choices;
    }
    *exists = number == 0;
    if (status || !*exists)
        goto done;
    if ((status = macro_expand(&table, operand, &expanded)))
        goto done;
    status = add_name(known, &expanded, names);
done:
    free(expanded.items);
    macro_table_free(&table);
    return status;
}

ktune_status computed_names(include_macros *known, const char *operand, const char *end, include_names *names)
{
    code_span tokens;
    TRY(read_tokens(known, operand, end, &tokens));
    for (size_t i = 0; i < known->macros.count; i++)
        known->macros.items[i].reached = false;
    reach(known, tokens, 0);
    bool exists = true;
    for (size_t number = 0; number < MAX_COMBINATIONS && exists; number++)
        TRY(expand_combination(known, tokens, number, &exists, names));
    return KTUNE_OK;
}

bool computed_uses(const include_macros *known, const char *name)
{
    uint32_t number = keyset_find_string(&known->names, name);
    return number != KEYSET_ABSENT && known->macros.items[number].used;
}

void computed_free(include_macros *known)
{
    for (size_t i = 0; i < known->macros.count; i++)
        free(known->macros.items[i].all.items);
    free(known->macros.items);
    keyset_free(&known->names);
    arena_free(&known->memory);
}
