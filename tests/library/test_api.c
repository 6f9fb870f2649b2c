/* Handles, options, reading a plan, and the miss log. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/library/fixture.h"

static void a_plan_tells_its_values_and_buffer_sizes(void **state)
{
    (void)state;
    RECORD({.m = 100, .n = 100, .block = 32, .scratch = true});
    ktune_kernel *tile = open_tile(NULL);
    ktune_plan plan;
    const char *mode = NULL;
    double quarter = 0;
    uint64_t bytes = 0;
    int64_t number = 0;
    ASSERT_OK(ktune_best(tile, (int64_t[]){100}, 1, &plan));
    ASSERT_OK(ktune_best(tile, plan.sizes, plan.size_count, &plan));
    assert_memory_equal(plan.sizes, ((int64_t[]){100, 100, 100}), 24);
    assert_int_equal(value_of(&plan, "blocks"), 4);
    ASSERT_OK(ktune_plan_string(&plan, "MODE", &mode));
    ASSERT_OK(ktune_plan_double(&plan, "quarter", &quarter));
    ASSERT_OK(ktune_plan_buffer_bytes(&plan, "y", &bytes));
    assert_true(strcmp(mode, "scratch") == 0 && quarter == 0.375 && bytes == 40000);
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_plan_int(&plan, "MODE", &number));
    assert_status(KTUNE_NOT_FOUND, ktune_plan_int(&plan, "BLOK", &number));
    assert_non_null(strstr(ktune_error_message(), "BLOCK"));
    assert_string_equal(ktune_kernel_size_name(tile, 2), "stride");
    assert_string_equal(ktune_kernel_parameter_name(tile, 1), "VECTOR");
    assert_string_equal(ktune_kernel_argument_name(tile, 1), "a");
    assert_null(ktune_kernel_argument_name(tile, 2));
}

static void a_plans_source_has_its_macros_and_arguments(void **state)
{
    (void)state;
    RECORD({.m = 100, .n = 100, .block = 32, .scratch = true});
    ktune_plan plan = best(open_tile(NULL), 100, 100);
    ktune_source *source = NULL;
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_plan_source(&plan, 1, &source));
    ASSERT_OK(ktune_plan_source(&plan, 0, &source));
    close_library();
    assert_non_null(strstr(source->macros, "#define VECTOR 1\n"));
    assert_true(strstr(source->text, "#define BLOCK 32\n") && strstr(source->text, tile_files[1].text));
    assert_string_equal(source->entry, "tile");
    assert_int_equal(source->argument_count, 5);
    const ktune_argument *all = source->arguments;
    assert_true(all[0].kind == KTUNE_ARGUMENT_CALLER && all[0].index == 0);
    assert_true(all[1].kind == KTUNE_ARGUMENT_WORKSPACE && all[1].bytes == 400);
    assert_true(all[2].kind == KTUNE_ARGUMENT_CALLER && all[2].index == 1);
    assert_true(all[3].kind == KTUNE_ARGUMENT_CONSTANT && *(const int32_t *)all[3].value == 100);
    assert_true(all[4].kind == KTUNE_ARGUMENT_LOCAL && all[4].bytes == 1024);
    ktune_source_free(source);
}

static void a_template_from_memory_shares_the_results_of_its_file(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 512});
    ktune_device *device = NULL;
    ktune_kernel *tile = open_tile(NULL);
    ASSERT_OK(ktune_device_open(library, "profile:a100", &device));
    assert_int_not_equal(ktune_kernel_open_memory(device, tile_files, 1, NULL, &tile), KTUNE_OK);
    assert_non_null(strstr(ktune_error_message(), "tile.cu"));
    assert_int_equal(unlink("tile.json") | unlink("tile.cu"), 0);
    ASSERT_OK(ktune_kernel_open_memory(device, tile_files, 2, NULL, &tile));
    assert_answer(tile, 8, 8, "exact", 512);
    ASSERT_OK(ktune_kernel_open_memory(device, tile_files, 2, (const char *[]){"SCALE=2.5", NULL}, &tile));
    assert_int_equal(best(tile, 8, 8).origin, KTUNE_ORIGIN_MODEL);
}

static void wrong_calls_are_refused(void **state)
{
    (void)state;
    ktune_kernel *tile = open_tile(NULL), *view = tile;
    ktune_device *device = NULL;
    ktune_plan plan = best(tile, 8, 8);
    assert_status(KTUNE_NO_DEVICE, ktune_prepare(&plan, NULL));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_best(tile, (int64_t[]){8, -1}, 2, &plan));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_launch(&plan, NULL, NULL, NULL));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_next(&plan, &plan));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_best(tile, (int64_t[]){1, 1, 1, 1}, 4, &plan));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_best(tile, NULL, 1, &plan));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_best(NULL, NULL, 0, &plan));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_device_from_opencl(library, NULL, &device));
    assert_status(KTUNE_INVALID_ARGUMENT,
                  ktune_prepare_range(tile, (int64_t[]){9}, (int64_t[]){8}, NULL, 1, NULL));
    assert_status(KTUNE_INVALID_INPUT, ktune_kernel_restrict(tile, "BLOK > 1", &view));
    assert_null(view);
    assert_status(KTUNE_NO_CONFIGURATION,
                  ktune_best(view_of(tile, (ktune_view){.where = "VECTOR == 4"}), (int64_t[]){7}, 1, &plan));
}

static void options_of_older_and_newer_headers_are_understood(void **state)
{
    (void)state;
    struct {
        ktune_options known;
        int64_t future;
    } newer = {.known.struct_size = sizeof newer, .future = 1};
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_open(&(ktune_options){0}, &library));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_open(&newer.known, &library));
    newer.future = 0;
    ASSERT_OK(ktune_open(&newer.known, &library));
    close_library();
    ktune_options older = logging_options();
    older.struct_size = offsetof(ktune_options, log);
    ASSERT_OK(ktune_open(&older, &library));
    assert_int_equal(best(open_tile(NULL), 8, 8).origin, KTUNE_ORIGIN_MODEL);
    assert_int_equal(warnings.length, 0);
}

static void assert_logged(size_t lines, const char *ending)
{
    text log = {0};
    ASSERT_OK(file_read("misses", 1 << 20, &log));
    size_t length = 0, found = 0;
    for (size_t i = 0; i < log.length; i++) {
        found += log.data[i] == '\n';
        log.data[length] = log.data[i];
        length += log.data[i] != ' ';
    }
    text_truncate(&log, length);
    assert_int_equal(found, lines);
    assert_non_null(strstr(log.data, ending));
    text_free(&log);
}

static void misses_are_counted_in_memory_and_written_once(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    setenv("KTUNE_MISS_LOG", "misses", 1);
    ktune_kernel *tile = open_tile(NULL);
    for (int i = 0; i < 6; i++)
        best(tile, 8, 8 + i % 2);
    assert_false(file_exists("misses"));
    ASSERT_OK(ktune_write_misses(library));
    assert_logged(1, "{\"m\":8,\"n\":9},\"count\":3}");
    best(tile, 8, 9);
    close_library();
    assert_logged(2, "{\"m\":8,\"n\":9},\"count\":1}");
}

static void a_child_does_not_log_its_parents_misses(void **state)
{
    (void)state;
    setenv("KTUNE_MISS_LOG", "misses", 1);
    ktune_kernel *tile = open_tile(NULL);
    best(tile, 8, 8);
    pid_t child = fork();
    if (child == 0) {
        ktune_plan plan;
        _exit(ktune_best(tile, (int64_t[]){5, 5}, 2, &plan) || ktune_write_misses(library));
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_logged(1, "{\"m\":5,\"n\":5},\"count\":1}");
}

static void a_miss_log_that_cannot_be_written_keeps_its_counts(void **state)
{
    (void)state;
    setenv("KTUNE_MISS_LOG", "misses", 1);
    best(open_tile(NULL), 8, 8);
    assert_int_equal(symlink("store", "misses"), 0);
    assert_status(KTUNE_IO_FAILED, ktune_write_misses(library));
    assert_int_equal(unlink("misses"), 0);
    close_library();
    assert_logged(1, "\"count\":1}");
}

static void a_decimal_comma_changes_nothing(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 512, .time_ms = 0.25});
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(localeconv()->decimal_point, ",");
    ktune_plan plan = best(open_tile(NULL), 8, 8);
    ktune_source *source = NULL;
    double quarter = 0;
    ASSERT_OK(ktune_plan_double(&plan, "quarter", &quarter));
    ASSERT_OK(ktune_plan_source(&plan, 0, &source));
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
    assert_true(plan.origin == KTUNE_ORIGIN_EXACT && plan.time_ms == 0.25 && quarter == 0.375);
    assert_non_null(strstr(source->macros, "#define SCALE 1.5"));
    ktune_source_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_plan_tells_its_values_and_buffer_sizes),
        TEST(a_plans_source_has_its_macros_and_arguments),
        TEST(a_template_from_memory_shares_the_results_of_its_file),
        TEST(wrong_calls_are_refused),
        TEST(options_of_older_and_newer_headers_are_understood),
        TEST(misses_are_counted_in_memory_and_written_once),
        TEST(a_child_does_not_log_its_parents_misses),
        TEST(a_miss_log_that_cannot_be_written_keeps_its_counts),
        TEST(a_decimal_comma_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
