#include "tests/unit/fixture.h"

#include <string.h>

/* Each source with Python's repr of its value, or with a part of the fault's text. */
typedef const char *const example[2];

static void assert_values(example *examples, size_t count, bool faults)
{
    for (size_t i = 0; i < count; i++) {
        arena memory = {0};
        expr_evaluator state = {0};
        const expr *tree = NULL;
        size_t offset = 0;
        text shown = {0};
        assert_ok(expr_parse(&memory, examples[i][0], NULL, &tree, &offset));
        value outcome = evaluate(&state, tree);
        value_print(outcome, &shown);
        if (faults ? outcome.kind != VALUE_FAULT || !strstr(text_string(&shown), examples[i][1])
                   : strcmp(text_string(&shown), examples[i][1]) != 0)
            fail_msg("%s gives %s, not %s", examples[i][0], text_string(&shown), examples[i][1]);
        text_free(&shown);
        evaluator_free(&state);
        arena_free(&memory);
    }
}

TEST(division_rounds_down_and_the_remainder_follows_the_divisor)
{
    example examples[] = {
        {"-7 // 2", "-4"},         {"7 // -2", "-4"},          {"-7 // -2", "3"},
        {"-7 % 2", "1"},           {"7 % -2", "-1"},           {"-7 % -2", "-1"},
        {"7 / 2", "3.5"},          {"6 / 3", "2.0"},           {"-7.5 // 2", "-4.0"},
        {"-7.5 % 2", "0.5"},       {"ceil_div(7, 2)", "4"},    {"ceil_div(-7, 2)", "-3"},
        {"ceil_div(7, -2)", "-3"}, {"round_up(33, 32)", "64"}, {"round_up(-33, 32)", "-32"}};
    assert_values(examples, COUNT_OF(examples), false);
}

TEST(operators_bind_as_in_python)
{
    example examples[] = {{"-2 ** 2", "-4"},      {"2 ** -1", "0.5"},     {"2 ** 3 ** 2", "512"},
                          {"1 + 2 << 3", "24"},   {"1 | 2 ^ 3 & 4", "3"}, {"1 & 3 == 1", "True"},
                          {"not 1 == 2", "True"}, {"10 - 3 - 2", "5"},    {"2 * 3 % 4", "2"},
                          {"~5 + 1", "-5"},       {"-9 >> 1", "-5"},      {"1 if 0 else 2 if 0 else 3", "3"},
                          {"1 or 0 and 0", "1"}};
    assert_values(examples, COUNT_OF(examples), false);
}

TEST(comparisons_chain_and_mix_types_exactly)
{
    example examples[] = {{"1 < 2 < 3", "True"},
                          {"3 > 2 > 2", "False"},
                          {"1 < 3 > 2", "True"},
                          {"1 == 1.0 == True", "True"},
                          {"2 ** 53 + 1 == 2.0 ** 53", "False"},
                          {"'a' < 'b'", "True"},
                          {"'1' == 1", "False"},
                          {"[1, 2] == [1, 2.0]", "True"},
                          {"3 not in [1, 2]", "True"},
                          {"7 in range(1, 10, 3)", "True"},
                          {"'b' in 'abc'", "True"},
                          {"True + True", "2"},
                          {"True & True", "True"}};
    assert_values(examples, COUNT_OF(examples), false);
}

TEST(and_or_and_if_skip_what_they_do_not_need)
{
    example examples[] = {{"0 and 1 // 0", "0"},
                          {"5 or 1 // 0", "5"},
                          {"2 and 3", "3"},
                          {"'' or 'x'", "'x'"},
                          {"1 if True else 1 // 0", "1"},
                          {"2 < 1 < 1 // 0", "False"},
                          {"any(6 // x for x in [1, 0])", "True"}};
    assert_values(examples, COUNT_OF(examples), false);
}

TEST(lists_and_comprehensions_give_pythons_values)
{
    example examples[] = {{"[2 ** i for i in range(4)]", "[1, 2, 4, 8]"},
                          {"[1, 2] + [3] * 2", "[1, 2, 3, 3]"},
                          {"list(range(10, 0, -4))", "[10, 6, 2]"},
                          {"[x * y for x in [1, 2] for y in range(x + 1) if y]", "[1, 2, 4]"},
                          {"[4, 5, 6][-1]", "6"},
                          {"sum(i for i in range(101))", "5050"},
                          {"min([3, 1, 2])", "1"},
                          {"max(1, 2.5, 2)", "2.5"},
                          {"len(range(0, 10, 3))", "4"},
                          {"all([])", "True"},
                          {"'a' + 'b'", "'ab'"},
                          {"[[x for x in range(x)] for x in [1, 2]]", "[[0], [0, 1]]"}};
    assert_values(examples, COUNT_OF(examples), false);
}

TEST(literals_and_functions_give_pythons_values)
{
    example examples[] = {{"0x1F + 0b11 + 0o7", "41"},
                          {"1_000", "1000"},
                          {"1e3", "1000.0"},
                          {".5", "0.5"},
                          {"0.1 + 0.2", "0.30000000000000004"},
                          {"abs(-3)", "3"},
                          {"int(-2.7)", "-2"},
                          {"floor(-2.5)", "-3"},
                          {"math.ceil(2.1)", "3"},
                          {"log2(1024)", "10.0"},
                          {"sqrt(16)", "4.0"},
                          {"2 ** 62 + (2 ** 62 - 1)", "9223372036854775807"},
                          {"(-2) ** 63", "-9223372036854775808"},
                          {"-1 << 63", "-9223372036854775808"}};
    assert_values(examples, COUNT_OF(examples), false);
}

TEST(overflow_and_other_errors_are_faults)
{
    example examples[] = {{"2 ** 63", "64-bit"},
                          {"1 << 63", "64-bit"},
                          {"2 ** 62 + 2 ** 62", "64-bit"},
                          {"(-2) ** 63 // -1", "64-bit"},
                          {"abs((-2) ** 63)", "64-bit"},
                          {"int(1e30)", "64-bit"},
                          {"1 % 0", "by zero"},
                          {"1 / 0.0", "by zero"},
                          {"0 ** -1", "by zero"},
                          {"1 << -1", "domain"},
                          {"log2(0)", "domain"},
                          {"min([])", "domain"},
                          {"'a' < 1", "type"},
                          {"1.5 & 1", "type"},
                          {"[1][1]", "index"},
                          {"list(range(10 ** 9))", "too much work"}};
    assert_values(examples, COUNT_OF(examples), true);
}

TEST(a_syntax_error_points_at_its_byte)
{
    static const struct {
        const char *source, *message;
        size_t offset;
    } cases[] = {{"1 +", "the expression ends", 3},
                 {"(1 + 2", "expected ')'", 6},
                 {"1 && 2", "is written 'and'", 2},
                 {"1 = 2", "is written '=='", 2},
                 {"1 2", "expected an operator", 2},
                 {"3 + ceildiv(1, 2)", "did you mean 'ceil_div'", 4},
                 {"abs(1, 2)", "cannot take 2 arguments", 0},
                 {"1 if 2", "expected 'else'", 6},
                 {"1 + 'a", "never closed", 4},
                 {"9223372036854775808", "64-bit", 0},
                 {"2 * x", "unknown name 'x'", 4},
                 {"", "expected a value", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        arena memory = {0};
        const expr *tree = NULL;
        size_t offset = 0;
        assert_int_equal(expr_parse(&memory, cases[i].source, NULL, &tree, &offset), KTUNE_INVALID_INPUT);
        assert_contains(error_message(), cases[i].message);
        assert_int_equal(offset, cases[i].offset);
        arena_free(&memory);
    }
}

TEST(deep_nesting_is_rejected_before_it_exhausts_the_stack)
{
    static const char *const floors[] = {"(", "-", "not ", "1+", "2**", "1 if 1 else "};
    for (size_t i = 0; i < COUNT_OF(floors); i++) {
        arena memory = {0};
        text source = {0};
        const expr *tree = NULL;
        size_t offset = 0;
        for (int k = 0; k < 5000; k++)
            text_add(&source, floors[i]);
        text_add(&source, "1");
        assert_int_equal(expr_parse(&memory, text_string(&source), NULL, &tree, &offset),
                         KTUNE_INVALID_INPUT);
        assert_contains(error_message(), "deep");
        text_free(&source);
        arena_free(&memory);
    }
}

TEST(a_cost_continues_in_double_where_integers_overflow)
{
    arena memory = {0};
    expr_evaluator state = {0};
    const expr *tree = NULL;
    size_t offset = 0;
    double cost = 0;
    assert_ok(expr_parse(&memory, "2 * 2 ** 31 * 2 ** 31 * 2 ** 31", NULL, &tree, &offset));
    assert_ok(evaluate_real(&state, tree, &cost));
    assert_true(cost == 0x1p94);
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(division_rounds_down_and_the_remainder_follows_the_divisor),
        cmocka_unit_test(operators_bind_as_in_python),
        cmocka_unit_test(comparisons_chain_and_mix_types_exactly),
        cmocka_unit_test(and_or_and_if_skip_what_they_do_not_need),
        cmocka_unit_test(lists_and_comprehensions_give_pythons_values),
        cmocka_unit_test(literals_and_functions_give_pythons_values),
        cmocka_unit_test(overflow_and_other_errors_are_faults),
        cmocka_unit_test(a_syntax_error_points_at_its_byte),
        cmocka_unit_test(deep_nesting_is_rejected_before_it_exhausts_the_stack),
        cmocka_unit_test(a_cost_continues_in_double_where_integers_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
