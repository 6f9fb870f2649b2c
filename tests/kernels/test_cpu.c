/* The built-ins on an OpenCL CPU, at every vector width whatever the host's own. Each configuration costs a
 * compile, so each is run at many sizes. */
#include <stdio.h>

#include "base/name.h"
#include "kernels/template/load.h"
#include "tests/kernels/samples.h"

enum { EVERY_WIDTH = 4 | 8 | 16 };

/* One variant of each built-in runs at every width, and the others take turns. */
static const struct {
    int widths;
    sample wanted;
} CPU_SAMPLES[] = {
    {EVERY_WIDTH, {"dot", "two_stages and CHUNK < n", {NULL}}},
    {4, {"dot", "not two_stages and CHUNK < n", {DOUBLE}}},
    {EVERY_WIDTH, {"reduce", "two_stages and spread", {NULL}}},
    {16, {"reduce", "atomic and CHUNK < n", {LARGEST_REAL, DOUBLE}}},
    {4, {"reduce", "two_stages", {COMPOSITION}}},
    {EVERY_WIDTH, {"scan", "single_pass and blocks > 8 and STREAM", {NULL}}},
    {16, {"scan", "single_pass and blocks > 8", {LATEST_DOUBLE}}},
    {8, {"scan", "has_carries", {COMPOSITION, "exclusive=true"}}},
    {EVERY_WIDTH, {"gemm", "packed and TILE_K < k and spans == 1", {NULL}}},
    {8, {"gemm", "packed and spans > 1", {DOUBLE}}},
    {EVERY_WIDTH, {"gemv", "SPREAD", {NULL}}},
    {16, {"gemv/long", "SPLIT > 2 and ROWS > 1 and not SPREAD", {BFLOAT16}}},
    {4 | 16, {"softmax", "buffered and PER_THREAD == 4 and STREAM", {NULL}}},
    {8, {"softmax", "METHOD == 'two_passes' and PER_THREAD == 4 and not STREAM", {NULL}}},
    {16, {"softmax/long", "SPLIT > 2 and PER_THREAD == 4", {HALF}}},
    {EVERY_WIDTH, {"rmsnorm", "not held and PER_THREAD == 4 and PREFETCH", {NULL}}},
    {16, {"scan", "has_carries and PER_THREAD == 1 and STREAM", {BFLOAT16}}},
    {8, {"gemm/batched", "packed and TILE_K < k", {BFLOAT16, TRANSPOSE_A, TRANSPOSE_B}}},
    {4, {"gemm/batched", "direct and ROWS == 4 and UNROLL == 2 and TILE_K < k", {BFLOAT16, TRANSPOSE_A}}},
    {EVERY_WIDTH, {"transpose", "buffered and STREAM", {NULL}}},
    {16, {"transpose", "not buffered and STREAM", {DOUBLE}}},
    {EVERY_WIDTH, {"conv2d", "COLUMNS > VECTOR", {NULL}}},
    {8, {"conv2d", "ROWS > 1", {SMALL_FILTER, DOUBLE}}},
    {EVERY_WIDTH, {"nbody", "LAYOUT == 'aos' and FAST_MATH", {NULL}}},
    {4, {"nbody", "LAYOUT == 'aosoa'", {DOUBLE}}},
};

/* Returns the VECTOR that ran. A width counts floats, as the templates' `lanes` does. */
static int64_t check_at_width(sample wanted, int width)
{
    char where[256];
    snprintf(where, sizeof where, "(%s) and lanes == %d", wanted.where, width);
    wanted.where = where;
    device_info device = harness_as_cpu(harness_opencl_device(NULL), width);
    harness self = sample_check(&device, &wanted, SIZES_AWKWARD, ROLE_RUN);
    int64_t vector = harness_evaluate(&self, sample_sizes(wanted.kernel, SIZES_AWKWARD), "VECTOR").integer;
    harness_close(&self);
    return vector;
}

static void check_cpu_configurations(int width)
{
    arena names = {0};
    for (size_t k = 0; template_builtin(k, &names); k++) {
        const char *name = template_builtin(k, &names);
        int runs = 0;
        for (size_t i = 0; i < COUNT_OF(CPU_SAMPLES); i++)
            if (CPU_SAMPLES[i].widths & width && name_starts_with(CPU_SAMPLES[i].wanted.kernel, name))
                runs += check_at_width(CPU_SAMPLES[i].wanted, width) == width;
        if (!runs)
            fail_msg("no sample runs %s with VECTOR=%d", name, width);
    }
    arena_free(&names);
}

static void cpu_configurations_are_right_at_vector_width_4(void **state)
{
    (void)state;
    check_cpu_configurations(4);
}

static void cpu_configurations_are_right_at_vector_width_8(void **state)
{
    (void)state;
    check_cpu_configurations(8);
}

static void cpu_configurations_are_right_at_vector_width_16(void **state)
{
    (void)state;
    check_cpu_configurations(16);
}

/* LLVM 15 hangs on some scans of 16 lanes whose operator goes lane by lane. These take the widest vectors
 * that the templates allow for such an operator. */
static void custom_operators_compile_at_their_widest_vectors(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"scan", "has_carries and PER_THREAD == 1", {COMPOSITION}},
        {"scan", "single_pass and PER_THREAD == 2", {SWAPPED_SUM}},
        {"scan", "single_pass and PER_THREAD == 1", {COMPOSITION, "exclusive=true"}},
        {"reduce", "two_stages and PER_THREAD == 2", {COMPOSITION}},
        {"reduce", "two_stages and spread", {SWAPPED_SUM}},
    };
    device_info device = harness_as_cpu(harness_opencl_device(NULL), 16);
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        sample_check_widest(&device, &samples[i], SIZES_AWKWARD);
}

static void gpu_configurations_are_right_at_awkward_sizes(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "not two_stages and REDUCTION == 'warps'", {NULL}},
        {"scan", "has_carries and BLOCK == 64", {"type=int32"}},
        {"gemm", "shared and sums <= 16 and VECTOR == 4 and BUFFERS == 2 and spans == 1", {NULL}},
        {"gemv", "ROWS == 1 and ROW_THREADS > 1", {NULL}},
        {"transpose", "shared and tile <= 2 * threads * VECTOR", {NULL}},
        {"conv2d", "shared and ROWS * COLUMNS <= 4", {SMALL_FILTER}},
        {"nbody", "shared and LAYOUT == 'soa' and UNROLL <= 2", {NULL}},
    };
    device_info device = harness_as_gpu(harness_opencl_device(NULL));
    samples_check(&device, samples, COUNT_OF(samples), SIZES_AWKWARD);
}

static void the_portable_form_works_on_misaligned_vectors(void **state)
{
    (void)state;
    device_info device = harness_opencl_device(NULL);
    check_portable_form(&device, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_configurations_are_right_at_vector_width_4),
        cmocka_unit_test(cpu_configurations_are_right_at_vector_width_8),
        cmocka_unit_test(cpu_configurations_are_right_at_vector_width_16),
        cmocka_unit_test(custom_operators_compile_at_their_widest_vectors),
        cmocka_unit_test(gpu_configurations_are_right_at_awkward_sizes),
        cmocka_unit_test(the_portable_form_works_on_misaligned_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
