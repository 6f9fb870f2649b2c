/* Options, results and callbacks. */
#include <math.h>
#include <string.h>

#include "tests/tuning/fixture.h"

static const char VERIFIED[] = "'verify': {'y': {'expect': 'a * x[i]'}},";

static void each_fault_costs_one_trial_and_the_winner_is_served_at_once(void **state)
{
    (void)state;
    /* llvmpipe ends every loop. */
    const char *endless =
        tested.backend == &backend_opencl && tested.properties.emulates_gpu ? "ok" : "timeout";
    const char *const statuses[] = {"ok", "compile", "crash", endless, "wrong", "wrong", "wrong", "ok"};
    ktune_kernel *faults = open_faults(), *view = NULL;
    ktune_tune_result *result = NULL, *again = NULL;
    ktune_plan before;
    const int64_t n = 4096;
    ASSERT_OK(ktune_kernel_restrict(faults, "MODE != 4", &view));
    ASSERT_OK(ktune_best(faults, &n, 1, &before));
    assert_int_equal(before.origin, KTUNE_ORIGIN_MODEL);

    ASSERT_OK(ktune_tune(faults, &n, 1, OPTIONS(.strategy = "exhaustive", .timeout_seconds = 1), &result));
    assert_int_equal(result->trial_count, 8);
    for (size_t i = 0; i < result->trial_count; i++) {
        const ktune_trial *trial = result->trials[i];
        assert_string_equal(ktune_trial_status_name(trial->status), statuses[value_of(trial, "MODE")]);
        assert_int_equal(trial->time_ms > 0, trial->status == KTUNE_TRIAL_OK);
        assert_int_equal(*trial->message == '\0', trial->status == KTUNE_TRIAL_OK);
    }
    assert_int_equal(result->ended, KTUNE_END_EXHAUSTED);
    assert_true(result->space.valid == 8 && !result->partial && !result->error && !result->next);
    assert_int_equal(value_of(result->best, "MODE") % 7, 0);
    assert_winner_is_served(faults, result);
    assert_winner_is_served(view, result);

    ASSERT_OK(ktune_tune(faults, &n, 1, OPTIONS(.timeout_seconds = 1), &again));
    assert_true(again->trial_count == 0 && again->reused == 8);
    assert_string_equal(again->first_failure->config_text, result->first_failure->config_text);
    assert_winner_is_served(faults, again);
    ktune_close(library);
    library = NULL;
    assert_contains(again->best->config_text, "BLOCK=64, MODE=");
    assert_string_equal(again->best->config[1].name, "MODE");
    ktune_tune_result_free(result);
    ktune_tune_result_free(again);
}

static void options_and_the_result_may_be_null(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale(VERIFIED);
    ktune_plan plan;
    ASSERT_OK(ktune_tune(scale, NULL, 0, NULL, NULL));
    ASSERT_OK(ktune_best(scale, NULL, 0, &plan));
    assert_int_equal(plan.origin, KTUNE_ORIGIN_EXACT);
}

static void a_view_is_tuned_under_its_own_condition_tag_and_cache(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale(VERIFIED), *view = NULL;
    ktune_tune_result *result = NULL;
    ktune_plan plan;
    ktune_view wanted = {
        .struct_size = sizeof wanted, .where = "BLOCK == 64", .tag = "night", .cold_cache = 1};
    ASSERT_OK(ktune_kernel_view(scale, &wanted, &view));
    ASSERT_OK(ktune_tune(view, NULL, 0, OPTIONS(WHERE("BAD == 0")), &result));
    assert_int_equal(result->trial_count, 1);
    assert_string_equal(result->best->config_text, "BLOCK=64, BAD=0");
    assert_winner_is_served(view, result);
    ASSERT_OK(ktune_best(scale, NULL, 0, &plan));
    assert_int_not_equal(plan.origin, KTUNE_ORIGIN_EXACT);
    ktune_tune_result_free(result);
}

static void several_sizes_give_a_list_in_which_an_empty_space_stops_nothing(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale(VERIFIED);
    ktune_tune_result *results = NULL;
    const int64_t sizes[] = {10, KTUNE_DEFAULT_SIZE, 64};
    assert_status(
        KTUNE_NO_CONFIGURATION,
        ktune_tune_all(&scale, 1, sizes, 1, 3, OPTIONS(.max_evaluations = 1, WHERE("BLOCK <= n")), &results));
    assert_message("no configuration is valid");
    const ktune_tune_result *second = results->next, *third = second->next;
    assert_true(results->sizes[0] == 10 && second->sizes[0] == 300 && third->sizes[0] == 64 && !third->next);
    assert_true(results->status == KTUNE_NO_CONFIGURATION && !results->best &&
                results->space.conflict.count == 1);
    assert_int_equal(results->space.conflict.constraints[0].source, KTUNE_CONSTRAINT_CALLER);
    assert_string_equal(results->space.conflict.constraints[0].condition, "BLOCK <= n");
    assert_int_equal(third->space.exclusion_count, 1);
    assert_int_equal(third->space.exclusions[0].values[0].integer, 128);
    assert_int_equal(third->ended, KTUNE_END_EVALUATIONS);
    assert_winner_is_served(scale, second);
    assert_winner_is_served(scale, third);
    ktune_tune_result_free(results);
}

static void metrics_are_read_by_name(void **state)
{
    (void)state;
    ktune_tune_result *result = NULL;
    double figure = 0;
    ASSERT_OK(ktune_tune(open_scale("'work': '2 * n',"), NULL, 0, OPTIONS(.max_evaluations = 1), &result));
    ASSERT_OK(ktune_trial_metric(result->best, "work", &figure));
    assert_true(figure == 600);
    ASSERT_OK(ktune_trial_metric(result->best, ktune_trial_metric_name(result->best, 0), &figure));
    assert_true(figure == result->best->time_ms);
    ASSERT_OK(ktune_trial_metric(result->best, "registers", &figure));
    assert_true(figure > 0 || isnan(figure));
    assert_status(KTUNE_NOT_FOUND, ktune_trial_metric(result->best, "joy", &figure));
    assert_message("registers");
    assert_null(ktune_trial_metric_name(result->best, 1000));
    ktune_tune_result_free(result);
}

static void a_wrong_call_is_refused_with_its_cause(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale(VERIFIED);
    const struct {
        const ktune_tune_options *options;
        const char *cause;
    } calls[] = {
        {&(ktune_tune_options){0}, "struct_size"},
        {OPTIONS(.log_level = (ktune_log_level)4), "log_level is 4"},
        {OPTIONS(.max_evaluations = -1), "max_evaluations is -1"},
        {OPTIONS(.max_seconds = NAN), "max_seconds"},
        {OPTIONS(.fraction = 1.5), "from 0 to 1"},
        {OPTIONS(.jobs = KTUNE_MAX_JOBS + 1), "jobs"},
        {OPTIONS(.strategy = "exhaustve"), "did you mean 'exhaustive'"},
        {OPTIONS(.engine = "cvc"), "engine"},
        {OPTIONS(.shard_index = 2, .shard_count = 2), "shard_index"},
        {OPTIONS(.shard_count = 2, .final_only = 1), "final_only"},
        {OPTIONS(.verify_name = "mine"), "verify is NULL"},
        {OPTIONS(.input_count = 1), "inputs is NULL"},
        {OPTIONS(.inputs = &(ktune_data){0}), "input_count is 0"},
        {OPTIONS(.inputs = &(ktune_data){.name = "x", .path = "x", .reserved = {1}}, .input_count = 1),
         "does not have yet"},
        {OPTIONS(.inputs = &(ktune_data){.name = "x"}, .input_count = 1), "a path or data"},
        {OPTIONS(.inputs = &(ktune_data){.name = "z", .data = "", .bytes = 1}, .input_count = 1), "'z'"},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ktune_tune_result *result = (ktune_tune_result *)scale;
        assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune(scale, NULL, 0, calls[i].options, &result));
        assert_message(calls[i].cause);
        assert_null(result);
    }
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune(NULL, NULL, 0, NULL, NULL));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune(scale, NULL, 1, NULL, NULL));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune(scale, (int64_t[]){1, 2}, 2, NULL, NULL));
    assert_message("takes up to 1 sizes");
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune(scale, (int64_t[]){-5}, 1, NULL, NULL));
    assert_message("-5");
    assert_status(KTUNE_INVALID_ARGUMENT,
                  ktune_tune_all((ktune_kernel *[]){scale, scale}, 2, NULL, 0, 1, NULL, NULL));
    assert_message("given twice");
    assert_status(KTUNE_INVALID_INPUT, ktune_tune(scale, NULL, 0, OPTIONS(WHERE("BLOCK ==")), NULL));
    assert_message("where, column");
}

static void a_program_built_against_a_shorter_struct_gets_the_defaults(void **state)
{
    (void)state;
    ktune_tune_options options = {.struct_size = offsetof(ktune_tune_options, strategy),
                                  .max_evaluations = 1,
                                  .strategy = "beyond its end"};
    ASSERT_OK(ktune_tune(open_scale(VERIFIED), NULL, 0, &options, NULL));
}

typedef struct recorder {
    char events[64]; /* t for a trial, and an event's number otherwise; without RUNNING */
    size_t cancel_at_trial;
    double cancel_at_second;
    int warnings;
} recorder;

static int note_trial(void *context, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    recorder *seen = context;
    seen->events[strlen(seen->events)] = so_far->trials[so_far->trial_count - 1] == trial ? 't' : '?';
    return so_far->trial_count == seen->cancel_at_trial;
}

static int note_event(void *context, const ktune_tune_result *so_far, ktune_tune_event event)
{
    recorder *seen = context;
    if (event != KTUNE_TUNE_RUNNING)
        seen->events[strlen(seen->events)] = (char)('0' + event);
    return seen->cancel_at_second > 0 && so_far->seconds > seen->cancel_at_second;
}

static void note_message(void *context, ktune_log_level level, const char *message)
{
    ((recorder *)context)->warnings += level == KTUNE_LOG_WARNING && strstr(message, "gives nothing for y");
}

static void a_cancelled_sweep_keeps_its_trials_and_the_next_goes_on(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale("");
    ktune_tune_result *result = NULL;
    recorder seen = {.cancel_at_trial = 1};
    const ktune_tune_options *options =
        OPTIONS(WHERE("BAD == 0"), .on_trial = note_trial, .on_progress = note_event, .log = note_message,
                .context = &seen);
    assert_status(KTUNE_INTERRUPTED, ktune_tune(scale, NULL, 0, options, &result));
    assert_message("cancelled");
    assert_string_equal(seen.events, "1t4");
    assert_int_equal(seen.warnings, 1);
    assert_true(result->partial && result->ended == KTUNE_END_CUT_SHORT &&
                result->status == KTUNE_INTERRUPTED);
    assert_winner_is_served(scale, result);
    ktune_tune_result_free(result);

    seen = (recorder){0};
    ASSERT_OK(ktune_tune(scale, NULL, 0, options, &result));
    assert_string_equal(seen.events, result->finalists ? "1tt34" : "1tt4");
    assert_true(result->reused == 1 && !result->partial && result->speedup > 0);
    assert_winner_is_served(scale, result);
    ktune_tune_result_free(result);
}

static void a_callback_cancels_while_a_kernel_hangs(void **state)
{
    (void)state;
    ktune_tune_result *result = NULL;
    recorder seen = {.cancel_at_second = 1};
    assert_status(KTUNE_INTERRUPTED, ktune_tune(open_faults(), NULL, 0,
                                                OPTIONS(WHERE("MODE == 3"), .timeout_seconds = 1e6,
                                                        .on_progress = note_event, .context = &seen),
                                                &result));
    assert_int_equal(result->trial_count, 0);
    ktune_tune_result_free(result);
}

static int tune_again(void *context, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    (void)trial;
    *(ktune_status *)context = ktune_tune(so_far->kernel, NULL, 0, NULL, NULL);
    return 0;
}

static void a_callback_that_tunes_is_refused_and_does_not_wait_for_itself(void **state)
{
    (void)state;
    ktune_status inner = KTUNE_OK;
    ASSERT_OK(ktune_tune(open_scale(VERIFIED), NULL, 0,
                         OPTIONS(.max_evaluations = 1, .on_trial = tune_again, .context = &inner), NULL));
    assert_status(KTUNE_INVALID_ARGUMENT, inner);
}

static void a_remote_carries_the_results_to_another_database(void **state)
{
    (void)state;
    ktune_tune_result *result = NULL;
    const ktune_tune_options *options = OPTIONS(.max_evaluations = 1, .remote = "./shared/");
    ASSERT_OK(ktune_tune(open_scale(VERIFIED), NULL, 0, options, NULL));
    ktune_close(library);
    ASSERT_OK(
        ktune_open(&(ktune_options){.struct_size = sizeof(ktune_options), .database = "other.db"}, &library));
    ASSERT_OK(ktune_device_open(library, tested.name, &opened_device));
    ASSERT_OK(ktune_tune(open_scale(VERIFIED), NULL, 0, options, &result));
    assert_true(result->reused == 1 && result->trial_count == 0);
    ktune_tune_result_free(result);
}

static void only_the_listed_candidates_are_tried_and_as_often_as_asked(void **state)
{
    (void)state;
    ktune_kernel *scale = open_scale(VERIFIED);
    ktune_tune_result *result = NULL;
    uint32_t rows[] = {2, 0, 0, 0, 2, 0};
    ktune_tune_options *options = OPTIONS(.candidates = rows, .candidate_count = 3, .samples = 9);
    ASSERT_OK(ktune_tune(scale, NULL, 0, options, &result));
    assert_int_equal(result->trial_count, 2);
    for (size_t i = 0; i < result->trial_count; i++) {
        assert_true(value_of(result->trials[i], "BAD") == 0 && result->trials[i]->samples == 9);
        assert_true(result->trials[i]->sample_ms[8] > 0);
    }
    ktune_tune_result_free(result);
    rows[2] = 3;
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_tune(scale, NULL, 0, options, NULL));
    assert_message("candidate 1 has the index 3 for BLOCK");
}

int run_api_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_fault_costs_one_trial_and_the_winner_is_served_at_once),
        TEST(options_and_the_result_may_be_null),
        TEST(a_view_is_tuned_under_its_own_condition_tag_and_cache),
        TEST(several_sizes_give_a_list_in_which_an_empty_space_stops_nothing),
        TEST(metrics_are_read_by_name),
        TEST(only_the_listed_candidates_are_tried_and_as_often_as_asked),
        TEST(a_wrong_call_is_refused_with_its_cause),
        TEST(a_program_built_against_a_shorter_struct_gets_the_defaults),
        TEST(a_cancelled_sweep_keeps_its_trials_and_the_next_goes_on),
        TEST(a_callback_cancels_while_a_kernel_hangs),
        TEST(a_callback_that_tunes_is_refused_and_does_not_wait_for_itself),
        TEST(a_remote_carries_the_results_to_another_database),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
