/* The table of resources, and its agreement with the probes of calibration.template. */
#include <math.h>
#include <string.h>

#include "kernels/template/load.h"
#include "planner/model/model.h"
#include "tests/unit/fixture.h"

static double predicted_ms(const model *cost_model, kernel_instance *instance, uint32_t probe)
{
    forecast expected;
    assert_ok(model_predict(cost_model, instance, (uint32_t[KTUNE_MAX_PARAMETERS]){probe}, &expected));
    return expected.time_ms;
}

/* Calibration bisects one rate per probe, in order, so a probe must not depend on a later probe's rate. */
TEST(every_rate_has_a_probe_that_depends_on_it_and_on_no_later_rate)
{
    device_info device;
    kernel_template *template = NULL;
    bound_kernel *kernel = NULL;
    kernel_instance instance;
    assert_ok(device_open("profile:a100", &device));
    assert_ok(template_load(BUILTIN_FOLDER "calibration.template", NULL, &template));
    assert_ok(kernel_open(template, &device, NULL, &kernel));
    assert_ok(instance_open(&instance, kernel, kernel->constraints, NULL, 0));
    const variable *probes = &kernel->parameters[0];
    const model nominal = {.speeds = rates_assumed(&device.properties)};
    assert_int_equal(probes->count, rates_list().count);
    for (uint32_t probe = 0; probe < probes->count; probe++) {
        rate_entry entry;
        const char *name = probes->values[probe].string;
        assert_true(rates_find(name, strlen(name), &entry));
        model slower = nominal;
        slower.speeds.of[entry.resource][entry.index] *= entry.is_throughput ? 0.5 : 2;
        assert_true(predicted_ms(&slower, &instance, probe) > predicted_ms(&nominal, &instance, probe));
        /* Any launch starts a block and a thread, so those two rates have a slight effect on every probe. */
        for (uint32_t earlier = 0; earlier < probe; earlier++)
            assert_true(predicted_ms(&slower, &instance, earlier) <
                        1.02 * predicted_ms(&nominal, &instance, earlier));
    }
    instance_close(&instance);
    kernel_close(kernel);
}

static prediction predict(const workload *load)
{
    device_info device;
    assert_ok(device_open("profile:a100", &device));
    rates speeds = rates_assumed(&device.properties);
    return cost_predict(&device.properties, &speeds, load);
}

static const workload EMPTY_LAUNCH = {.blocks = 1080, .threads = 256, .registers = 32};

TEST(a_term_adds_time_to_its_own_resource_only)
{
    const prediction empty = predict(&EMPTY_LAUNCH);
    for (int used = 0; used < RESOURCE_COUNT; used++) {
        if (!resources[used].term)
            continue;
        workload load = EMPTY_LAUNCH;
        load.terms[used] = 1e6;
        const prediction result = predict(&load);
        for (int i = 0; i < RESOURCE_COUNT; i++)
            assert_true(i == used ? result.parts[i] > empty.parts[i] : result.parts[i] == empty.parts[i]);
    }
}

TEST(the_longest_resource_of_a_group_hides_most_of_the_others)
{
    workload load = EMPTY_LAUNCH;
    load.terms[RESOURCE_ARITHMETIC] = load.terms[RESOURCE_ATOMICS] = 1e6;
    const prediction alone = predict(&load);
    load.terms[RESOURCE_GLOBAL_MEMORY] = 1e12;
    const prediction hidden = predict(&load);
    assert_true(fabs(hidden.parts[RESOURCE_ARITHMETIC] / alone.parts[RESOURCE_ARITHMETIC] - 0.3) < 1e-12);
    assert_true(hidden.parts[RESOURCE_ATOMICS] == alone.parts[RESOURCE_ATOMICS]);
}

TEST(a_rate_is_found_by_its_whole_name_only)
{
    rate_entry entry;
    assert_true(rates_find("thread_ns=2", strlen("thread_ns"), &entry));
    assert_int_equal(entry.resource, RESOURCE_SCHEDULING);
    assert_int_equal(entry.index, 1);
    assert_false(rates_find("thread_ns", strlen("thread"), &entry));
    assert_false(rates_find("thread_nsx", strlen("thread_nsx"), &entry));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rate_has_a_probe_that_depends_on_it_and_on_no_later_rate),
        cmocka_unit_test(a_term_adds_time_to_its_own_resource_only),
        cmocka_unit_test(the_longest_resource_of_a_group_hides_most_of_the_others),
        cmocka_unit_test(a_rate_is_found_by_its_whole_name_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
