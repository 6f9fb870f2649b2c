/* Checks every engine against brute force with the tree evaluator, on seeded random constraint systems.
 * KTUNE_TEST_SCALE multiplies their number. */
#include "tests/unit/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "solver/lower.h"
#include "solver/prove.h"
#include "solver/smt/smt.h"

enum { VARIABLES = 4 };

static const double Z3_SECONDS = 0.25;

typedef struct puzzle {
    text keys;
    fixture *opened;
    const constraint_system *system;
    keyset valid;
    bool errs; /* in a configuration that nothing rules out */
} puzzle;

#define PICK(random, list) ((list)[random_below(random, COUNT_OF(list))])

static void add_number(random_state *random, int depth, bool exotic, text *out);

static void add_condition(random_state *random, int depth, bool exotic, text *out)
{
    static const char *const comparisons[] = {"<", "<=", ">", ">=", "!=", "==", "<=", ">="};
    static const char *const tests[] = {"S == `a`", "S != `bc`", "S < `b`", "S in [`a`, ``]",
                                        "S",        "A",         "not B"};
    uint64_t form = random_below(random, depth ? 10 : 7);
    text_add(out, form == 9 ? "(not " : "(");
    if (form < 5) {
        add_number(random, depth + 1, exotic, out);
        for (int links = form == 0 ? 2 : 1; links > 0; links--) {
            text_format(out, " %s ", PICK(random, comparisons));
            add_number(random, depth, exotic, out);
        }
    } else if (form == 5) {
        add_number(random, depth + 1, exotic, out);
        text_add(out, random_below(random, 2) ? " in [0, 1, -2, 4.0, 6]" : " not in range(-9, 30, 3)");
    } else if (form == 6) {
        text_add(out, PICK(random, tests));
    } else {
        add_condition(random, depth - 1, exotic, out);
        text_add(out, form == 7 ? " and " : " or ");
        add_condition(random, depth - 1, exotic, out);
    }
    text_add(out, ")");
}

/* Exotic parts can overflow, meet the wrong type, or build lists. */
static void add_number(random_state *random, int depth, bool exotic, text *out)
{
    static const char *const leaves[] = {"A", "B", "C", "A", "B",    "C", "A", "B",
                                         "0", "1", "2", "3", "(-3)", "7", "24"};
    static const char *const rare[] = {"2**62",
                                       "(-2**62 * 2)",
                                       "0.5",
                                       "len(S)",
                                       "[3, 0, -5][B % 3]",
                                       "[1, 2][C]",
                                       "sum(x * A for x in range(B % 4))",
                                       "len(S + `z`)",
                                       "2**31",
                                       "int(A / 2)"};
    static const char *const operators[] = {"+", "-", "*",   "*",  "//", "%",  "/", "&",
                                            "|", "^", "and", "or", "<<", ">>", "**"};
    static const char *const functions[] = {"min", "max", "ceil_div", "round_up"};
    static const char *const prefixes[] = {"-", "abs", "~", "floor"};
    uint64_t form = depth ? random_below(random, 12) : 0;
    if (form < 2) {
        text_add(out, exotic && !random_below(random, 6) ? PICK(random, rare) : PICK(random, leaves));
        return;
    }
    text_format(out, "(%s(", form == 2 ? PICK(random, prefixes) : form < 5 ? PICK(random, functions) : "");
    add_number(random, depth - 1, exotic, out);
    if (form == 5) {
        text_add(out, " if ");
        add_condition(random, 0, exotic, out);
        text_add(out, " else ");
    } else if (form == 6) {
        text_format(out, " %s %d", random_below(random, 2) ? "<<" : ">>", (int)random_below(random, 4));
    } else if (form > 2) {
        text_format(out, " %s ",
                    form < 5 ? "," : operators[random_below(random, COUNT_OF(operators) - (exotic ? 0 : 3))]);
    }
    if (form != 2 && form != 6)
        add_number(random, depth - 1, exotic, out);
    text_add(out, "))");
}

static bool next_config(const constraint_system *system, uint32_t *config)
{
    for (uint32_t i = 0; i < system->variable_count; i++) {
        if (++config[i] < system->variables[i].count)
            return true;
        config[i] = 0;
    }
    return false;
}

static void solve_by_brute_force(puzzle *made)
{
    kernel_instance *instance = &made->opened->instance;
    uint32_t config[VARIABLES] = {0};
    do {
        bool fails = false, errs = false;
        instance_select(instance, config);
        for (uint32_t i = 0; i < instance->hard.constraint_count && !fails; i++) {
            value outcome = evaluate(&instance->values, instance->hard.constraints[i].condition);
            errs = errs || value_is_error(outcome);
            fails = !value_is_true(outcome) && !value_is_error(outcome);
        }
        made->errs = made->errs || (errs && !fails);
        if (!fails && !errs)
            assert_ok(keyset_add(&made->valid, config, NULL));
    } while (next_config(&instance->hard, config));
}

/* A wide domain has too many values to be encoded as choices, and so becomes arithmetic. */
static void make_puzzle(uint64_t seed, bool wide, puzzle *made)
{
    static const char *const narrow[] = {
        "[-3, -1, 0, 2, 5]", "[1, 2, 4, 8]", "[0, 1, 2]", "[6, -6, 3]",     "[false, true]",
        "[12, 2, 3, 1]",     "[-7, -2]",     "[3]",       "[0.5, 2, -1.5]", "[4611686018427387904, 1, -2]"};
    static const char *const broad[] = {"'range(-130, 131)'", "'range(0, 260)'", "'range(-900, -100, 3)'"};
    random_state random = random_seeded(seed);
    bool exotic = seed % 3 == 0;
    *made = (puzzle){.valid.width = VARIABLES};
    text_add(&made->keys, "'parameters': {");
    for (int i = 0; i < 3; i++)
        text_format(&made->keys, "'%c': %s, ", 'A' + i,
                    wide && i == 0 ? PICK(&random, broad)
                                   : narrow[random_below(&random, COUNT_OF(narrow) - (exotic ? 0 : 2))]);
    text_format(&made->keys, "'S': %s}, 'constraints': {", wide ? "['a', '']" : "['a', 'bc', '']");
    for (uint64_t i = 1 + random_below(&random, 3); i > 0; i--) {
        text_format(&made->keys, "'c%d': '", (int)i);
        add_condition(&random, 1 + (int)random_below(&random, 2), exotic, &made->keys);
        text_add(&made->keys, "', ");
    }
    text_add(&made->keys, "}");
    made->opened = fixture_open(text_string(&made->keys));
    made->system = &made->opened->instance.hard;
    solve_by_brute_force(made);
}

static void free_puzzle(puzzle *made)
{
    fixture_close(made->opened);
    keyset_free(&made->valid);
    text_free(&made->keys);
}

#define EXPECT(made, condition)                                                                              \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            fail_msg("line %d: %s, on %s", __LINE__, #condition, text_string(&(made)->keys));                \
    } while (0)

static uint64_t scaled(uint64_t count)
{
    const char *scale = getenv("KTUNE_TEST_SCALE");
    return count * (scale ? strtoull(scale, NULL, 10) : 1);
}

static ktune_status collect(void *context, const uint32_t *config)
{
    return keyset_has(context, config) ? FAIL(KTUNE_INVALID_INPUT, "listed twice")
                                       : keyset_add(context, config, NULL);
}

static uint32_t distance_between(const constraint_system *system, const uint32_t *from, const uint32_t *to)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < VARIABLES; i++)
        sum += variable_distance(&system->variables[i], from[i], to[i]);
    return sum;
}

static void check_nearest(const puzzle *made, space *valid)
{
    uint32_t wanted[VARIABLES] = {0, made->system->variables[1].count - 1, ANY_VALUE, 1}, found[VARIABLES];
    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < made->valid.count; i++)
        least = MINIMUM(least, distance_between(made->system, wanted, keyset_key(&made->valid, i)));
    EXPECT(made,
           space_nearest(valid, wanted, found) == (made->valid.count ? KTUNE_OK : KTUNE_NO_CONFIGURATION));
    EXPECT(made, !made->valid.count || keyset_has(&made->valid, found));
    EXPECT(made, !made->valid.count || distance_between(made->system, wanted, found) == least);
}

static void check_space(const puzzle *made, const solver_options *options)
{
    space *valid = NULL;
    ktune_status status = space_open(made->system, options, &valid);
    bool descends = options->max_steps != 0;
    if (!descends)
        EXPECT(made, status == (made->errs ? KTUNE_INVALID_INPUT : KTUNE_OK));
    if (!made->errs) {
        keyset listed = {.width = VARIABLES}, drawn = {.width = VARIABLES};
        random_state random = random_seeded(1);
        EXPECT(made, status == KTUNE_OK && space_each(valid, collect, &listed) == KTUNE_OK);
        EXPECT(made, listed.count == made->valid.count);
        for (uint32_t i = 0; i < listed.count; i++)
            EXPECT(made, keyset_has(&made->valid, keyset_key(&listed, i)));
        assert_ok(space_sample(valid, &random, 3, &drawn));
        EXPECT(made, descends || drawn.count == MINIMUM(3, made->valid.count));
        for (uint32_t i = 0; i < drawn.count; i++)
            EXPECT(made, keyset_has(&made->valid, keyset_key(&drawn, i)));
        uint32_t config[VARIABLES] = {0};
        do
            EXPECT(made, space_contains(valid, config) == keyset_has(&made->valid, config));
        while (next_config(made->system, config));
        if (!descends)
            check_nearest(made, valid);
        keyset_free(&listed);
        keyset_free(&drawn);
    }
    space_close(valid);
}

static void check_spaces(uint64_t count, bool some_wide, solver_options options)
{
    uint64_t errors = 0, empty = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        puzzle made;
        make_puzzle(seed, some_wide && seed % 16 == 0, &made);
        check_space(&made, &options);
        errors += made.errs;
        empty += !made.errs && !made.valid.count;
        free_puzzle(&made);
    }
    /* Fails if the generator no longer makes one kind of system. */
    assert_true(errors > 0 && empty > 0 && errors + empty < count * 3 / 4);
}

TEST(the_diagram_agrees_with_brute_force)
{
    check_spaces(scaled(3000), true, (solver_options){.engine = ENGINE_NATIVE});
}

TEST(descent_agrees_with_brute_force)
{
    check_spaces(scaled(1500), true, (solver_options){.engine = ENGINE_NATIVE, .max_steps = 12});
}

TEST(the_z3_engine_agrees_with_brute_force)
{
    check_spaces(scaled(40), false, (solver_options){.engine = ENGINE_Z3});
}

/* Pins every variable, and asks for each outcome of a constraint. Z3 may allow only the true one. */
static void check_point(const puzzle *made, formula *graph, smt *solver, const witness *point, double seconds,
                        int *decided)
{
    kernel_instance *instance = &made->opened->instance;
    goal goals[VARIABLES + 1];
    for (uint32_t i = 0; i < VARIABLES; i++)
        goals[i + 1] = (goal){.term = formula_is(graph, i, point)};
    instance_select(instance, point->at);
    for (uint32_t i = 0; i < instance->hard.constraint_count; i++) {
        value outcome = evaluate(&instance->values, instance->hard.constraints[i].condition);
        const bool truths[] = {[GOAL_HOLDS] = value_is_true(outcome),
                               [GOAL_FAILS] = !value_is_true(outcome),
                               [GOAL_ERRS] = value_is_error(outcome)};
        for (goal_kind kind = GOAL_HOLDS; kind <= GOAL_ERRS; kind++) {
            verdict answer = VERDICT_UNKNOWN;
            witness found;
            double deadline = clock_seconds() + seconds;
            goals[0] = (goal){.term = graph->constraints[i], .kind = kind};
            assert_ok(smt_solve(solver, goals, VARIABLES + 1, deadline, &answer, &found));
            if (answer == VERDICT_UNKNOWN && clock_seconds() >= deadline)
                return;
            EXPECT(made, answer == (truths[kind] ? VERDICT_YES : VERDICT_NO));
            ++*decided;
        }
    }
}

static void check_encoding(smt_sort sort, uint64_t count)
{
    int decided = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        puzzle made;
        formula graph;
        smt *solver = NULL;
        random_state random = random_seeded(seed);
        make_puzzle(seed + (sort == SMT_INTEGERS ? 1000000 : 2000000), true, &made);
        assert_ok(formula_open(&graph, made.system));
        assert_ok(smt_open(&graph, sort, 0, &solver));
        /* Z3 is interrupted at some stage of its first query, which must not spoil the later ones. */
        int hurried = 0;
        check_point(&made, &graph, solver, &(witness){0}, 0.001 * (double)(1 + seed % 5), &hurried);
        for (int round = 0; round < 6; round++) {
            witness point = {{0}, {0}};
            for (uint32_t i = 0; i < VARIABLES; i++)
                point.at[i] = (uint32_t)random_below(&random, made.system->variables[i].count);
            /* Zero is where divisions fail. */
            uint32_t zero = variable_find(&made.system->variables[0], value_integer(0));
            point.at[0] = round == 0 && zero != ANY_VALUE ? zero : point.at[0];
            check_point(&made, &graph, solver, &point, Z3_SECONDS, &decided);
        }
        smt_close(solver);
        formula_free(&graph);
        free_puzzle(&made);
    }
    assert_true((uint64_t)decided > 9 * count);
}

TEST(bit_vector_arithmetic_means_what_the_evaluator_means)
{
    check_encoding(SMT_BIT_VECTORS, scaled(30));
}

TEST(integer_arithmetic_means_what_the_evaluator_means)
{
    check_encoding(SMT_INTEGERS, scaled(30));
}

/* A is a range here, as a size is, and the first constraint is the claim. */
TEST(proofs_over_a_range_agree_with_brute_force)
{
    int answers[3] = {0};
    for (uint64_t seed = 0; seed < scaled(120); seed++) {
        puzzle made;
        make_puzzle(seed + 3000000, true, &made);
        kernel_instance *instance = &made.opened->instance;
        const variable *listed = instance->hard.variables;
        int64_t low = listed->values[0].integer, high = listed->values[listed->count - 1].integer;
        variable variables[] = {listed[1], listed[2], listed[3], {"A", listed->slot, 0, NULL, low, high}};
        constraint_system rest = instance->hard, ranged;
        const expr *claim = rest.constraints++->condition;
        rest.constraint_count--;
        bool holds = true;
        uint32_t config[VARIABLES] = {0};
        do {
            instance_select(instance, config);
            holds = system_first_violated(&rest, &instance->values) ||
                    value_is_true(evaluate(&instance->values, claim));
        } while (holds && next_config(&rest, config));
        ranged = rest;
        ranged.variables = variables;
        proof result = {.holds = VERDICT_UNKNOWN};
        solver_options options = {.engine = seed % 4 ? ENGINE_AUTO : ENGINE_Z3, .seconds = 2 * Z3_SECONDS};
        if (high - low + 1 == listed->count)
            assert_ok(prove_claim(&ranged, claim, &options, &result));
        EXPECT(&made, result.holds != (holds ? VERDICT_NO : VERDICT_YES));
        answers[result.holds]++;
        free_puzzle(&made);
    }
    assert_true(answers[VERDICT_YES] > 5 && answers[VERDICT_NO] > 5);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_diagram_agrees_with_brute_force),
        cmocka_unit_test(descent_agrees_with_brute_force),
        cmocka_unit_test(the_z3_engine_agrees_with_brute_force),
        cmocka_unit_test(bit_vector_arithmetic_means_what_the_evaluator_means),
        cmocka_unit_test(integer_arithmetic_means_what_the_evaluator_means),
        cmocka_unit_test(proofs_over_a_range_agree_with_brute_force),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
