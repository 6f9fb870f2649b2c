/* Z3 proposes sizes at which none of the configurations found so far is valid, and a search at those sizes
 * either finds one more configuration or shows that there is none. */
#include "solver/gap.h"

#include <stdlib.h>

#include "base/clock.h"
#include "solver/lower.h"
#include "solver/smt/smt.h"

enum { MAX_CONFIGURATIONS = 256, QUICK_STEPS = 2000000 };

typedef struct gap_search {
    const constraint_system *system;
    solver_options options;
    double deadline;
    arena *memory;
    uint32_t first_range;
    constraint_system sizes; /* the ranges alone, under no constraint */
    formula graph;
    smt *solver;
    /* That the constraints on sizes alone hold; then, for each configuration, that it is invalid. */
    goal goals[MAX_CONFIGURATIONS + 1];
    size_t goal_count;
} gap_search;

/* The tree with a configuration's values in place of the listed variables. */
static const expr *substitute(gap_search *state, const expr *tree, const uint32_t *config)
{
    for (uint32_t i = 0; tree->op == OP_VARIABLE && i < state->first_range; i++)
        if (state->system->variables[i].slot == tree->slot)
            return expr_constant(&state->graph.memory, state->system->variables[i].values[config[i]]);
    if (!tree->count)
        return tree;
    const expr **operands = ARENA_NEW(&state->graph.memory, const expr *, tree->count);
    for (uint32_t i = 0; operands && i < tree->count; i++)
        operands[i] = substitute(state, tree->operands[i], config);
    expr *copy = operands ? expr_make(&state->graph.memory, tree->op, tree->count, operands) : NULL;
    if (copy)
        copy->slot = tree->slot;
    return copy;
}

/* The sizes at which a configuration is valid; with none, those that the constraints on sizes allow. */
static ktune_status add_goal(gap_search *state, const uint32_t *config)
{
    const constraint_system *system = state->system;
    term_id all = TERM_TRUE;
    for (uint32_t i = 0; i < system->constraint_count; i++) {
        const expr *tree = system->constraints[i].condition;
        bool listed = false;
        for (uint32_t k = 0; k < state->first_range && !listed; k++)
            listed = expr_find_variable(tree, system->variables[k].slot, 1) != NULL;
        if (listed != (config != NULL))
            continue;
        if (config && !(tree = substitute(state, tree, config)))
            return KTUNE_NO_MEMORY;
        term_id part = formula_lower(&state->graph, tree);
        if (part != TERM_TRUE)
            all = formula_binary(&state->graph, OP_AND, all, part);
    }
    state->goals[state->goal_count++] = (goal){.term = all, .kind = config ? GOAL_FAILS : GOAL_HOLDS};
    return formula_status(&state->graph);
}

/* `served` is VERDICT_NO where the sizes are a gap, which then is in `result`. */
static ktune_status examine(gap_search *state, gap *result, verdict *served)
{
    constraint_system fixed;
    uint32_t config[SYSTEM_MAX_VARIABLES];
    TRY(system_fix_ranges(state->system, &result->sizes, state->memory, &fixed));
    state->options.seconds = MAXIMUM(state->deadline - clock_seconds(), 1e-3);
    *served = VERDICT_UNKNOWN;
    ktune_status status = solver_find(&fixed, &state->options, served, config);
    /* An overflow at these sizes leaves the question open. */
    if (status || *served == VERDICT_UNKNOWN)
        return status == KTUNE_INVALID_INPUT ? KTUNE_OK : status;
    if (*served == VERDICT_YES)
        return add_goal(state, config);
    result->exists = VERDICT_YES;
    return conflict_find(&fixed, &state->options, state->memory, &result->reason);
}

/* Examines sizes that meet the first `count` goals. `proposed` is VERDICT_NO if there are none. */
static ktune_status propose(gap_search *state, size_t count, double deadline, gap *result, verdict *proposed,
                            verdict *served)
{
    witness point;
    TRY(smt_solve(state->solver, state->goals, count, deadline, proposed, &point));
    if (*proposed != VERDICT_YES)
        return KTUNE_OK;
    for (uint32_t i = 0; i < state->sizes.variable_count; i++)
        result->sizes.number[state->first_range + i] = point.number[i];
    return examine(state, result, served);
}

static ktune_status search(gap_search *state, gap *result)
{
    TRY(formula_open(&state->graph, &state->sizes));
    TRY(smt_open(&state->graph, SMT_INTEGERS, 0, &state->solver));
    TRY(add_goal(state, NULL));
    verdict within = VERDICT_YES, beyond = VERDICT_UNKNOWN, served = VERDICT_YES;
    double halfway = (clock_seconds() + state->deadline) / 2;
    while (within == VERDICT_YES && served == VERDICT_YES && state->goal_count < MAX_CONFIGURATIONS)
        TRY(propose(state, state->goal_count, halfway, result, &within, &served));
    if (result->exists == VERDICT_YES)
        return KTUNE_OK;
    state->goals[0].kind = GOAL_FAILS;
    TRY(propose(state, 1, state->deadline, result, &beyond, &served));
    if (within == VERDICT_NO && beyond == VERDICT_NO)
        result->exists = VERDICT_NO;
    return KTUNE_OK;
}

ktune_status gap_find(const constraint_system *system, const solver_options *options, arena *memory,
                      gap *result)
{
    *result = (gap){.exists = VERDICT_UNKNOWN};
    uint32_t ranges = (uint32_t)__builtin_popcountll(system_ranges(system));
    gap_search state = {
        .system = system,
        .options = {.engine = options->engine, .max_steps = QUICK_STEPS, .seconds = options->seconds},
        .memory = memory,
        .first_range = system->variable_count - ranges};
    state.deadline = solver_deadline(&state.options);
    state.sizes = (constraint_system){.variables = system->variables + state.first_range,
                                      .variable_count = ranges,
                                      .slots = system->slots,
                                      .slot_count = system->slot_count};
    ktune_status status = search(&state, result);
    smt_close(state.solver);
    formula_free(&state.graph);
    return status;
}
