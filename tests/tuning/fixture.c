#include "tests/tuning/fixture.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/opencl/api.h"
#include "device/vulkan/api.h"

device_info tested;
const char *faults_folder;
ktune *library;
ktune_device *opened_device;

static char folder[64];

void check_status(ktune_status wanted, ktune_status got, const char *file, int line)
{
    if (got == wanted)
        return;
    print_error("'%s', not '%s': %s\n", ktune_status_name(got), ktune_status_name(wanted),
                ktune_error_message());
    _fail(file, line);
}

void check_contains(const char *whole, const char *part, const char *file, int line)
{
    if (strstr(whole, part))
        return;
    print_error("'%s' is not in: %s\n", part, whole);
    _fail(file, line);
}

void write_file(const char *path, const void *data, size_t length)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static ktune_status open_from_handle(void)
{
    cl_device_id id = NULL;
    VkPhysicalDevice physical = NULL;
    if (tested.backend == &backend_opencl && !opencl_device(tested.index, &id))
        return ktune_device_from_opencl(library, id, &opened_device);
    if (tested.backend == &backend_vulkan && !vulkan_physical_device(tested.index, &physical))
        return ktune_device_from_vulkan(library, physical, &opened_device);
    return (tested.backend == &backend_hip ? ktune_device_from_hip
                                           : ktune_device_from_cuda)(library, tested.index, &opened_device);
}

int enter_folder(void **state)
{
    (void)state;
    strcpy(folder, "/tmp/ktune-tuning-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    ktune_options options = {
        .struct_size = sizeof options, .database = "ktune.db", .cache = "", .miss_log = ""};
    ASSERT_OK(ktune_open(&options, &library));
    ASSERT_OK(open_from_handle());
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int leave_folder(void **state)
{
    (void)state;
    ktune_close(library);
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

ktune_kernel *open_shared(const char *name)
{
    char path[4096];
    ktune_kernel *kernel = NULL;
    snprintf(path, sizeof path, "%s/%s.json", faults_folder, name);
    ASSERT_OK(ktune_kernel_open(opened_device, path, NULL, &kernel));
    return kernel;
}

ktune_kernel *open_faults(void)
{
    return open_shared("faults");
}

ktune_kernel *open_with_scale_sources(const char *quoted)
{
    /* The test-only libcuda imitates `scale`. */
    static const char cuda[] =
        "extern \"C\" __global__ void scale(float *y, const float *x, float a, int n) {\n"
        "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    if (i < n) y[i] = a * x[i];\n}\n";
    static const char opencl_c[] =
        "__kernel void scale(__global float *y, __global const float *x, float a, int n) {\n"
        "    int i = get_global_id(0);\n    if (i < n) y[i] = a * x[i];\n}\n";
    static const char glsl[] =
        "layout(local_size_x_id = 0) in;\n"
        "layout(binding = 0) buffer Y { float y[]; };\nlayout(binding = 1) readonly buffer X { float x[]; "
        "};\n"
        "layout(push_constant) uniform Arguments { float a; int n; };\n"
        "void scale() { uint i = gl_GlobalInvocationID.x; if (i < n) y[i] = a * x[i]; }\n";
    char description[2048];
    snprintf(description, sizeof description, "%s", quoted);
    for (char *quote = description; (quote = strchr(quote, '\''));)
        *quote = '"';
    ktune_kernel *kernel = NULL;
    write_file("scale.json", description, strlen(description));
    write_file("scale.cu", cuda, strlen(cuda));
    write_file("scale.comp", glsl, strlen(glsl));
    write_file("scale.cl", opencl_c, strlen(opencl_c));
    ASSERT_OK(ktune_kernel_open(opened_device, "scale.json", NULL, &kernel));
    return kernel;
}

ktune_kernel *open_scale_with(const char *more, bool bad_is_layout)
{
    char description[2048];
    snprintf(
        description, sizeof description,
        "{'ktune': 1, 'name': 'scale', 'problem': {'n': 300}, %s"
        " 'parameters': {'BLOCK': [32, 64, 128], 'BAD': {'values': [0, 1], 'default': 0, 'layout': %s}},"
        " 'arguments': {'y': {'type': 'float', 'count': 'n', 'access': 'out'},"
        "  'x': {'type': 'float', 'count': 'n', 'access': 'in'},"
        "  'a': {'type': 'float', 'value': 2, 'runtime': true}, 'length': {'type': 'int32', 'value': 'n'}},"
        " 'stages': [{" SCALE_STAGE " 'arguments': ['y', 'x', 'a', 'length']},"
        "  {" SCALE_STAGE " 'arguments': ['x', 'x', 'a', 'length'], 'when': 'BAD == 1'}]}",
        more, bad_is_layout ? "true" : "false");
    return open_with_scale_sources(description);
}

int64_t value_of(const ktune_trial *trial, const char *name)
{
    for (size_t i = 0; i < trial->parameter_count; i++)
        if (strcmp(trial->config[i].name, name) == 0)
            return trial->config[i].integer;
    fail_msg("there is no parameter %s", name);
    return 0;
}

void assert_winner_is_served(ktune_kernel *kernel, const ktune_tune_result *result)
{
    ktune_plan plan;
    ASSERT_OK(ktune_best(kernel, result->sizes, result->size_count, &plan));
    assert_string_equal(ktune_origin_name(plan.origin), "exact");
    assert_int_equal(plan.partial, result->partial);
    for (size_t i = 0; i < result->best->parameter_count; i++) {
        int64_t served = -1;
        ASSERT_OK(ktune_plan_int(&plan, result->best->config[i].name, &served));
        assert_int_equal(served, result->best->config[i].integer);
    }
}

void note_signal(int cause)
{
    (void)cause;
}

int main(int count, char **arguments)
{
    signal(SIGUSR2, note_signal); /* before any driver starts */
    if (count != 3 || device_open(arguments[1], &tested)) {
        fprintf(stderr, "usage: test_tuning DEVICE FOLDER-OF-FAULTS.JSON\n%s\n", error_message());
        return 2;
    }
    char *absolute = realpath(arguments[2], NULL);
    faults_folder = absolute;
    unsetenv("KTUNE_REMOTE");
    /* The first in-process compile is among the host tests, which watch what the driver does then. */
    int failed = run_host_tests();
    failed += run_api_tests();
    failed += run_data_tests();
    if (tested.backend->has_addresses && tested.backend->store)
        failed += run_indirect_tests();
    /* A kernel that crashes on a CPU, or before ROCm 7, takes the process with it. */
    if (!tested.properties.is_cpu &&
        !(tested.backend == &backend_hip && strverscmp(tested.properties.driver, "7") < 0))
        failed += run_lost_context_test();
    free(absolute);
    return failed;
}
