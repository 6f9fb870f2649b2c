/* Recursive descent over the tokens. Each rule returns a tree, or NULL with the error message set. */
#include <stdlib.h>
#include <string.h>

#include "solver/expr.h"
#include "solver/lexer.h"

typedef struct parser {
    arena *memory;
    const char *source;
    const expr_scope *scope;
    token_list tokens;
    size_t at;
    int nesting;
    const token *locals[EXPR_MAX_LOCALS];
    uint32_t local_count;
    const token *error_token; /* stays NULL when memory runs out */
} parser;

typedef ARRAY(const expr *) expr_list;

#define SYNTAX_ERROR(state, where, ...)                                                                      \
    (error_set(__VA_ARGS__), (state)->error_token = (where), (const expr *)NULL)

static const char *const keywords[] = {"and", "or",   "not",   "in",   "if",   "else",
                                       "for", "True", "False", "true", "false"};

static const struct function {
    const char *name;
    operation op;
    size_t fewest, most;
} functions[] = {
    {"min", OP_MIN, 1, 64},          {"max", OP_MAX, 1, 64},
    {"abs", OP_ABS, 1, 1},           {"sum", OP_SUM, 1, 1},
    {"len", OP_LEN, 1, 1},           {"range", OP_RANGE, 1, 3},
    {"list", OP_TO_LIST, 1, 1},      {"all", OP_ALL, 1, 1},
    {"any", OP_ANY, 1, 1},           {"ceil_div", OP_CEIL_DIVIDE, 2, 2},
    {"round_up", OP_ROUND_UP, 2, 2}, {"pow", OP_POWER, 2, 2},
    {"log2", OP_LOG2, 1, 1},         {"sqrt", OP_SQRT, 1, 1},
    {"exp", OP_EXP, 1, 1},           {"sin", OP_SIN, 1, 1},
    {"cos", OP_COS, 1, 1},           {"int", OP_INT, 1, 1},
    {"float", OP_FLOAT, 1, 1},       {"floor", OP_FLOOR, 1, 1},
    {"ceil", OP_CEIL, 1, 1},
};

enum { LEVEL_OR = 1, LEVEL_AND, LEVEL_NOT, LEVEL_COMPARE, LEVEL_BITS, LEVEL_PREFIX = LEVEL_BITS + 6 };

static const struct infix {
    const char *spelling;
    operation op;
    int level;
} infixes[] = {
    {"or", OP_OR, LEVEL_OR},
    {"and", OP_AND, LEVEL_AND},
    {"==", OP_EQUAL, LEVEL_COMPARE},
    {"!=", OP_NOT_EQUAL, LEVEL_COMPARE},
    {"<", OP_LESS, LEVEL_COMPARE},
    {"<=", OP_LESS_EQUAL, LEVEL_COMPARE},
    {">", OP_GREATER, LEVEL_COMPARE},
    {">=", OP_GREATER_EQUAL, LEVEL_COMPARE},
    {"in", OP_IN, LEVEL_COMPARE},
    {"not", OP_NOT, LEVEL_COMPARE}, /* not in */
    {"|", OP_BIT_OR, LEVEL_BITS},
    {"^", OP_BIT_XOR, LEVEL_BITS + 1},
    {"&", OP_BIT_AND, LEVEL_BITS + 2},
    {"<<", OP_SHIFT_LEFT, LEVEL_BITS + 3},
    {">>", OP_SHIFT_RIGHT, LEVEL_BITS + 3},
    {"+", OP_ADD, LEVEL_BITS + 4},
    {"-", OP_SUBTRACT, LEVEL_BITS + 4},
    {"*", OP_MULTIPLY, LEVEL_BITS + 5},
    {"/", OP_DIVIDE, LEVEL_BITS + 5},
    {"//", OP_FLOOR_DIVIDE, LEVEL_BITS + 5},
    {"%", OP_MODULO, LEVEL_BITS + 5},
};

static const expr *parse_expression(parser *state);
static const expr *parse_level(parser *state, int level);

bool expr_is_keyword(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcmp(name, keywords[i]) == 0)
            return true;
    return false;
}

static const token *peek(const parser *state)
{
    return &state->tokens.items[state->at];
}

static bool spelled(const parser *state, const token *word, const char *spelling)
{
    const char *start = state->source + word->offset;
    return word->kind != TOKEN_LITERAL && *start == *spelling && word->length == strlen(spelling) &&
           name_starts_with(start, spelling);
}

static bool accept(parser *state, const char *spelling)
{
    bool found = spelled(state, peek(state), spelling);
    state->at += found;
    return found;
}

static const expr *unexpected(parser *state, const char *wanted)
{
    const token *found = peek(state);
    if (found->kind == TOKEN_END)
        return SYNTAX_ERROR(state, found, "expected %s, but the expression ends", wanted);
    return SYNTAX_ERROR(state, found, "expected %s, not '%.*s'", wanted, (int)found->length,
                        state->source + found->offset);
}

/* Gives a new node the text from token `first` to the last one read, and checks the limits. */
static const expr *finish(parser *state, const token *first, expr *node)
{
    if (!node)
        return NULL;
    const token *last = peek(state) - 1;
    node->text = state->source + first->offset;
    node->length = last->offset + last->length - first->offset;
    if (node->depth > EXPR_MAX_DEPTH || node->weight > EXPR_MAX_WEIGHT)
        return SYNTAX_ERROR(
            state, first,
            "too large: with its names written out, an expression may have %d operations, %d deep",
            EXPR_MAX_WEIGHT, EXPR_MAX_DEPTH);
    return node;
}

/* The `for` that makes the rest of the present bracket a comprehension, or 0. */
static size_t find_for(const parser *state)
{
    int depth = 0;
    for (size_t i = state->at; state->tokens.items[i].kind != TOKEN_END && depth >= 0; i++) {
        const token *word = &state->tokens.items[i];
        if (depth == 0 && spelled(state, word, "for"))
            return i;
        if (depth == 0 && spelled(state, word, ","))
            break;
        depth += spelled(state, word, "(") || spelled(state, word, "[");
        depth -= spelled(state, word, ")") || spelled(state, word, "]");
    }
    return 0;
}

/* Reads the clauses first and the element last, because the clauses bind the element's names. */
static const expr *parse_clause(parser *state, size_t element, size_t first_for)
{
    const token *name = peek(state);
    if (name->kind != TOKEN_NAME)
        return unexpected(state, "a name");
    if (state->local_count == EXPR_MAX_LOCALS)
        return SYNTAX_ERROR(state, name, "more than %d nested 'for' clauses", EXPR_MAX_LOCALS);
    state->at++;
    const expr *parts[3] = {accept(state, "in") ? parse_level(state, LEVEL_OR) : unexpected(state, "'in'")};
    if (!parts[0])
        return NULL;
    state->locals[state->local_count++] = name;
    parts[1] = expr_constant(state->memory, value_boolean(true));
    while (parts[1] && accept(state, "if"))
        parts[1] = expr_binary(state->memory, OP_AND, parts[1], parse_level(state, LEVEL_OR));
    bool nested = parts[1] && accept(state, "for");
    if (nested) {
        parts[2] = parse_clause(state, element, first_for);
    } else if (parts[1]) {
        size_t end = state->at;
        state->at = element;
        parts[2] = parse_expression(state);
        if (parts[2] && state->at != first_for)
            parts[2] = unexpected(state, "'for'");
        state->at = end;
    }
    expr *node = expr_make(state->memory, nested ? OP_FLATTEN : OP_COMPREHENSION, 3, parts);
    state->local_count--;
    if (node)
        node->slot = state->local_count;
    return finish(state, &state->tokens.items[element], node);
}

/* The contents of brackets: a comprehension, which gives one item, or items with commas. */
static bool parse_items(parser *state, const char *close, expr_list *items, bool *single)
{
    size_t first_for = find_for(state), element = state->at;
    *single = true;
    while (!accept(state, close)) {
        if (first_for)
            state->at = first_for + 1;
        const expr *item = first_for ? parse_clause(state, element, first_for) : parse_expression(state);
        if (!item || ARRAY_RESERVE(items, items->count + 1))
            return false;
        items->items[items->count++] = item;
        if (!first_for && accept(state, ","))
            *single = false;
        else if (!spelled(state, peek(state), close))
            return unexpected(state, close[0] == ')' ? "')'" : "']'") != NULL;
    }
    *single = *single && items->count == 1 && (first_for || close[0] == ')');
    return true;
}

static const expr *make_call(parser *state, const token *name, const struct function *function,
                             const expr_list *items)
{
    if (!items->count || items->count < function->fewest || items->count > function->most)
        return SYNTAX_ERROR(state, name, "%s cannot take %zu arguments", function->name, items->count);
    operation op = function->op;
    if (op != OP_MIN && op != OP_MAX)
        return finish(state, name, expr_make(state->memory, op, (uint32_t)items->count, items->items));
    if (items->count == 1)
        return finish(state, name,
                      expr_unary(state->memory, op == OP_MIN ? OP_MIN_OF : OP_MAX_OF, items->items[0]));
    const expr *result = items->items[0];
    for (size_t i = 1; i < items->count; i++)
        result = finish(state, name, expr_binary(state->memory, op, result, items->items[i]));
    return result;
}

static const expr *parse_call(parser *state, const token *first, const char *name)
{
    suggestion nearest = {.typed = name_starts_with(name, "math.") ? name + 5 : name};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(nearest.typed, functions[i].name) == 0) {
            expr_list items = {0};
            bool single = false;
            const expr *call = parse_items(state, ")", &items, &single)
                                   ? make_call(state, first, &functions[i], &items)
                                   : NULL;
            free(items.items);
            return call;
        }
        suggestion_offer(&nearest, functions[i].name);
    }
    error_set("unknown function '%s'", name);
    suggestion_append(&nearest);
    state->error_token = first;
    return NULL;
}

static const expr *parse_name(parser *state)
{
    const token *word = peek(state);
    const char *name = arena_copy(state->memory, state->source + word->offset, word->length);
    if (!name)
        return NULL;
    bool truth = (name[0] | 0x20) == 't', falsity = (name[0] | 0x20) == 'f' && name[1] == 'a';
    if (expr_is_keyword(name) && !truth && !falsity)
        return unexpected(state, "a value");
    state->at++;
    if (expr_is_keyword(name))
        return finish(state, word, expr_constant(state->memory, value_boolean(truth)));
    if (accept(state, "("))
        return parse_call(state, word, name);
    for (uint32_t i = state->local_count; i-- > 0;) {
        if (spelled(state, state->locals[i], name)) {
            expr *local = expr_make(state->memory, OP_LOCAL, 0, NULL);
            if (local)
                local->slot = i;
            return finish(state, word, local);
        }
    }
    const expr *meaning = state->scope ? state->scope->resolve(state->scope->context, name)
                                       : SYNTAX_ERROR(state, word, "unknown name '%s'", name);
    if (!meaning)
        state->error_token = word;
    return meaning;
}

static const expr *parse_atom(parser *state)
{
    const token *first = peek(state);
    if (first->kind == TOKEN_NAME)
        return parse_name(state);
    if (first->kind == TOKEN_LITERAL) {
        state->at++;
        return finish(state, first, expr_constant(state->memory, first->literal));
    }
    bool is_parenthesis = accept(state, "(");
    if (!is_parenthesis && !accept(state, "["))
        return unexpected(state, "a value");
    const char *close = is_parenthesis ? ")" : "]";
    expr_list items = {0};
    bool single = false;
    const expr *result = NULL;
    if (parse_items(state, close, &items, &single))
        result = single ? items.items[0]
                        : finish(state, first,
                                 expr_make(state->memory, OP_LIST, (uint32_t)items.count, items.items));
    free(items.items);
    return result;
}

/* Every cycle of the grammar passes through here, which bounds the stack. */
static const expr *parse_nested(parser *state, int level)
{
    if (state->nesting == EXPR_MAX_NESTING)
        return SYNTAX_ERROR(state, peek(state), "nested deeper than the limit of %d levels",
                            EXPR_MAX_NESTING);
    state->nesting++;
    const token *first = peek(state);
    const expr *result = parse_level(state, level ? level : LEVEL_OR);
    if (!level && result && accept(state, "if")) {
        const expr *condition = parse_level(state, LEVEL_OR);
        const expr *otherwise = NULL;
        if (condition)
            otherwise = accept(state, "else") ? parse_expression(state) : unexpected(state, "'else'");
        result = finish(state, first, expr_if(state->memory, condition, result, otherwise));
    }
    state->nesting--;
    return result;
}

static const expr *parse_expression(parser *state)
{
    return parse_nested(state, 0);
}

static const expr *parse_prefix(parser *state)
{
    const token *first = peek(state);
    static const struct {
        const char *spelling;
        operation op;
    } prefixes[] = {{"-", OP_NEGATE}, {"+", OP_PLUS}, {"~", OP_INVERT}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (accept(state, prefixes[i].spelling))
            return finish(state, first,
                          expr_unary(state->memory, prefixes[i].op, parse_nested(state, LEVEL_PREFIX)));
    const expr *result = parse_atom(state);
    while (result && accept(state, "[")) {
        const expr *index = parse_expression(state);
        if (index && !accept(state, "]"))
            return unexpected(state, "']'");
        result = finish(state, first, expr_binary(state->memory, OP_INDEX, result, index));
    }
    if (result && accept(state, "**"))
        result = finish(state, first,
                        expr_binary(state->memory, OP_POWER, result, parse_nested(state, LEVEL_PREFIX)));
    return result;
}

static const struct infix *accept_infix(parser *state, int level)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].level == level && accept(state, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

/* a < b < c becomes (a < b) and (b < c). */
static const expr *parse_comparison(parser *state)
{
    const token *first = peek(state), *left_start = first;
    const expr *left = parse_level(state, LEVEL_BITS), *result = left;
    for (const struct infix *infix; result && (infix = accept_infix(state, LEVEL_COMPARE));) {
        if (infix->op == OP_NOT && !accept(state, "in"))
            return unexpected(state, "'in'");
        const token *right_start = peek(state);
        const expr *right = parse_level(state, LEVEL_BITS);
        expr *link = expr_binary(state->memory, infix->op == OP_NOT ? OP_IN : infix->op, left, right);
        const expr *test =
            finish(state, left_start, infix->op == OP_NOT ? expr_unary(state->memory, OP_NOT, link) : link);
        result = left_start == first ? test
                                     : finish(state, first, expr_binary(state->memory, OP_AND, result, test));
        left = right;
        left_start = right_start;
    }
    return result;
}

static const expr *parse_level(parser *state, int level)
{
    const token *first = peek(state);
    if (level == LEVEL_PREFIX)
        return parse_prefix(state);
    if (level == LEVEL_COMPARE)
        return parse_comparison(state);
    if (level == LEVEL_NOT && accept(state, "not"))
        return finish(state, first, expr_unary(state->memory, OP_NOT, parse_nested(state, LEVEL_NOT)));
    const expr *result = parse_level(state, level + 1);
    for (const struct infix *infix; result && (infix = accept_infix(state, level));)
        result = finish(state, first,
                        expr_binary(state->memory, infix->op, result, parse_level(state, level + 1)));
    return result;
}

/* Checked first, so that no rule has to look ahead through deeply nested brackets. */
static ktune_status check_brackets(const parser *state, size_t *offset)
{
    int depth = 0;
    for (const token *word = state->tokens.items; word->kind != TOKEN_END; word++) {
        depth += spelled(state, word, "(") || spelled(state, word, "[");
        depth -= spelled(state, word, ")") || spelled(state, word, "]");
        *offset = word->offset;
        if (depth > EXPR_MAX_NESTING)
            return FAIL(KTUNE_INVALID_INPUT, "nested deeper than the limit of %d levels", EXPR_MAX_NESTING);
    }
    return KTUNE_OK;
}

static ktune_status parse_source(parser *state, const expr **result, size_t *offset)
{
    TRY(lexer_run(state->memory, state->source, &state->tokens, offset));
    TRY(check_brackets(state, offset));
    *result = parse_expression(state);
    if (*result && peek(state)->kind != TOKEN_END)
        *result = unexpected(state, "an operator");
    *offset = state->error_token ? state->error_token->offset : 0;
    if (*result)
        return KTUNE_OK;
    return state->error_token ? KTUNE_INVALID_INPUT : KTUNE_NO_MEMORY;
}

ktune_status expr_parse(arena *memory, const char *source, const expr_scope *scope, const expr **result,
                        size_t *offset)
{
    *offset = 0;
    if (strlen(source) > EXPR_MAX_LENGTH)
        return FAIL(KTUNE_INVALID_INPUT, "longer than the limit of %d bytes", EXPR_MAX_LENGTH);
    parser state = {.memory = memory, .source = arena_string(memory, source), .scope = scope};
    if (!state.source)
        return KTUNE_NO_MEMORY;
    ktune_status status = parse_source(&state, result, offset);
    free(state.tokens.items);
    return status;
}
