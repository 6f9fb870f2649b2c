/* What the built-in templates say, checked against device profiles. Nothing is compiled. */
#include "kernels/template/load.h"
#include "tests/kernels/samples.h"

#define SIZES(...) ((int64_t[KTUNE_MAX_SIZES]){__VA_ARGS__})

static device_info h100(void)
{
    device_info device;
    MUST(device_open("profile:h100", &device));
    return device;
}

static device_info cpu(int vector_width)
{
    device_info device = {.kind = DEVICE_PROFILE,
                          .backend = &backend_opencl,
                          .properties = {.backend = "opencl",
                                         .arch = "cpu",
                                         .compute_units = 4,
                                         .max_threads = 4096,
                                         .shared_bytes = 32768,
                                         .has_double = true,
                                         .has_forward_progress = true}};
    return harness_as_cpu(device, vector_width);
}

static void assert_plan(const device_info *device, const char *name, const int64_t *sizes,
                        const char *condition)
{
    harness self = harness_open(device, name, NULL);
    harness_plan(&self, sizes);
    if (!value_is_true(harness_evaluate(&self, sizes, condition))) {
        harness_describe(&self, sizes);
        fail_msg("the plan does not meet %s", condition);
    }
    harness_close(&self);
}

static void the_model_fills_a_gpu_with_wide_loads_and_shared_tiles(void **state)
{
    (void)state;
    device_info device = h100();
    assert_plan(&device, "dot", NULL, "sum_registers >= 8 and blocks * BLOCK >= 256 * device.compute_units");
    assert_plan(&device, "gemm", NULL,
                "shared and sums >= 32 and VECTOR == 4 and blocks * spans > device.compute_units / 2");
    assert_plan(&device, "gemm", SIZES(64, 64, 65536), "spans >= 16");
    assert_plan(&device, "reduce", NULL, "VECTOR == 4 and REDUCTION == 'shuffle'");
    assert_plan(&device, "scan", NULL, "single_pass and VECTOR == 4");
    assert_plan(&device, "gemv", NULL, "VECTOR == 4 and ROW_THREADS >= 16");
}

static void the_model_fills_the_vector_registers_of_any_cpu(void **state)
{
    (void)state;
    const device_info cpus[] = {cpu(1), cpu(4), cpu(8), cpu(16)};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        assert_plan(&cpus[i], "dot", NULL, "BLOCK == 1 and VECTOR >= device.vector_width and blocks >= 4");
        assert_plan(&cpus[i], "gemm", NULL, "packed and threads == 1 and vector_sums >= 12 and blocks >= 4");
    }
}

static void the_model_does_not_pack_what_is_read_once(void **state)
{
    (void)state;
    device_info device = cpu(8);
    assert_plan(&device, "gemm", SIZES(4, 4096, 1024), "not packed");
}

static void rows_are_held_if_they_fit_and_split_if_they_are_few(void **state)
{
    (void)state;
    device_info gpu = h100(), host = cpu(8);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "softmax" : "rmsnorm";
        assert_plan(&gpu, name, NULL, "held and load_bytes == 16 and ROW_THREADS >= 64");
        assert_plan(&gpu, name, SIZES(1 << 24, 3), "held and ROW_THREADS <= 2");
        assert_plan(&gpu, name, SIZES(2048, 50257), "SPLIT == 1 and load_bytes == 16");
        assert_plan(&gpu, name, SIZES(1, 1 << 26), "spans >= 2 * device.compute_units");
        assert_plan(&host, name, SIZES(1 << 24, 3), "held and BLOCK_ROWS >= 64");
        assert_plan(&host, name, SIZES(1, 1 << 26), "spans >= device.compute_units and VECTOR >= 8");
    }
}

static void gemv_splits_only_rows_that_are_long_and_few(void **state)
{
    (void)state;
    const device_info devices[] = {h100(), cpu(8)};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        assert_plan(&devices[i], "gemv", SIZES(1, 1 << 24), "spans >= 0.9 * device.compute_units");
        harness self = harness_open(&devices[i], "gemv", NULL);
        assert_false(harness_try_draw(&self, SIZES(4096, 1 << 16), "SPLIT > 1", 0));
        assert_false(harness_try_draw(&self, SIZES(1, 8192), "SPLIT > 1", 0));
        harness_close(&self);
    }
}

static void a_narrow_result_is_never_added_atomically(void **state)
{
    (void)state;
    device_info device = h100();
    for (int i = 0; i < 2; i++) {
        harness self = harness_open(&device, i ? "dot" : "reduce", (const char *[]){HALF, NULL});
        assert_false(harness_try_draw(&self, NULL, "PARTIALS == 'atomic'", 0));
        harness_close(&self);
    }
}

static void rows_of_any_length_have_a_configuration(void **state)
{
    (void)state;
    static const int64_t lengths[] = {2,  3,  5,   7,   15,  17,   31,    33,
                                      63, 65, 127, 129, 257, 1025, 32769, 1 << 29};
    static const char *const types[] = {NULL, DOUBLE, E4M3};
    const device_info devices[] = {h100(), cpu(1), cpu(16)};
    for (size_t i = 0; i < COUNT_OF(devices) * COUNT_OF(types); i++) {
        harness self = harness_open(&devices[i / COUNT_OF(types)], i % 2 ? "softmax" : "rmsnorm",
                                    (const char *[]){types[i % COUNT_OF(types)], NULL});
        for (size_t k = 0; k < COUNT_OF(lengths); k++)
            harness_draw(&self, SIZES(1, lengths[k]), NULL, 0);
        harness_close(&self);
    }
}

static void the_smallest_and_very_large_sizes_have_a_plan(void **state)
{
    (void)state;
    const device_info devices[] = {h100(), cpu(8)};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        assert_plan(&devices[i], "dot", SIZES(1), "blocks == 1");
        assert_plan(&devices[i], "dot", SIZES(5000000011), "blocks * CHUNK >= n");
        assert_plan(&devices[i], "gemm", SIZES(1, 1, 1), "blocks == 1");
        assert_plan(&devices[i], "gemm", SIZES(300000007, 32, 8), "blocks > 65535");
    }
}

static void every_built_in_has_a_plan_at_its_least_size_in_each_type(void **state)
{
    (void)state;
    const device_info devices[] = {h100(), cpu(1), cpu(4), cpu(8), cpu(16)};
    const int64_t ones[KTUNE_MAX_SIZES] = {1, 1, 1, 1, 1, 1};
    arena names = {0};
    for (size_t k = 0; template_builtin(k, &names); k++) {
        for (size_t i = 0; i < 2 * COUNT_OF(devices); i++) {
            harness self = harness_open(&devices[i / 2], template_builtin(k, &names),
                                        (const char *[]){i % 2 ? DOUBLE : NULL, NULL});
            harness_draw(&self, ones, NULL, 0);
            assert_true(harness_accepts(&self, ones));
            harness_close(&self);
        }
    }
    arena_free(&names);
}

/* LLVM 15 hangs on these, and the pass over the carries is inclusive whatever the setting. */
static void scan_offers_no_inclusive_pass_of_16_lanes_for_a_custom_operator(void **state)
{
    (void)state;
    device_info device = cpu(16);
    for (int exclusive = 0; exclusive < 2; exclusive++) {
        harness self = harness_open(&device, "scan",
                                    (const char *[]){COMPOSITION, exclusive ? "exclusive=true" : NULL, NULL});
        assert_false(harness_try_draw(&self, NULL, "VECTOR == 16 and has_carries", 0));
        assert_int_equal(harness_try_draw(&self, NULL, "VECTOR == 16 and single_pass", 0), exclusive);
        harness_plan(&self, NULL);
        assert_int_equal(harness_evaluate(&self, NULL, "VECTOR").integer, 8);
        harness_close(&self);
    }
    assert_plan(&device, "scan", NULL, "VECTOR == 16");
}

static void gemm_refuses_rows_that_overlap(void **state)
{
    (void)state;
    device_info device = cpu(8);
    harness self = harness_open(&device, "gemm", NULL);
    harness_plan(&self, SIZES(8, 8, 8));
    for (int narrow = 3; narrow < 6; narrow++) {
        int64_t sizes[KTUNE_MAX_SIZES] = {8, 8, 8, 8, 8, 8};
        sizes[narrow]--;
        assert_false(harness_accepts(&self, sizes));
    }
    harness_close(&self);
}

static void gemm_offers_no_warp_tile_that_is_wider_than_a_warp(void **state)
{
    (void)state;
    device_info device = h100();
    device.properties.warp_size = 8;
    harness self = harness_open(&device, "gemm", NULL);
    for (uint64_t seed = 0; seed < 8; seed++) {
        harness_draw(&self, NULL, "WARP_COLUMNS >= 8", seed);
        assert_int_equal(harness_evaluate(&self, NULL, "WARP_COLUMNS").integer, 8);
    }
    harness_close(&self);
}

/* Of the products of two numbers from [-1, 1), 19 in 20 are larger than 0.008. So are nearly all forces of
 * one body on another. */
static void tolerances_are_far_below_one_dropped_term_at_small_sizes(void **state)
{
    (void)state;
    static const struct {
        const char *kernel;
        int64_t sizes[KTUNE_MAX_SIZES];
    } cases[] = {{"dot", {10000}},
                 {"reduce", {10000}},
                 {"scan", {10000}},
                 {"gemm", {1024, 1024, 1024, 1024, 1024, 1024}},
                 {"gemv", {4096, 4096, 4096}},
                 {"conv2d", {4096, 4096}},
                 {"nbody", {512}}};
    device_info device = cpu(8);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double absolute = 0, relative = 0;
        harness self = harness_open(&device, cases[i].kernel, NULL);
        harness_draw(&self, cases[i].sizes, NULL, 0);
        harness_tolerances(&self, cases[i].sizes, &absolute, &relative);
        assert_true(absolute + 100 * relative < 0.008);
        harness_close(&self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_fills_a_gpu_with_wide_loads_and_shared_tiles),
        cmocka_unit_test(the_model_fills_the_vector_registers_of_any_cpu),
        cmocka_unit_test(the_model_does_not_pack_what_is_read_once),
        cmocka_unit_test(rows_are_held_if_they_fit_and_split_if_they_are_few),
        cmocka_unit_test(gemv_splits_only_rows_that_are_long_and_few),
        cmocka_unit_test(a_narrow_result_is_never_added_atomically),
        cmocka_unit_test(rows_of_any_length_have_a_configuration),
        cmocka_unit_test(the_smallest_and_very_large_sizes_have_a_plan),
        cmocka_unit_test(every_built_in_has_a_plan_at_its_least_size_in_each_type),
        cmocka_unit_test(scan_offers_no_inclusive_pass_of_16_lanes_for_a_custom_operator),
        cmocka_unit_test(gemm_refuses_rows_that_overlap),
        cmocka_unit_test(gemm_offers_no_warp_tile_that_is_wider_than_a_warp),
        cmocka_unit_test(tolerances_are_far_below_one_dropped_term_at_small_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
