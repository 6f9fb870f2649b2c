#include "tests/unit/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "solver/audit.h"
#include "solver/lower.h"
#include "solver/relax.h"
#include "solver/smt/polynomial.h"
#include "solver/smt/smt.h"

#define TILES "'problem': {'m': 64, 'n': 64}, 'parameters': {'T': [8, 16, 24], 'U': [1, 2, 4]}, "
/* Z3 decides this neither with integers nor with bit-vectors. */
#define CUBES                                                                                                \
    "'problem': {'x': {'default': 3, 'max': 1000000}, 'y': {'default': 4, 'max': 1000000},"                  \
    "'z': {'default': 5, 'max': 1000000}}, 'parameters': {}, 'claims': {'c': 'x*x*x + y*y*y != z*z*z'}"

static constraint_system over_sizes(fixture *opened)
{
    constraint_system ranged;
    assert_ok(
        template_over_sizes(opened->kernel->template, &opened->instance.hard, 0, &opened->memory, &ranged));
    return ranged;
}

static proof prove(fixture *opened, size_t claim, solver_options options)
{
    constraint_system ranged = over_sizes(opened);
    proof result;
    assert_ok(prove_claim(&ranged, opened->kernel->template->claims.items[claim].tree, &options, &result));
    return result;
}

static proof prove_first(const char *keys)
{
    fixture *opened = fixture_open(keys);
    proof result = prove(opened, 0, (solver_options){0});
    fixture_close(opened);
    return result;
}

TEST(claims_are_proved_or_refuted_for_every_size)
{
    fixture *opened = fixture_open_data("claims.json");
    for (engine kind = ENGINE_AUTO; kind <= ENGINE_Z3; kind += 2) {
        solver_options options = {.engine = kind};
        assert_int_equal(prove(opened, 0, options).holds, VERDICT_YES);
        proof down = prove(opened, 1, options), index = prove(opened, 2, options);
        assert_int_equal(down.holds, VERDICT_NO);
        assert_true(down.counterexample.number[2] %
                    (64 << (down.counterexample.at[0] + down.counterexample.at[1])));
        assert_int_equal(index.holds, VERDICT_NO);
        assert_true(index.counterexample.number[2] > INT32_MAX - 1024);
    }
    fixture_close(opened);
}

TEST(the_one_counterexample_among_billions_is_found)
{
    proof found = prove_first(
        TILES "'constraints': {'c': 'm % T == 5'}, 'claims': {'c': 'm + U != 1000000009 or T != 24'}");
    assert_int_equal(found.holds, VERDICT_YES);
    found = prove_first(
        TILES "'constraints': {'c': 'm % T == 5'}, 'claims': {'c': 'm + U != 999999993 or T != 24'}");
    assert_int_equal(found.holds, VERDICT_NO);
    assert_int_equal(found.counterexample.number[2], 999999989);
}

TEST(a_proof_may_rest_on_a_product_of_sizes)
{
    assert_int_equal(
        prove_first(TILES
                    "'constraints': {'c': 'm * n <= 2**30'}, 'claims': {'c': '(m - 1) * n + n - 1 < 2**31'}")
            .holds,
        VERDICT_YES);
    assert_int_equal(
        prove_first(TILES
                    "'constraints': {'c': 'm * n <= 2**30'}, 'claims': {'c': 'round_up(m, T) * n < 2**31'}")
            .holds,
        VERDICT_NO);
}

TEST(padded_products_of_sizes_are_bounded_by_their_worst_tile)
{
#define PADDED TILES "'constraints': {'c': 'm * n <= 2**30 and m >= 24 and n >= 1024'}, 'claims': {'c': "
    assert_int_equal(prove_first(PADDED "'round_up(m, T) * round_up(n, T) < 2**31 + 2**26'}").holds,
                     VERDICT_YES);
    assert_int_equal(prove_first(PADDED "'2**31 > ceil_div(m, T) * T * n'}").holds, VERDICT_YES);
    assert_int_equal(prove_first(PADDED "'ceil_div(m, T) * T * n <= 2**30'}").holds, VERDICT_NO);
}

TEST(a_relaxed_claim_holds_only_where_the_claim_does)
{
    fixture *opened =
        fixture_open("'problem': {'m': {'default': 1, 'min': 0, 'max': 9}, 'n': {'default': 1, 'max': 9}},"
                     "'parameters': {'T': [1, 2, 5]}, 'claims': {'a': 'round_up(m, T) * (n + T) < 60', 'b': "
                     "'9 >= m // T * ceil_div(n, T) and m * n < 50',"
                     "'c': '(n + 9223372036854775803) * m <= 5', 'd': 'ceil_div(m * n, T) * T - n <= 20', "
                     "'e': 'm // (T - 1) * n < 99'}");
    constraint_system ranged = over_sizes(opened);
    formula graph;
    int relaxed_holds = 0, only_claim_holds = 0;
    assert_ok(formula_open(&graph, &ranged));
    for (size_t i = 0; i < opened->kernel->template->claims.count; i++) {
        term_id claim = formula_lower(&graph, opened->kernel->template->claims.items[i].tree);
        term_id relaxed = relax_claim(&graph, claim, system_ranges(&ranged));
        for (uint32_t at = 0; at < 270; at++) {
            witness point = {.at = {at % 3}, .number = {0, at / 3 % 10, 1 + at / 30}};
            bool strong = value_is_true(formula_evaluate(&graph, relaxed, &point));
            bool weak = value_is_true(formula_evaluate(&graph, claim, &point));
            assert_true(weak || !strong);
            relaxed_holds += strong;
            only_claim_holds += weak && !strong;
        }
    }
    assert_true(relaxed_holds > 0 && only_claim_holds > 0);
    formula_free(&graph);
    fixture_close(opened);
}

#define AREAS                                                                                                \
    "'problem': {'m': 64, 'n': 64}, 'parameters': {'T': [8, 16, 24], 'U': [1, 2, 4]}, 'constraints': {'c': " \
    "'n % U == 0'}"

TEST(products_of_sizes_and_rounded_floats_are_decided)
{
    static const struct {
        const char *claim;
        verdict holds;
    } cases[] = {{"ceil_div(m, T) * ceil_div(n, U) * T * U >= m * n", VERDICT_YES},
                 {"ceil_div(m, T) * ceil_div(n, U) * T * U > m * n", VERDICT_NO},
                 {"(m // T) * (n // U) * T * U <= m * n", VERDICT_YES},
                 {"(m // T) * ceil_div(n, U) * T * U >= m * n", VERDICT_NO},
                 {"m * n % U == 0", VERDICT_YES},
                 {"m * n % (2 * U) == 0", VERDICT_NO},
                 {"m * (n // U) * U == m * n", VERDICT_YES},
                 {"round_up(m, T) * round_up(n, U) % (T * U) == 0", VERDICT_YES},
                 {"m * n % n == 0", VERDICT_YES},
                 {"ceil(m / T) * T >= m", VERDICT_YES},
                 {"int(m / T) * T <= m", VERDICT_YES},
                 {"int(m / T) * T >= m", VERDICT_NO},
                 {"ceil(m / T / U) == ceil_div(m, T * U)", VERDICT_YES},
                 {"n / U == n // U", VERDICT_YES}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char keys[400];
        snprintf(keys, sizeof keys, "%s, 'claims': {'c': '%s'}", AREAS, cases[i].claim);
        if (prove_first(keys).holds != cases[i].holds)
            fail_msg("%s", cases[i].claim);
    }
}

static void write_random_term(random_state *random, int depth, text *out)
{
    static const char *const leaves[] = {"m", "n", "m", "n", "T", "1", "2", "(m - 3)"};
    static const char *const forms[][3] = {
        {"(", " * ", ")"},   {"(", " * ", ")"},     {"(", " + ", ")"},        {"(", " - ", ")"},
        {"(", " // ", ")"},  {"(", " % ", ")"},     {"ceil_div(", ", ", ")"}, {"round_up(", ", ", ")"},
        {"min(", ", ", ")"}, {"ceil(", " / ", ")"}, {"int(", " / ", ")"},     {"floor(", " / T / ", ")"}};
    const char *const *form = forms[random_below(random, COUNT_OF(forms))];
    if (!depth) {
        text_add(out, leaves[random_below(random, COUNT_OF(leaves))]);
        return;
    }
    for (int side = 0; side < 2; side++) {
        text_add(out, form[side]);
        write_random_term(random, (int)random_below(random, (uint64_t)depth), out);
    }
    text_add(out, form[2]);
}

/* Counts in `shortcuts` the claims that the polynomials prove, and the facts. */
static void compare_with_brute_force(fixture *opened, int shortcuts[2])
{
    constraint_system ranged = over_sizes(opened);
    const expr *tree = opened->kernel->template->claims.items[0].tree;
    expr_evaluator values = {.slots = system_copy_slots(&ranged, &opened->memory)};
    term_list facts = {0};
    formula graph;
    bool proved = false;
    assert_ok(formula_open(&graph, &ranged));
    term_id claim = formula_lower(&graph, tree);
    assert_ok(relax_list_remainders(&graph, claim, system_ranges(&ranged), &facts));
    double seconds = shortcuts[0] < 5 ? 0.2 : 0.05; /* so that a busy machine proves enough too */
    assert_ok(polynomial_prove(&graph, claim, &(term_list){0}, clock_seconds() + seconds, &proved));
    for (uint32_t at = 0; at < 270; at++) {
        witness point = {.at = {at % 3}, .number = {0, at / 3 % 10, 1 + at / 30}};
        for (uint32_t i = 0; i < ranged.variable_count; i++)
            ((value *)values.slots)[ranged.variables[i].slot] = witness_value(&ranged, &point, i);
        bool holds = value_is_true(evaluate(&values, tree));
        assert_int_equal(value_is_true(formula_evaluate(&graph, claim, &point)), holds);
        assert_true(holds || !proved);
        for (size_t i = 0; i < facts.count; i++)
            assert_true(value_is_true(formula_evaluate(&graph, facts.items[i], &point)));
    }
    shortcuts[0] += proved && claim != TERM_TRUE;
    shortcuts[1] += (int)facts.count;
    free(facts.items);
    evaluator_free(&values);
    formula_free(&graph);
}

TEST(no_shortcut_of_a_proof_disagrees_with_brute_force)
{
    static const char *const comparisons[] = {
        " <= ", " < ", " >= ", " > ", " == ", " != ", " / T <= ", " / 2.0 > ", " / n == "};
    random_state random = random_seeded(1);
    int shortcuts[2] = {0, 0};
    for (int i = 0; i < 300; i++) {
        text keys = {0};
        text_add(&keys, "'problem': {'m': {'default': 1, 'min': 0, 'max': 9}, 'n': {'default': 1, 'max': "
                        "9}}, 'parameters': {'T': [1, 2, 5]}, 'claims': {'c': '");
        write_random_term(&random, 3, &keys);
        text_add(&keys, comparisons[random_below(&random, COUNT_OF(comparisons))]);
        write_random_term(&random, 2, &keys);
        text_add(&keys, "'}");
        fixture *opened = fixture_open(text_string(&keys));
        compare_with_brute_force(opened, shortcuts);
        fixture_close(opened);
        text_free(&keys);
    }
    assert_true(shortcuts[0] >= 5 && shortcuts[1] >= 5);
}

TEST(a_claim_that_faults_does_not_hold)
{
    proof found = prove_first(TILES "'claims': {'c': 'm // (U - 2) <= m'}");
    assert_int_equal(found.holds, VERDICT_NO);
    assert_int_equal(found.outcome.kind, VALUE_FAULT);
    assert_int_equal(prove_first(TILES "'claims': {'c': 'T // (U - 2) <= T'}").holds, VERDICT_NO);
    assert_int_equal(prove_first(TILES "'claims': {'c': 'm * n * T > 0'}").holds, VERDICT_NO);
}

TEST(a_claim_too_hard_for_its_deadline_is_unknown)
{
    fixture *opened = fixture_open(CUBES);
    double start = clock_seconds();
    assert_int_equal(prove(opened, 0, (solver_options){.seconds = 0.4}).holds, VERDICT_UNKNOWN);
    assert_true(clock_seconds() - start < 5);
    fixture_close(opened);
}

TEST(z3_still_answers_after_it_was_interrupted)
{
    fixture *opened = fixture_open(CUBES);
    constraint_system ranged = over_sizes(opened);
    for (smt_sort sort = SMT_BIT_VECTORS; sort <= SMT_INTEGERS; sort++) {
        formula graph;
        smt *solver = NULL;
        verdict answer = VERDICT_YES;
        witness point = {.number = {77, 2, 3}};
        assert_ok(formula_open(&graph, &ranged));
        assert_ok(smt_open(&graph, sort, 0, &solver));
        goal hard = {.term = formula_lower(&graph, opened->kernel->template->claims.items[0].tree),
                     .kind = GOAL_FAILS};
        goal easy[4] = {[3] = {.term = formula_is(&graph, 0, &point), .kind = GOAL_FAILS}};
        for (uint32_t i = 0; i < 3; i++)
            easy[i].term = formula_is(&graph, i, &point);
        for (int round = 1; round <= 3; round++) {
            double start = clock_seconds();
            assert_ok(smt_solve(solver, &hard, 1, start + 0.002 * round * round * round, &answer, &point));
            assert_int_equal(answer, VERDICT_UNKNOWN);
            assert_true(clock_seconds() - start < 5);
        }
        assert_ok(smt_solve(solver, easy, 4, clock_seconds() + 20, &answer, &point));
        assert_int_equal(answer, VERDICT_NO);
        assert_ok(smt_solve(solver, easy, 3, clock_seconds() + 20, &answer, &point));
        assert_int_equal(answer, VERDICT_YES);
        assert_int_equal(point.number[0], 77);
        smt_close(solver);
        formula_free(&graph);
    }
    fixture_close(opened);
}

TEST(a_constraint_that_follows_from_the_others_never_binds)
{
    fixture *opened = fixture_open(
        TILES "'constraints': {'tight': 'T * U <= 32', 'loose': 'T * U <= 48', 'rare': 'm != 12345 * U'}");
    constraint_system ranged = over_sizes(opened);
    for (uint32_t i = 0; i < 3; i++) {
        verdict answer = VERDICT_UNKNOWN;
        assert_ok(prove_never_binds(&ranged, i, &(solver_options){0}, &answer));
        assert_int_equal(answer, i == 1 ? VERDICT_YES : VERDICT_NO);
    }
    fixture_close(opened);
}

static gap find_gap(const char *keys, uint32_t *first_member)
{
    fixture *opened = fixture_open(keys);
    constraint_system ranged = over_sizes(opened);
    gap found;
    assert_ok(gap_find(&ranged, &(solver_options){0}, &opened->memory, &found));
    *first_member = found.reason.count ? found.reason.members[0] : ANY_VALUE;
    fixture_close(opened);
    return found;
}

TEST(a_size_without_a_configuration_is_found_with_its_conflict)
{
    uint32_t member = 0;
    gap found =
        find_gap(TILES "'constraints': {'order': 'n >= m', 'grid': 'ceil_div(m, T * U) <= 65535'}", &member);
    assert_int_equal(found.exists, VERDICT_YES);
    assert_true(found.sizes.number[2] > 65535 * 96 && found.sizes.number[3] >= found.sizes.number[2]);
    assert_int_equal(member, 1);
    found = find_gap(TILES "'constraints': {'order': 'n >= m'}", &member);
    assert_int_equal(found.exists, VERDICT_YES);
    assert_true(found.sizes.number[3] < found.sizes.number[2]);
}

TEST(sizes_that_different_configurations_serve_leave_no_gap)
{
    uint32_t member = 0;
    assert_int_equal(
        find_gap(TILES "'constraints': {'c': 'm % 3 == U % 3 or T == 24 and m % 3 == 0'}", &member).exists,
        VERDICT_NO);
}

TEST(one_refuted_claim_fails_the_audit)
{
    fixture *opened = fixture_open_data("claims.json");
    constraint_system ranged = over_sizes(opened);
    const named_expr *named = opened->kernel->template->claims.items;
    const expr *claims[] = {named[0].tree, named[1].tree, named[0].tree};
    for (size_t count = 1; count <= 3; count += 2) {
        audit result;
        assert_ok(audit_run(&ranged, claims, count, 0, &(solver_options){0}, &opened->memory, &result));
        assert_int_equal(result.holds, count == 1 ? VERDICT_YES : VERDICT_NO);
        assert_int_equal(result.unserved.exists, VERDICT_NO);
    }
    fixture_close(opened);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(claims_are_proved_or_refuted_for_every_size),
        cmocka_unit_test(the_one_counterexample_among_billions_is_found),
        cmocka_unit_test(a_proof_may_rest_on_a_product_of_sizes),
        cmocka_unit_test(padded_products_of_sizes_are_bounded_by_their_worst_tile),
        cmocka_unit_test(a_relaxed_claim_holds_only_where_the_claim_does),
        cmocka_unit_test(products_of_sizes_and_rounded_floats_are_decided),
        cmocka_unit_test(no_shortcut_of_a_proof_disagrees_with_brute_force),
        cmocka_unit_test(a_claim_that_faults_does_not_hold),
        cmocka_unit_test(a_claim_too_hard_for_its_deadline_is_unknown),
        cmocka_unit_test(z3_still_answers_after_it_was_interrupted),
        cmocka_unit_test(a_constraint_that_follows_from_the_others_never_binds),
        cmocka_unit_test(a_size_without_a_configuration_is_found_with_its_conflict),
        cmocka_unit_test(sizes_that_different_configurations_serve_leave_no_gap),
        cmocka_unit_test(one_refuted_claim_fails_the_audit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
