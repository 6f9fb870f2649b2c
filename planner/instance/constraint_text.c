#include "planner/instance/constraint_text.h"

#include "kernels/template/template.h"

/* One side of a comparison, with its value if it is a property of the device. */
static void print_side(const constraint_system *system, const expr *side, text *out)
{
    expr_print(side, out);
    if (side->op == OP_VARIABLE && side->slot < SLOT_SETTINGS) {
        text_add(out, " (");
        value_print(system->slots[side->slot], out);
        text_add(out, ")");
    }
}

void constraint_print_condition(const constraint_system *system, const constraint *rule, text *out)
{
    const expr *condition = rule->condition;
    if (condition->text) {
        text_append(out, condition->text, condition->length);
    } else if (condition->op == OP_LESS_EQUAL) {
        print_side(system, condition->operands[0], out);
        text_add(out, " <= ");
        print_side(system, condition->operands[1], out);
    }
}
