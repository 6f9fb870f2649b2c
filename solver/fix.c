#include "solver/fix.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"

enum { QUICK_STEPS = 2000000, MAX_HALVINGS = 200, MAX_CONJUNCTS = 16 };

typedef struct fix_search {
    const constraint_system *system;
    solver_options options;
    double deadline;
    arena *memory;
    value *slots;
    expr_evaluator values;
    constraint_system relaxed; /* the constraints that stay, and a last one that each search replaces */
    constraint *rules;
} fix_search;

static bool depends_on_variables(const constraint_system *system, const expr *tree)
{
    for (uint32_t i = 0; i < system->variable_count; i++)
        if (expr_find_variable(tree, system->variables[i].slot, 1))
            return true;
    return false;
}

static bool is_upper_limit(operation op)
{
    return op == OP_LESS || op == OP_LESS_EQUAL;
}

/* Reads `tree` as `side op limit`, if it is an inequality with a fixed number on one side. */
static bool read_limit(fix_search *state, const expr *tree, fix *change)
{
    static const operation mirrored[] = {OP_GREATER, OP_GREATER_EQUAL, OP_LESS, OP_LESS_EQUAL};
    if (tree->op < OP_LESS || tree->op > OP_GREATER_EQUAL)
        return false;
    bool flip = depends_on_variables(state->system, tree->operands[1]);
    if (flip && depends_on_variables(state->system, tree->operands[0]))
        return false;
    change->side = tree->operands[flip];
    change->op = flip ? mirrored[tree->op - OP_LESS] : tree->op;
    change->limit = evaluate(&state->values, tree->operands[!flip]);
    return value_is_number(change->limit);
}

/* Solves the relaxed system with `condition` as its last constraint, and leaves a solution in the slots. */
static ktune_status try_with(fix_search *state, const expr *condition, verdict *answer)
{
    uint32_t config[SYSTEM_MAX_VARIABLES];
    if (!(state->rules[state->relaxed.constraint_count - 1].condition = condition))
        return KTUNE_NO_MEMORY;
    state->options.seconds = state->deadline - clock_seconds();
    *answer = VERDICT_UNKNOWN;
    if (state->options.seconds <= 0)
        return KTUNE_OK;
    ktune_status status = solver_find(&state->relaxed, &state->options, answer, config);
    if (!status && *answer == VERDICT_YES)
        system_assign(state->system, config, state->slots);
    /* The omitted constraint may be what prevents an error in another. */
    return status == KTUNE_INVALID_INPUT ? KTUNE_OK : status;
}

static ktune_status try_bound(fix_search *state, fix *change, operation op, value bound, verdict *answer)
{
    const expr *test = expr_binary(state->memory, op, change->side, expr_constant(state->memory, bound));
    TRY(try_with(state, test, answer));
    if (*answer == VERDICT_YES)
        change->needed = evaluate(&state->values, change->side);
    return KTUNE_OK;
}

static value halfway(value a, value b)
{
    if (value_is_integer(a) && value_is_integer(b))
        return value_integer(a.integer / 2 + b.integer / 2);
    return value_real(value_as_real(a) / 2 + value_as_real(b) / 2);
}

/* Bisects towards the limit. Each round first asks for any improvement, so that it ends on reals too. */
static ktune_status bisect_to_limit(fix_search *state, fix *change, verdict *found)
{
    operation nearer = is_upper_limit(change->op) ? OP_LESS : OP_GREATER;
    value out_of_reach = change->limit;
    TRY(try_bound(state, change, nearer, value_real(nearer == OP_LESS ? INFINITY : -INFINITY), found));
    verdict answer = *found;
    for (int round = 0; round < MAX_HALVINGS && *found == VERDICT_YES && answer != VERDICT_UNKNOWN; round++) {
        TRY(try_bound(state, change, nearer, change->needed, &answer));
        change->proved = answer == VERDICT_NO;
        if (answer != VERDICT_YES)
            break;
        value middle = halfway(out_of_reach, change->needed);
        TRY(try_bound(state, change, nearer, middle, &answer));
        out_of_reach = answer == VERDICT_NO ? middle : out_of_reach;
    }
    return KTUNE_OK;
}

static uint32_t split_conjuncts(const expr *tree, const expr **parts)
{
    uint32_t count = 1;
    parts[0] = tree;
    for (uint32_t i = 0; i < count && count < MAX_CONJUNCTS;) {
        if (parts[i]->op == OP_AND) {
            parts[count++] = parts[i]->operands[1];
            parts[i] = parts[i]->operands[0];
        } else {
            i++;
        }
    }
    return count;
}

/* Fills the relaxed system with the conflict's other members, or all other constraints if `among` is NULL. */
static void start_relaxed(fix_search *state, const conflict *among, uint32_t left_out)
{
    const constraint_system *system = state->system;
    uint32_t count = 0;
    for (uint32_t i = 0; i < (among ? among->count : system->constraint_count); i++) {
        uint32_t index = among ? among->members[i] : i;
        if (index != left_out)
            state->rules[count++] = system->constraints[index];
    }
    state->rules[count] = system->constraints[left_out];
    state->relaxed.constraint_count = count + 1;
}

/* Finds the first limit in the constraint that can be relaxed enough, keeping the rest as it is. */
static ktune_status relax_limit(fix_search *state, const conflict *among, fix *change)
{
    const constraint *rule = &state->system->constraints[change->constraint];
    const expr *parts[MAX_CONJUNCTS];
    uint32_t count = split_conjuncts(rule->condition, parts);
    for (uint32_t moved = 0; moved < count; moved++) {
        fix candidate = *change;
        if (!read_limit(state, parts[moved], &candidate))
            continue;
        start_relaxed(state, among, change->constraint);
        for (uint32_t i = 0; i < count; i++) {
            if (i != moved) {
                state->rules[state->relaxed.constraint_count - 1].condition = parts[i];
                state->rules[state->relaxed.constraint_count++] = *rule;
            }
        }
        verdict found = VERDICT_UNKNOWN;
        TRY(bisect_to_limit(state, &candidate, &found));
        if (found == VERDICT_YES) {
            *change = candidate;
            break;
        }
    }
    return KTUNE_OK;
}

static double size_of(const fix *change)
{
    if (!change->side)
        return INFINITY;
    double limit = value_as_real(change->limit), needed = value_as_real(change->needed);
    return fabs(needed - limit) / fmax(fmin(fabs(needed), fabs(limit)), 1e-9);
}

static int by_preference(const void *left, const void *right)
{
    const fix *a = left, *b = right;
    int order = THREE_WAY(a->suffices != VERDICT_YES, b->suffices != VERDICT_YES);
    order = order ? order : THREE_WAY(size_of(a), size_of(b));
    return order ? order : THREE_WAY(a->constraint, b->constraint);
}

static ktune_status find_fixes(fix_search *state, const conflict *reason, fix *fixes)
{
    const expr *anything = expr_constant(state->memory, value_boolean(true));
    for (uint32_t i = 0; i < reason->count; i++) {
        fixes[i] = (fix){.constraint = reason->members[i]};
        start_relaxed(state, NULL, fixes[i].constraint);
        TRY(try_with(state, anything, &fixes[i].suffices));
        TRY(relax_limit(state, fixes[i].suffices == VERDICT_YES ? NULL : reason, &fixes[i]));
    }
    array_sort(fixes, reason->count, sizeof *fixes, by_preference);
    return KTUNE_OK;
}

ktune_status fix_diagnose(const constraint_system *system, const solver_options *options, arena *memory,
                          diagnosis *result)
{
    *result = (diagnosis){.satisfiable = VERDICT_UNKNOWN};
    TRY(solver_find(system, options, &result->satisfiable, result->example));
    if (result->satisfiable != VERDICT_NO)
        return KTUNE_OK;
    TRY(conflict_find(system, options, memory, &result->reason));

    fix_search state = {.system = system,
                        .options = *options,
                        .deadline = solver_deadline(options),
                        .memory = memory,
                        .slots = system_copy_slots(system, memory),
                        .relaxed = *system,
                        .rules = ARENA_NEW(memory, constraint, system->constraint_count + MAX_CONJUNCTS)};
    result->fixes = ARENA_NEW(memory, fix, result->reason.count);
    if (!state.slots || !state.rules || !result->fixes)
        return KTUNE_NO_MEMORY;
    state.options.max_steps = QUICK_STEPS;
    state.values.slots = state.slots;
    state.relaxed.constraints = state.rules;
    ktune_status status = find_fixes(&state, &result->reason, result->fixes);
    evaluator_free(&state.values);
    return status;
}

static void print_number(value item, text *out)
{
    if (item.kind == VALUE_INTEGER && fabs(value_as_real(item)) < 0x1p53)
        text_add(out, number_grouped(value_as_real(item)).text);
    else
        value_print(item, out);
}

void fix_print(const constraint_system *system, const fix *change, text *out)
{
    static const char *const limits[] = {"it must be below", "the limit is", "it must be above",
                                         "the minimum is"};
    const constraint *rule = &system->constraints[change->constraint];
    text_add(out, rule->name);
    if (change->side) {
        text_add(out, is_upper_limit(change->op) ? " needs " : " reaches only ");
        print_number(change->needed, out);
        text_add(out, " for ");
        expr_print(change->side, out);
        text_format(out, "%s; %s ", change->proved ? "" : " (the best found in time)",
                    limits[change->op - OP_LESS]);
        print_number(change->limit, out);
    } else if (rule->from_device && !rule->place && rule->condition->text) {
        text_format(out, " requires that %.*s", (int)rule->condition->length, rule->condition->text);
    } else {
        text_add(out, " would have to be dropped or rewritten");
    }
    if (change->suffices != VERDICT_YES)
        text_add(out, change->suffices == VERDICT_NO ? " (a further conflict remains)"
                                                     : " (a further conflict may remain)");
}

static void print_operand(const expr *tree, value item, text *out)
{
    if (tree->name || expr_find_variable(tree, 0, UINT32_MAX)) {
        expr_print(tree, out);
        text_add(out, " = ");
    }
    print_number(item, out);
}

/* As in the device's rules, which compare it with 0. */
static bool is_unwritten_remainder(const expr *tree)
{
    return tree->op == OP_MODULO && !tree->text && !tree->name;
}

/* Prints why a tree is not true, in terms of the smallest subexpressions that cause it. */
static void print_cause(expr_evaluator *values, const expr *tree, text *out)
{
    static const char *const spellings[] = {"==", "!=", "<", "<=", ">", ">=", "in"};
    value outcome = evaluate(values, tree);
    if (outcome.kind == VALUE_FAULT) {
        text_format(out, "%s in ", fault_text(outcome));
        expr_print(values->fault_site ? values->fault_site : tree, out);
    } else if (tree->op == OP_OR) {
        print_cause(values, tree->operands[0], out);
        text_add(out, ", and ");
        print_cause(values, tree->operands[1], out);
    } else if (tree->op == OP_AND || tree->op == OP_IF) {
        bool first = value_is_true(evaluate(values, tree->operands[0]));
        const expr *if_false = tree->operands[tree->op == OP_IF ? 2 : 0];
        print_cause(values, first ? tree->operands[1] : if_false, out);
    } else if (tree->op == OP_EQUAL && is_unwritten_remainder(tree->operands[0])) {
        const expr *const *parts = tree->operands[0]->operands;
        expr_print(parts[0], out);
        text_add(out, " is ");
        print_number(evaluate(values, parts[0]), out);
        text_add(out, ", which is no multiple of ");
        print_number(evaluate(values, parts[1]), out);
    } else if (operation_is_comparison(tree->op) || tree->op == OP_IN) {
        expr_print(tree->operands[0], out);
        text_add(out, " is ");
        print_number(evaluate(values, tree->operands[0]), out);
        text_format(out, ", which is not %s ", spellings[tree->op - OP_EQUAL]);
        print_operand(tree->operands[1], evaluate(values, tree->operands[1]), out);
    } else {
        const expr *shown = tree->op == OP_NOT ? tree->operands[0] : tree;
        expr_print(shown, out);
        text_add(out, " is ");
        print_number(evaluate(values, shown), out);
    }
}

ktune_status fix_violations(const constraint_system *system, const uint32_t *config, arena *memory,
                            violation **found, uint32_t *count)
{
    value *slots = system_copy_slots(system, memory);
    *count = 0;
    if (!slots || !(*found = ARENA_NEW(memory, violation, system->constraint_count)))
        return KTUNE_NO_MEMORY;
    system_assign(system, config, slots);
    expr_evaluator values = {.slots = slots};
    ktune_status status = KTUNE_OK;
    for (uint32_t i = 0; i < system->constraint_count && !status; i++) {
        if (value_is_true(evaluate(&values, system->constraints[i].condition)))
            continue;
        text detail = {0};
        print_cause(&values, system->constraints[i].condition, &detail);
        (*found)[*count] = (violation){i, text_keep(&detail, memory)};
        status = (*found)[(*count)++].detail ? KTUNE_OK : KTUNE_NO_MEMORY;
    }
    evaluator_free(&values);
    return status;
}
