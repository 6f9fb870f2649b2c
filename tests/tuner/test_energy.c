/* The energy of one launch, from a simulated counter that moves in steps. */
#include <math.h>
#include <string.h>

#include "tests/unit/fixture.h"
#include "tuner/measure/energy.h"

typedef struct simulation {
    double launch_ms, watts;
    double period;    /* of the counter, in seconds */
    double ramp;      /* the seconds before it draws `watts`; half of that until then */
    double resets_at; /* 0 for never */
    double seconds;   /* so far */
    uint32_t most_launches;
} simulation;

static ktune_status run(void *context, uint32_t launches, double *joules, double *seconds)
{
    simulation *device = context;
    device->most_launches = MAXIMUM(device->most_launches, launches);
    *seconds = device->seconds += launches * device->launch_ms / 1000;
    double counted = floor(device->seconds / device->period) * device->period;
    *joules = 1e6 + device->watts * (counted - fmin(counted, device->ramp) / 2);
    if (device->resets_at > 0 && device->seconds > device->resets_at)
        *joules -= 1e6;
    return KTUNE_OK;
}

/* The relative error of the result. */
static double error_on(simulation *device)
{
    double joules = 0;
    assert_ok(energy_measure(&(energy_source){run, device}, device->launch_ms, &joules));
    return fabs(joules / (device->watts * device->launch_ms / 1000) - 1);
}

static void a_launch_far_shorter_than_a_step_is_measured_within_two_percent(void **state)
{
    (void)state;
    static const double launches_ms[] = {0.002, 0.37, 7};
    for (size_t i = 0; i < COUNT_OF(launches_ms); i++) {
        simulation device = {.launch_ms = launches_ms[i], .watts = 300, .period = 0.1, .seconds = 0.063};
        assert_true(error_on(&device) < 0.02);
        assert_true(device.seconds > 1.1 && device.seconds < 1.4);
        assert_in_range(device.most_launches, 2, 4096);
    }
}

static void the_first_steps_do_not_count(void **state)
{
    (void)state;
    assert_true(error_on(&(simulation){.launch_ms = 1, .watts = 300, .period = 0.1, .ramp = 0.2}) < 0.02);
}

static void a_quick_counter_is_still_read_for_a_quarter_of_a_second(void **state)
{
    (void)state;
    simulation device = {.launch_ms = 1, .watts = 300, .period = 0.001};
    assert_true(error_on(&device) < 0.01);
    assert_true(device.seconds >= 0.25 && device.seconds < 0.35);
}

static void a_long_launch_is_repeated_only_a_few_times(void **state)
{
    (void)state;
    simulation device = {.launch_ms = 4030, .watts = 300, .period = 0.1};
    assert_true(error_on(&device) < 0.02);
    assert_true(fabs(device.seconds - 4 * 4.03) < 1e-9);
}

static void a_counter_that_stands_still_or_falls_is_the_devices_fault(void **state)
{
    (void)state;
    simulation faulty[] = {{.launch_ms = 1, .watts = 0, .period = 0.1},
                           {.launch_ms = 1, .watts = 300, .period = 0.1, .resets_at = 0.5}};
    for (size_t i = 0; i < COUNT_OF(faulty); i++) {
        assert_int_equal(energy_measure(&(energy_source){run, &faulty[i]}, 1, &(double){0}),
                         KTUNE_DEVICE_FAILED);
        assert_non_null(strstr(error_message(), "energy counter does not rise"));
        assert_true(faulty[i].seconds < 3.1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_far_shorter_than_a_step_is_measured_within_two_percent),
        cmocka_unit_test(the_first_steps_do_not_count),
        cmocka_unit_test(a_quick_counter_is_still_read_for_a_quarter_of_a_second),
        cmocka_unit_test(a_long_launch_is_repeated_only_a_few_times),
        cmocka_unit_test(a_counter_that_stands_still_or_falls_is_the_devices_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
