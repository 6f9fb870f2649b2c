#include "solver/expr.h"

#include <string.h>

#include "base/array.h"

expr *expr_make(arena *memory, operation op, uint32_t count, const expr *const *operands)
{
    expr node = {.op = op, .count = count, .weight = 1, .depth = 1};
    for (uint32_t i = 0; i < count; i++) {
        if (!operands[i])
            return NULL;
        node.weight = MINIMUM(node.weight + operands[i]->weight, UINT32_MAX / 2);
        node.depth = MAXIMUM(node.depth, operands[i]->depth + 1);
    }
    if (count && !(node.operands = arena_copy(memory, operands, count * sizeof(const expr *))))
        return NULL;
    return arena_copy(memory, &node, sizeof node);
}

expr *expr_constant(arena *memory, value constant)
{
    expr *node = expr_make(memory, OP_CONSTANT, 0, NULL);
    if (node)
        node->constant = constant;
    return node;
}

expr *expr_variable(arena *memory, const char *name, uint32_t slot)
{
    expr *node = name ? expr_make(memory, OP_VARIABLE, 0, NULL) : NULL;
    if (node) {
        node->name = name;
        node->slot = slot;
        node->constant = value_string(name); /* survives expr_named */
    }
    return node;
}

expr *expr_unary(arena *memory, operation op, const expr *a)
{
    return expr_make(memory, op, 1, &a);
}

expr *expr_binary(arena *memory, operation op, const expr *a, const expr *b)
{
    return expr_make(memory, op, 2, (const expr *[]){a, b});
}

expr *expr_if(arena *memory, const expr *condition, const expr *then, const expr *otherwise)
{
    return expr_make(memory, OP_IF, 3, (const expr *[]){condition, then, otherwise});
}

expr *expr_named(arena *memory, const expr *tree, const char *name)
{
    expr *node = tree && name ? arena_copy(memory, tree, sizeof *tree) : NULL;
    if (node)
        node->name = name;
    return node;
}

const expr *expr_find_variable(const expr *tree, uint32_t first, uint32_t count)
{
    if (!tree || tree->op == OP_VARIABLE)
        return tree && tree->slot >= first && tree->slot - first < count ? tree : NULL;
    const expr *found = NULL;
    for (uint32_t i = 0; i < tree->count && !found; i++)
        found = expr_find_variable(tree->operands[i], first, count);
    return found;
}

static void hash_value(value item, hash *state)
{
    hash_integer(state, item.kind);
    if (item.kind == VALUE_STRING)
        hash_string(state, item.string);
    else if (item.kind != VALUE_LIST)
        hash_integer(state, item.integer);
    else
        for (size_t i = 0; i < item.list->count; i++)
            hash_value(value_item(item.list, i), state);
}

void expr_hash(const expr *tree, hash *state)
{
    hash_integer(state, tree ? (int64_t)tree->op << 32 | tree->count : -1);
    if (!tree)
        return;
    if (tree->op == OP_CONSTANT || tree->op == OP_VARIABLE)
        hash_value(tree->constant, state);
    else
        hash_integer(state, tree->slot);
    for (uint32_t i = 0; i < tree->count; i++)
        expr_hash(tree->operands[i], state);
}

void expr_print(const expr *tree, text *out)
{
    if (tree->name)
        text_add(out, tree->name);
    else if (tree->text)
        text_append(out, tree->text, tree->length);
    else if (tree->op == OP_CONSTANT)
        value_print(tree->constant, out);
    else
        text_add(out, "the condition");
}
