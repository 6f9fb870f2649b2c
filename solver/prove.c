#include "solver/prove.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "solver/conflict.h"
#include "solver/lower.h"
#include "solver/propagate.h"
#include "solver/relax.h"
#include "solver/smt/polynomial.h"
#include "solver/smt/smt.h"

enum { QUICK_STEPS = 1000000 };

typedef struct prover {
    const constraint_system *system;
    const expr *claim;
    engine engine;
    double deadline;
    proof *result;
    arena memory;
    formula graph;
    uint64_t ranges; /* a bit for each variable that is a range */
    term_id target;  /* the claim */
    term_list parts; /* the conjuncts of all constraints */
    term_list facts; /* about the remainders in the claim */
    goal *goals;     /* the negated claim, those facts, and the parts added so far */
    size_t goal_count;
    smt *solvers[2]; /* by sort; opened on first use */
    value *slots;
    expr_evaluator values;
} prover;

static bool is_open(const prover *state)
{
    return state->result->holds == VERDICT_UNKNOWN;
}

/* Only the tree evaluator may refute a claim. */
static void confirm(prover *state, const witness *point)
{
    const constraint_system *system = state->system;
    for (uint32_t i = 0; i < system->variable_count; i++)
        state->slots[system->variables[i].slot] = witness_value(system, point, i);
    if (system_first_violated(system, &state->values))
        return;
    value outcome = evaluate(&state->values, state->claim);
    if (!value_is_true(outcome))
        *state->result =
            (proof){VERDICT_NO, *point, outcome.kind == VALUE_FAULT ? outcome : value_boolean(0)};
}

/* Looks natively for a configuration that makes the claim false at the point's sizes. With `all_sizes`, it
 * leaves out the constraints that name a size. */
static ktune_status search_natively(prover *state, bool all_sizes, witness *point, verdict *found)
{
    const constraint_system *system = state->system;
    constraint_system fixed;
    TRY(system_fix_ranges(system, point, &state->memory, &fixed));
    constraint *rules = ARENA_NEW(&state->memory, constraint, system->constraint_count + 1);
    const expr *negated = expr_unary(&state->memory, OP_NOT, state->claim);
    if (!rules || !negated)
        return KTUNE_NO_MEMORY;
    fixed.constraints = rules;
    fixed.constraint_count = 0;
    for (uint32_t i = 0; i < system->constraint_count; i++)
        if (!all_sizes ||
            !(formula_term(&state->graph, state->graph.constraints[i])->variables & state->ranges))
            rules[fixed.constraint_count++] = system->constraints[i];
    rules[fixed.constraint_count++] = (constraint){.name = "the claim", .condition = negated};
    *found = VERDICT_UNKNOWN;
    ktune_status status = solver_find(
        &fixed, &(solver_options){.engine = ENGINE_NATIVE, .max_steps = QUICK_STEPS}, found, point->at);
    if (!status && *found == VERDICT_YES)
        confirm(state, point);
    /* An error is for Z3 to find, as a counterexample. */
    return status == KTUNE_INVALID_INPUT ? KTUNE_OK : status;
}

static ktune_status try_natively(prover *state)
{
    const constraint_system *system = state->system;
    const term claim = *formula_term(&state->graph, state->target);
    witness point = {{0}, {0}};
    verdict found = VERDICT_UNKNOWN;
    for (int probe = 0; probe < (state->ranges ? 3 : 0) && is_open(state); probe++) {
        EACH_BIT (index, state->ranges) {
            const variable *size = &system->variables[index];
            int64_t typical = MINIMUM(MAXIMUM(system->slots[size->slot].integer, size->low), size->high);
            const int64_t probes[] = {typical, size->low, size->high};
            point.number[index] = probes[probe];
        }
        TRY(search_natively(state, false, &point, &found));
    }
    if (!is_open(state) || (claim.variables & state->ranges))
        return KTUNE_OK;
    TRY(search_natively(state, true, &point, &found));
    if (found == VERDICT_NO && !claim.range.may_divide_by_zero && !claim.range.may_err)
        state->result->holds = VERDICT_YES;
    return KTUNE_OK;
}

/* Whether the term multiplies or divides one size by another, which Z3 cannot always decide. */
static bool is_nonlinear(const prover *state, term_id id)
{
    const term *node = formula_term(&state->graph, id);
    if (!(node->variables & state->ranges))
        return false;
    uint64_t left = formula_term(&state->graph, node->operands[0])->variables & state->ranges,
             right = formula_term(&state->graph, node->operands[1])->variables & state->ranges;
    bool found = (node->op == OP_MULTIPLY && left && right) || (operation_divides(node->op) && right) ||
                 node->op == OP_POWER || node->op == OP_OPAQUE;
    for (uint32_t i = 0; i < node->count && !found; i++)
        found = is_nonlinear(state, node->operands[i]);
    return found;
}

/* Moves parts into the goals: those that `point` violates, or all if it is NULL. False if there are none. */
static bool add_parts(prover *state, const witness *point, bool nonlinear_too)
{
    size_t kept = 0, before = state->parts.count;
    for (size_t i = 0; i < before; i++) {
        term_id part = state->parts.items[i];
        if ((!point || !value_is_true(formula_evaluate(&state->graph, part, point))) &&
            (nonlinear_too || !is_nonlinear(state, part)))
            state->goals[state->goal_count++] = (goal){.term = part};
        else
            state->parts.items[kept++] = part;
    }
    state->parts.count = kept;
    return kept < before;
}

/* Z3 sees a constraint only after a candidate counterexample has violated it. Most never matter, and leaving
 * one out is sound for a proof. */
static ktune_status try_z3(prover *state, smt_sort sort, double share)
{
    double now = clock_seconds(), deadline = now + (state->deadline - now) * share;
    if (!state->solvers[sort])
        TRY(smt_open(&state->graph, sort, 0, &state->solvers[sort]));
    while (is_open(state)) {
        verdict found = VERDICT_UNKNOWN;
        witness point = {{0}, {0}};
        TRY(smt_solve(state->solvers[sort], state->goals, state->goal_count, deadline, &found, &point));
        if (found == VERDICT_NO)
            state->result->holds = VERDICT_YES;
        if (found != VERDICT_YES)
            break;
        confirm(state, &point);
        if (!is_open(state) || !(add_parts(state, &point, false) || add_parts(state, &point, true)))
            break;
        if (state->engine != ENGINE_Z3)
            TRY(search_natively(state, false, &point, &found));
    }
    return KTUNE_OK;
}

/* A solution here refutes nothing, but shows which constraint to add next. */
static ktune_status try_relaxed(prover *state, double share)
{
    double now = clock_seconds(), deadline = now + (state->deadline - now) * share;
    state->goals[0].term = relax_claim(&state->graph, state->target, state->ranges);
    if (state->goals[0].term == state->target)
        return KTUNE_OK;
    verdict found = VERDICT_UNKNOWN;
    smt *solver = NULL;
    ktune_status status = smt_open(&state->graph, SMT_INTEGERS, 0, &solver);
    for (bool more = true; !status && more;) {
        witness point = {{0}, {0}};
        status = smt_solve(solver, state->goals, state->goal_count, deadline, &found, &point);
        more = found == VERDICT_YES && (add_parts(state, &point, false) || add_parts(state, &point, true));
    }
    smt_close(solver);
    state->goals[0].term = state->target;
    if (found == VERDICT_NO)
        state->result->holds = VERDICT_YES;
    return status;
}

/* With no premise; then with the constraints that name only the claim's variables; then with all that name
 * one of them. */
static ktune_status try_polynomials(prover *state, double share)
{
    enum { ROUNDS = 3 };
    uint64_t named = formula_term(&state->graph, state->target)->variables;
    double seconds = (state->deadline - clock_seconds()) * share / ROUNDS;
    term_list all = {0}, premises = {0};
    ktune_status status = KTUNE_OK;
    bool proved = false;
    for (uint32_t i = 0; i < state->system->constraint_count && !status; i++)
        status = formula_conjuncts(&state->graph, state->graph.constraints[i], &all);
    for (int round = 0; round < ROUNDS && !status && !proved; round++) {
        size_t before = premises.count;
        for (size_t i = 0; round && i < all.count && !status; i++) {
            uint64_t own = formula_term(&state->graph, all.items[i])->variables;
            if ((own & named) && (round == 2) == ((own & ~named) != 0))
                status = ARRAY_PUSH(&premises, all.items[i]);
        }
        if (!status && (!round || premises.count > before))
            status =
                polynomial_prove(&state->graph, state->target, &premises, clock_seconds() + seconds, &proved);
    }
    state->result->holds = proved ? VERDICT_YES : state->result->holds;
    free(all.items);
    free(premises.items);
    return status;
}

static ktune_status decide(prover *state)
{
    formula *graph = &state->graph;
    bool empty = false;
    TRY(formula_open(graph, state->system));
    TRY(propagate_domains(graph, &empty));
    state->target = empty ? TERM_TRUE : formula_lower(graph, state->claim);
    TRY(formula_status(graph));
    if (state->target == TERM_TRUE) {
        state->result->holds = VERDICT_YES;
        return KTUNE_OK;
    }
    for (uint32_t i = 0; i < state->system->constraint_count; i++)
        TRY(formula_conjuncts(graph, graph->constraints[i], &state->parts));
    TRY(relax_list_remainders(graph, state->target, state->ranges, &state->facts));
    state->goals = ARENA_NEW(&state->memory, goal, state->parts.count + state->facts.count + 1);
    state->values.slots = state->slots = system_copy_slots(state->system, &state->memory);
    if (!state->goals || !state->slots)
        return KTUNE_NO_MEMORY;
    state->goals[state->goal_count++] = (goal){.term = state->target, .kind = GOAL_FAILS};
    for (size_t i = 0; i < state->facts.count; i++)
        state->goals[state->goal_count++] = (goal){.term = state->facts.items[i], .kind = GOAL_HOLDS_OR_ERRS};

    if (state->engine != ENGINE_Z3)
        TRY(try_natively(state));
    if (!is_open(state) || state->engine == ENGINE_NATIVE)
        return KTUNE_OK;
    smt_sort first = state->ranges ? SMT_INTEGERS : SMT_BIT_VECTORS;
    bool has_products = is_nonlinear(state, state->target);
    if (has_products)
        TRY(try_relaxed(state, 0.1));
    if (is_open(state) && has_products)
        TRY(try_polynomials(state, 0.3));
    if (is_open(state))
        TRY(try_z3(state, first, 0.1));
    if (is_open(state) && add_parts(state, NULL, true))
        TRY(try_z3(state, first, 0.2));
    if (is_open(state))
        TRY(try_z3(state, first == SMT_INTEGERS ? SMT_BIT_VECTORS : SMT_INTEGERS, 0.5));
    return is_open(state) ? try_z3(state, first, 1) : KTUNE_OK;
}

ktune_status prove_claim(const constraint_system *system, const expr *claim, const solver_options *options,
                         proof *result)
{
    *result = (proof){.holds = VERDICT_UNKNOWN};
    prover state = {.system = system,
                    .claim = claim,
                    .engine = options->engine,
                    .deadline = solver_deadline(&(solver_options){.seconds = options->seconds}),
                    .result = result,
                    .ranges = system_ranges(system)};
    ktune_status status = decide(&state);
    smt_close(state.solvers[SMT_BIT_VECTORS]);
    smt_close(state.solvers[SMT_INTEGERS]);
    evaluator_free(&state.values);
    free(state.parts.items);
    free(state.facts.items);
    formula_free(&state.graph);
    arena_free(&state.memory);
    return status;
}

ktune_status prove_never_binds(const constraint_system *system, uint32_t index, const solver_options *options,
                               verdict *answer)
{
    arena memory = {0};
    constraint_system others;
    proof result = {.holds = VERDICT_UNKNOWN};
    bool *keep = ARENA_NEW(&memory, bool, system->constraint_count);
    ktune_status status = KTUNE_NO_MEMORY;
    if (!keep)
        goto done;
    for (uint32_t i = 0; i < system->constraint_count; i++)
        keep[i] = i != index;
    if ((status = system_subset(system, keep, &memory, &others)))
        goto done;
    status = prove_claim(&others, system->constraints[index].condition, options, &result);
done:
    *answer = result.holds;
    arena_free(&memory);
    return status;
}
