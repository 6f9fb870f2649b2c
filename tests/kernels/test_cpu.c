/* The built-ins on an OpenCL CPU. Each configuration costs a compile, so each is run at many sizes. */
#include "tests/kernels/host_reference.h"

static const int64_t DOT_SIZES[] = {1000003, 1, 2, 31, 257, 4096, 16385, 65537};
static const int64_t GEMM_CASES[][GEMM_SIZES] = {
    {97, 101, 263, 263, 101, 101}, {1, 1, 1, 1, 1, 1},      {1, 67, 5, 5, 67, 67},
    {67, 1, 3, 3, 1, 1},           {7, 9, 1, 4, 10, 11},    {13, 263, 1031, 1033, 265, 269},
    {128, 96, 32, 32, 96, 96},     {24, 48, 16, 20, 52, 56}};
static const int64_t TALL_GEMM[GEMM_SIZES] = {521, 37, 19, 21, 37, 41};

static void check_dots(disguise shape, const char *const *conditions)
{
    device_info on = rig_opencl_device(NULL, shape);
    rig bench = rig_open(&on, "dot");
    for (uint64_t i = 0; conditions[i]; i++) {
        rig_draw(&bench, DOT_SIZES, conditions[i], i);
        for (size_t k = 0; k < COUNT_OF(DOT_SIZES); k++)
            check_dot(&bench, DOT_SIZES[k], ROLE_RUN);
    }
    rig_close(&bench);
}

static void check_gemm_cases(rig *bench, stage_role role)
{
    for (size_t i = 0; i < COUNT_OF(GEMM_CASES); i++) {
        check_gemm(bench, GEMM_CASES[i], -1.25F, 0.75F, role);
        check_gemm(bench, GEMM_CASES[i], 1, 0, role);
    }
}

static void dot_is_right_at_awkward_sizes(void **state)
{
    (void)state;
    check_dots(AS_ITSELF, (const char *[]){"two_stages and CHUNK < n", "not two_stages and CHUNK < n", NULL});
}

static void dot_shaped_for_a_gpu_is_right_at_awkward_sizes(void **state)
{
    (void)state;
    check_dots(AS_GPU, (const char *[]){"two_stages and REDUCTION == 'tree'",
                                        "not two_stages and REDUCTION == 'warps'", NULL});
}

static void gemm_is_right_at_awkward_sizes_and_leading_dimensions(void **state)
{
    (void)state;
    device_info on = rig_opencl_device(NULL, AS_ITSELF);
    rig bench = rig_open(&on, "gemm");
    rig_plan(&bench, NULL);
    check_gemm_cases(&bench, ROLE_RUN);
    check_gemm(&bench, TALL_GEMM, 2, -1, ROLE_RUN);
    const char *const conditions[] = {"packed and TILE_K == 256", "not packed"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        rig_draw(&bench, GEMM_CASES[0], conditions[i], i);
        check_gemm_cases(&bench, ROLE_RUN);
    }
    rig_close(&bench);
}

static void gemm_shaped_for_a_gpu_is_right_at_awkward_sizes_and_leading_dimensions(void **state)
{
    (void)state;
    device_info on = rig_opencl_device(NULL, AS_GPU);
    rig bench = rig_open(&on, "gemm");
    const char *const conditions[] = {"shared and sums <= 16 and VECTOR == 4", "not shared and sums <= 8"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        rig_draw(&bench, GEMM_CASES[0], conditions[i], i);
        check_gemm_cases(&bench, ROLE_RUN);
        check_gemm(&bench, TALL_GEMM, 2, -1, ROLE_RUN);
    }
    rig_close(&bench);
}

static void the_references_agree_with_the_host(void **state)
{
    (void)state;
    device_info on = rig_opencl_device(NULL, AS_ITSELF);
    rig bench = rig_open(&on, "dot");
    rig_plan(&bench, NULL);
    for (size_t i = 0; i < COUNT_OF(DOT_SIZES); i++)
        check_dot(&bench, DOT_SIZES[i], ROLE_REFERENCE);
    rig_close(&bench);

    bench = rig_open(&on, "gemm");
    rig_plan(&bench, NULL);
    check_gemm_cases(&bench, ROLE_REFERENCE);
    rig_close(&bench);
}

static void the_portable_form_works_on_misaligned_vectors(void **state)
{
    (void)state;
    device_info on = rig_opencl_device(NULL, AS_ITSELF);
    check_portable_form(&on, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dot_is_right_at_awkward_sizes),
        cmocka_unit_test(dot_shaped_for_a_gpu_is_right_at_awkward_sizes),
        cmocka_unit_test(gemm_is_right_at_awkward_sizes_and_leading_dimensions),
        cmocka_unit_test(gemm_shaped_for_a_gpu_is_right_at_awkward_sizes_and_leading_dimensions),
        cmocka_unit_test(the_references_agree_with_the_host),
        cmocka_unit_test(the_portable_form_works_on_misaligned_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
