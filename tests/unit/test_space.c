#include "tests/unit/fixture.h"

#include <math.h>
#include <string.h>

#include "solver/minimise.h"

/* 66 configurations, in branches of very different sizes. */
#define TRIANGLE                                                                                             \
    "'parameters': {'A': 'range(1, 12)', 'B': 'range(1, 12)'}, 'constraints': {'c': 'A + B <= 12'}"
#define CUBE                                                                                                 \
    "'parameters': {'A': 'range(1, 201)', 'B': 'range(1, 201)', 'C': 'range(1, 201)'},"                      \
    "'constraints': {'c': '(A * 7 + B * B * 3 + C) % 4 == 0 and A + B + C <= 500'}"

static space *open_space(const fixture *opened, solver_options options)
{
    space *valid = NULL;
    assert_ok(space_open(&opened->instance.hard, &options, &valid));
    return valid;
}

static keyset sample(space *valid, uint64_t seed, size_t count)
{
    keyset drawn = {.width = space_system(valid)->variable_count};
    random_state random = random_seeded(seed);
    assert_ok(space_sample(valid, &random, count, &drawn));
    return drawn;
}

static void assert_samples_are_valid(fixture *opened, space *valid, size_t count)
{
    keyset drawn = sample(valid, 1, count);
    assert_int_equal(drawn.count, count);
    for (uint32_t i = 0; i < drawn.count; i++)
        assert_true(instance_accepts(&opened->instance, keyset_key(&drawn, i)));
    keyset_free(&drawn);
}

TEST(a_sparse_space_is_counted_exactly_and_sampled)
{
    fixture *opened = fixture_open_data("tiling.json");
    space *valid = open_space(opened, (solver_options){0});
    space_size size;
    assert_ok(space_count(valid, &size));
    assert_true(size.valid == 1764939 && size.cartesian == 0x1p110 && size.kind == COUNT_EXACT);
    assert_samples_are_valid(opened, valid, 1000);
    space_close(valid);
    fixture_close(opened);
}

TEST(independent_groups_add_to_the_size_and_multiply_the_count)
{
    fixture *opened = fixture_open(
        "'parameters': {'A': 'range(256)', 'B': 'range(256)', 'C': 'range(256)', 'D': 'range(256)',"
        "'E': 'range(256)', 'F': 'range(256)'}, 'constraints': {'a': 'A < D', 'b': 'B < E', 'c': 'C < F'}");
    space *valid = open_space(opened, (solver_options){0});
    space_size size;
    assert_ok(space_count(valid, &size));
    assert_true(size.valid == 32640.0 * 32640 * 32640 && size.kind == COUNT_EXACT);
    assert_true(diagram_bytes(space_diagram(valid)) < 2 << 20);
    space_close(valid);
    fixture_close(opened);
}

TEST(a_space_too_large_to_list_gives_an_estimate_that_says_so)
{
    fixture *opened = fixture_open(CUBE);
    space *exact = open_space(opened, (solver_options){0}),
          *rough = open_space(opened, (solver_options){.max_steps = 200000});
    space_size truth, guess;
    assert_ok(space_count(exact, &truth));
    assert_ok(space_count(rough, &guess));
    assert_null(space_diagram(rough));
    assert_int_equal(truth.kind, COUNT_EXACT);
    assert_int_equal(guess.kind, COUNT_ESTIMATE);
    assert_true(fabs(guess.valid / truth.valid - 1) < 0.1);
    assert_samples_are_valid(opened, rough, 500);
    space_close(exact);
    space_close(rough);
    fixture_close(opened);
}

/* One at a time it draws from the diagram; forty at a time it shuffles. */
TEST(samples_are_uniform)
{
    enum { DRAWS = 13200 };
    fixture *opened = fixture_open(TRIANGLE);
    space *valid = open_space(opened, (solver_options){0});
    for (size_t batch = 1; batch <= 40; batch += 39) {
        double seen[11][11] = {{0}}, chi_square = 0, expected = DRAWS / 66.0;
        for (uint64_t seed = 0; seed < DRAWS; seed++) {
            keyset drawn = sample(valid, seed, batch);
            seen[keyset_key(&drawn, batch - 1)[0]][keyset_key(&drawn, batch - 1)[1]]++;
            keyset_free(&drawn);
        }
        for (int a = 0; a < 11; a++)
            for (int b = 0; a + b < 11; b++)
                chi_square += pow(seen[a][b] - expected, 2) / expected;
        assert_true(chi_square < 106); /* 65 degrees of freedom, p = 0.001 */
    }
    space_close(valid);
    fixture_close(opened);
}

TEST(a_seed_repeats_its_samples_on_every_engine)
{
    const solver_options engines[] = {
        {0}, {.engine = ENGINE_NATIVE, .max_steps = 300}, {.engine = ENGINE_Z3}};
    fixture *opened = fixture_open(TRIANGLE);
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        keyset drawn[3];
        for (uint64_t run = 0; run < 3; run++) {
            space *valid = open_space(opened, engines[i]);
            drawn[run] = sample(valid, run / 2, 8);
            assert_int_equal(drawn[run].count, 8);
            space_close(valid);
        }
        assert_memory_equal(drawn[0].keys, drawn[1].keys, sizeof(uint32_t[8][2]));
        assert_memory_not_equal(drawn[0].keys, drawn[2].keys, sizeof(uint32_t[8][2]));
        for (int run = 0; run < 3; run++)
            keyset_free(&drawn[run]);
    }
    fixture_close(opened);
}

TEST(asking_for_more_samples_than_exist_gives_each_once)
{
    fixture *opened = fixture_open(TRIANGLE);
    for (engine kind = ENGINE_NATIVE; kind <= ENGINE_Z3; kind++) {
        space *valid = open_space(opened, (solver_options){.engine = kind});
        keyset drawn = sample(valid, 3, 1000);
        assert_int_equal(drawn.count, 66);
        keyset_free(&drawn);
        space_close(valid);
    }
    fixture_close(opened);
}

TEST(the_nearest_configuration_is_the_same_with_and_without_a_diagram)
{
    fixture *opened = fixture_open(CUBE);
    for (uint64_t steps = 0; steps <= 200000; steps += 200000) {
        space *valid = open_space(opened, (solver_options){.max_steps = steps});
        uint32_t found[3];
        assert_ok(space_nearest(valid, (uint32_t[]){3, 1, 120}, found));
        assert_memory_equal(found, ((uint32_t[]){3, 1, 119}), sizeof found);
        space_close(valid);
    }
    fixture_close(opened);
}

static ktune_status bowl(void *context, const uint32_t *config, double *cost)
{
    *cost = config[0] == 0 ? INFINITY : 0;
    for (uint32_t i = 0; i < *(const uint32_t *)context; i++)
        *cost += fabs((double)config[i] - 4);
    return KTUNE_OK;
}

TEST(minimising_within_the_budget_ranks_every_finite_cost)
{
    fixture *opened = fixture_open(TRIANGLE);
    space *valid = open_space(opened, (solver_options){0});
    cheapest result = {.configs.width = 2};
    assert_ok(space_minimise(valid, bowl, &(uint32_t){2}, 66, &result));
    assert_int_equal(result.order.count, 55);
    assert_memory_equal(cheapest_at(&result, 0), ((uint32_t[]){4, 4}), sizeof(uint32_t[2]));
    cheapest_free(&result);
    space_close(valid);
    fixture_close(opened);
}

TEST(minimising_beyond_the_budget_descends_from_its_samples)
{
    fixture *opened = fixture_open(CUBE);
    space *valid = open_space(opened, (solver_options){0});
    cheapest result = {.configs.width = 3};
    assert_ok(space_minimise(valid, bowl, &(uint32_t){3}, 2000, &result));
    assert_true(result.configs.count <= 2020);
    assert_true(result.order.items[0].cost <= 5);
    assert_true(instance_accepts(&opened->instance, cheapest_at(&result, 0)));
    cheapest_free(&result);
    space_close(valid);
    fixture_close(opened);
}

TEST(an_overflow_names_its_constraint_and_configuration)
{
    fixture *opened = fixture_open("'parameters': {'A': [1, 70]}, 'constraints': {'big': '2 ** A > 0'}");
    for (engine kind = ENGINE_NATIVE; kind <= ENGINE_Z3; kind++) {
        space *valid = NULL;
        assert_int_equal(space_open(&opened->instance.hard, &(solver_options){.engine = kind}, &valid),
                         KTUNE_INVALID_INPUT);
        assert_contains(error_message(),
                        "constraints.big: the result does not fit a 64-bit integer, in '2 ** A', with A=70");
        space_close(valid);
    }
    fixture_close(opened);
}

TEST(a_listed_space_has_exactly_the_valid_rows_and_keeps_to_them)
{
    static const uint32_t rows[][2] = {{5, 0}, {0, 3}, {10, 10}, {0, 1}, {5, 0}, {2, 7}, {0, 9}};
    static const uint32_t in_order[][2] = {{0, 1}, {0, 3}, {0, 9}, {2, 7}, {5, 0}};
    fixture *opened = fixture_open(TRIANGLE);
    space *valid = NULL;
    space_size size;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    assert_ok(space_open_listed(&opened->instance.hard, rows[0], COUNT_OF(rows), &valid));
    assert_ok(space_count(valid, &size));
    assert_true(size.valid == 5 && size.kind == COUNT_EXACT);
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        diagram_at(space_diagram(valid), (double)i, config);
        assert_memory_equal(config, in_order[i], sizeof *in_order);
    }
    assert_false(space_contains(valid, (const uint32_t[]){0, 0}));
    assert_ok(space_nearest(valid, (const uint32_t[]){2, 6}, config));
    assert_memory_equal(config, in_order[3], sizeof *in_order);
    keyset reached = {.width = 2};
    random_state random = random_seeded(1);
    for (int i = 0; i < 200; i++) {
        assert_true(space_neighbour(valid, &random, in_order[0], config));
        assert_true(space_contains(valid, config));
        assert_ok(keyset_add(&reached, config, NULL));
    }
    assert_true(reached.count == 4 && !keyset_has(&reached, in_order[0]));
    keyset_free(&reached);
    space_close(valid);
    fixture_close(opened);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sparse_space_is_counted_exactly_and_sampled),
        cmocka_unit_test(independent_groups_add_to_the_size_and_multiply_the_count),
        cmocka_unit_test(a_space_too_large_to_list_gives_an_estimate_that_says_so),
        cmocka_unit_test(a_listed_space_has_exactly_the_valid_rows_and_keeps_to_them),
        cmocka_unit_test(samples_are_uniform),
        cmocka_unit_test(a_seed_repeats_its_samples_on_every_engine),
        cmocka_unit_test(asking_for_more_samples_than_exist_gives_each_once),
        cmocka_unit_test(the_nearest_configuration_is_the_same_with_and_without_a_diagram),
        cmocka_unit_test(minimising_within_the_budget_ranks_every_finite_cost),
        cmocka_unit_test(minimising_beyond_the_budget_descends_from_its_samples),
        cmocka_unit_test(an_overflow_names_its_constraint_and_configuration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
