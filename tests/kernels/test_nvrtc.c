/* The built-ins as CUDA. NVRTC needs no GPU, and reports what each kernel really uses. Nothing runs. */
#include <stdio.h>

#include "device/nvidia.h"
#include "kernels/template/load.h"
#include "tests/kernels/samples.h"

static const int CAPABILITIES[] = {75, 80, 90, 100};

static device_info nvidia(int capability)
{
    text version = {0};
    if (backend_compiler(&backend_cuda)->version(NULL, &version))
        fail_msg("these tests need NVRTC, which `./dev test` installs: %s", error_message());
    text_free(&version);
    device_info device;
    MUST(device_open("profile:h100", &device));
    nvidia_describe_architecture(capability, &device.properties);
    return device;
}

static void assert_no_local_memory(const harness *self, const int64_t *sizes)
{
    int64_t bytes = harness_compile(self, sizes, ROLE_RUN).local_bytes;
    if (bytes)
        harness_describe(self, sizes);
    assert_int_equal(bytes, 0);
}

static void every_built_in_compiles_for_every_architecture(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        device_info device = nvidia(CAPABILITIES[i]);
        arena names = {0};
        for (size_t k = 0; template_builtin(k, &names); k++) {
            harness self = harness_open(&device, template_builtin(k, &names),
                                        (const char *[]){i % 2 ? DOUBLE : NULL, NULL});
            harness_draw(&self, NULL, NULL, i);
            harness_compile(&self, NULL, ROLE_RUN);
            if (i < 2)
                harness_compile(&self, NULL, ROLE_REFERENCE);
            harness_close(&self);
        }
        arena_free(&names);
    }
}

static void every_variant_compiles_without_local_memory(void **state)
{
    (void)state;
    static const sample variants[] = {
        {"dot", "REDUCTION == 'shuffle' and two_stages", {NULL}},
        {"dot", "REDUCTION == 'warps' and not two_stages", {DOUBLE}},
        {"reduce", "REDUCTION == 'tree' and VECTOR == 4 and atomic", {LARGEST_INTEGER}},
        {"reduce", "in_order and PER_THREAD == 8", {LARGEST_REAL}},
        {"scan",
         "single_pass and STREAM and BLOCK <= 256",
         {DOUBLE, "operator=min(a, b)", "identity=DBL_MAX"}},
        {"gemm", "shared and sums == 16 and VECTOR == 4 and ASYNC and spans > 1", {NULL}},
        {"gemm", "direct and sums == 16 and VECTOR == 4", {NULL}},
        {"transpose", "not shared and VECTOR == 4 and STREAM", {NULL}},
        {"conv2d", "LOADS == 'read_only' and threads <= 256", {SMALL_FILTER}},
        {"nbody", "FAST_MATH and not shared", {NULL}},
    };
    device_info device = nvidia(90);
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        harness self = harness_open(&device, variants[i].kernel, variants[i].settings);
        harness_draw(&self, NULL, variants[i].where, i);
        assert_no_local_memory(&self, NULL);
        harness_close(&self);
    }
}

static void the_models_choice_for_an_h100_has_no_spills(void **state)
{
    (void)state;
    device_info device = nvidia(90);
    arena names = {0};
    for (size_t k = 0; template_builtin(k, &names); k++) {
        for (int wide = 0; wide < 2; wide++) {
            harness self = harness_open(&device, template_builtin(k, &names),
                                        (const char *[]){wide ? DOUBLE : NULL, NULL});
            harness_plan(&self, NULL);
            assert_no_local_memory(&self, NULL);
            harness_close(&self);
        }
    }
    arena_free(&names);

    const int64_t large[KTUNE_MAX_SIZES] = {4096, 4096, 4096};
    harness self = harness_open(&device, "gemm", NULL);
    harness_plan(&self, large);
    assert_no_local_memory(&self, large);
    harness_close(&self);
}

static void the_models_choices_for_rows_have_no_spills(void **state)
{
    (void)state;
    static const int64_t sizes[][4] = {{2048, 50257}, {1, 1 << 26}};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        device_info device;
        MUST(device_open(i % 3 ? "profile:h100" : "profile:a100", &device));
        harness self = harness_open(&device, i % 2 ? "softmax" : "rmsnorm", (const char *[]){BFLOAT16, NULL});
        harness_plan(&self, sizes[i / 2]);
        assert_no_local_memory(&self, sizes[i / 2]);
        harness_close(&self);
    }
}

static void a_register_cap_is_obeyed(void **state)
{
    (void)state;
    device_info device = nvidia(90);
    harness self = harness_open(&device, "gemm", NULL);
    harness_draw(&self, NULL,
                 "REGISTER_CAP == 128 and sums == 64 and threads <= 256 and shared_registers > 140", 0);
    assert_in_range(harness_compile(&self, NULL, ROLE_RUN).registers, 100, 128);
    harness_close(&self);
}

static void the_portable_form_compiles_at_every_vector_width(void **state)
{
    (void)state;
    device_info device = nvidia(90);
    harness self = harness_open(&device, PORTABLE_TEMPLATE, NULL);
    for (int width = 1; width <= 16; width *= 2) {
        char where[32];
        snprintf(where, sizeof where, "WIDTH == %d", width);
        harness_draw(&self, NULL, where, 0);
        assert_no_local_memory(&self, NULL);
    }
    harness_close(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_compiles_for_every_architecture),
        cmocka_unit_test(every_variant_compiles_without_local_memory),
        cmocka_unit_test(the_models_choice_for_an_h100_has_no_spills),
        cmocka_unit_test(the_models_choices_for_rows_have_no_spills),
        cmocka_unit_test(a_register_cap_is_obeyed),
        cmocka_unit_test(the_portable_form_compiles_at_every_vector_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
