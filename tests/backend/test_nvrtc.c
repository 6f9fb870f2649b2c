/* Compiling with the real NVRTC, which needs no GPU, and reading its report. */
#include <stdio.h>
#include <string.h>

#include "device/cuda/compiler.h"
#include "device/cuda/ptxas.h"
#include "tests/backend/fixture.h"

/* Keeps 96 values alive at once. */
static const char hungry[] =
    "extern \"C\" __global__ void hungry(float *y, int n) {\n"
    "    float v[96];\n"
    "    y += 96 * threadIdx.x;\n"
    "    _Pragma(\"unroll\") for (int i = 0; i < 96; i++) v[i] = y[i];\n"
    "    _Pragma(\"unroll 1\") for (int k = 0; k < n; k++)\n"
    "        _Pragma(\"unroll\") for (int i = 0; i < 96; i++) v[i] *= v[(i + 1) % 96];\n"
    "    _Pragma(\"unroll\") for (int i = 0; i < 96; i++) y[i] = v[i];\n"
    "}\n";

static const char staged[] = "template <class T, int N> __global__ void staged(T *y) {\n"
                             "    __shared__ T s[N];\n"
                             "    s[threadIdx.x] = y[threadIdx.x];\n"
                             "    __syncthreads();\n"
                             "    y[threadIdx.x] = s[N - 1 - threadIdx.x];\n"
                             "}\n"
                             "template __global__ void staged<char, 77>(char *);\n"
                             "namespace tables { __constant__ float weights[4]; }\n";

static text binary;
static kernel_usage used;

static ktune_status compile_for(int64_t capability, compile_request request)
{
    text_truncate(&binary, 0);
    return compiler_nvrtc.compile(NULL, &(device_properties){.compute_capability = capability}, &request,
                                  &binary, &used);
}

static bool binary_holds(const char *part)
{
    return memmem(binary.data, binary.length, part, strlen(part));
}

static void registers_are_counted_and_nothing_spills_without_a_cap(void **state)
{
    (void)state;
    assert_ok(compile_for(80, (compile_request){.source = hungry, .entry = "hungry"}));
    assert_in_range(used.registers, 96, 255);
    assert_int_equal(used.spill_bytes + used.local_bytes + used.shared_bytes, 0);
    assert_true(binary_holds("\177ELF"));
}

static void a_register_cap_shows_as_spills(void **state)
{
    (void)state;
    assert_ok(compile_for(90, (compile_request){.source = hungry, .entry = "hungry", .max_registers = 32}));
    assert_in_range(used.registers, 24, 32);
    assert_in_range(used.spill_bytes, 4 * (96 - 32), 8192);
    assert_in_range(used.local_bytes, 4 * (96 - 32), 1024);
}

static void a_template_instance_reports_its_own_shared_memory_on_every_architecture(void **state)
{
    (void)state;
    static const int capabilities[] = {75, 80, 86, 89, 90};
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        assert_ok(compile_for(capabilities[i],
                              (compile_request){.source = staged, .entry = "staged<double, 512>"}));
        assert_int_equal(used.shared_bytes, 4096);
        assert_string_equal(binary.data + sizeof used, "_Z6stagedIdLi512EEvPT_");
    }
}

static void too_much_static_shared_memory_is_out_of_resources(void **state)
{
    (void)state;
    assert_status(compile_for(80, (compile_request){.source = staged, .entry = "staged<float, 12289>"}),
                  KTUNE_OUT_OF_RESOURCES);
    assert_message("shared");
}

static void a_symbol_in_a_namespace_gets_its_lowered_name(void **state)
{
    (void)state;
    assert_ok(compile_for(80, (compile_request){.source = staged,
                                                .entry = "staged<int, 4>",
                                                .symbols = (const char *[]){"tables::weights"},
                                                .symbol_count = 1}));
    const char *entry = binary.data + sizeof used;
    assert_string_equal(entry + strlen(entry) + 1, "_ZN6tables7weightsE");
}

static void a_bad_option_is_a_compile_failure_that_names_it(void **state)
{
    (void)state;
    compile_request request = {
        .source = hungry, .entry = "hungry", .options = (const char *[]){"--marmalade"}, .option_count = 1};
    assert_status(compile_for(80, request), KTUNE_COMPILE_FAILED);
    assert_message("marmalade");
}

static void the_toolkits_headers_are_found(void **state)
{
    (void)state;
    const char *source =
        "#include <cuda_fp16.h>\n__global__ void halve(__half *y) { *y = __float2half(0.5f); }\n";
    assert_ok(compile_for(80, (compile_request){.source = source, .entry = "halve"}));
    assert_in_range(used.registers, 1, 32);
}

static void an_unknown_architecture_gets_ptx(void **state)
{
    (void)state;
    assert_ok(compile_for(990, (compile_request){.source = staged, .entry = "staged<int, 4>"}));
    assert_true(binary_holds(".target sm_"));
}

static void the_report_is_read_per_kernel_and_by_keyword(void **state)
{
    (void)state;
    static const char log[] =
        "ptxas info    : Compiling entry function 'k2' for 'sm_80'\n"
        "ptxas info    : Function properties for k2\n"
        "ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "ptxas info    : Used 8 registers, used 0 barriers, 360 bytes cmem[0]\n"
        "ptxas info    : Compiling entry function 'k' for 'sm_80'\n"
        "ptxas warning : Local memory used for function 'k', registers are spilled\n"
        "ptxas info    : Function properties for k\n"
        "ptxas         .     160 bytes stack frame, 324 bytes spill stores, 328 bytes spill loads\n"
        "ptxas info    : Used 32 registers, used 1 barriers, 160 bytes cumulative stack size, 4096 bytes "
        "smem\n";
    kernel_usage first = {0}, second = {0}, absent = {0};
    ptxas_read_report(log, "k2", &first);
    ptxas_read_report(log, "k", &second);
    ptxas_read_report(log, "k22", &absent);
    assert_memory_equal(&first, &(kernel_usage){.registers = 8}, sizeof first);
    assert_memory_equal(&second, (&(kernel_usage){32, 4096, 160, 324, 0, {0}}), sizeof second);
    assert_memory_equal(&absent, &(kernel_usage){0}, sizeof absent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registers_are_counted_and_nothing_spills_without_a_cap),
        cmocka_unit_test(a_register_cap_shows_as_spills),
        cmocka_unit_test(a_template_instance_reports_its_own_shared_memory_on_every_architecture),
        cmocka_unit_test(too_much_static_shared_memory_is_out_of_resources),
        cmocka_unit_test(a_symbol_in_a_namespace_gets_its_lowered_name),
        cmocka_unit_test(a_bad_option_is_a_compile_failure_that_names_it),
        cmocka_unit_test(the_toolkits_headers_are_found),
        cmocka_unit_test(an_unknown_architecture_gets_ptx),
        cmocka_unit_test(the_report_is_read_per_kernel_and_by_keyword),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    text_free(&binary);
    return failed;
}
