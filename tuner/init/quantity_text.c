#include "tuner/init/quantity_text.h"

/* Python's precedence. A level of 0 is a function. */
static const struct {
    const char *spelling;
    int level;
} spellings[OP_IF] = {
    [OP_OR] = {"or", 2},
    [OP_AND] = {"and", 3},
    [OP_EQUAL] = {"==", 4},
    [OP_NOT_EQUAL] = {"!=", 4},
    [OP_LESS] = {"<", 4},
    [OP_LESS_EQUAL] = {"<=", 4},
    [OP_GREATER] = {">", 4},
    [OP_GREATER_EQUAL] = {">=", 4},
    [OP_BIT_OR] = {"|", 5},
    [OP_BIT_XOR] = {"^", 6},
    [OP_BIT_AND] = {"&", 7},
    [OP_SHIFT_LEFT] = {"<<", 8},
    [OP_SHIFT_RIGHT] = {">>", 8},
    [OP_DIVIDE] = {"/", 10},
    [OP_FLOOR_DIVIDE] = {"//", 10},
    [OP_MODULO] = {"%", 10},
    [OP_POWER] = {"pow", 0},
    [OP_MIN] = {"min", 0},
    [OP_MAX] = {"max", 0},
    [OP_CEIL_DIVIDE] = {"ceil_div", 0},
};

enum { LEVEL_IF = 1, LEVEL_SUM = 9, LEVEL_PRODUCT = 10, LEVEL_OPERAND = 11 };

static void print_sum(const quantity *sum, int least, text *out);

/* In brackets if its level is below `least`. */
static void print_atom(const atom *item, int least, text *out)
{
    if (item->symbol) {
        text_add(out, item->symbol->name);
        return;
    }
    int level = item->op == OP_IF ? LEVEL_IF : spellings[item->op].level;
    bool brackets = !level || level < least;
    text_format(out, "%s%s", level ? "" : spellings[item->op].spelling, brackets ? "(" : "");
    if (item->op == OP_IF) {
        print_sum(item->operands[1], level + 1, out);
        text_add(out, " if ");
        print_sum(item->operands[0], level + 1, out);
        text_add(out, " else ");
        print_sum(item->operands[2], level, out);
    } else {
        print_sum(item->operands[0], level + operation_is_comparison(item->op), out);
        if (level)
            text_format(out, " %s ", spellings[item->op].spelling);
        else
            text_add(out, ", ");
        print_sum(item->operands[1], level + (level > 0), out);
    }
    text_add(out, brackets ? ")" : "");
}

static void print_term(const monomial *item, bool is_first, text *out)
{
    long long size = item->factor < 0 ? -item->factor : item->factor;
    text_add(out, is_first ? (item->factor < 0 ? "-" : "") : item->factor < 0 ? " - " : " + ");
    if (size != 1 || !item->degree)
        text_format(out, item->degree ? "%lld * " : "%lld", size);
    for (size_t i = 0; i < item->degree; i++) {
        text_add(out, i ? " * " : "");
        print_atom(item->atoms[i], item->degree > 1 || item->factor != 1 ? LEVEL_OPERAND : LEVEL_PRODUCT,
                   out);
    }
}

static void print_sum(const quantity *sum, int least, text *out)
{
    if (quantity_as_atom(sum)) {
        print_atom(quantity_as_atom(sum), least, out);
        return;
    }
    int level = sum->count > 1 ? LEVEL_SUM : quantity_is_number(sum, NULL) ? LEVEL_OPERAND : LEVEL_PRODUCT;
    bool is_first = true;
    text_add(out, level < least ? "(" : "");
    for (int negative = 0; negative < 2; negative++) {
        EACH_TERM (at, sum) {
            if ((at->factor < 0) != negative)
                continue;
            print_term(at, is_first, out);
            is_first = false;
        }
    }
    text_format(out, "%s%s", is_first ? "0" : "", level < least ? ")" : "");
}

void quantity_print(const quantity *sum, text *out)
{
    print_sum(sum, 0, out);
}

const quantity *quantity_of_tree(algebra *store, const expr *tree)
{
    const quantity *operands[3] = {0};
    symbol *name = store->symbols;
    if (tree->op == OP_CONSTANT)
        return value_is_integer(tree->constant) ? quantity_number(store, tree->constant.integer) : NULL;
    for (uint32_t i = 0; tree->op == OP_VARIABLE && name && i < tree->slot; i++)
        name = name->next;
    if (tree->op == OP_VARIABLE)
        return quantity_symbol(store, name);
    for (uint32_t i = 0; i < MINIMUM(tree->count, 3); i++)
        operands[i] = quantity_of_tree(store, tree->operands[i]);
    if (tree->op == OP_NEGATE)
        return quantity_subtract(store, quantity_number(store, 0), operands[0]);
    if (tree->op == OP_NOT)
        return quantity_not(store, operands[0]);
    if (tree->op == OP_IF)
        return quantity_if(store, operands[0], operands[1], operands[2]);
    bool is_binary = tree->op >= OP_ADD && tree->op <= OP_OR && tree->op != OP_IN && tree->op != OP_INDEX;
    return is_binary ? quantity_apply(store, tree->op, operands[0], operands[1]) : NULL;
}
