/* How many samples are taken, and what is made of them, on a simulated sampler. */
#include <math.h>

#include "tests/unit/fixture.h"
#include "tuner/measure/timing.h"

typedef struct simulation {
    double times_ms[FINAL_MAX_MEMBERS];
    double noise;   /* each sample is off by up to this share, either way */
    double cold_ms; /* added to the first sample */
    double tick_ms; /* of the timer; 0 for a perfect one */
    double drift;   /* per sample */
    double lie;     /* the reading of every `lie_period`th sample */
    size_t lie_period, taken, taken_of[FINAL_MAX_MEMBERS];
    uint32_t most_launches;
    random_state random;
} simulation;

static ktune_status take(void *context, size_t member, uint32_t launches, bool warm_up, double *time_ms)
{
    simulation *device = context;
    (void)warm_up;
    double span = launches * device->times_ms[member] * pow(1 + device->drift, (double)device->taken) *
                      (1 + device->noise * (2 * random_unit(&device->random) - 1)) +
                  (device->taken ? 0 : device->cold_ms);
    *time_ms = (device->tick_ms > 0 ? floor(span / device->tick_ms) * device->tick_ms : span) / launches;
    device->taken++;
    device->taken_of[member]++;
    device->most_launches = MAXIMUM(device->most_launches, launches);
    if (device->lie_period && device->taken % device->lie_period == 0)
        *time_ms = device->lie;
    return KTUNE_OK;
}

static timing measure(simulation *device, double rival_ms)
{
    timing result;
    assert_ok(timing_measure(&(sampler){take, device, false, 0}, 0, rival_ms, &result));
    return result;
}

static size_t winner_of(simulation *device, size_t count, size_t incumbent, double work_of_last)
{
    contender members[FINAL_MAX_MEMBERS];
    size_t order[FINAL_MAX_MEMBERS];
    for (size_t i = 0; i < count; i++)
        members[i] = (contender){.known_ms = device->times_ms[i], .work = i + 1 == count ? work_of_last : 1};
    assert_ok(timing_final_round(&(sampler){take, device, false, 0}, members, count, incumbent,
                                 &device->random, order));
    return order[0];
}

TEST(an_outlier_does_not_move_the_median)
{
    timing summary = timing_summarise((double[]){3, 1000, 1, 2, 4}, 5);
    assert_true(summary.time_ms == 3 && summary.low_ms == 1 && summary.high_ms == 1000);
    assert_true(timing_summarise((double[]){4, 1, 2, 3}, 4).time_ms == 2.5);
}

TEST(the_interval_holds_the_true_median_95_times_in_100)
{
    random_state random = random_seeded(1);
    for (size_t count = 6; count <= TIMING_MAX_SAMPLES; count += 2) {
        int held = 0;
        for (int repeat = 0; repeat < 500; repeat++) {
            double samples[TIMING_MAX_SAMPLES];
            for (size_t i = 0; i < count; i++)
                samples[i] = random_unit(&random);
            timing summary = timing_summarise(samples, count);
            held += summary.low_ms <= 0.5 && 0.5 <= summary.high_ms;
        }
        assert_in_range(held, 465, 500); /* 475, less two standard deviations */
    }
}

TEST(a_noisy_kernel_gets_more_samples_than_a_steady_one)
{
    timing steady = measure(&(simulation){.times_ms = {1}}, 0);
    timing noisy = measure(&(simulation){.times_ms = {1}, .noise = 0.2}, 0);
    assert_int_equal(steady.samples, 6);
    assert_true(noisy.samples > 2 * steady.samples);
    assert_true(noisy.low_ms < 1 && 1 < noisy.high_ms);
}

TEST(the_first_launch_of_a_short_kernel_is_only_a_warm_up)
{
    assert_true(measure(&(simulation){.times_ms = {1}, .cold_ms = 2}, 1).high_ms == 1);
}

TEST(a_first_sample_a_hundred_times_the_best_is_the_last)
{
    simulation device = {.times_ms = {100}};
    assert_true(measure(&device, 1).time_ms == 100);
    assert_int_equal(device.taken, 1);
}

TEST(a_kernel_of_many_seconds_runs_once)
{
    simulation device = {.times_ms = {10000}};
    measure(&device, 0);
    assert_int_equal(device.taken, 1);
}

TEST(launches_too_short_for_the_timer_are_batched)
{
    simulation device = {.times_ms = {0.0013}, .tick_ms = 0.002};
    assert_true(fabs(measure(&device, 0).time_ms / 0.0013 - 1) < 0.03);
}

TEST(a_cold_cache_is_never_batched)
{
    simulation device = {.times_ms = {0.001}};
    timing result;
    assert_ok(timing_measure(&(sampler){take, &device, true, 0}, 0, 0, &result));
    assert_int_equal(device.most_launches, 1);
}

TEST(implausible_readings_are_taken_again_or_refused)
{
    const double lies[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        timing result = measure(&(simulation){.times_ms = {1}, .lie = lies[i], .lie_period = 2}, 0);
        assert_true(result.low_ms == 1 && result.high_ms == 1);
        simulation broken = {.times_ms = {1}, .lie = lies[i], .lie_period = 1};
        assert_int_equal(timing_measure(&(sampler){take, &broken, false, 0}, 0, 0, &result), KTUNE_UNDECIDED);
    }
}

TEST(a_final_round_sees_through_drift)
{
    for (size_t fastest = 0; fastest < 4; fastest++) {
        simulation device = {.times_ms = {1.05, 1.05, 1.05, 1.05}, .drift = fastest % 2 ? 0.005 : -0.005};
        device.times_ms[fastest] = 1;
        assert_int_equal(winner_of(&device, 4, SIZE_MAX, 1), fastest);
    }
}

TEST(a_final_round_stops_timing_a_clear_loser)
{
    simulation device = {.times_ms = {1, 1, 10}, .noise = 0.05};
    assert_int_not_equal(winner_of(&device, 3, SIZE_MAX, 1), 2);
    assert_int_equal(device.taken_of[2], 1);
    assert_true(device.taken_of[0] > 6);
}

TEST(the_incumbent_yields_only_to_a_clear_gain)
{
    assert_int_equal(winner_of(&(simulation){.times_ms = {0.995, 1}}, 2, 1, 1), 1);
    assert_int_equal(winner_of(&(simulation){.times_ms = {0.995, 1}}, 2, SIZE_MAX, 1), 0);
    assert_int_equal(winner_of(&(simulation){.times_ms = {0.95, 1}, .noise = 0.05}, 2, 1, 1), 0);
}

TEST(a_final_round_ranks_by_time_over_work)
{
    assert_int_equal(winner_of(&(simulation){.times_ms = {1, 3}}, 2, SIZE_MAX, 4), 1);
}

static int64_t samples_taken(double time_ms, repetition wanted)
{
    double samples[20];
    timing result;
    assert_ok(timing_repeat(&(sampler){take, &(simulation){.times_ms = {time_ms}}, false, 0}, wanted, samples,
                            &result));
    assert_true(result.time_ms == time_ms && samples[result.samples - 1] == time_ms);
    return result.samples;
}

TEST(a_repetition_is_cut_short_only_for_a_long_and_clear_loser_if_that_is_asked_for)
{
    assert_int_equal(samples_taken(50, (repetition){.count = 20, .rival_ms = 1}), 20);
    assert_int_equal(samples_taken(50, (repetition){.count = 20, .loser_ms = 500, .rival_ms = 1}), 10);
    assert_int_equal(samples_taken(5, (repetition){.count = 20, .loser_ms = 500, .rival_ms = 1}), 20);
    assert_int_equal(samples_taken(50, (repetition){.count = 20, .loser_ms = 500, .rival_ms = 49}), 20);
    assert_int_equal(samples_taken(50, (repetition){.count = 20, .loser_ms = 500}), 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outlier_does_not_move_the_median),
        cmocka_unit_test(the_interval_holds_the_true_median_95_times_in_100),
        cmocka_unit_test(a_noisy_kernel_gets_more_samples_than_a_steady_one),
        cmocka_unit_test(the_first_launch_of_a_short_kernel_is_only_a_warm_up),
        cmocka_unit_test(a_first_sample_a_hundred_times_the_best_is_the_last),
        cmocka_unit_test(a_kernel_of_many_seconds_runs_once),
        cmocka_unit_test(launches_too_short_for_the_timer_are_batched),
        cmocka_unit_test(a_cold_cache_is_never_batched),
        cmocka_unit_test(implausible_readings_are_taken_again_or_refused),
        cmocka_unit_test(a_final_round_sees_through_drift),
        cmocka_unit_test(a_final_round_stops_timing_a_clear_loser),
        cmocka_unit_test(the_incumbent_yields_only_to_a_clear_gain),
        cmocka_unit_test(a_final_round_ranks_by_time_over_work),
        cmocka_unit_test(a_repetition_is_cut_short_only_for_a_long_and_clear_loser_if_that_is_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
