/* The built-ins as HIP, and what hipRTC tells of a kernel. It needs no GPU, and nothing runs. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/amd.h"
#include "device/hip/declarations.h"
#include "kernels/template/load.h"
#include "tests/kernels/samples.h"

static const char *const ARCHITECTURES[] = {"gfx90a", "gfx942", "gfx1100"};

static device_info amd(const char *architecture)
{
    text version = {0};
    if (backend_compiler(&backend_hip)->version(NULL, &version))
        fail_msg("these tests need hipRTC, which `./dev test` installs: %s", error_message());
    text_free(&version);
    device_info device;
    MUST(device_open(architecture[3] == '9' ? "profile:mi300x" : "profile:w7800", &device));
    amd_describe_architecture(architecture, &device.properties);
    device.properties.max_registers = architecture[3] == '9' ? 512 : 256;
    return device;
}

/* KTUNE_TEST_DRAWS asks for more, each with another type and configuration, and with the references. */
static void every_built_in_compiles_for_every_architecture(void **state)
{
    (void)state;
    static const char *const types[] = {"type=float", HALF, DOUBLE, E4M3, BFLOAT16, E5M2};
    const char *setting = getenv("KTUNE_TEST_DRAWS");
    size_t draws = setting ? strtoul(setting, NULL, 10) : 1;
    for (size_t i = 0; i < draws * COUNT_OF(ARCHITECTURES); i++) {
        device_info device = amd(ARCHITECTURES[i % COUNT_OF(ARCHITECTURES)]);
        arena names = {0};
        for (size_t k = 0; template_builtin(k, &names); k++) {
            const char *name = template_builtin(k, &names);
            size_t type = (i + k + i / COUNT_OF(types)) % COUNT_OF(types);
            bool is_only_wide = strcmp(name, "nbody") == 0;
            harness self =
                harness_open(&device, name, (const char *[]){types[is_only_wide ? type & 2 : type], NULL});
            harness_draw(&self, NULL, NULL, i);
            harness_compile(&self, NULL, ROLE_RUN);
            if (setting || i == k % COUNT_OF(ARCHITECTURES))
                harness_compile(&self, NULL, ROLE_REFERENCE);
            harness_close(&self);
        }
        arena_free(&names);
    }
}

static void the_portable_form_compiles(void **state)
{
    (void)state;
    device_info device = amd("gfx942");
    harness self = harness_open(&device, PORTABLE_TEMPLATE, NULL);
    for (int i = 0; i < 2; i++) {
        harness_draw(&self, NULL, i ? "WIDTH == 16" : "WIDTH == 1", 0);
        assert_int_equal(harness_compile(&self, NULL, ROLE_RUN).local_bytes, 0);
    }
    harness_close(&self);
}

static ktune_status compile(const device_info *device, compile_request request, text *binary,
                            kernel_usage *used)
{
    request.entry = request.entry ? request.entry : "k";
    text_truncate(binary, 0);
    return backend_compiler(&backend_hip)->compile(NULL, &device->properties, &request, binary, used);
}

static kernel_usage usage_of(const device_info *device, compile_request request)
{
    text binary = {0};
    kernel_usage used;
    MUST(compile(device, request, &binary, &used));
    text_free(&binary);
    return used;
}

/* The waves for each SIMD, as the compiler remarks on them when it is called directly. */
static int remarked_waves(const char *architecture, const char *source, bool is_wave_64)
{
    static const char label[] = "Occupancy [waves/SIMD]: ";
    static char log[1 << 14];
    struct {
        HIPRTC_FUNCTIONS(HIP_MEMBER)
    } call;
    void *library = dlopen(getenv("KTUNE_HIPRTC"), RTLD_NOW);
#define FIND(result, member, name, optional, parameters) *(void **)&call.member = dlsym(library, #name);
    HIPRTC_FUNCTIONS(FIND)
#undef FIND
    char target[64];
    const char *options[] = {target, "-Rpass-analysis=kernel-resource-usage", "-w", "-mwavefrontsize64"};
    hiprtcProgram program = NULL;
    snprintf(target, sizeof target, "--offload-arch=%s", architecture);
    memset(log, 0, sizeof log);
    assert_int_equal(call.CreateProgram(&program, source, "k.hip", 0, NULL, NULL), 0);
    assert_int_equal(call.CompileProgram(program, is_wave_64 ? 4 : 3, options), 0);
    call.GetProgramLog(program, log);
    call.DestroyProgram(&program);
    assert_non_null(strstr(log, label));
    return (int)strtol(strstr(log, label) + strlen(label), NULL, 10);
}

static void occupancy_is_the_compilers(void **state)
{
    (void)state;
    static const struct {
        const char *architecture, *clobbered;
        int64_t wave_size, registers;
        const char *limited_by;
    } cases[] = {
        {"gfx942", "\"v99\", \"a49\"", 64, 150, "registers"},
        {"gfx90a", "\"v9\", \"s101\"", 64, 10, "scalar registers"},
        {"gfx1100", "\"v150\", \"s101\"", 32, 151, "registers"},
        {"gfx1100", "\"v150\"", 64, 151, "registers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        device_info device = amd(cases[i].architecture);
        char source[256];
        snprintf(source, sizeof source,
                 "__global__ __launch_bounds__(256) void k() { asm volatile(\"\" ::: %s); }",
                 cases[i].clobbered);
        kernel_usage used = usage_of(&device, (compile_request){source, .warp_size = cases[i].wave_size});
        assert_int_equal(used.registers, cases[i].registers);
        assert_int_equal(used.warps.size, cases[i].wave_size);
        assert_int_equal(used.max_threads, 256);
        /* With a wave for each of the four SIMDs, there are as many blocks as one SIMD has waves. */
        occupancy found =
            occupancy_of_compiled(&device.properties, 4 * used.warps.size, used.registers, 0, used.warps);
        assert_int_equal(found.blocks,
                         remarked_waves(cases[i].architecture, source, cases[i].wave_size == 64));
        assert_string_equal(found.limited_by, cases[i].limited_by);
    }
}

static void a_register_cap_is_obeyed_and_spills_are_reported(void **state)
{
    (void)state;
    compile_request request = {
        "__global__ void __launch_bounds__(64) k(volatile float *x) {\n"
        "    __shared__ volatile float staged[100]; float held[120];\n"
        "    _Pragma(\"unroll\") for (int i = 0; i < 120; i++) held[i] = x[i];\n"
        "    staged[threadIdx.x] = 1;\n"
        "    _Pragma(\"unroll\") for (int i = 0; i < 120; i++) x[i] = held[119 - i];\n}\n",
        .entry = "k"};
    device_info device = amd("gfx942");
    kernel_usage unlimited = usage_of(&device, request);
    assert_true(unlimited.registers > 120 && unlimited.spill_bytes == 0 && unlimited.shared_bytes == 400);
    request.max_registers = 90;
    kernel_usage capped = usage_of(&device, request);
    assert_int_equal(capped.registers, 80); /* six waves, since five would have 96 each */
    assert_in_range(capped.spill_bytes, 4 * 40, capped.local_bytes);
}

static void the_compiler_tells_the_parameters_types(void **state)
{
    (void)state;
    arena memory = {0};
    compile_report report = {.memory = &memory};
    device_info device = amd("gfx942");
    usage_of(&device, (compile_request){"typedef short count; static __constant__ int table[4];\n"
                                        "template <class T> __global__ void k(const T *x, void *y, count n)\n"
                                        "{ *(int *)y = table[n]; }\n",
                                        .entry = "k<uint4>", .symbols = (const char *[]){"table"},
                                        .symbol_count = 1, .report = &report});
    assert_int_equal(report.parameter_count, 3);
    assert_string_equal(report.parameters[0].type, "const uint4 *");
    assert_true(report.parameters[0].pointee_bytes == 16 && report.parameters[1].pointee_bytes == 0);
    assert_string_equal(report.parameters[2].type, "short");
    assert_int_equal(report.parameters[2].bytes, 2);
    arena_free(&memory);
}

static void refusals_have_their_statuses(void **state)
{
    (void)state;
    text binary = {0};
    kernel_usage used;
    device_info device = amd("gfx942");
    compile_request request = {
        .source = "__global__ void k(int *x) { __shared__ volatile int s[20000]; s[*x] = 1; }"};
    assert_int_equal(compile(&device, request, &binary, &used), KTUNE_OUT_OF_RESOURCES);
    assert_true(name_starts_with(error_message(), "kernel.hip:1:"));
    request.warp_size = 32;
    assert_int_equal(compile(&device, request, &binary, &used), KTUNE_OUT_OF_RESOURCES);
    assert_string_equal(error_message(), "gfx942 has no waves of 32 threads");
    assert_int_equal(compile(&device, (compile_request){.source = "__device__ int k;"}, &binary, &used),
                     KTUNE_COMPILE_FAILED);
    assert_string_equal(error_message(), "'k' is not a kernel");
    property_set_text(device.properties.arch, "gfx9999");
    assert_int_equal(compile(&device, request, &binary, &used), KTUNE_NO_DEVICE);
    assert_non_null(strstr(error_message(), "does not know the architecture 'gfx9999'"));
    text_free(&binary);
}

/* The tuner measures configurations with equal binaries only once. */
static void text_that_changes_no_code_changes_no_binary(void **state)
{
    (void)state;
    text first = {0}, second = {0};
    kernel_usage used;
    device_info device = amd("gfx1100");
    MUST(compile(&device, (compile_request){.source = "__global__ void k(int *x) { *x = 6; }"}, &first,
                 &used));
    MUST(compile(&device, (compile_request){.source = "__global__ void k(int *y) { *y = 2 * 3; }"}, &second,
                 &used));
    assert_int_equal(first.length, second.length);
    assert_memory_equal(first.data, second.data, first.length);
    text_free(&first);
    text_free(&second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_compiles_for_every_architecture),
        cmocka_unit_test(the_portable_form_compiles),
        cmocka_unit_test(occupancy_is_the_compilers),
        cmocka_unit_test(a_register_cap_is_obeyed_and_spills_are_reported),
        cmocka_unit_test(the_compiler_tells_the_parameters_types),
        cmocka_unit_test(refusals_have_their_statuses),
        cmocka_unit_test(text_that_changes_no_code_changes_no_binary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
