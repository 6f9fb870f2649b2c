/* The built-ins under Oclgrind, which sees every access out of bounds and every race. It reports them only in
 * its log, and is thousands of times slower than a CPU, so the sizes are tiny. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/kernels/host_reference.h"

static char folder[] = "oclgrind-XXXXXX", icd_path[64], log_path[64];

/* Distributions do not register its ICD. Without one, the tests find no device and skip. */
static int register_oclgrind(void **state)
{
    (void)state;
    if (!mkdtemp(folder))
        return -1;
    snprintf(icd_path, sizeof icd_path, "%s/oclgrind.icd", folder);
    snprintf(log_path, sizeof log_path, "%s/log", folder);
    glob_t found = {0};
    glob("/usr/{,local/}lib{,64}/{,oclgrind/}liboclgrind-rt-icd.so", GLOB_BRACE, NULL, &found);
    FILE *icd = found.gl_pathc ? fopen(icd_path, "w") : NULL;
    if (icd) {
        fprintf(icd, "%s\n", found.gl_pathv[0]);
        fclose(icd);
    }
    globfree(&found);
    return setenv("OCL_ICD_VENDORS", folder, 1) || setenv("OCLGRIND_LOG", log_path, 1) ||
           setenv("OCLGRIND_DATA_RACES", "1", 1) || setenv("OCLGRIND_UNIFORM_WRITES", "1", 1) ||
           setenv("OCLGRIND_MAX_WGSIZE", "256", 1) || setenv("OCLGRIND_NUM_THREADS", "1", 1);
}

static int unregister_oclgrind(void **state)
{
    (void)state;
    unlink(icd_path);
    unlink(log_path);
    return rmdir(folder);
}

/* Each new context starts the log afresh, so it is read before the next. */
static const char *read_log(void)
{
    static char start[2048];
    FILE *log = fopen(log_path, "r");
    if (!log)
        return "Oclgrind keeps no log";
    start[fread(start, 1, sizeof start - 1, log)] = '\0';
    fclose(log);
    return start;
}

static void assert_nothing_reported(const rig *bench)
{
    if (*read_log())
        rig_describe(bench, NULL);
    assert_string_equal(read_log(), "");
}

static void check_dots(disguise shape, const char *const *conditions, int64_t n)
{
    device_info on = rig_opencl_device("Oclgrind", shape);
    rig bench = rig_open(&on, "dot");
    for (uint64_t i = 0; conditions[i]; i++) {
        rig_draw(&bench, &n, conditions[i], i);
        check_dot(&bench, n, ROLE_RUN);
        check_dot(&bench, 1, ROLE_RUN);
        assert_nothing_reported(&bench);
    }
    check_dot(&bench, 67, ROLE_REFERENCE);
    assert_nothing_reported(&bench);
    rig_close(&bench);
}

static void check_gemms(disguise shape, const char *const *conditions, const int64_t *sizes)
{
    device_info on = rig_opencl_device("Oclgrind", shape);
    rig bench = rig_open(&on, "gemm");
    for (uint64_t i = 0; conditions[i]; i++) {
        rig_draw(&bench, sizes, conditions[i], i);
        check_gemm(&bench, sizes, -1.25F, 0.75F, ROLE_RUN);
        assert_nothing_reported(&bench);
    }
    check_gemm(&bench, (int64_t[]){3, 5, 2, 2, 5, 5}, 1, 1, ROLE_REFERENCE);
    assert_nothing_reported(&bench);
    rig_close(&bench);
}

static void a_race_is_reported(void **state)
{
    (void)state;
    device_info on = rig_opencl_device("Oclgrind", AS_GPU);
    rig bench = rig_open(&on, RACE_TEMPLATE);
    int32_t last = -1;
    rig_run(&bench, NULL, ROLE_RUN, (void *[]){&last, NULL});
    assert_non_null(strstr(read_log(), "data race"));
    rig_close(&bench);
}

static void dot_shaped_for_a_gpu_has_no_race_or_stray_access(void **state)
{
    (void)state;
    check_dots(AS_GPU,
               (const char *[]){"CHUNK < n and two_stages and REDUCTION == 'tree' and VECTOR == 4",
                                "CHUNK < n and two_stages and REDUCTION == 'warps' and BLOCK > 32",
                                "CHUNK < n and not two_stages and REDUCTION == 'tree'",
                                "CHUNK < n and not two_stages and REDUCTION == 'warps'", NULL},
               2503);
}

static void dot_shaped_for_a_cpu_has_no_race_or_stray_access(void **state)
{
    (void)state;
    check_dots(AS_CPU, (const char *[]){"CHUNK < n and two_stages", "CHUNK < n and not two_stages", NULL},
               16519);
}

static void gemm_shaped_for_a_gpu_has_no_race_or_stray_access(void **state)
{
    (void)state;
    check_gemms(AS_GPU,
                (const char *[]){"shared and TILE_M * TILE_N <= 1024 and TILE_K < k and VECTOR == 4",
                                 "shared and TILE_M * TILE_N <= 1024 and TILE_K < k and VECTOR == 2",
                                 "shared and TILE_M * TILE_N <= 1024 and TILE_K < k and VECTOR == 1",
                                 "shared and TILE_M == TILE_N == 64 and TILE_K == 8 and COLUMNS == 8",
                                 "not shared and TILE_M * TILE_N <= 1024 and VECTOR > 1",
                                 "not shared and COLUMNS > VECTOR", NULL},
                (int64_t[]){35, 37, 19, 21, 38, 39});
    /* Aligned rows take another path. */
    check_gemms(AS_GPU,
                (const char *[]){"shared and TILE_M == TILE_N == 32 and TILE_K < k and VECTOR == 4", NULL},
                (int64_t[]){35, 37, 19, 20, 40, 40});
}

static void gemm_shaped_for_a_cpu_has_no_race_or_stray_access(void **state)
{
    (void)state;
    check_gemms(AS_CPU, (const char *[]){"packed and TILE_K < k", "not packed and TILE_K < k", NULL},
                (int64_t[]){7, 37, 259, 260, 38, 39});
}

static void the_portable_form_works_at_every_vector_width(void **state)
{
    (void)state;
    device_info on = rig_opencl_device("Oclgrind", AS_GPU);
    for (int width = 1; width <= 16; width *= 2) {
        check_portable_form(&on, width);
        assert_string_equal(read_log(), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dot_shaped_for_a_gpu_has_no_race_or_stray_access),
        cmocka_unit_test(dot_shaped_for_a_cpu_has_no_race_or_stray_access),
        cmocka_unit_test(gemm_shaped_for_a_gpu_has_no_race_or_stray_access),
        cmocka_unit_test(gemm_shaped_for_a_cpu_has_no_race_or_stray_access),
        cmocka_unit_test(the_portable_form_works_at_every_vector_width),
        cmocka_unit_test(a_race_is_reported),
    };
    return cmocka_run_group_tests(tests, register_oclgrind, unregister_oclgrind);
}
