/* Declarations of variables, parameters, aliases and enums. */
#include "tuner/init/walk.h"

typedef struct specifiers {
    code_span tokens;
    walk_type type;
    bool is_global, is_alias, is_shared, is_extern;
} specifiers;

typedef struct declarator {
    const char *name;
    walk_type type;
    bool is_reference;
    const quantity *extents[WALK_MAX_RANK + 1];
    size_t rank;
    code_span initialiser; /* from its =, ( or { */
} declarator;

static declarator read_declarator(walk *state, code_span own, walk_type type)
{
    declarator read = {.type = type};
    const code_token *at = own.first;
    for (; at < own.end && !code_in(at, "= { :"); at = code_next(at, own.end)) {
        if (code_is_attribute(at)) {
            at++;
        } else if (code_is(at, "(") && !read.name && code_in(at + 1, "* &")) { /* float (*rows)[4] */
            read.name = code_next(at, own.end)[-2].text;
            read.rank = 1;
        } else if (code_is(at, "(") && code_is_name(at - 1)) {
            break;
        } else if (code_is(at, "[") && read.rank <= WALK_MAX_RANK) {
            read.extents[read.rank++] = walk_number(state, walk_expression(state, code_inside(at, own.end)));
        } else if (code_is_name(at) && !code_is_qualifier(at)) {
            read.name = at->text;
        }
        read.type.pointers += code_is(at, "*");
        read.is_reference |= code_in(at, "& &&");
    }
    read.initialiser = (code_span){MINIMUM(at, own.end), own.end};
    return read;
}

/* Returns the size of the whole array. */
static const quantity *set_strides(walk *state, const declarator *read, operand *pointer)
{
    const quantity *bytes = read->type.bytes ? quantity_number(state->store, read->type.bytes) : NULL;
    for (size_t i = read->rank; i-- > 0;) {
        if (i + 1 < read->rank)
            pointer->strides[i] = bytes ? bytes : quantity_number(state->store, 0);
        bytes = quantity_multiply(state->store, bytes, read->extents[i]);
    }
    pointer->type = read->type;
    pointer->type.pointers++;
    return bytes;
}

static void declare_array(walk *state, const specifiers *shared, const declarator *read)
{
    operand array = walk_new_memory(state, read->name, NULL);
    const quantity *bytes = set_strides(state, read, &array);
    if (array.memory) {
        *array.memory = (memory_block){.name = read->name,
                                       .bytes = bytes,
                                       .is_shared = shared->is_shared,
                                       .is_extern = shared->is_extern,
                                       .element_bytes = read->type.bytes};
        if (!state->quiet && state->hooks->array)
            state->hooks->array(state, array.memory);
    }
    walk_declare(state, read->name, array);
}

/* A constant that the kernel can see may be tuned, or be a size. The host's local ones are its variables. */
static operand name_constant(walk *state, const specifiers *shared, const declarator *read, operand content)
{
    int64_t number = 0;
    bool is_literal = read->initialiser.end - read->initialiser.first <= 4;
    if (!read->type.is_const || (state->on_host && !shared->is_global) || state->in_struct || !is_literal ||
        content.kind != IS_NUMBER || !content.type.is_integer ||
        !quantity_is_number(content.number, &number) || number < 1)
        return content;
    return walk_definition(state, read->name, number);
}

static operand read_value(walk *state, const specifiers *shared, const declarator *read)
{
    code_span initialiser = read->initialiser;
    size_t count = 0;
    bool is_list = code_in(initialiser.first, "( {") || (code_is(initialiser.first + 1, "{") && !read->rank);
    if (initialiser.first < initialiser.end && !is_list)
        return walk_expression(state, (code_span){initialiser.first + 1, initialiser.end});
    bool has_constructor =
        (read->type.name && strcmp(read->type.name, "dim3") == 0) ||
        (read->type.definition && read->type.definition->is_launcher && !read->type.pointers);
    if (initialiser.first == initialiser.end && !has_constructor)
        return (operand){0};
    call made = {.name = ""};
    made.arguments =
        walk_arguments(state,
                       initialiser.first < initialiser.end
                           ? code_inside(initialiser.first + code_is(initialiser.first, "="), initialiser.end)
                           : initialiser,
                       &count);
    made.count = count;
    CODE_EACH (at, shared->tokens)
        made.name = code_is(at + 1, "<") && !*made.name ? at->text : made.name;
    made.function = (operand){.kind = IS_TYPE, .type = read->type};
    operand result = {0};
    return made.arguments && *made.name && state->hooks->call(state, &made, &result)
               ? result
               : walk_construct(state, read->type, made.arguments, count);
}

/* A parameter that the user has named after `auto tile = Int<64>{}` takes the place of its number. */
static operand spell_value(walk *state, const specifiers *shared, const declarator *read, operand content)
{
    code_span tokens = read->initialiser;
    if (tokens.first == tokens.end || !code_is(tokens.first, "=") ||
        code_find(shared->tokens, "<") < shared->tokens.end) {
        const char *type = walk_spell(state, shared->tokens, NULL);
        content.spelling = type && !read->rank && !read->type.pointers
                               ? arena_format(state->store->memory, "%s{}", type)
                               : NULL;
        return content;
    }
    symbol *tuned = walk_find_symbol(state->store, read->name);
    int64_t number = 0;
    bool is_tuned =
        tuned && tuned->is_given && content.kind == IS_NUMBER && quantity_is_number(content.number, &number);
    content.spelling =
        walk_spell(state, (code_span){tokens.first + 1, tokens.end}, is_tuned ? read->name : NULL);
    if (is_tuned) {
        tuned->number = tuned->has_number ? tuned->number : number;
        tuned->has_number = true;
        content.number = quantity_symbol(state->store, tuned);
    }
    return content;
}

static void declare_one(walk *state, const specifiers *shared, const declarator *read)
{
    if (shared->is_alias) {
        walk_declare(state, read->name, (operand){.kind = IS_TYPE, .type = read->type});
        return;
    }
    if (read->rank && !state->on_host && !read->type.pointers &&
        (read->extents[0] || read->initialiser.first == read->initialiser.end)) {
        declare_array(state, shared, read);
        return;
    }
    operand content = name_constant(state, shared, read, read_value(state, shared, read));
    if (state->on_host && !shared->is_global && !read->type.name &&
        (!content.type.name || read->type.arguments))
        content = spell_value(state, shared, read, content);
    content.is_null = false;
    slot *place =
        walk_declare(state, read->name, (operand){.type = read->rank ? (walk_type){0} : read->type});
    if (read->is_reference && content.in_memory)
        place->content = content;
    else if (read->initialiser.first < read->initialiser.end || content.members || content.spelling)
        walk_assign(state, walk_read(place), content);
    if (read->rank > 1 && place->content.kind == IS_POINTER)
        set_strides(state, read, &place->content);
}

static void declare_enum(walk *state, code_span list)
{
    const quantity *next = quantity_number(state->store, 0);
    while (list.first < list.end) {
        code_span item = code_take_item(&list);
        if (item.end - item.first > 2)
            next = walk_number(state, walk_expression(state, (code_span){item.first + 2, item.end}));
        walk_declare(state, item.first->text, walk_integer(next));
        next = quantity_offset(state->store, next, 1);
    }
}

static bool starts_declarator(const code_token *at, const code_token *end)
{
    if (at + 3 < end && code_is(at, "(") && code_in(at + 1, "* &") && code_is(at + 3, ")"))
        return code_in(at + 4, "( [");
    while (at < end && (code_in(at, "* & &&") || code_is_qualifier(at)))
        at++;
    return at < end && code_is_name(at) &&
           (at + 1 == end || code_in(at + 1, "= , ( [ { :") || code_is_attribute(at + 1));
}

/* Up to the next comma between declarators. Those between a template's arguments are not followed by one. */
static code_span take_declarator(code_span *rest)
{
    code_span own = {rest->first, code_find(*rest, ",")};
    for (const code_token *at = own.first; at < own.end; at = code_next(at, own.end)) {
        const code_token *after =
            code_is(at, "<") && code_is_name(at - 1) ? code_after_angles(at, rest->end) : at;
        if (after > own.end && code_in(after - 1, "> >>"))
            own.end = code_find((code_span){after, rest->end}, ",");
    }
    rest->first = MINIMUM(own.end + 1, rest->end);
    return own;
}

bool walk_declaration(walk *state, code_span statement, bool is_global)
{
    const code_token *first = statement.first, *brace = code_find(statement, "{ =");
    if (code_is(first, "using")) {
        code_span aliased = {first + 3, statement.end};
        if (statement.end - first == 3 && code_is(first + 1, "namespace"))
            state->open_namespace = first[2].text;
        if (statement.end - first > 3 && code_is(first + 2, "=")) {
            operand alias = {.kind = IS_TYPE, .type = walk_type_of(state, aliased)};
            alias.spelling =
                state->on_host && !is_global && !alias.type.name ? walk_spell(state, aliased, NULL) : NULL;
            walk_declare(state, first[1].text, alias);
        }
        return true;
    }
    const code_token *keyword = code_find((code_span){first, brace}, "enum struct class union");
    const code_token *after = walk_after_type(statement);
    if (keyword < brace && brace < statement.end && code_is(brace, "{")) {
        if (code_is(keyword, "enum"))
            declare_enum(state, code_inside(brace, statement.end));
        return true;
    }
    if (!after || !starts_declarator(after, statement.end))
        return false;
    code_span head = {first, after};
    specifiers shared = {.tokens = head,
                         .type = walk_type_of(state, head),
                         .is_global = is_global,
                         .is_alias = code_find(head, "typedef") < after,
                         .is_shared = code_find(head, "__shared__ __local local") < after,
                         .is_extern = code_find(head, "extern") < after};
    for (code_span rest = {after, statement.end}; rest.first < rest.end && !state->stopped;) {
        declarator read = read_declarator(state, take_declarator(&rest), shared.type);
        if (read.name)
            declare_one(state, &shared, &read);
    }
    return true;
}

/* `T *x` tells what T is. */
static void deduce_type(walk *state, code_span head, const operand *argument, int pointers)
{
    CODE_EACH (at, head) {
        slot *parameter = code_is_name(at) ? walk_find(state->variables, at->text) : NULL;
        if (!parameter || parameter->content.kind != IS_TYPE || parameter->content.type.name)
            continue;
        parameter->content.type = argument->type;
        parameter->content.type.pointers = MAXIMUM(argument->type.pointers - pointers, 0);
        parameter->content.type.is_const = false;
    }
}

void walk_parameter(walk *state, code_span tokens, const operand *argument)
{
    const code_token *after = walk_after_type(tokens);
    if (!after)
        return;
    code_span head = {tokens.first, after}, own = {after, tokens.end};
    declarator read = read_declarator(state, own, (walk_type){0});
    operand content = argument ? *argument : (operand){0};
    CODE_EACH (at, head)
        read.is_reference |= code_is(at, WALK_BY_REFERENCE);
    if (argument && code_find(head, "<") == after)
        deduce_type(state, head, argument, read.type.pointers + argument->in_memory);
    int pointers = read.type.pointers;
    read.type = walk_type_of(state, head);
    read.type.pointers += pointers;
    if (!read.name)
        return;
    if (!argument && read.initialiser.first < read.initialiser.end)
        content = walk_expression(state, (code_span){read.initialiser.first + 1, read.initialiser.end});
    slot *place = walk_declare(state, read.name, (operand){.type = read.type});
    place->content.type.pointers += read.rank > 0;
    if (read.is_reference && !read.type.is_const && content.in_memory)
        place->content = content;
    else if (read.is_reference && !read.type.is_const && content.slot)
        place->refers_to = content.slot;
    else
        walk_assign(state, walk_read(place), content);
    if (read.rank > 1 && place->content.kind == IS_POINTER)
        set_strides(state, &read, &place->content);
}
