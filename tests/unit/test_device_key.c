/* One GPU under the names that its drivers give it. */
#include "device/device.h"
#include "tests/unit/fixture.h"

static void assert_pair(device_key left, device_key right, bool expected)
{
    if (device_key_same_hardware(&left, &right) != expected ||
        device_key_same_hardware(&right, &left) != expected)
        fail_msg("'%s' and '%s' should be %s", left.model, right.model, expected ? "alike" : "different");
}

static device_key key(const char *model, const char *architecture, int64_t units)
{
    return (device_key){"any", model, architecture, "1", units};
}

static void a_drivers_remarks_do_not_hide_the_model(void **state)
{
    (void)state;
    const device_key w7800 = key("AMD Radeon PRO W7800", "gfx1100", 35);
    assert_pair(w7800, key("AMD Radeon PRO W7800 (RADV NAVI31)", "gpu", 16), true);
    assert_pair(w7800, key("AMD Radeon Pro W7800 (RADV GFX1100)", "gfx1100", 70), true);
    assert_pair(w7800, key("AMD Radeon PRO W7800 (radeonsi: navi31 (LLVM 17))", "gpu", 70), true);
    assert_pair(key("NVIDIA H100 80GB HBM3", "sm_90", 132), key("NVIDIA H100 80GB HBM3", "gpu", 0), true);
    assert_pair(key("Intel(R) Arc(TM) A770 Graphics", "gpu", 512),
                key("Intel(R) Arc(tm) A770 Graphics (DG2)", "gpu", 32), true);
    assert_pair(key("llvmpipe (LLVM 15.0.6, 256 bits)", "cpu", 8),
                key("llvmpipe (LLVM 19.1.7, 256 bits)", "cpu", 2), true);
}

static void an_architecture_for_a_name_needs_the_same_compute_units(void **state)
{
    (void)state;
    const device_key unnamed = key("gfx90a:sramecc+:xnack-", "gfx90a", 110);
    assert_pair(unnamed, key("AMD Instinct MI250X", "gfx90a", 110), true);
    assert_pair(unnamed, key("AMD Instinct MI210", "gfx90a", 104), false);
    assert_pair(key("gfx1100", "gfx1100", 35), key("AMD Radeon PRO W7800 (RADV NAVI31)", "gfx1100", 70),
                true);
}

static void other_models_stay_apart(void **state)
{
    (void)state;
    assert_pair(key("NVIDIA H100 80GB HBM3", "sm_90", 132), key("NVIDIA H200", "sm_90", 132), false);
    assert_pair(key("NVIDIA L4", "sm_89", 58), key("NVIDIA L40", "gpu", 58), false);
    assert_pair(key("AMD Radeon Graphics", "gfx1036", 1), key("AMD Radeon Graphics", "gfx1100", 1), false);
    assert_pair(key("(one", "gpu", 1), key("(another)", "gpu", 1), false);
}

static bool may_be_same(size_t owner, int index, const char *architecture, const char *driver)
{
    static device_info first = {.properties = {.arch = "sm_90", .driver = "1"}}, second;
    first.backend = backends[0];
    second = (device_info){.backend = backends[owner], .index = index};
    property_set_text(second.properties.arch, architecture);
    property_set_text(second.properties.driver, driver);
    return device_may_be_same(&first, &second);
}

static void devices_of_two_drivers_may_be_one_unless_their_architectures_differ(void **state)
{
    (void)state;
    assert_true(may_be_same(0, 0, "sm_90", "1"));
    assert_false(may_be_same(0, 1, "sm_90", "1"));
    assert_true(may_be_same(0, 1, "sm_90", "2"));
    assert_true(may_be_same(1, 3, "sm_90", "1"));
    assert_true(may_be_same(1, 0, "gpu", "1"));
    assert_false(may_be_same(1, 0, "gfx90a", "1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drivers_remarks_do_not_hide_the_model),
        cmocka_unit_test(an_architecture_for_a_name_needs_the_same_compute_units),
        cmocka_unit_test(other_models_stay_apart),
        cmocka_unit_test(devices_of_two_drivers_may_be_one_unless_their_architectures_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
