/* Which stored result answers a lookup. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/library/fixture.h"

static void each_tuned_size_has_its_own_winner(void **state)
{
    (void)state;
    RECORD({.m = 255, .n = 2048, .block = 64, .time_ms = 2},
           {.m = 255, .n = 2048, .block = 128, .time_ms = 3}, {.m = 1024, .n = 1024, .block = 512});
    ktune_kernel *tile = open_tile(NULL);
    assert_answer(tile, 255, 2048, "exact", 64);
    assert_answer(tile, 1024, 1024, "exact", 512);
    ktune_plan plan = best(tile, 255, 2048);
    assert_true(plan.time_ms == 2 && !plan.partial && plan.stage_count == 1);
    assert_memory_equal(plan.stages[0].grid, ((uint32_t[]){32, 255, 1}), 12);
    assert_memory_equal(plan.stages[0].block, ((uint32_t[]){64, 1, 1}), 12);
    assert_int_equal(plan.stages[0].dynamic_shared_bytes, 1024);
    assert_int_equal(warnings.length, 0);
}

static void every_origin_outranks_the_later_ones(void **state)
{
    (void)state;
    ktune_kernel *tile = open_tile(NULL);
    assert_int_equal(best(tile, 100, 100).origin, KTUNE_ORIGIN_MODEL);
    const result steps[] = {{.device = "profile:h100", .m = 100, .n = 100, .block = 32},
                            {.version = "earlier", .m = 400, .n = 400, .block = 64},
                            {.driver = "earlier", .m = 100, .n = 100, .block = 128},
                            {.m = 900, .n = 900, .block = 256},
                            {.m = 100, .n = 100, .block = 512}};
    const char *origins[] = {"similar", "stale", "stale", "nearest", "exact"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        record_all(&steps[i], 1);
        ASSERT_OK(ktune_refresh(library));
        assert_answer(tile, 100, 100, origins[i], steps[i].block);
    }
}

static void sizes_are_compared_one_by_one_as_ratios(void **state)
{
    (void)state;
    RECORD({.m = 64, .n = 64, .block = 64}, {.m = 2, .n = 16384, .block = 1024},
           {.m = 64, .n = 1024, .block = 256});
    ktune_kernel *tile = open_tile(NULL);
    assert_answer(tile, 1, 4096, "nearest", 1024);
    assert_answer(tile, 64, 250, "nearest", 64);
    assert_answer(tile, 64, 260, "nearest", 256);
    assert_answer(tile, 64, 256, "nearest", 256);
    ktune_plan plan = best(tile, 1, 4096);
    assert_memory_equal(plan.stages[0].grid, ((uint32_t[]){4, 1, 1}), 12);
    assert_true(plan.time_ms == 0);
}

static void a_borrowed_configuration_must_suit_this_size(void **state)
{
    (void)state;
    RECORD({.m = 64, .n = 64, .block = 64, .vector = 4},
           {.m = 64, .n = 64, .block = 32, .vector = 2, .time_ms = 2}, {.m = 999, .n = 999, .block = 512});
    ktune_kernel *tile = open_tile(NULL);
    assert_answer(tile, 64, 68, "nearest", 64);
    assert_answer(tile, 64, 66, "nearest", 32);
    assert_answer(tile, 64, 65, "nearest", 512);
    ktune_plan plan;
    ASSERT_OK(ktune_best(tile, (int64_t[]){64, 64, 66}, 3, &plan));
    assert_int_equal(plan.origin, KTUNE_ORIGIN_EXACT);
    assert_int_equal(value_of(&plan, "VECTOR"), 2);
}

static void a_borrowed_configuration_must_fit_this_device(void **state)
{
    (void)state;
    RECORD({.m = 64, .n = 64, .block = 64, .kib = 128});
    assert_answer(open_tile("profile:h100"), 64, 64, "similar", 64);
    ktune_plan plan = best(open_tile("profile:t4"), 64, 64);
    assert_int_equal(plan.origin, KTUNE_ORIGIN_MODEL);
    assert_int_equal(value_of(&plan, "KIB"), 1);
    RECORD({.m = 64, .n = 64, .block = 512, .time_ms = 5});
    assert_answer(open_tile("profile:t4"), 64, 64, "similar", 512);
}

static void other_devices_are_pooled_by_least_total_slowdown(void **state)
{
    (void)state;
    const char *a = "profile:h100", *b = "profile:t4";
    RECORD({a, .m = 8, .n = 8, .block = 32}, {a, .m = 8, .n = 8, .block = 64, .time_ms = 1.1},
           {a, .m = 8, .n = 8, .block = 128, .time_ms = 3}, {b, .m = 8, .n = 8, .block = 32, .time_ms = 30},
           {b, .m = 8, .n = 8, .block = 64, .time_ms = 11}, {b, .m = 8, .n = 8, .block = 128, .time_ms = 10});
    assert_answer(open_tile(NULL), 8, 8, "similar", 64);
}

static void the_same_architecture_under_another_name_weighs_most(void **state)
{
    (void)state;
    const char *a = "profile:h100", *b = "profile:t4";
    RECORD({a, .m = 8, .n = 8, .block = 32}, {a, .m = 8, .n = 8, .block = 64, .time_ms = 2},
           {b, .m = 8, .n = 8, .block = 32, .time_ms = 2}, {b, .m = 8, .n = 8, .block = 64});
    assert_answer(open_tile("profile:h200"), 8, 8, "similar", 32);
}

static void what_failed_on_this_device_is_not_offered(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32}, {.m = 8, .n = 8, .block = 64, .time_ms = 2},
           {.m = 9, .n = 9, .block = 32, .status = TRIAL_WRONG});
    ktune_kernel *tile = open_tile(NULL);
    assert_answer(tile, 8, 8, "exact", 32);
    assert_answer(tile, 9, 9, "nearest", 64);
}

static void a_refresh_ends_a_guess_that_was_found_wrong_on_another_device(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32}, {.m = 8, .n = 8, .block = 64, .time_ms = 2});
    ktune_kernel *tile = open_tile(NULL);
    assert_answer(tile, 9, 9, "nearest", 32);
    RECORD({"profile:t4", .cold = true, .m = 99, .n = 99, .block = 32, .status = TRIAL_WRONG});
    ASSERT_OK(ktune_refresh(library));
    assert_answer(tile, 8, 8, "exact", 32);
    assert_answer(tile, 9, 9, "nearest", 64);
    ktune_plan plan = best(view_of(tile, (ktune_view){.where = "KIB == 1 and MODE == 'atomic'"}), 9, 9);
    int count = 0;
    for (ktune_status status = KTUNE_OK; !status; status = ktune_next(&plan, &plan), count++)
        assert_int_not_equal(value_of(&plan, "BLOCK"), 32);
    assert_int_equal(count, 5);
}

static void a_size_with_only_wrong_candidates_has_no_plan_and_is_a_miss(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32}, {.m = 99, .n = 99, .block = 32, .status = TRIAL_WRONG});
    setenv("KTUNE_MISS_LOG", "misses", 1);
    ktune_kernel *one =
        view_of(open_tile(NULL), (ktune_view){.where = "BLOCK == 32 and KIB == 1 and MODE == 'atomic'"});
    unsetenv("KTUNE_MISS_LOG");
    ktune_plan plan;
    assert_answer(one, 8, 8, "exact", 32);
    for (int remembered = 0; remembered < 2; remembered++) {
        assert_status(KTUNE_NO_CONFIGURATION, ktune_best(one, (int64_t[]){9, 9}, 2, &plan));
        assert_non_null(strstr(ktune_error_message(), "each gave wrong results"));
    }
    ASSERT_OK(ktune_write_misses(library));
    assert_true(file_exists("misses"));
    ktune_kernel *strict = view_of(one, (ktune_view){.worst_origin = KTUNE_ORIGIN_EXACT});
    assert_status(KTUNE_NOT_TUNED, ktune_best(strict, (int64_t[]){9, 9}, 2, &plan));
}

static void a_suspect_plan_comes_with_a_warning(void **state)
{
    (void)state;
    RECORD({.version = "earlier", .m = 99, .n = 99, .block = 32, .status = TRIAL_WRONG});
    assert_answer(
        view_of(open_tile(NULL), (ktune_view){.where = "BLOCK == 32 and KIB == 1 and MODE == 'atomic'"}), 9,
        9, "model", 32);
    assert_non_null(strstr(text_string(&warnings), "may give wrong results"));
}

static void a_sweep_that_was_cut_short_is_marked_partial(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32, .unfinished = true});
    ktune_plan plan = best(open_tile(NULL), 8, 8);
    assert_true(plan.origin == KTUNE_ORIGIN_EXACT && plan.partial);
}

static void a_restriction_reaches_below_the_ranked_leaders(void **state)
{
    (void)state;
    result results[20];
    for (int i = 0; i < 20; i++)
        results[i] = (result){.m = 8,
                              .n = 8,
                              .block = 32 << i % 6,
                              .vector = 1 << i / 6 % 3,
                              .scratch = i < 18,
                              .time_ms = 1 + i};
    record_all(results, 20);
    ktune_kernel *tile = open_tile(NULL), *lean = NULL;
    ASSERT_OK(ktune_kernel_restrict(tile, "workspace_bytes == 0", &lean));
    assert_true(best(tile, 8, 8).workspace_bytes >= 32);
    ktune_plan plan = best(lean, 8, 8);
    assert_true(plan.origin == KTUNE_ORIGIN_EXACT && plan.time_ms == 19 && plan.workspace_bytes == 0);
    ktune_kernel *both = view_of(lean, (ktune_view){.where = "BLOCK > 32"});
    ktune_kernel_close(tile);
    ktune_kernel_close(lean);
    assert_true(best(both, 8, 8).time_ms == 20);
    assert_answer(
        view_of(open_tile("profile:h100"), (ktune_view){.where = "MODE == 'atomic' and BLOCK > 32"}), 8, 8,
        "similar", 64);
}

static void a_restriction_reaches_as_deep_among_hundreds_of_sizes(void **state)
{
    (void)state;
    static result results[310];
    for (int i = 0; i < 310; i++)
        results[i] = i < 10 ? (result){.m = 8,
                                       .n = 8,
                                       .block = 32 << i % 6,
                                       .vector = 1 + i / 6,
                                       .scratch = i < 9,
                                       .time_ms = 1 + i}
                            : (result){.m = i, .n = 8, .block = 32};
    record_all(results, COUNT_OF(results));
    assert_answer(view_of(open_tile(NULL), (ktune_view){.where = "MODE == 'atomic'"}), 8, 8, "exact", 256);
}

static void tags_and_cold_timings_are_kept_apart(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32}, {.tag = "banded", .m = 8, .n = 8, .block = 64},
           {.cold = true, .m = 8, .n = 8, .block = 128});
    ktune_kernel *tile = open_tile(NULL), *banded = view_of(tile, (ktune_view){.tag = "banded"});
    assert_answer(tile, 8, 8, "exact", 32);
    assert_answer(banded, 8, 8, "exact", 64);
    assert_answer(view_of(banded, (ktune_view){.where = "KIB == 1"}), 8, 8, "exact", 64);
    assert_answer(view_of(tile, (ktune_view){.cold_cache = 1}), 8, 8, "exact", 128);
    assert_int_equal(best(view_of(tile, (ktune_view){.tag = "dense"}), 8, 8).origin, KTUNE_ORIGIN_MODEL);
}

static void a_view_refuses_origins_below_its_worst(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    ktune_kernel *strict = view_of(open_tile(NULL), (ktune_view){.worst_origin = KTUNE_ORIGIN_EXACT});
    ktune_plan plan;
    assert_answer(strict, 8, 8, "exact", 32);
    for (int remembered = 0; remembered < 2; remembered++) {
        assert_status(KTUNE_NOT_TUNED, ktune_best(strict, (int64_t[]){9, 9}, 2, &plan));
        assert_non_null(strstr(ktune_error_message(), "'exact'"));
        assert_null(plan.kernel);
    }
    assert_answer(view_of(strict, (ktune_view){.worst_origin = KTUNE_ORIGIN_NEAREST}), 9, 9, "nearest", 32);
}

static void next_goes_through_the_origins_in_order_and_repeats_nothing(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32}, {.m = 8, .n = 8, .block = 64, .time_ms = 2},
           {.m = 9, .n = 9, .block = 32}, {.m = 9, .n = 9, .block = 128, .time_ms = 2});
    ktune_kernel *few =
        view_of(open_tile(NULL), (ktune_view){.where = "VECTOR == 1 and KIB == 1 and MODE == 'atomic'"});
    const ktune_origin origins[] = {1, 1, 2, 5, 5, 5};
    ktune_plan plan = best(few, 8, 8);
    int64_t seen = 0;
    for (uint32_t i = 0; i < COUNT_OF(origins); i++) {
        assert_true(plan.origin == origins[i] && plan.attempt == i);
        seen |= value_of(&plan, "BLOCK");
        assert_status(i < 5 ? KTUNE_OK : KTUNE_NO_CONFIGURATION, ktune_next(&plan, &plan));
    }
    assert_int_equal(seen, 2048 - 32);
    assert_answer(few, 8, 8, "exact", 32);
}

static void answers_change_only_at_a_refresh(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32, .time_ms = 2});
    ktune_kernel *tile = open_tile(NULL);
    ktune_plan kept = best(tile, 8, 8);
    RECORD({.m = 8, .n = 8, .block = 64});
    assert_answer(tile, 8, 8, "exact", 32);
    assert_answer(tile, 9, 9, "nearest", 32);
    ASSERT_OK(ktune_refresh(library));
    assert_answer(tile, 8, 8, "exact", 64);
    assert_answer(tile, 9, 9, "nearest", 64);
    assert_int_equal(value_of(&kept, "BLOCK"), 32);
    write_file(DATABASE, "no database", 11);
    assert_status(KTUNE_DATABASE_FAILED, ktune_refresh(library));
    assert_answer(tile, 10, 10, "nearest", 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_tuned_size_has_its_own_winner),
        TEST(every_origin_outranks_the_later_ones),
        TEST(sizes_are_compared_one_by_one_as_ratios),
        TEST(a_borrowed_configuration_must_suit_this_size),
        TEST(a_borrowed_configuration_must_fit_this_device),
        TEST(other_devices_are_pooled_by_least_total_slowdown),
        TEST(the_same_architecture_under_another_name_weighs_most),
        TEST(what_failed_on_this_device_is_not_offered),
        TEST(a_refresh_ends_a_guess_that_was_found_wrong_on_another_device),
        TEST(a_size_with_only_wrong_candidates_has_no_plan_and_is_a_miss),
        TEST(a_suspect_plan_comes_with_a_warning),
        TEST(a_sweep_that_was_cut_short_is_marked_partial),
        TEST(a_restriction_reaches_below_the_ranked_leaders),
        TEST(a_restriction_reaches_as_deep_among_hundreds_of_sizes),
        TEST(tags_and_cold_timings_are_kept_apart),
        TEST(a_view_refuses_origins_below_its_worst),
        TEST(next_goes_through_the_origins_in_order_and_repeats_nothing),
        TEST(answers_change_only_at_a_refresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
