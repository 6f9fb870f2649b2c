/* What the names in the code stand for: variables, functions and types. */
#include "tuner/init/walk.h"

enum { MAX_STRUCT_NESTING = 4 };
static const char ARITHMETIC_WORDS[] = "unsigned signed char short int long float double";
static const char STATEMENT_WORDS[] = "return else case do sizeof new delete goto throw and or not";

static walk_type type_from_source(walk *state, code_span tokens)
{
    code_variable read;
    walk_type type = {0};
    if (code_read_variable(&state->code->unit->scope, tokens, &read) || !read.type.known)
        return type;
    element_type element = read.type.element;
    bool is_scalar = element.bytes && !read.type.record && element.lanes == 1;
    text name = {0};
    CODE_EACH (at, tokens)
        text_join(&name, " ", at->text);
    return (walk_type){.name = text_keep(&name, state->store->memory),
                       .bytes = element.bytes,
                       .pointers = read.type.pointers,
                       .is_integer = is_scalar && element.kind != ELEMENT_REAL,
                       .is_real = is_scalar && element.kind == ELEMENT_REAL,
                       .lanes = state->has_vectors && element.lanes > 1 ? element.lanes : 0,
                       .has_whole_lanes = element.kind != ELEMENT_REAL,
                       .record = read.type.record};
}

/* A global is walked when it is first needed, with no variable in scope. */
static slot *find_global(walk *state, declaration *global, slot *arguments)
{
    bool is_template = global->template_parameters.first < global->template_parameters.end;
    if (global->slot && !is_template)
        return global->slot;
    slot *outer = state->variables;
    const guard *guards = state->guards;
    size_t changes = state->changes.count;
    state->variables = NULL;
    global->slot = walk_declare(state, global->name, (operand){0});
    walk_bind_template(state, global->template_parameters, arguments);
    walk_declaration(state, global->tokens, true);
    global->slot = walk_find(state->variables, global->name);
    if (global->slot)
        global->slot->age = 0;
    state->variables = outer;
    state->guards = guards;
    state->changes.count = changes;
    return global->slot;
}

/* The static members and aliases of a struct, up to the one that is wanted. */
operand walk_static_member(walk *state, const walk_type *owner, const char *name)
{
    const declaration *other = owner->definition ? owner->definition->same_name : NULL;
    if (!owner->definition || (other && other->kind == DECLARES_STRUCT)) /* a specialisation may apply */
        return (operand){0};
    if (state->in_struct == MAX_STRUCT_NESTING || !walk_enter(state))
        return (operand){0};
    state->in_struct++;
    slot *outer = state->variables, *found = NULL;
    state->variables = NULL;
    walk_bind_template(state, owner->definition->template_parameters, owner->arguments);
    for (code_span rest = owner->definition->body; rest.first < rest.end && !found;) {
        rest.first += code_in(rest.first, "public private protected") ? 2 : 0;
        code_declaration member = signature_take_declaration(&rest);
        if (!member.parameters && code_in(member.tokens.first, "static constexpr using typedef enum"))
            walk_declaration(state, member.tokens, false);
        found = walk_find(state->variables, name);
    }
    state->variables = outer;
    state->in_struct--;
    walk_leave(state);
    return found ? found->content : (operand){0};
}

static operand find_name(walk *state, const code_token *word, slot *arguments)
{
    const char *name = word->text;
    slot *place = walk_find(state->variables, name);
    operand result = {0};
    if (place)
        return walk_read(place->refers_to ? place->refers_to : place);
    if (code_in(word, "true false nullptr NULL")) {
        result = walk_integer(quantity_number(state->store, code_is(word, "true")));
        result.is_null = code_in(word, "nullptr NULL");
        return result;
    }
    if (state->hooks->name(state, name, &result))
        return result;
    declaration *global = outline_find(state->code, name);
    if (global && code_is(global->tokens.first, "using") && !code_is(global->tokens.first + 2, "=") &&
        global->same_name)
        global = global->same_name;
    while (global && global->is_member && !state->on_host)
        global = global->same_name;
    if (global && global->kind == DECLARES_OTHER && (place = find_global(state, global, arguments)) &&
        (place->content.kind != IS_TYPE || place->content.type.name || place->content.type.definition))
        return walk_read(place);
    result.type = type_from_source(state, (code_span){word, word + 1});
    result.kind = IS_TYPE;
    if (global && global->kind == DECLARES_STRUCT) {
        result.type.definition = global;
        result.type.arguments = arguments;
        result.type.name = arguments || global->template_parameters.first < global->template_parameters.end
                               ? NULL
                           : global->space ? arena_format(state->store->memory, "%s::%s", global->space, name)
                                           : name;
    }
    if (result.type.name || result.type.definition)
        return result;
    if (place)
        return walk_read(place);
    symbol *open = global ? NULL : walk_find_symbol(state->store, name);
    if (open && open->origin == FROM_MACRO && open->role && !open->word)
        return walk_integer(quantity_symbol(state->store, open));
    bool is_wanted = state->code->wanted && strcmp(name, state->code->wanted) == 0;
    return (operand){
        .kind = IS_FUNCTION, .name = is_wanted ? state->code->wanted : name, .members = arguments};
}

/* The end of the template arguments that follow the name at `word`; NULL if its < is a comparison. */
static const code_token *after_arguments(walk *state, const code_token *word, const code_token *end)
{
    const slot *place = walk_find(state->variables, word->text);
    if (word + 1 >= end || !code_is(word + 1, "<") || (place && place->content.kind != IS_TYPE))
        return NULL;
    const declaration *global = outline_find(state->code, word->text);
    if (global && global->kind == DECLARES_OTHER &&
        global->template_parameters.first == global->template_parameters.end)
        return NULL;
    const code_token *after = code_after_angles(word + 1, end);
    bool is_closed = code_in(after - 1, "> >>") && code_find((code_span){word, after}, "&& || ?") == after;
    return is_closed && !walk_find_symbol(state->store, word->text) ? after : NULL;
}

slot *walk_template_arguments(walk *state, code_span list)
{
    operand all = walk_list(state, NULL, 0);
    for (size_t i = 0; list.first < list.end && i < WALK_MAX_ARGUMENTS; i++) {
        code_span item = code_take_item(&list);
        bool is_type = code_in(item.first, ARITHMETIC_WORDS) || code_is_qualifier(item.first) ||
                       code_is(item.end - 1, "*");
        operand one = is_type ? (operand){.kind = IS_TYPE, .type = walk_type_of(state, item)}
                              : walk_expression(state, item);
        if (code_is(item.first, "decltype") && item.first + 1 < item.end)
            one = (operand){.kind = IS_TYPE,
                            .type = walk_expression(state, code_inside(item.first + 1, item.end)).type};
        if (state->on_host && !state->in_struct && !state->in_helper && !one.spelling && !one.type.name &&
            (one.kind == IS_TYPE || (one.kind == IS_FUNCTION && one.members)))
            one.spelling = walk_spell(state, item, NULL);
        walk_item(state, &all, i)->content = one;
    }
    return all.members;
}

operand walk_take_name(walk *state, code_span *rest)
{
    operand result = {0};
    rest->first += code_is(rest->first, "::");
    while (rest->first < rest->end && walk_enter(state)) {
        const code_token *word = rest->first, *after = after_arguments(state, word, rest->end);
        slot *arguments =
            after ? walk_template_arguments(state, code_inside_angles(word + 1, rest->end)) : NULL;
        if (result.kind == IS_TYPE && result.type.definition)
            result = walk_static_member(state, &result.type, word->text);
        else
            result = find_name(state, word, arguments);
        walk_leave(state);
        rest->first = after ? after : word + 1;
        if (rest->first + 1 >= rest->end || !code_is(rest->first, "::"))
            return result;
        rest->first += 1 + code_is(rest->first + 1, "template");
    }
    rest->first = rest->end;
    return (operand){0};
}

static const code_token *skip_qualifiers(const code_token *at, const code_token *end)
{
    while (at < end) {
        bool is_space = code_in(at, "global local constant private") && code_is_name(at + 1);
        if (code_is_attribute(at))
            at = code_next(at + 1, end);
        else if (code_is_qualifier(at) || is_space || code_in(at, "struct class union enum"))
            at++;
        else
            break;
    }
    return at;
}

const code_token *walk_after_type(code_span tokens)
{
    const code_token *at = skip_qualifiers(tokens.first, tokens.end), *end = tokens.end;
    if (at >= end || !code_is_name(at + code_is(at, "::")) || code_in(at, STATEMENT_WORDS))
        return NULL;
    if (code_in(at, ARITHMETIC_WORDS)) {
        while (at < end && code_in(at, ARITHMETIC_WORDS))
            at = skip_qualifiers(at + 1, end);
        return at;
    }
    do {
        at += 1 + code_is(at, "::");
        if (at < end && code_is(at, "<"))
            at = code_after_angles(at, end);
        else if (at < end && code_is(at - 1, "decltype"))
            at = code_next(at, end);
    } while (at + 1 < end && code_is(at, "::"));
    return skip_qualifiers(MINIMUM(at, end), end);
}

walk_type walk_type_of(walk *state, code_span tokens)
{
    const code_token *after = walk_after_type(tokens);
    code_span name = {skip_qualifiers(tokens.first, tokens.end), after ? after : tokens.end};
    walk_type type = {0};
    while (name.end > name.first && code_is_qualifier(name.end - 1))
        name.end--;
    if (after && code_in(name.first, ARITHMETIC_WORDS)) {
        type = type_from_source(state, name);
    } else if (after && code_in(name.first, "cl_int cl_uint cl_float cl_long cl_ulong cl_double cl_char")) {
        code_token plain[CODE_MARGIN + 2] = {
            {.text = ""}, {.text = name.first->text + strlen("cl_")}, {.text = ""}};
        type = type_from_source(state, (code_span){plain + 1, plain + 2});
    } else if (after) {
        operand named = walk_take_name(state, &name);
        type = named.kind == IS_TYPE ? named.type : type;
        /* A container of a library, such as thrust::device_vector<float>. */
        type.arguments = named.kind == IS_FUNCTION ? named.members : type.arguments;
    }
    CODE_EACH (at, tokens) {
        type.is_const |= code_in(at, "const constexpr __constant") && !type.pointers;
        type.pointers += after && at >= after && code_is(at, "*");
    }
    return type;
}

void walk_bind_template(walk *state, code_span parameters, slot *arguments)
{
    operand given = {.members = arguments};
    for (size_t i = 0; parameters.first < parameters.end && walk_enter(state); i++) {
        code_span item = code_take_item(&parameters), fallback;
        const code_token *name = signature_template_parameter(item, &fallback);
        operand content = arguments ? walk_read(walk_item(state, &given, i)) : (operand){0};
        bool is_type = code_in(item.first, "typename class");
        if (content.kind == IS_UNKNOWN && fallback.first < fallback.end)
            content = is_type ? (operand){.kind = IS_TYPE, .type = walk_type_of(state, fallback)}
                              : walk_expression(state, fallback);
        if (is_type && content.kind != IS_TYPE)
            content = (operand){.kind = IS_TYPE};
        if (name)
            walk_declare(state, name->text, content);
        walk_leave(state);
    }
}
