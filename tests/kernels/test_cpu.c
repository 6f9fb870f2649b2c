/* The built-ins on an OpenCL CPU. Each configuration costs a compile, so each is run at many sizes. */
#include "tests/kernels/samples.h"

static void shapes_for_a_cpu_are_right_at_awkward_sizes(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"dot", "two_stages and CHUNK < n", {NULL}},
        {"dot", "not two_stages and CHUNK < n", {DOUBLE}},
        {"reduce", "two_stages and spread", {NULL}},
        {"reduce", "atomic and CHUNK < n", {LARGEST_REAL, DOUBLE}},
        {"reduce", "two_stages and VECTOR > 1", {COMPOSITION}},
        {"scan", "single_pass and blocks > 8 and STREAM", {NULL}},
        {"scan", "single_pass and blocks > 8", {LATEST_DOUBLE}},
        {"scan", "has_carries", {COMPOSITION, "exclusive=true"}},
        {"gemm", "packed and TILE_K < k and spans == 1", {NULL}},
        {"gemm", "packed and spans > 1", {DOUBLE}},
        {"gemm", "direct", {NULL}},
        {"gemv", "SPREAD", {NULL}},
        {"gemv", "ROWS > 1 and not SPREAD", {DOUBLE}},
        {"transpose", "buffered and STREAM", {NULL}},
        {"transpose", "not buffered and STREAM", {DOUBLE}},
        {"conv2d", NULL, {NULL}},
        {"conv2d", NULL, {SMALL_FILTER, DOUBLE}},
        {"nbody", "LAYOUT == 'aos' and FAST_MATH", {NULL}},
        {"nbody", "LAYOUT == 'aosoa'", {DOUBLE}},
    };
    device_info device = rig_opencl_device(NULL, AS_ITSELF);
    samples_check(&device, samples, COUNT_OF(samples), SIZES_AWKWARD);
}

static void shapes_for_a_gpu_are_right_at_awkward_sizes(void **state)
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
    device_info device = rig_opencl_device(NULL, AS_GPU);
    samples_check(&device, samples, COUNT_OF(samples), SIZES_AWKWARD);
}

static void the_portable_form_works_on_misaligned_vectors(void **state)
{
    (void)state;
    device_info device = rig_opencl_device(NULL, AS_ITSELF);
    check_portable_form(&device, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_for_a_cpu_are_right_at_awkward_sizes),
        cmocka_unit_test(shapes_for_a_gpu_are_right_at_awkward_sizes),
        cmocka_unit_test(the_portable_form_works_on_misaligned_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
