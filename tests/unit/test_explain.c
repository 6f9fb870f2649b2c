#include "tests/unit/fixture.h"

#include <stdlib.h>

#include "solver/explain.h"

static const char *names_of(fixture *opened, const conflict *reason)
{
    text names = {0};
    for (uint32_t i = 0; i < reason->count; i++)
        text_join(&names, " ", opened->instance.hard.constraints[reason->members[i]].name);
    return text_keep(&names, &opened->memory);
}

/* One fix on each line. */
static const char *fixes_of(fixture *opened)
{
    diagnosis found;
    text lines = {0};
    assert_ok(fix_diagnose(&opened->instance.hard, &(solver_options){0}, &opened->memory, &found));
    assert_int_equal(found.satisfiable, VERDICT_NO);
    for (uint32_t i = 0; i < found.reason.count; i++) {
        fix_print(&opened->instance.hard, &found.fixes[i], &lines);
        text_add(&lines, "\n");
    }
    return text_keep(&lines, &opened->memory);
}

TEST(every_engine_finds_the_one_minimal_conflict)
{
    fixture *opened = fixture_open_data("conflict.json");
    for (engine kind = ENGINE_AUTO; kind <= ENGINE_Z3; kind++) {
        conflict found;
        assert_ok(conflict_find(&opened->instance.hard, &(solver_options){.engine = kind}, &opened->memory,
                                &found));
        assert_string_equal(names_of(opened, &found), "enough_threads deep_tiles staging_fits");
        assert_true(found.minimal);
    }
    fixture_close(opened);
}

TEST(a_fix_gives_the_nearest_that_a_limit_can_be_met)
{
    fixture *opened = fixture_open_data("conflict.json");
    assert_string_equal(fixes_of(opened),
                        "enough_threads reaches only 256 for BX * BY; the minimum is 512\n"
                        "deep_tiles reaches only 6 for TILE; the minimum is 12\n"
                        "staging_fits needs 98,304 for 16 * BX * BY * TILE; the limit is 49,152\n");
    fixture_close(opened);
}

TEST(a_fix_allows_for_constraints_outside_the_conflict)
{
    fixture *opened =
        fixture_open("'parameters': {'A': 'range(100)'},"
                     "'constraints': {'low': '2 < A / 2 < 10', 'high': '50 <= A', 'step': 'A % 7 == 0'}");
    assert_string_equal(fixes_of(opened), "low needs 28.0 for A / 2; it must be below 10\n"
                                          "high reaches only 14 for A; the minimum is 50\n");
    fixture_close(opened);
}

TEST(a_fix_says_when_a_further_conflict_remains)
{
    fixture *opened = fixture_open(
        "'parameters': {'A': [4, 8], 'B': [4, 8]}, 'constraints': {'a': 'A <= 2', 'b': 'B <= 2'}");
    assert_contains(fixes_of(opened), "; the limit is 2 (a further conflict remains)");
    fixture_close(opened);
}

TEST(a_constraint_without_a_limit_can_only_be_dropped)
{
    fixture *opened = fixture_open("'parameters': {'A': [1, 3]}, 'constraints': {'even': 'A % 2 == 0'}");
    assert_string_equal(fixes_of(opened), "even would have to be dropped or rewritten\n");
    fixture_close(opened);
}

TEST(excluded_values_are_grouped_by_their_conflict)
{
    fixture *opened =
        fixture_open("'parameters': {'A': [1, 2, 3, 4, 8, 16], 'B': [1, 2, 4]},"
                     "'constraints': {'small': 'A * B <= 8', 'wide': 'B >= 2', 'not_3': 'A != 3'}");
    for (engine kind = ENGINE_AUTO; kind <= ENGINE_Z3; kind++) {
        space *valid = NULL;
        exclusion_list list;
        text shown = {0};
        solver_options options = {.engine = kind};
        assert_ok(space_open(&opened->instance.hard, &options, &valid));
        assert_ok(conflict_exclusions(valid, &options, &opened->memory, &list));
        for (size_t i = 0; i < list.found.count; i++) {
            const exclusion *found = &list.found.items[i];
            const variable *entry = &opened->instance.hard.variables[found->variable];
            for (uint32_t k = 0; k < found->value_count; k++)
                text_format(&shown, "%s=%d ", entry->name, (int)entry->values[found->values[k]].integer);
            text_format(&shown, "%s; ", names_of(opened, &found->reason));
        }
        assert_string_equal(text_string(&shown), "A=3 not_3; A=8 small wide; A=16 small; B=1 wide; ");
        assert_true(list.complete);
        text_free(&shown);
        free(list.found.items);
        space_close(valid);
    }
    fixture_close(opened);
}

TEST(each_violated_constraint_comes_with_its_numbers)
{
    fixture *opened = fixture_open(
        "'problem': {'n': 1000}, 'parameters': {'A': [2048], 'Z': [0]}, 'derived': {'bytes': '4 * A'},"
        "'constraints': {'fits': '1 <= bytes <= n', 'fine': 'A > 0', 'either': 'Z == 1 or A in [1, 2]', "
        "'zero': 'A % Z == 0'}");
    violation *found = NULL;
    uint32_t count = 0;
    assert_ok(fix_violations(&opened->instance.hard, (uint32_t[]){0, 0}, &opened->memory, &found, &count));
    assert_int_equal(count, 3);
    assert_string_equal(found[0].detail, "bytes is 8,192, which is not <= n = 1,000");
    assert_int_equal(found[1].constraint, 2);
    assert_string_equal(found[1].detail, "Z is 0, which is not == 1, and A is 2,048, which is not in [1, 2]");
    assert_string_equal(found[2].detail, "division by zero in A % Z");
    fixture_close(opened);
}

TEST(given_values_bring_their_conflict_and_the_nearest_configuration)
{
    fixture *opened = fixture_open("'parameters': {'A': [1, 2, 4, 8], 'B': [1, 2, 4]}, 'constraints': "
                                   "{'small': 'A * B <= 8', 'wide': 'B >= 2'}");
    const uint32_t queries[][2] = {{3, ANY_VALUE}, {3, 1}, {2, 1}};
    const char *const conflicts[] = {"small wide", "small", ""};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        explanation told;
        assert_ok(
            explain_system(&opened->instance.hard, queries[i], &(solver_options){0}, &opened->memory, &told));
        assert_int_equal(told.found.satisfiable, i == 2 ? VERDICT_YES : VERDICT_NO);
        assert_string_equal(names_of(opened, &told.found.reason), conflicts[i]);
        assert_int_equal(told.violation_count, i == 1);
        assert_true(told.has_nearest);
        assert_memory_equal(told.nearest, queries[2], sizeof queries[2]);
    }
    fixture_close(opened);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_engine_finds_the_one_minimal_conflict),
        cmocka_unit_test(a_fix_gives_the_nearest_that_a_limit_can_be_met),
        cmocka_unit_test(a_fix_allows_for_constraints_outside_the_conflict),
        cmocka_unit_test(a_fix_says_when_a_further_conflict_remains),
        cmocka_unit_test(a_constraint_without_a_limit_can_only_be_dropped),
        cmocka_unit_test(excluded_values_are_grouped_by_their_conflict),
        cmocka_unit_test(each_violated_constraint_comes_with_its_numbers),
        cmocka_unit_test(given_values_bring_their_conflict_and_the_nearest_configuration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
