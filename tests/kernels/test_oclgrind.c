/* The built-ins under Oclgrind, which sees every access out of bounds and every race. It reports them only in
 * its log, and is thousands of times slower than a CPU, so the sizes are tiny. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/kernels/samples.h"

static char folder[] = "oclgrind-XXXXXX", icd_path[64], log_path[64];

/* Distributions do not register its ICD. */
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

static void assert_nothing_reported(const harness *self)
{
    if (*read_log())
        harness_describe(self, NULL);
    assert_string_equal(read_log(), "");
}

static device_info oclgrind(void)
{
    return harness_opencl_device("Oclgrind");
}

static void check_tiny(device_info device, const sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        harness self = sample_check(&device, &samples[i], SIZES_TINY, ROLE_RUN);
        assert_nothing_reported(&self);
        harness_close(&self);
    }
}

static void a_race_is_reported(void **state)
{
    (void)state;
    device_info device = harness_as_gpu(oclgrind());
    harness self = harness_open(&device, RACE_TEMPLATE, NULL);
    double last = -1;
    harness_run(&self, NULL, ROLE_RUN, (double *[]){&last, NULL});
    assert_non_null(strstr(read_log(), "data race"));
    harness_close(&self);
}

static void gpu_configurations_have_no_race_or_stray_access(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "CHUNK < n and two_stages and REDUCTION == 'tree' and VECTOR == 4", {NULL}},
        {"dot", "CHUNK < n and two_stages and REDUCTION == 'warps' and BLOCK > 32", {DOUBLE}},
        {"dot", "CHUNK < n and not two_stages and REDUCTION == 'tree'", {NULL}},
        {"dot", "CHUNK < n and not two_stages and REDUCTION == 'warps'", {NULL}},
        {"reduce", "two_stages and REDUCTION == 'tree' and PER_THREAD > 1", {COMPOSITION}},
        {"reduce", "two_stages and REDUCTION == 'warps' and BLOCK > 32", {COMPOSITION}},
        {"reduce", "CHUNK < n and atomic", {LARGEST_INTEGER}},
        {"reduce", "two_stages and not in_order", {DOUBLE}},
        {"scan", "has_carries and CHUNK > step", {COMPOSITION}},
        {"scan", "has_carries and VECTOR == 4", {"exclusive=true"}},
        {"gemm",
         "shared and TILE_M * TILE_N <= 1024 and TILE_K < k and VECTOR == 4 and BUFFERS == 1",
         {NULL}},
        {"gemm",
         "shared and TILE_M == TILE_N == 32 and TILE_K == 8 and VECTOR == 4 and BUFFERS == 2",
         {NULL}},
        {"gemm", "shared and TILE_M * TILE_N <= 1024 and TILE_K < k and VECTOR == 2", {DOUBLE}},
        {"gemm", "shared and TILE_M * TILE_N <= 1024 and TILE_K < k and VECTOR == 1", {NULL}},
        {"gemm", "direct and TILE_M * TILE_N <= 1024 and VECTOR > 1", {NULL}},
        {"gemm", "direct and TILE_M * TILE_N <= 2048 and COLUMNS > VECTOR", {DOUBLE}},
        {"gemv", "ROW_THREADS == 8 and ROWS > 1 and VECTOR == 4", {NULL}},
        {"gemv", "ROW_THREADS == 64 and teams > 1", {DOUBLE}},
        {"gemv/long", "SPLIT > 2 and threads == 64 and VECTOR == 4 and BLOCK_ROWS <= 2", {NULL}},
        {"softmax/short", "held and ROW_THREADS == 4 and threads == 64", {BFLOAT16}},
        {"softmax", "not held and threads == 64", {NULL}},
        {"softmax/least", "threads == 64", {E5M2}},
        {"rmsnorm", "held and ROW_THREADS == 32 and teams == 2", {DOUBLE}},
        {"rmsnorm/long", "SPLIT > 2 and threads == 64 and PER_THREAD <= 2", {NULL}},
        {"gemm/batched", "shared and TILE_M * TILE_N <= 1024 and TILE_K < k", {E4M3, TRANSPOSE_A}},
        {"gemm/batched", "shared and TILE_M * TILE_N <= 1024 and TILE_K < k", {TRANSPOSE_B}},
        {"gemm/batched", "direct and TILE_M * TILE_N <= 1024", {BFLOAT16}},
        {"reduce", "two_stages and in_order", {HALF}},
        {"conv2d", "shared and tile_width * tile_height <= 512", {SMALL_FILTER, E5M2}},
        {"transpose", "not shared", {E4M3}},
        {"transpose", "shared and tile <= 1024 and VECTOR == 4", {NULL}},
        {"transpose", "shared and tile <= 1024 and PADDING == 1", {DOUBLE}},
        {"transpose", "not shared and VECTOR == 4", {NULL}},
        {"conv2d", "shared and tile_width * tile_height <= 512 and ROWS > 1", {SMALL_FILTER}},
        {"conv2d", "not shared and tile_width * tile_height <= 512 and ROWS > 1", {SMALL_FILTER, DOUBLE}},
        {"nbody", "shared and block_targets == 32 and LAYOUT == 'aosoa'", {NULL}},
        {"nbody", "not shared and block_targets == 64 and LAYOUT == 'soa'", {DOUBLE}},
    };
    check_tiny(harness_as_gpu(oclgrind()), samples, COUNT_OF(samples));
}

static void cpu_configurations_have_no_race_or_stray_access(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "two_stages", {NULL}},
        {"reduce", "VECTOR > 1", {COMPOSITION}},
        {"scan", "STREAM", {DOUBLE}},
        {"gemm", "packed", {NULL}},
        {"gemm", "direct", {DOUBLE}},
        {"gemv", "SPREAD", {NULL}},
        {"softmax", "buffered and STREAM and PREFETCH", {DOUBLE}},
        {"rmsnorm/short", "held", {BFLOAT16}},
        {"transpose", "buffered", {HALF}},
        {"transpose", "not buffered", {DOUBLE}},
        {"conv2d", "COLUMNS > VECTOR", {SMALL_FILTER}},
        {"nbody", "LAYOUT == 'aos'", {NULL}},
    };
    for (int width = 4; width <= 16; width *= 2)
        check_tiny(harness_as_cpu(oclgrind(), width), samples, COUNT_OF(samples));
}

static void the_references_agree_with_the_host(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", NULL, {NULL}},         {"reduce", NULL, {COMPOSITION}},
        {"scan", NULL, {COMPOSITION}}, {"scan", NULL, {"exclusive=true"}},
        {"gemm", NULL, {NULL}},        {"gemv", NULL, {DOUBLE}},
        {"transpose", NULL, {NULL}},   {"conv2d", NULL, {SMALL_FILTER}},
        {"nbody", NULL, {DOUBLE}},     {"gemm/batched", NULL, {BFLOAT16, TRANSPOSE_A, TRANSPOSE_B}},
        {"softmax", NULL, {HALF}},     {"rmsnorm", NULL, {NULL}},
    };
    device_info device = harness_as_cpu(oclgrind(), 8);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        harness self = sample_check(&device, &samples[i], SIZES_TINY, ROLE_REFERENCE);
        assert_nothing_reported(&self);
        harness_close(&self);
    }
}

/* Each sum is of 16 and then 512 times 1/16. In a narrow accumulator, the small terms would soon be lost. */
static void narrow_types_are_summed_in_float(void **state)
{
    (void)state;
    enum { N = 513 };
    static double x[N], ones[N], y[N], one = 1, zero = 0;
    static const struct {
        sample wanted;
        int64_t sizes[10];
        double *data[6];
        int result;
    } cases[] = {{{"dot", NULL, {E5M2}}, {N}, {x, ones, y}, 0},
                 {{"reduce", NULL, {E5M2}}, {N}, {x, y}, 0},
                 {{"scan", NULL, {E5M2}}, {N}, {x, y}, N - 1},
                 {{"gemv", NULL, {E5M2}}, {1, N}, {x, ones, y, &one, &zero}, 0},
                 {{"gemm", "TILE_M * TILE_N <= 8192", {E5M2}}, {1, 1, N}, {x, ones, y, &one, &zero}, 0},
                 {{"conv2d", NULL, {E5M2, "filter_width=27", "filter_height=19"}}, {1, 1}, {x, ones, y}, 0}};
    for (int i = 0; i < N; i++) {
        x[i] = i ? 0.0625 : 16;
        ones[i] = 1;
    }
    device_info device = harness_as_cpu(oclgrind(), 4);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        harness self = harness_open(&device, cases[i].wanted.kernel, cases[i].wanted.settings);
        harness_draw(&self, cases[i].sizes, cases[i].wanted.where, 0);
        y[cases[i].result] = NAN;
        harness_run(&self, cases[i].sizes, ROLE_RUN, cases[i].data);
        assert_true(y[cases[i].result] == 48);
        harness_close(&self);
    }
}

static void the_portable_form_works_at_every_vector_width(void **state)
{
    (void)state;
    device_info device = harness_as_gpu(oclgrind());
    for (int width = 1; width <= 16; width *= 2) {
        check_portable_form(&device, width);
        assert_string_equal(read_log(), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpu_configurations_have_no_race_or_stray_access),
        cmocka_unit_test(cpu_configurations_have_no_race_or_stray_access),
        cmocka_unit_test(the_references_agree_with_the_host),
        cmocka_unit_test(narrow_types_are_summed_in_float),
        cmocka_unit_test(the_portable_form_works_at_every_vector_width),
        cmocka_unit_test(a_race_is_reported),
    };
    return cmocka_run_group_tests(tests, register_oclgrind, unregister_oclgrind);
}
