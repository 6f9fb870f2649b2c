#include "solver/smt/smt.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "solver/smt/encode.h"
#include "solver/smt/limits.h"

enum { MAX_CORRECTIONS_WITHOUT_DEADLINE = 2000 };

struct smt {
    encoder terms;
    keyset goals;           /* term and kind */
    ARRAY(Z3_ast) literals; /* by goal: assuming the literal enforces the goal */
    ARRAY(Z3_ast) assumptions;
    Z3_ast exclusions;
    bool use_exclusions;
    bool was_interrupted;
};

/* A Z3 solver of either kind may lose assertions if it is interrupted while it processes them. Its models
 * would then violate the goals, and every later answer would be unknown. */
static void reassert_all(const smt *solver)
{
    Z3_context z3 = solver->terms.on.z3;
    Z3_ast_vector assertions = Z3_solver_get_assertions(z3, solver->terms.solver);
    if (!assertions)
        return;
    Z3_ast_vector_inc_ref(z3, assertions);
    Z3_solver_reset(z3, solver->terms.solver);
    for (unsigned i = 0; i < Z3_ast_vector_size(z3, assertions); i++)
        Z3_solver_assert(z3, solver->terms.solver, Z3_ast_vector_get(z3, assertions, i));
    Z3_ast_vector_dec_ref(z3, assertions);
}

static Z3_lbool check_until(const smt *solver, double deadline)
{
    return z3_check_until(solver->terms.on.z3, solver->terms.solver, solver->assumptions.items,
                          solver->assumptions.count, deadline);
}

static Z3_ast fresh_literal(Z3_context z3)
{
    return Z3_mk_fresh_const(z3, "goal", Z3_mk_bool_sort(z3));
}

ktune_status smt_open(formula *graph, smt_sort sort, unsigned effort, smt **result)
{
    smt *solver = *result = calloc(1, sizeof *solver);
    Z3_context z3 = solver ? Z3_mk_context(NULL) : NULL;
    if (!z3)
        return FAIL_MEMORY();
    Z3_set_error_handler(z3, NULL); /* the default one exits */
    Z3_solver engine = sort == SMT_BIT_VECTORS ? Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_BV"))
                                               : Z3_mk_simple_solver(z3);
    z3_adopt_solver(z3, engine, effort);
    solver->terms = (encoder){.on = {z3, sort == SMT_BIT_VECTORS}, .solver = engine, .graph = graph};
    solver->goals.width = 2;
    solver->exclusions = fresh_literal(z3);
    return encode_start(&solver->terms);
}

void smt_close(smt *solver)
{
    if (!solver)
        return;
    if (solver->terms.solver) {
        Z3_solver_dec_ref(solver->terms.on.z3, solver->terms.solver);
        Z3_del_context(solver->terms.on.z3);
    }
    encode_free(&solver->terms);
    keyset_free(&solver->goals);
    free(solver->literals.items);
    free(solver->assumptions.items);
    free(solver);
}

static ktune_status assume_goal(smt *solver, const goal *wanted)
{
    Z3_context z3 = solver->terms.on.z3;
    const uint32_t key[] = {wanted->term, wanted->kind};
    uint32_t number = keyset_find(&solver->goals, key);
    if (number == KEYSET_ABSENT) {
        encoded node;
        TRY(encode_term(&solver->terms, wanted->term, &node));
        Z3_ast holds = Z3_mk_and(
            z3, 3, (Z3_ast[]){node.truth, Z3_mk_not(z3, node.divides_by_zero), Z3_mk_not(z3, node.errs)});
        const Z3_ast meanings[] = {holds, Z3_mk_not(z3, holds), node.errs,
                                   Z3_mk_or(z3, 2, (Z3_ast[]){holds, node.errs})};
        Z3_ast literal = fresh_literal(z3);
        Z3_solver_assert(z3, solver->terms.solver, Z3_mk_implies(z3, literal, meanings[wanted->kind]));
        solver->literals.count = solver->goals.count;
        TRY(ARRAY_PUSH(&solver->literals, literal));
        TRY(keyset_add(&solver->goals, key, &number));
    }
    return ARRAY_PUSH(&solver->assumptions, solver->literals.items[number]);
}

static bool goals_are_met(const smt *solver, const goal *goals, size_t count, const witness *point)
{
    for (size_t i = 0; i < count; i++) {
        value outcome = formula_evaluate(solver->terms.graph, goals[i].term, point);
        bool holds = value_is_true(outcome), errs = value_is_error(outcome);
        const bool met[] = {holds, !holds, errs, holds || errs};
        if (!met[goals[i].kind])
            return false;
    }
    return true;
}

static void mark_core(const smt *solver, goal *goals, size_t count)
{
    Z3_context z3 = solver->terms.on.z3;
    Z3_ast_vector core = Z3_solver_get_unsat_core(z3, solver->terms.solver);
    Z3_ast_vector_inc_ref(z3, core);
    for (size_t i = 0; i < count; i++) {
        goals[i].in_core = false;
        for (unsigned k = 0; k < Z3_ast_vector_size(z3, core); k++)
            goals[i].in_core =
                goals[i].in_core || Z3_ast_vector_get(z3, core, k) == solver->assumptions.items[i];
    }
    Z3_ast_vector_dec_ref(z3, core);
}

static ktune_status read_model(const smt *solver, witness *point)
{
    Z3_context z3 = solver->terms.on.z3;
    Z3_model model = Z3_solver_get_model(z3, solver->terms.solver);
    if (!model)
        return FAIL(KTUNE_UNDECIDED, "Z3 gave no model");
    Z3_model_inc_ref(z3, model);
    ktune_status status = encode_read(&solver->terms, model, point);
    Z3_model_dec_ref(z3, model);
    return status;
}

ktune_status smt_solve(smt *solver, goal *goals, size_t count, double deadline, verdict *answer,
                       witness *point)
{
    *answer = VERDICT_UNKNOWN;
    solver->assumptions.count = 0;
    if (solver->was_interrupted)
        reassert_all(solver);
    solver->was_interrupted = false;
    for (size_t i = 0; i < count; i++) {
        if (clock_seconds() >= deadline)
            return KTUNE_OK;
        TRY(assume_goal(solver, &goals[i]));
    }
    if (solver->use_exclusions)
        TRY(ARRAY_PUSH(&solver->assumptions, solver->exclusions));
    for (int round = 0; !isinf(deadline) || round < MAX_CORRECTIONS_WITHOUT_DEADLINE; round++) {
        Z3_lbool outcome = check_until(solver, deadline);
        solver->was_interrupted = clock_seconds() >= deadline;
        if (outcome == Z3_L_FALSE) {
            *answer = VERDICT_NO;
            mark_core(solver, goals, count);
        }
        if (outcome != Z3_L_TRUE || read_model(solver, point) != KTUNE_OK)
            break;
        if (goals_are_met(solver, goals, count, point))
            *answer = VERDICT_YES;
        if (*answer == VERDICT_YES || !encode_correct(&solver->terms, point))
            break;
    }
    return KTUNE_OK;
}

ktune_status smt_exclude(smt *solver, const uint32_t *config)
{
    formula *graph = solver->terms.graph;
    Z3_context z3 = solver->terms.on.z3;
    Z3_ast differences[SYSTEM_MAX_VARIABLES + 1] = {Z3_mk_not(z3, solver->exclusions)};
    witness point;
    for (uint32_t i = 0; i < graph->system->variable_count; i++) {
        encoded same;
        point.at[i] = config[i];
        TRY(encode_term(&solver->terms, formula_is(graph, i, &point), &same));
        differences[i + 1] = Z3_mk_not(z3, same.truth);
    }
    Z3_solver_assert(z3, solver->terms.solver, Z3_mk_or(z3, graph->system->variable_count + 1, differences));
    return KTUNE_OK;
}

void smt_use_exclusions(smt *solver, bool use)
{
    solver->use_exclusions = use;
}

ktune_status smt_minimise(smt *solver, goal *goals, size_t count, term_id cost, double deadline,
                          verdict *answer, witness *point, bool *proved)
{
    formula *graph = solver->terms.graph;
    bounds range = formula_term(graph, cost)->range;
    int64_t low = range.low, limit = range.high; /* nothing is below `low`; the next try allows `limit` */
    *answer = VERDICT_UNKNOWN;
    *proved = false;
    for (int64_t best = limit; range.integer && !*proved;) {
        verdict found = VERDICT_UNKNOWN;
        witness candidate;
        goals[count] = (goal){.term = formula_binary(graph, OP_LESS_EQUAL, cost,
                                                     formula_constant(graph, value_integer(limit)))};
        TRY(smt_solve(solver, goals, count + 1, deadline, &found, &candidate));
        if (found == VERDICT_YES) {
            *point = candidate;
            best = formula_evaluate(graph, cost, point).integer;
        } else if (found == VERDICT_NO && *answer == VERDICT_YES) {
            low = limit + 1;
        } else {
            *answer = *answer == VERDICT_YES ? VERDICT_YES : found;
            break;
        }
        *answer = VERDICT_YES;
        *proved = low >= best;
        limit = low + (int64_t)(((uint64_t)best - (uint64_t)low) / 2);
    }
    return KTUNE_OK;
}
