/* The caller's own data and verifier, in worker processes and in its own. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/tuning/fixture.h"

enum { COUNT = 300 };

static backend_session *session;
static void *queue;
static device_buffer x, y;
static float numbers[COUNT];

static int open_buffers(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (float)(i + 1);
    ASSERT_OK(tested.backend->open(tested.index, &session));
    queue = tested.backend->queue(session);
    ASSERT_OK(tested.backend->allocate(session, sizeof numbers, &x));
    ASSERT_OK(tested.backend->allocate(session, sizeof numbers, &y));
    ASSERT_OK(tested.backend->write(session, x, 0, numbers, sizeof numbers));
    ASSERT_OK(tested.backend->write(session, y, 0, numbers, sizeof numbers));
    return 0;
}

static int close_buffers(void **state)
{
    (void)state;
    tested.backend->release(session, x);
    tested.backend->release(session, y);
    tested.backend->close(session);
    return 0;
}

static void assert_untouched(device_buffer buffer)
{
    float found[COUNT];
    ASSERT_OK(tested.backend->read(session, buffer, 0, found, sizeof found));
    assert_memory_equal(found, numbers, sizeof found);
}

typedef struct judge {
    int64_t refused_block;
    int answer; /* for that */
    int calls, warnings;
    float last_x, last_a;
} judge;

static int check_product(void *context, ktune_verification *run)
{
    judge *self = context;
    const float *out = run->arguments[0].after, *in = run->arguments[1].before, *a = run->arguments[2].before;
    if (run->argument_count < 3 || run->arguments[0].before || run->arguments[1].after ||
        run->arguments[0].bytes != (size_t)run->sizes[0] * sizeof(float) ||
        strcmp(run->arguments[2].name, "a") != 0 || strcmp(run->arguments[1].type, "float") != 0)
        return -1;
    self->calls++;
    self->last_x = in[run->sizes[0] - 1];
    self->last_a = *a;
    for (int64_t i = 0; i < run->sizes[0]; i++)
        if (out[i] != *a * in[i])
            return 1;
    snprintf(run->message, sizeof run->message, "no block of %d", (int)run->config[0].integer);
    return run->config[0].integer == self->refused_block ? self->answer : 0;
}

static const ktune_trial *trial_of(const ktune_tune_result *result, const char *config)
{
    for (size_t i = 0; i < result->trial_count; i++)
        if (strcmp(result->trials[i]->config_text, config) == 0)
            return result->trials[i];
    fail_msg("%s was not tried", config);
    return NULL;
}

static void a_verifier_replaces_the_comparison_but_not_the_check_for_stray_writes(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("'verify': {'y': {'expect': '-1'}},");
    for (int in_process = 0; in_process < 2; in_process++) {
        ktune_tune_result *result = NULL;
        judge own = {.refused_block = 64, .answer = 1};
        ASSERT_OK(ktune_tune(scale, NULL, 0,
                             OPTIONS(.verify = check_product, .context = &own, .in_process = in_process),
                             &result));
        assert_int_equal(result->trial_count, 6); /* without a name, nothing is reused */
        assert_int_equal(trial_of(result, "BLOCK=32, BAD=0")->status, KTUNE_TRIAL_OK);
        assert_int_equal(trial_of(result, "BLOCK=64, BAD=0")->status, KTUNE_TRIAL_WRONG);
        assert_string_equal(trial_of(result, "BLOCK=64, BAD=0")->message, "no block of 64");
        assert_contains(trial_of(result, "BLOCK=32, BAD=1")->message, "changed x");
        assert_winner_is_served(scale, result);
        ktune_tune_result_free(result);
    }
}

static size_t reused_under(ktune_kernel *scale, const char *name)
{
    ktune_tune_result *result = NULL;
    ASSERT_OK(ktune_tune(scale, NULL, 0,
                         OPTIONS(.max_evaluations = 1, .verify = name ? check_product : NULL,
                                 .verify_name = name, .context = &(judge){0}),
                         &result));
    size_t reused = result->reused;
    ktune_tune_result_free(result);
    return reused;
}

static void results_are_reused_only_under_the_same_verifier(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("");
    assert_int_equal(reused_under(scale, NULL), 0);
    assert_int_equal(reused_under(scale, "first"), 0);
    assert_int_equal(reused_under(scale, "first"), 1);
    assert_int_equal(reused_under(scale, "second"), 0);
}

static void a_lookup_gives_the_last_sweeps_winner_even_if_that_sweep_reused_everything(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("");
    /* Each verifier leaves one winner, which the other refuses. The third sweep repeats the first. */
    const struct {
        int64_t n, refused;
        const char *name;
    } sweeps[] = {{300, 64, "no 64"}, {300, 32, "no 32"}, {300, 64, "no 64"}, {600, 32, "no 32"}};
    ktune_tune_result *results[COUNT_OF(sweeps)];
    for (size_t i = 0; i < COUNT_OF(sweeps); i++) {
        judge own = {.refused_block = sweeps[i].refused, .answer = 1};
        ASSERT_OK(ktune_tune(scale, &sweeps[i].n, 1,
                             OPTIONS(WHERE("BLOCK < 128 and BAD == 0"), .verify = check_product,
                                     .verify_name = sweeps[i].name, .context = &own),
                             &results[i]));
        assert_int_equal(value_of(results[i]->best, "BLOCK"), 96 - sweeps[i].refused);
        assert_winner_is_served(scale, results[i]);
    }
    assert_int_equal(results[2]->trial_count, 0);
    assert_winner_is_served(scale, results[2]); /* although it has since failed at another size */
    for (size_t i = 0; i < COUNT_OF(sweeps); i++)
        ktune_tune_result_free(results[i]);
}

static void a_verifier_that_cancels_leaves_no_verdict(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("");
    ktune_tune_result *result = NULL;
    judge own = {.refused_block = 64, .answer = -1};
    const ktune_tune_options *options = OPTIONS(WHERE("BLOCK == 64 and BAD == 0"), .verify = check_product,
                                                .verify_name = "own", .context = &own);
    assert_status(KTUNE_INTERRUPTED, ktune_tune(scale, NULL, 0, options, NULL));
    own.answer = 0;
    ASSERT_OK(ktune_tune(scale, NULL, 0, options, &result));
    assert_true(result->reused == 0 && result->trial_count == 1);
    ktune_tune_result_free(result);
}

static void the_callers_arguments_are_what_runs_and_stay_untouched(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("");
    for (int in_process = 0; in_process < 2; in_process++) {
        ktune_tune_result *result = NULL;
        judge own = {0};
        float a = 7;
        ASSERT_OK(ktune_tune(scale, NULL, 0,
                             OPTIONS(.queue = queue, .arguments = (void *[]){&y, &x, &a},
                                     .verify = check_product, .context = &own, .in_process = in_process,
                                     .worker = in_process ? "/no/such/worker" : NULL),
                             &result));
        assert_true(own.calls >= 3 && own.last_x == COUNT && own.last_a == 7);
        for (size_t i = 0; i < result->trial_count; i++)
            assert_int_equal(result->trials[i]->status,
                             value_of(result->trials[i], "BAD") ? KTUNE_TRIAL_WRONG : KTUNE_TRIAL_OK);
        assert_int_equal(result->trial_count, 6);
        assert_untouched(x);
        assert_untouched(y);
        assert_winner_is_served(scale, result);
        ktune_tune_result_free(result);
    }
}

static void the_templates_expectation_sees_the_callers_arguments(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("'verify': {'y': {'expect': '7 * (i + 1) + 0 * a * x[i]'}},");
    ktune_tune_result *result = NULL;
    float a = 7;
    const ktune_tune_options *options =
        OPTIONS(.max_evaluations = 1, .queue = queue, .arguments = (void *[]){NULL, &x, &a});
    ASSERT_OK(ktune_tune(scale, NULL, 0, options, NULL));
    ASSERT_OK(ktune_tune(scale, NULL, 0, options, &result));
    assert_int_equal(result->reused, 1);
    ktune_tune_result_free(result);
    a = 8; /* other data, so the stored verdict is not reused */
    assert_status(KTUNE_NO_CONFIGURATION, ktune_tune(scale, NULL, 0, options, &result));
    assert_contains(result->first_failure->message, "y[0] is 8, expected 7");
    ktune_tune_result_free(result);
}

static void arguments_need_one_layout_and_one_size(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale_with("", true);
    void *arguments[] = {&y, &x, NULL};
    assert_status(KTUNE_INVALID_ARGUMENT,
                  ktune_tune(scale, NULL, 0, OPTIONS(.queue = queue, .arguments = arguments), NULL));
    assert_message("BAD decides the layout");
    const ktune_tune_options *pinned =
        OPTIONS(.max_evaluations = 1, WHERE("BAD == 0"), .queue = queue, .arguments = arguments);
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune_all(&scale, 1, (int64_t[]){8, 9}, 1, 2, pinned, NULL));
    assert_message("one problem");
    ASSERT_OK(ktune_tune(scale, NULL, 0, pinned, NULL));
}

static void count_warnings(void *context, ktune_log_level level, const char *message)
{
    ((judge *)context)->warnings += level == KTUNE_LOG_WARNING && strstr(message, "a setup stage takes x");
}

static void an_argument_that_only_a_setup_stage_takes_may_be_left_out_and_its_work_is_shown(void **state)
{
    (void)state;
    static const char description[] =
        "{'ktune': 1, 'name': 'set_up', 'problem': {'n': 300}, 'parameters': {'BLOCK': [32]},"
        " 'arguments': {'y': {'type': 'float', 'count': 'n', 'access': 'out'},"
        "  'x': {'type': 'float', 'count': 'n', 'access': 'in'}, 'a': {'type': 'float', 'value': 2, "
        "'runtime': true},"
        "  'seed': {'type': 'float', 'count': 'n', 'access': 'in', 'fill': 5}, 'length': {'type': 'int32', "
        "'value': 'n'}},"
        " 'stages': [{" SCALE_STAGE " 'arguments': ['x', 'seed', 'a', 'length'], 'role': 'setup'},"
        "  {" SCALE_STAGE " 'arguments': ['y', 'x', 'a', 'length']}]}";
    judge own = {0};
    void *arguments[] = {&y, &x, &(float){3}, (void *)8}; /* the last stands for what lies beyond the list */
    ASSERT_OK(ktune_tune(open_with_scale_sources(description), NULL, 0,
                         OPTIONS(.queue = queue, .arguments = arguments, .verify = check_product,
                                 .log = count_warnings, .context = &own),
                         NULL));
    assert_true(own.last_x == 15 && own.warnings == 1);
    assert_untouched(x);
}

static void inputs_and_expected_outputs_come_from_memory_or_from_files(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("");
    const float a = 1;
    write_file("numbers.bin", numbers, sizeof numbers);
    ktune_data inputs[] = {{.name = "x", .data = numbers, .bytes = sizeof numbers},
                           {.name = "a", .data = &a, .bytes = sizeof a}};
    ktune_tune_options *options =
        OPTIONS(.max_evaluations = 1, .inputs = inputs, .input_count = 2,
                .expected = &(ktune_data){.name = "y", .path = "numbers.bin"}, .expected_count = 1);
    ASSERT_OK(ktune_tune(scale, NULL, 0, options, NULL));
    options->input_count = 1;
    assert_status(KTUNE_NO_CONFIGURATION, ktune_tune(scale, NULL, 0, options, NULL));
    inputs[0].bytes -= 4;
    assert_status(KTUNE_INVALID_INPUT, ktune_tune(scale, NULL, 0, options, NULL));
    assert_message("the input given for x has 1196 bytes");
    assert_int_equal(unlink("numbers.bin"), 0);
    assert_status(KTUNE_NOT_FOUND, ktune_tune(scale, NULL, 0, options, NULL));
    assert_message("numbers.bin");
}

static void what_is_tuned_is_what_was_opened_wherever_the_program_has_moved(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("'verify': {'y': {'file': 'numbers.bin'}},");
    ktune_tune_result *result = NULL;
    write_file("numbers.bin", numbers, sizeof numbers);
    write_file("scale.cl", "broken", 6);
    write_file("scale.cu", "broken", 6);
    write_file("scale.comp", "broken", 6);
    assert_int_equal(chdir("/"), 0);
    ASSERT_OK(ktune_tune(
        scale, NULL, 0,
        OPTIONS(.max_evaluations = 1, .queue = queue, .arguments = (void *[]){&y, &x, &(float){1}}),
        &result));
    assert_winner_is_served(scale, result);
    ktune_tune_result_free(result);
}

int run_data_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_verifier_replaces_the_comparison_but_not_the_check_for_stray_writes),
        TEST(results_are_reused_only_under_the_same_verifier),
        TEST(a_lookup_gives_the_last_sweeps_winner_even_if_that_sweep_reused_everything),
        TEST(a_verifier_that_cancels_leaves_no_verdict),
        TEST(the_callers_arguments_are_what_runs_and_stay_untouched),
        TEST(the_templates_expectation_sees_the_callers_arguments),
        TEST(arguments_need_one_layout_and_one_size),
        TEST(an_argument_that_only_a_setup_stage_takes_may_be_left_out_and_its_work_is_shown),
        TEST(inputs_and_expected_outputs_come_from_memory_or_from_files),
        TEST(what_is_tuned_is_what_was_opened_wherever_the_program_has_moved),
    };
    return cmocka_run_group_tests(tests, open_buffers, close_buffers);
}

static void a_fault_in_process_ends_the_sweep_and_names_the_configuration(void **state)
{
    (void)state;
    ktune_tune_result *result = NULL;
    assert_status(KTUNE_KERNEL_FAULT,
                  ktune_tune(open_faults(), NULL, 0, OPTIONS(WHERE("MODE == 2"), .in_process = 1), &result));
    assert_message("MODE=2");
    assert_int_equal(result->trial_count, 0);
    ktune_tune_result_free(result);
}

int run_lost_context_test(void)
{
    const struct CMUnitTest tests[] = {TEST(a_fault_in_process_ends_the_sweep_and_names_the_configuration)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
