#include "kernels/source/signature.h"

#include <stdlib.h>

code_declaration signature_take_declaration(code_span *rest)
{
    const code_token *at = rest->first, *end = rest->end;
    code_declaration found = {.template_parameters = {at, at}};
    if (code_is(at, "template") && code_is(at + 1, "<")) {
        found.template_parameters = code_inside_angles(at + 1, end);
        at = code_after_angles(at + 1, end);
    }
    found.tokens.first = at;
    for (bool is_function = true; at < end && !code_is(at, ";") && !found.body; at = code_next(at, end)) {
        is_function =
            is_function && (found.parameters || !code_in(at, "= typedef") || code_is(at - 1, "operator"));
        if (is_function && !found.parameters && code_is(at, "(") && !code_is_attribute(at - 1))
            found.parameters = at;
        if (found.parameters && code_is(at, "{"))
            found.body = at;
    }
    found.tokens.end = at;
    rest->first = MINIMUM(at + !found.body, end);
    return found;
}

static ktune_status read_function(code_unit *unit, const code_declaration *found, const char *prefix)
{
    code_span head = {found->tokens.first, found->parameters};
    const code_token *name = found->parameters - 1;
    if (code_find(head, unit->scope.language->kernel_keywords) == head.end)
        return KTUNE_OK;
    if (code_in(name, "> >>")) /* a specialisation */
        name = code_find(head, "<") - 1;
    if (!code_is_name(name))
        return KTUNE_OK;
    code_kernel kernel = {.name = name->text,
                          .full_name = arena_format(&unit->code.memory, "%s%s", prefix, name->text),
                          .head = {head.first, found->body},
                          .template_parameters = found->template_parameters,
                          .parameters = code_inside(found->parameters, found->body),
                          .body = code_inside(found->body, found->tokens.end)};
    unit->opens_namespaces |= code_is(name - 1, "::");
    return kernel.full_name ? ARRAY_PUSH(&unit->kernels, kernel) : KTUNE_NO_MEMORY;
}

static ktune_status read_variables(code_unit *unit, code_span tokens, const char *prefix)
{
    bool names_types = code_find(tokens, "typedef") < tokens.end;
    code_variable shared;
    TRY(code_take_specifiers(&unit->scope, &tokens, &shared));
    while (tokens.first < tokens.end) {
        code_variable one = code_take_declarator(&tokens, shared);
        if (one.name && names_types) {
            one.type.known = one.type.known && one.count == 1 && !one.extents.first && !one.alignment;
            TRY(code_name_type(&unit->scope, one.name, one.type));
        } else if (one.name && one.type.space == SPACE_CONSTANT && !one.initialised &&
                   unit->scope.language->has_symbols) {
            const char *full_name = arena_format(&unit->code.memory, "%s%s", prefix, one.name);
            TRY(full_name ? ARRAY_PUSH(&unit->symbols, (code_symbol){full_name, one}) : KTUNE_NO_MEMORY);
        }
    }
    return KTUNE_OK;
}

static ktune_status read_declaration(code_unit *unit, const code_declaration *found, const char *prefix)
{
    code_span tokens = found->tokens;
    if (found->body)
        return read_function(unit, found, prefix);
    if (found->parameters || found->template_parameters.first < found->template_parameters.end)
        return KTUNE_OK;
    if (!code_is(tokens.first, "using"))
        return read_variables(unit, tokens, prefix);
    if (tokens.end - tokens.first < 4 || !code_is(tokens.first + 2, "=")) {
        unit->opens_namespaces = true;
        return KTUNE_OK;
    }
    code_variable alias;
    TRY(code_read_variable(&unit->scope, (code_span){tokens.first + 3, tokens.end}, &alias));
    alias.type.known = alias.type.known && !alias.extents.first;
    return code_name_type(&unit->scope, tokens.first[1].text, alias.type);
}

/* A typedef that is repeated, or a struct that was declared before it is defined. */
static bool restates(const code_type *earlier, const code_type *later)
{
    if (later->record)
        return !earlier->element.bytes || earlier->record == later->record;
    return earlier->known && element_same_scalar(earlier->element, later->element) &&
           earlier->element.lanes == later->element.lanes && earlier->pointers == later->pointers &&
           earlier->is_const == later->is_const;
}

/* A name that two namespaces give to different types is taken as unknown in both. */
static void forget_ambiguous_types(type_scope *scope, size_t first_new)
{
    for (size_t i = first_new; i < scope->types.count; i++) {
        code_variable *later = &scope->types.items[i];
        for (size_t k = 0; k < first_new; k++)
            if (strcmp(scope->types.items[k].name, later->name) == 0 &&
                !restates(&scope->types.items[k].type, &later->type))
                later->type = (code_type){.name = later->name};
    }
}

const code_token *signature_scope_opening(code_span rest)
{
    const code_token *word = rest.first + code_is(rest.first, "inline");
    bool linkage = code_is(word, "extern") && *word[1].text == '"' && code_is(word + 2, "{");
    const code_token *open = linkage || code_is(word, "namespace") ? code_find(rest, "{ ;") : rest.end;
    return open < rest.end && code_is(open, "{") ? open : NULL;
}

static ktune_status read_block(code_unit *unit, code_span rest, const char *prefix, int depth)
{
    while (rest.first < rest.end) {
        const code_token *open = signature_scope_opening(rest);
        size_t known = unit->scope.types.count;
        if (!open) {
            code_declaration found = signature_take_declaration(&rest);
            TRY(read_declaration(unit, &found, prefix));
            forget_ambiguous_types(&unit->scope, known);
            continue;
        }
        if (depth == CODE_MAX_NESTING)
            return FAIL(KTUNE_INVALID_INPUT, "namespaces are nested deeper than %d levels", CODE_MAX_NESTING);
        text inner = {0};
        text_add(&inner, prefix);
        for (const code_token *at = rest.first + 1; code_is(rest.first, "namespace") && at < open; at++)
            text_format(&inner, "%s%s", at->text, at + 1 == open ? "::" : "");
        const char *joined = text_keep(&inner, &unit->code.memory);
        TRY(joined ? read_block(unit, code_inside(open, rest.end), joined, depth + 1) : KTUNE_NO_MEMORY);
        rest.first = code_next(open, rest.end);
    }
    return KTUNE_OK;
}

static ktune_status scan(const char *source, const char *options, const kernel_language *language,
                         bool is_trusting, code_unit *unit)
{
    *unit = (code_unit){.scope = {.code = &unit->code,
                                  .language = language,
                                  .reads_pointers = is_trusting && language->has_symbols}};
    TRY(preprocess_run(source, options, language, &unit->code));
    for (code_token *at = (code_token *)unit->code.tokens.first; is_trusting && at < unit->code.tokens.end;
         at++)
        at->uncertain = false;
    return read_block(unit, unit->code.tokens, "", 0);
}

ktune_status signature_scan(const char *source, const char *options, const kernel_language *language,
                            code_unit *unit)
{
    return scan(source, options, language, false, unit);
}

ktune_status signature_scan_likely(const char *source, const kernel_language *language, code_unit *unit)
{
    return scan(source, "", language, true, unit);
}

void signature_free(code_unit *unit)
{
    preprocess_free(&unit->code);
    free(unit->scope.types.items);
    free(unit->kernels.items);
    free(unit->symbols.items);
}

ktune_status signature_find(code_unit *unit, const char *entry, code_entry *result)
{
    code_span tokens;
    TRY(preprocess_more(&unit->code, entry, &tokens));
    while (code_in(tokens.first, "& ::"))
        tokens.first++;
    const code_token *open = code_find(tokens, "<");
    text full = {0};
    for (const code_token *at = tokens.first; at < open; at++)
        text_add(&full, at->text);
    *result = (code_entry){open[-1].text, text_keep(&full, &unit->code.memory),
                           open < tokens.end ? code_inside_angles(open, tokens.end) : (code_span){open, open},
                           NULL};
    if (!result->full_name)
        return KTUNE_NO_MEMORY;
    size_t matches = 0;
    for (size_t i = 0; i < unit->kernels.count; i++) {
        const code_kernel *kernel = &unit->kernels.items[i];
        if (strcmp(kernel->name, result->name) == 0 &&
            (unit->opens_namespaces || strcmp(kernel->full_name, result->full_name) == 0))
            result->found = matches++ ? NULL : kernel;
    }
    return KTUNE_OK;
}

const code_token *signature_template_parameter(code_span item, code_span *fallback)
{
    const code_token *equals = code_find(item, "=");
    *fallback = (code_span){MINIMUM(equals + 1, item.end), item.end};
    return equals - item.first >= 2 && code_is_name(equals - 1) ? equals - 1 : NULL;
}

static ktune_status bind_template(code_unit *unit, code_span parameters, code_span arguments)
{
    while (parameters.first < parameters.end) {
        code_span item = code_take_item(&parameters), given = code_take_item(&arguments), fallback;
        const code_token *name = signature_template_parameter(item, &fallback);
        if (!name || !code_in(item.first, "typename class"))
            continue;
        code_variable bound;
        TRY(code_read_variable(&unit->scope, given.first < given.end ? given : fallback, &bound));
        TRY(code_name_type(&unit->scope, name->text, bound.type));
    }
    return KTUNE_OK;
}

ktune_status signature_read(code_unit *unit, const code_kernel *kernel, code_span template_arguments,
                            signature *result)
{
    size_t known = unit->scope.types.count;
    code_span rest = kernel->parameters;
    result->count = 0;
    result->uncertain = rest.end->uncertain;
    CODE_EACH (at, rest)
        result->uncertain |= at->uncertain || code_is(at, "...");
    TRY(bind_template(unit, kernel->template_parameters, template_arguments));
    rest.first += rest.end - rest.first == 1 && code_is(rest.first, "void");
    while (rest.first < rest.end && result->count < COUNT_OF(result->parameters)) {
        code_variable *parameter = &result->parameters[result->count++];
        TRY(code_read_variable(&unit->scope, code_take_item(&rest), parameter));
        /* An unknown word that stands alone may be a macro for any number of parameters. */
        result->uncertain |= !parameter->type.known && !parameter->name;
    }
    result->uncertain |= rest.first < rest.end;
    unit->scope.types.count = known;
    return KTUNE_OK;
}
