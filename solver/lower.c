#include "solver/lower.h"

#include "solver/fraction.h"

/* What lower() returns for a tree whose value may be a list or a computed string. */
#define NO_TERM UINT32_MAX

static uint32_t variable_in_slot(const formula *graph, uint32_t slot)
{
    for (uint32_t i = 0; i < graph->system->variable_count; i++)
        if (graph->system->variables[i].slot == slot)
            return i;
    return ANY_VALUE;
}

static uint64_t variables_of(const formula *graph, const expr *tree)
{
    if (tree->op == OP_VARIABLE) {
        uint32_t index = variable_in_slot(graph, tree->slot);
        return index == ANY_VALUE ? 0 : formula_term(graph, graph->domains[index].term)->variables;
    }
    uint64_t found = 0;
    for (uint32_t i = 0; i < tree->count; i++)
        found |= variables_of(graph, tree->operands[i]);
    return found;
}

/* Hands a whole tree to the evaluator: now if it is constant, else at every use. */
static term_id lower_whole(formula *graph, const expr *tree, bool root)
{
    uint64_t variables = variables_of(graph, tree);
    if (!variables) {
        value outcome = evaluate(&graph->trees, tree);
        graph->may_be_costly |= value_is_over_limit(outcome);
        if (outcome.kind != VALUE_LIST || outcome.list->items)
            return formula_constant(graph, value_keep(&graph->memory, outcome));
        outcome.list =
            arena_copy(&graph->memory, outcome.list, sizeof *outcome.list); /* a range is not expanded */
        return formula_constant(graph, outcome.list ? outcome : value_fault(FAULT_MEMORY));
    }
    operation op = tree->op;
    bool composite = op == OP_ADD || op == OP_MULTIPLY || op == OP_MIN || op == OP_MAX || op == OP_MIN_OF ||
                     op == OP_MAX_OF || (op >= OP_INDEX && op <= OP_TO_LIST);
    if (composite && !root)
        return NO_TERM;
    graph->may_be_costly = true;
    term fresh = {.op = OP_OPAQUE, .tree = tree, .variables = variables, .range = bounds_unknown()};
    fresh.range.numeric = true;
    return formula_add(graph, fresh);
}

static term_id lower(formula *graph, const expr *tree, bool root)
{
    if (tree->op == OP_CONSTANT)
        return formula_constant(graph, tree->constant);
    if (tree->op == OP_VARIABLE) {
        uint32_t index = variable_in_slot(graph, tree->slot);
        return index == ANY_VALUE ? formula_constant(graph, graph->slots[tree->slot])
                                  : graph->domains[index].term;
    }
    if (tree->op > OP_IF)
        return lower_whole(graph, tree, root);
    term_id operands[3] = {TERM_FALSE, TERM_FALSE, TERM_FALSE};
    for (uint32_t i = 0; i < tree->count; i++) {
        operands[i] = lower(graph, tree->operands[i], false);
        bool joins = tree->op == OP_ADD || tree->op == OP_MULTIPLY;
        if (operands[i] == NO_TERM || (joins && !formula_term(graph, operands[i])->range.numeric))
            return lower_whole(graph, tree, root);
    }
    term_id in_integers = TERM_FALSE;
    return fraction_rewrite(graph, tree->op, operands[0], operands[1], &in_integers)
               ? in_integers
               : formula_make(graph, tree->op, operands[0], operands[1], operands[2]);
}

term_id formula_lower(formula *graph, const expr *tree)
{
    return lower(graph, tree, true);
}

static term_id variable_term(formula *graph, uint32_t index)
{
    const variable *entry = &graph->system->variables[index];
    const domain *left = &graph->domains[index];
    if (entry->values ? left->count == 1 : entry->low == entry->high) {
        graph->slots[entry->slot] =
            entry->values ? entry->values[left->indices[0]] : value_integer(entry->low);
        return formula_constant(graph, graph->slots[entry->slot]);
    }
    term fresh = {.op = OP_VARIABLE, .variable = index, .variables = 1ULL << index};
    fresh.range =
        bounds_union(bounds_of_value(value_integer(entry->low)), bounds_of_value(value_integer(entry->high)));
    for (uint32_t i = 0; entry->values && i < left->count; i++) {
        bounds one = bounds_of_value(entry->values[left->indices[i]]);
        fresh.range = i ? bounds_union(fresh.range, one) : one;
    }
    return formula_add(graph, fresh);
}

/* A constraint could use up the step limit for every value, so look for such a constraint early. */
static ktune_status reject_costly(formula *graph)
{
    if (!graph->may_be_costly || graph->probed)
        return KTUNE_OK;
    graph->probed = true;
    return system_probe_limit(graph->system);
}

ktune_status formula_rebuild(formula *graph)
{
    graph->terms.count = 0;
    keyset_free(&graph->shared);
    formula_constant(graph, value_boolean(false));
    formula_constant(graph, value_boolean(true));
    TRY(formula_status(graph));
    for (uint32_t i = 0; i < graph->system->variable_count; i++)
        graph->domains[i].term = variable_term(graph, i);
    for (uint32_t i = 0; i < graph->system->constraint_count; i++) {
        graph->constraints[i] = formula_lower(graph, graph->system->constraints[i].condition);
        TRY(reject_costly(graph));
    }
    return formula_status(graph);
}

ktune_status formula_open(formula *graph, const constraint_system *system)
{
    *graph = (formula){.system = system, .shared.width = FORMULA_KEY_WORDS};
    graph->slots = system_copy_slots(system, &graph->memory);
    graph->trees.slots = graph->slots;
    graph->constraints = ARENA_NEW(&graph->memory, term_id, system->constraint_count);
    if (!graph->slots || !graph->constraints)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < system->variable_count; i++) {
        domain *left = &graph->domains[i];
        left->count = system->variables[i].count;
        if (!(left->indices = ARENA_NEW(&graph->memory, uint32_t, left->count)))
            return KTUNE_NO_MEMORY;
        for (uint32_t k = 0; k < left->count; k++)
            left->indices[k] = k;
    }
    return formula_rebuild(graph);
}
