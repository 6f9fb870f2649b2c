/* The arguments of the kernel's C++ template, and the kernel's own. */
#include <stdlib.h>

#include "kernels/source/compiled_signature.h"
#include "kernels/source/constant.h"
#include "tuner/init/draft.h"

static const operand *passed_item(draft *state, size_t position)
{
    const slot *list = state->site.template_arguments.members,
               *item = list ? walk_find(list->next, draft_format(state, "%zu", position)) : NULL;
    return item && item->content.kind != IS_UNKNOWN ? &item->content : NULL;
}

/* What the host passes to a parameter that is declared with that type, or NULL. */
static const operand *find_passed(draft *state, const char *name)
{
    code_span rest = state->kernel->parameters;
    for (size_t i = 0; rest.first < rest.end && i < TEMPLATE_MAX_ARGUMENTS; i++) {
        code_span item = code_take_item(&rest);
        if (code_find(item, name) < item.end && code_find(item, "<") == item.end &&
            (state->site.arguments[i].type.name || state->site.arguments[i].spelling))
            return &state->site.arguments[i];
    }
    return NULL;
}

static const char *spell(draft *state, code_span tokens)
{
    text out = {0};
    CODE_EACH (at, tokens)
        text_format(&out, "%s%s", at > tokens.first && at->after_space ? " " : "", at->text);
    return draft_keep(state, &out);
}

static symbol *add_late_macro(draft *state, const char *name)
{
    symbol *macro = walk_find_symbol(&state->store, name);
    if (macro && macro->origin == FROM_DEFINITION && !macro->is_given) { /* the host's, which is another */
        macro->origin = FROM_HOST;
        macro = NULL;
    }
    if (!macro && (macro = draft_add_macro(state, name)))
        macro->origin = FROM_TEMPLATE;
    return macro;
}

static void choose_type(draft *state, symbol *macro, const operand *passed, code_span fallback)
{
    passed = passed ? passed : find_passed(state, macro->name);
    const char *known = passed ? passed->type.name : NULL;
    known = known || fallback.first == fallback.end ? known : spell(state, fallback);
    macro->role = macro->role == AS_PARAMETER && macro->is_given ? AS_PARAMETER : AS_TYPE;
    macro->has_number |= known != NULL;
    if (!macro->word)
        macro->word = known ? draft_format(state, "%s", known) : "float";
}

static template_item choose_item(draft *state, code_span parameter, size_t position)
{
    code_span fallback;
    const code_token *name = signature_template_parameter(parameter, &fallback);
    const operand *passed = passed_item(state, position);
    const operand *deduced = !passed && name && code_in(parameter.first, "typename class")
                                 ? find_passed(state, name->text)
                                 : passed;
    if (deduced && deduced->spelling && !deduced->type.name && code_in(parameter.first, "typename class"))
        return (template_item){.text =
                                   draft_format(state, passed ? "%s" : "decltype(%s)", deduced->spelling)};
    symbol *macro = name ? add_late_macro(state, name->text) : NULL;
    if (!macro)
        return (template_item){code_in(parameter.first, "typename class") ? "float" : "1", NULL, NULL};
    if (code_in(parameter.first, "typename class")) {
        choose_type(state, macro, passed, fallback);
    } else if (passed && passed->kind == IS_FUNCTION && !macro->is_given) {
        macro->role = AS_SETTING;
        macro->word = draft_format(state, "%s", passed->name);
        macro->has_number = true;
    } else if (!macro->has_number) {
        bool is_passed =
            passed && passed->kind == IS_NUMBER && passed->number && !quantity_as_symbol(passed->number);
        macro->is_boolean = code_find(parameter, "bool") < parameter.end;
        macro->has_number = is_passed || (!passed && code_constant(fallback, &macro->number));
        macro->number = is_passed           ? quantity_estimate(passed->number, 1)
                        : macro->has_number ? macro->number
                                            : !code_is(fallback.first, "false");
        if (macro->is_boolean && state->site.found && !macro->is_given)
            macro->role = AS_SETTING;
        /* An enum takes no plain number. */
        const code_token *type = parameter.first + code_is(parameter.first, "const");
        const declaration *named = outline_find(&state->code, type->text);
        if (named && code_find(named->tokens, "enum") < named->tokens.end)
            return (template_item){draft_format(state, "(%s)%s", type->text, macro->name), NULL, macro};
    }
    return (template_item){macro->name, NULL, macro};
}

/* In the user's `kernel<TILE, 4>`, a name that the source lacks is a parameter. */
static ktune_status read_given_items(draft *state, const char *list, code_span *parameters)
{
    code_span tokens;
    TRY(code_read_span(&state->memory, list, &tokens));
    for (code_span rest = code_inside_angles(tokens.first, tokens.end); rest.first < rest.end;) {
        code_span item = code_take_item(&rest), parameter = code_take_item(parameters), fallback;
        const char *written = spell(state, item);
        if (state->item_count == DRAFT_MAX_ITEMS)
            return FAIL(KTUNE_INVALID_ARGUMENT, "the entry has more than %d template arguments",
                        DRAFT_MAX_ITEMS);
        const code_macro *defined = macro_find(&state->unit.code.table, written);
        bool is_open = name_is_identifier(written) && !code_is_type(&state->unit.scope, item.first) &&
                       !code_in(item.first, "true false") && !outline_find(&state->code, written) && !defined;
        symbol *macro = is_open ? add_late_macro(state, written) : walk_find_symbol(&state->store, written);
        signature_template_parameter(parameter, &fallback);
        const operand *passed = passed_item(state, state->item_count);
        if (macro && is_open && code_in(parameter.first, "typename class"))
            choose_type(state, macro, passed, fallback);
        if (macro && !macro->has_number && passed && passed->kind == IS_NUMBER)
            macro->has_number = quantity_is_number(passed->number, &macro->number);
        state->items[state->item_count++] = (template_item){written, NULL, macro};
    }
    return KTUNE_OK;
}

static ktune_status read_items(draft *state)
{
    const char *given = state->request->entry ? strchr(state->request->entry, '<') : NULL;
    code_span rest = state->kernel->template_parameters;
    if (given)
        TRY(read_given_items(state, given, &rest));
    while (!given && rest.first < rest.end && state->item_count < DRAFT_MAX_ITEMS) {
        code_span parameter = code_take_item(&rest);
        if (code_find(parameter, "...") < parameter.end ||
            code_find(parameter, "enable_if enable_if_t") < parameter.end)
            break;
        state->items[state->item_count] = choose_item(state, parameter, state->item_count);
        state->item_count++;
    }
    text list = {0};
    for (size_t i = 0; i < state->item_count; i++)
        text_join(&list, ", ", state->items[i].text);
    const char *arguments = draft_keep(state, &list);
    EACH_SYMBOL (macro, &state->store) {
        code_macro late = {.defined = true};
        if (macro->origin != FROM_TEMPLATE)
            continue;
        TRY(code_read_span(&state->memory,
                           macro->word ? macro->word : draft_format(state, "%lld", (long long)macro->number),
                           &late.body));
        TRY(macro_set(&state->unit.code.table, macro->name, late));
    }
    return preprocess_more(&state->unit.code, arguments, &state->template_arguments);
}

symbol *draft_add_whole(draft *state, const char *name)
{
    EACH_SYMBOL (given, &state->store)
        if (given->is_given && !given->word &&
            (given->origin == FROM_NOWHERE || given->origin == FROM_TEMPLATE) &&
            strcmp(given->name, name) == 0)
            return given;
    return symbol_add(&state->store, name, FROM_ARGUMENT);
}

static void add_scalars(draft *state, draft_argument *argument)
{
    element_type type = argument->declared.type.element;
    size_t count = argument->declared.type.record ? type.field_count : MAXIMUM(type.lanes, 1);
    argument->scalars = ARENA_NEW(&state->memory, draft_scalar, count);
    state->store.failed |= !argument->scalars;
    for (uint32_t i = 0; argument->scalars && i < count; i++) {
        element_field field = element_field_at(type, i);
        draft_scalar *scalar = &argument->scalars[argument->scalar_count++];
        scalar->name = field.name  ? field.name
                       : count > 1 ? draft_format(state, "%s_%u", argument->name, i)
                                   : argument->name;
        scalar->is_packed = argument->is_stand_in;
        scalar->is_word = argument->is_stand_in || !argument->declared.name;
        scalar->is_real = field.type.kind == ELEMENT_REAL;
        if (!scalar->is_real && !field.type.has_pointers &&
            (!field.name || field.type.lanes * field.count == 1) && name_is_identifier(scalar->name))
            scalar->whole = draft_add_whole(state, scalar->name);
        symbol *given = scalar->is_real ? walk_find_symbol(&state->store, scalar->name) : NULL;
        if (given && given->is_given && given->origin == FROM_TEMPLATE)
            scalar->value = (fact){quantity_symbol(&state->store, given), NULL, GIVEN};
    }
}

/* A struct of whole words, for a type of which only the size is known. */
static void make_words(draft *state, const char *name, uint32_t bytes, code_type *type)
{
    uint32_t width = bytes % 4 ? 1 : 4, count = bytes / width;
    bool is_array = count > 16;
    code_variable *members = ARENA_NEW(&state->memory, code_variable, is_array ? 1 : count);
    code_struct *record = ARENA_NEW(&state->memory, code_struct, 1);
    element_builder builder = {0};
    element_parse(width == 1 ? "uint8" : "int32", &type->element);
    if ((state->store.failed |= !members || !record) || count == 1)
        return;
    *record = (code_struct){name, members, is_array ? 1 : count};
    for (size_t i = 0; i < record->member_count; i++) {
        members[i] = (code_variable){.name = draft_format(state, "%s_%zu", name, i),
                                     .type.element = type->element,
                                     .count = is_array ? count : 1};
        state->store.failed |= element_add_field(&builder, &state->memory, members[i].name, type->element,
                                                 members[i].count, 0) == KTUNE_NO_MEMORY;
    }
    if (!element_finish_struct(&builder, &state->memory, &type->element))
        type->record = record;
    free(builder.fields.items);
}

static void choose_stand_in(draft *state, draft_argument *argument, code_type *type)
{
    const compile_report *report = state->compiled->report;
    size_t position = (size_t)(argument - state->arguments);
    const compiled_parameter *compiled =
        report && position < report->parameter_count ? &report->parameters[position] : NULL;
    uint32_t bytes = !compiled ? 0 : type->pointers ? compiled->pointee_bytes : compiled->bytes;
    bool is_empty = bytes == 1 && !type->pointers;
    if (!is_empty)
        argument->unknown_type = draft_format(state, "%s%s", type->name ? type->name : "?",
                                              compiled             ? ""
                                              : type->pointers > 1 ? " **"
                                              : type->pointers     ? " *"
                                                                   : "");
    argument->is_stand_in = bytes > 0;
    state->has_unknown_types = true;
    *type =
        (code_type){.pointers = type->pointers,
                    .is_const = type->is_const || (compiled && name_starts_with(compiled->type, "const ")),
                    .space = type->space};
    /* A library's own narrow float. AMD's fp8 formats, named fnuz, have other codes than NVIDIA's. */
    static const struct {
        uint32_t bytes;
        const char *words, *type;
    } narrow[] = {{2, "bfloat", "bfloat16"},
                  {2, "half float16", "half"},
                  {1, "e4m3", "float8_e4m3"},
                  {1, "e5m2", "float8_e5m2"}};
    for (size_t i = 0; compiled && !name_suggests(compiled->type, "fnuz") && i < COUNT_OF(narrow); i++) {
        if (bytes == narrow[i].bytes && name_suggests(compiled->type, narrow[i].words)) {
            element_parse(narrow[i].type, &type->element);
            argument->unknown_type = NULL;
            return;
        }
    }
    make_words(state, draft_format(state, "type%zu", position + 1),
               bytes            ? bytes
               : type->pointers ? 1
                                : 4,
               type);
}

static draft_argument *add_argument(draft *state, code_variable declared, bool by_value)
{
    const char *name =
        declared.name ? declared.name : draft_format(state, "argument%zu", state->argument_count + 1);
    code_type *type = &declared.type;
    if (type->known && type->pointers == 1 && !type->element.bytes)
        element_parse("uint8", &type->element);
    draft_argument *added = &state->arguments[state->argument_count++];
    if (!type->known || (!type->element.bytes && !type->pointers) ||
        type->pointers > 1 + state->language->has_symbols || (type->pointers && type->element.has_pointers))
        choose_stand_in(state, added, type);
    added->name = name;
    added->type = draft_type_name(state, type);
    added->declared = declared;
    added->kind = by_value ? ARGUMENT_SCALAR : type->space == SPACE_LOCAL ? ARGUMENT_SHARED : ARGUMENT_BUFFER;
    if (by_value)
        add_scalars(state, added);
    return added;
}

ktune_status draft_read_signature(draft *state)
{
    signature *taken = ARENA_NEW(&state->memory, signature, 1);
    TRY(taken ? read_items(state) : KTUNE_NO_MEMORY);
    TRY(signature_read(&state->unit, state->kernel, state->template_arguments, taken));
    for (size_t i = 0; i < MINIMUM(taken->count, TEMPLATE_MAX_ARGUMENTS); i++) {
        const code_type *type = &taken->parameters[i].type;
        state->arguments[i].is_texture =
            type->name && !type->pointers && name_ends_with(type->name, "TextureObject_t");
        if (type->name &&
            code_word_in(type->name, "image1d_* image2d_* image3d_t sampler_t cudaSurfaceObject_t"))
            return FAIL(KTUNE_INVALID_INPUT,
                        "%s: argument %zu of %s is of the type %s, which ktune cannot pass",
                        state->request->source, i + 1, state->kernel->name, type->name);
    }
    if (state->compiled->report)
        TRY(signature_take_compiled(&state->unit, state->compiled->report, taken));
    const char *last = taken->count ? taken->parameters[taken->count - 1].name : NULL;
    state->has_shared_parameter = last && strcmp(last, "ktune_dynamic_shared") == 0;
    taken->count -= state->has_shared_parameter;
    if (taken->count > TEMPLATE_MAX_ARGUMENTS)
        return FAIL(KTUNE_INVALID_INPUT, "%s takes more than the %d arguments that a template can pass",
                    state->kernel->name, TEMPLATE_MAX_ARGUMENTS);
    for (size_t i = 0; i < taken->count; i++)
        add_argument(state, taken->parameters[i], !taken->parameters[i].type.pointers);
    state->passed_count = state->argument_count;
    for (size_t i = 0; i < state->unit.symbols.count && state->argument_count < TEMPLATE_MAX_ARGUMENTS; i++) {
        const code_symbol *constant = &state->unit.symbols.items[i];
        const declaration *declared = outline_find(&state->code, constant->variable.name);
        if (declared && declared->is_reached)
            add_argument(state, constant->variable, false)->symbol = constant->full_name;
    }
    return KTUNE_OK;
}
