/* T1's expressions are Python, like a template's, but some of their names mean something else. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/t1/translator.h"
#include "solver/lexer.h"

const char *const t1_size_names[] = {"problem_size_x", "problem_size_y", "problem_size_z"};
const char *const t1_block_names[] = {"block_size_x", "block_size_y", "block_size_z"};

static bool print_literal(const json_document *t1, const cJSON *node, text *out)
{
    int64_t integer = 0;
    if (cJSON_IsArray(node)) {
        text_add(out, "[");
        JSON_EACH (item, node) {
            if (!print_literal(t1, item, out))
                return false;
            text_add(out, item->next ? ", " : "");
        }
        text_add(out, "]");
    } else if (json_integer(t1, node, &integer)) {
        value_print(value_integer(integer), out);
    } else if (cJSON_IsNumber(node) && isfinite(node->valuedouble)) {
        value_print(value_real(node->valuedouble), out);
    } else if (cJSON_IsBool(node)) {
        value_print(value_boolean(cJSON_IsTrue(node)), out);
    } else if (cJSON_IsString(node)) {
        value_print(value_string(node->valuestring), out);
    } else {
        return false;
    }
    return true;
}

const char *t1_literal(translator *state, const cJSON *node)
{
    text literal = {0};
    if (print_literal(state->t1, node, &literal))
        return t1_keep(state, &literal);
    text_free(&literal);
    return NULL;
}

const char *t1_operand(translator *state, const char *expression)
{
    const char *rest = expression;
    while (name_is_part(*rest))
        rest++;
    return *rest ? t1_format(state, "(%s)", expression) : expression;
}

typedef struct rewriting {
    translator *state;
    const char *source;
    const token *first, *at;
    t1_use use;
    bool nested; /* inside a replacement, where replacing again could recurse */
    text out;
} rewriting;

static const char *rewrite(translator *state, const cJSON *node, t1_use use, bool nested);

static bool spells(const rewriting *walk, const token *word, const char *spelling)
{
    return word >= walk->first && word->length == strlen(spelling) &&
           name_starts_with(walk->source + word->offset, spelling);
}

static const char *problem_axis(const rewriting *walk, int64_t axis)
{
    translator *state = walk->state;
    if (cJSON_IsNumber(state->problem[axis]) && walk->use != T1_VALUES)
        return t1_size_names[axis];
    const char *written = rewrite(state, state->problem[axis], walk->use, true);
    return written ? t1_operand(state, written) : "ProblemSize";
}

static const char *replace_problem(rewriting *walk)
{
    translator *state = walk->state;
    const token *at = walk->at;
    int64_t count = 0;
    while (count < 3 && state->problem[count])
        count++;
    if (spells(walk, at + 1, "[") && at[2].kind == TOKEN_LITERAL && at[2].literal.kind == VALUE_INTEGER &&
        at[2].literal.integer < count && spells(walk, at + 3, "]")) {
        walk->at += 3;
        return problem_axis(walk, at[2].literal.integer);
    }
    if (!cJSON_IsArray(t1_member(state->kernel, "ProblemSize")))
        return problem_axis(walk, 0);
    text axes = {0};
    for (int64_t axis = 0; axis < count; axis++)
        text_join(&axes, ", ", problem_axis(walk, axis));
    return t1_format(state, "[%s]", t1_keep(state, &axes));
}

/* In Kernel Tuner's sizes a parameter is the list of its values, as in max(filter_width). */
static bool is_used_as_list(const rewriting *walk)
{
    const token *at = walk->at;
    if (spells(walk, at + 1, "["))
        return true;
    return at - walk->first >= 2 && spells(walk, at - 1, "(") && spells(walk, at + 1, ")") &&
           (spells(walk, at - 2, "max") || spells(walk, at - 2, "min") || spells(walk, at - 2, "len") ||
            spells(walk, at - 2, "sum"));
}

/* NULL leaves the name as it is. */
static const char *replace_name(rewriting *walk, const char *name)
{
    translator *state = walk->state;
    const cJSON *parameter = t1_find(state->parameters, "Name", name),
                *constant = t1_member(state->constants, name);
    if (parameter) {
        const cJSON *values = t1_member(parameter, "Values");
        const char *list =
            values && !walk->nested && is_used_as_list(walk) ? rewrite(state, values, T1_VALUES, true) : NULL;
        return list && spells(walk, walk->at + 1, "[") ? t1_operand(state, list) : list;
    }
    if (constant) {
        const char *literal = walk->use == T1_VALUES ? t1_literal(state, constant) : NULL;
        return literal ? t1_operand(state, literal) : NULL;
    }
    if (strcmp(name, "ProblemSize") == 0 && state->problem[0] && !walk->nested)
        return replace_problem(walk);
    /* Kernel Tuner's block has these sizes where they are not tuned. */
    for (int axis = 0; axis < 3 && state->problem[0] && walk->use == T1_COUNT; axis++)
        if (strcmp(name, t1_block_names[axis]) == 0)
            return axis ? "1" : "256";
    return NULL;
}

/* Text that does not parse stays as it is, and the template's reader reports the error. */
static const char *rewrite(translator *state, const cJSON *node, t1_use use, bool nested)
{
    if (!cJSON_IsString(node))
        return t1_literal(state, node);
    token_list tokens = {0};
    size_t copied = 0;
    const char *source = node->valuestring;
    if (strlen(source) > EXPR_MAX_LENGTH || lexer_run(&state->memory, source, &tokens, &copied)) {
        free(tokens.items);
        return source;
    }
    rewriting walk = {state, source, tokens.items, tokens.items, use, nested, {0}};
    bool fractional = false;
    for (copied = 0; walk.at->kind != TOKEN_END && walk.out.length <= EXPR_MAX_LENGTH; walk.at++) {
        const token *word = walk.at;
        fractional |= spells(&walk, word, "/") || word->literal.kind == VALUE_REAL;
        const char *replacement =
            word->kind == TOKEN_NAME
                ? replace_name(&walk, t1_format(state, "%.*s", (int)word->length, source + word->offset))
                : NULL;
        if (!replacement)
            continue;
        text_append(&walk.out, source + copied, word->offset - copied);
        text_add(&walk.out, replacement);
        copied = walk.at->offset + walk.at->length;
    }
    text_add(&walk.out, source + copied);
    free(tokens.items);
    const char *result = t1_keep(state, &walk.out);
    return fractional && use == T1_COUNT ? t1_format(state, "int(%s)", result) : result;
}

ktune_status t1_expression(translator *state, const cJSON *node, t1_use use, const char **result)
{
    *result = cJSON_IsArray(node) && use != T1_VALUES ? NULL : rewrite(state, node, use, false);
    if (*result)
        return KTUNE_OK;
    return JSON_FAIL(state->t1, node, "expected %s, or an expression in a string",
                     use == T1_VALUES ? "a list of values" : "a finite number");
}
