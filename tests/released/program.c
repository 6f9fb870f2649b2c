/* An application of the release: it is compiled against the header beside it, and calls every function there.
 * It runs in a copy of this folder. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ktune.h"

#define CHECK(condition) check(condition, #condition, __LINE__)
#define MUST(call) CHECK((call) == KTUNE_OK)
#define SAME(a, b) CHECK(strcmp(a, b) == 0)

/* The stored results are those of the first device in this file. */
#define STORED_DEVICE "profile:stored/devices.json#0"

static void check(int holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "program.c:%d: %s is false; the last error is: %s\n", line, condition,
            ktune_error_message());
    exit(1);
}

static int64_t integer(const ktune_plan *plan, const char *name)
{
    int64_t result = 0;
    MUST(ktune_plan_int(plan, name, &result));
    return result;
}

static ktune_kernel *open_twice(const ktune_options *options, ktune **kt)
{
    ktune_device *device = NULL;
    ktune_kernel *twice = NULL;
    MUST(ktune_open(options, kt));
    MUST(ktune_device_open(*kt, STORED_DEVICE, &device));
    SAME(ktune_device_name(device), "Simulated GPU");
    MUST(ktune_kernel_open(device, "templates/twice.json", NULL, &twice));
    return twice;
}

static void count_warning(void *count, ktune_log_level level, const char *message)
{
    *(int *)count += level == KTUNE_LOG_WARNING && *message;
}

static void names_and_errors(void)
{
    static const char *const origins[] = {"exact", "nearest", "stale", "similar", "model"};
    for (int i = KTUNE_ORIGIN_EXACT; i <= KTUNE_ORIGIN_MODEL; i++)
        SAME(ktune_origin_name((ktune_origin)i), origins[i - KTUNE_ORIGIN_EXACT]);
    for (int i = KTUNE_OK; i <= KTUNE_NOT_TUNED; i++)
        puts(ktune_status_name((ktune_status)i));
    CHECK(strspn(ktune_version(), "0123456789.") >= strlen(KTUNE_VERSION));

    int warnings = 0;
    ktune *kt = NULL;
    ktune_device *device = NULL;
    ktune_plan plan;
    ktune_options options = {sizeof options, "symbols.txt", "", "", count_warning, &warnings};
    ktune_kernel *twice = open_twice(&options, &kt);
    CHECK(warnings > 0); /* that file is no database */
    MUST(ktune_best(twice, NULL, 0, &plan));
    CHECK(plan.origin == KTUNE_ORIGIN_MODEL);
    CHECK(ktune_best(twice, (int64_t[]){-1}, 1, &plan) == KTUNE_INVALID_ARGUMENT && !plan.kernel);
    CHECK(ktune_device_from_cuda(kt, 1 << 20, &device) == KTUNE_NO_DEVICE);
    CHECK(*ktune_error_message());
    ktune_close(kt);
}

static void lookups_in_the_database(void)
{
    ktune *kt = NULL;
    ktune_kernel *view = NULL;
    ktune_plan plan;
    char id[KTUNE_SNAPSHOT_ID_SIZE];
    ktune_options options = {sizeof options, "stored/ktune.db", "", "new_misses.log", NULL, NULL};
    ktune_kernel *twice = open_twice(&options, &kt);
    SAME(ktune_kernel_size_name(twice, 0), "n");
    SAME(ktune_kernel_parameter_name(twice, 0), "V");
    SAME(ktune_kernel_argument_name(twice, 1), "x");
    CHECK(!ktune_kernel_argument_name(twice, 2));
    CHECK(ktune_kernel_snapshot_id(twice, id) == KTUNE_NOT_FOUND);

    MUST(ktune_refresh(kt));
    MUST(ktune_best(twice, (int64_t[]){4096}, 1, &plan));
    CHECK(plan.kernel == twice && plan.origin == KTUNE_ORIGIN_EXACT && !plan.partial && !plan.attempt);
    CHECK(plan.time_ms > 0.199 && plan.time_ms < 0.201 && integer(&plan, "V") == 2);
    CHECK(plan.size_count == 1 && plan.sizes[0] == 4096 && plan.stage_count == 1);
    CHECK(plan.stages[0].grid[0] == 64 && plan.stages[0].block[0] == 64 && plan.stages[0].block[2] == 1);
    MUST(ktune_next(&plan, &plan));
    CHECK(plan.attempt == 1 && integer(&plan, "V") == 0);
    MUST(ktune_best(twice, (int64_t[]){5000}, 1, &plan));
    CHECK(plan.origin == KTUNE_ORIGIN_NEAREST && integer(&plan, "V") == 2);
    MUST(ktune_write_misses(kt));
    CHECK(remove("new_misses.log") == 0);

    MUST(ktune_kernel_restrict(twice, "V != 1", &view));
    MUST(ktune_best(view, NULL, 0, &plan));
    CHECK(plan.origin == KTUNE_ORIGIN_EXACT && integer(&plan, "V") == 0);
    ktune_kernel_close(view);
    MUST(ktune_kernel_view(
        twice, &(ktune_view){sizeof(ktune_view), "V > 0", "caf\xc3\xa9", 0, KTUNE_ORIGIN_EXACT}, &view));
    MUST(ktune_best(view, NULL, 0, &plan));
    CHECK(ktune_best(view, (int64_t[]){4096}, 1, &plan) == KTUNE_NOT_TUNED);
    MUST(ktune_kernel_view(twice, &(ktune_view){sizeof(ktune_view), NULL, NULL, 1, KTUNE_ORIGIN_EXACT},
                           &view));
    MUST(ktune_best(view, NULL, 0, &plan));
    CHECK(ktune_best(view, (int64_t[]){4096}, 1, &plan) == KTUNE_NOT_TUNED);
    ktune_close(kt);
}

static void the_id_of_the_snapshot(void)
{
    ktune *kt = NULL;
    char id[KTUNE_SNAPSHOT_ID_SIZE];
    ktune_options options = {sizeof options, "stored/snapshot.db", "", "", NULL, NULL};
    MUST(ktune_kernel_snapshot_id(open_twice(&options, &kt), id));
    puts(id);
    ktune_close(kt);
}

static const ktune_file FILES[] = {
    {"scale.json", "{\"ktune\": 1, \"name\": \"scale\", \"problem\": {\"n\": 8}, \"settings\": {\"T\": "
                   "[\"float\", \"int\"]},"
                   " \"parameters\": {\"BLOCK\": [4]}, \"derived\": {\"share\": \"BLOCK / n\"},"
                   " \"arguments\": {\"y\": {\"type\": \"T\", \"count\": \"n\", \"access\": \"inout\"},"
                   "   \"factor\": {\"type\": \"T\", \"value\": 1, \"runtime\": true},"
                   "   \"zeros\": {\"type\": \"T\", \"count\": \"n\", \"access\": \"scratch\"},"
                   "   \"n\": {\"type\": \"int32\", \"value\": \"n\"}},"
                   " \"stages\": [{\"source\": \"scale.cl\", \"entry\": \"scale\", \"clear\": [\"zeros\"],"
                   "   \"arguments\": [\"y\", \"factor\", \"zeros\", \"n\"], \"block\": \"BLOCK\", \"grid\": "
                   "\"ceil_div(n, BLOCK)\","
                   "   \"dynamic_shared_bytes\": 32, \"max_registers\": 64, \"options\": [\"-DONE=1\"]}]}"},
    {"scale.cl", "__kernel void scale(__global T *y, T factor, __global T *zeros, int n, __local T *unused)\n"
                 "{\n"
                 "    int i = get_global_id(0);\n"
                 "    if (i < n)\n"
                 "        y[i] = factor * y[i] + zeros[i] + ONE;\n"
                 "}\n"}};

static void describe_launch(const ktune_plan *plan)
{
    double share = 0;
    const char *type = NULL;
    uint64_t bytes = 0;
    MUST(ktune_plan_double(plan, "share", &share));
    MUST(ktune_plan_string(plan, "T", &type));
    MUST(ktune_plan_buffer_bytes(plan, "y", &bytes));
    CHECK(share == 0.5 && strcmp(type, "int") == 0 && bytes == 32 && plan->workspace_bytes >= 32);
    CHECK(plan->stages[0].dynamic_shared_bytes == 32 && plan->stages[0].index == 0);

    ktune_source *source = NULL;
    MUST(ktune_plan_source(plan, 0, &source));
    CHECK(strstr(source->text, "__kernel void scale") && strstr(source->macros, "#define BLOCK 4\n"));
    SAME(source->entry, "scale");
    CHECK(source->option_count == 1 && strcmp(source->options[0], "-DONE=1") == 0);
    CHECK(source->max_registers == 64 && source->symbol_count == 0 && source->argument_count == 5);
    const ktune_argument *arguments = source->arguments;
    CHECK(arguments[1].kind == KTUNE_ARGUMENT_CALLER && arguments[1].index == 1);
    CHECK(arguments[2].kind == KTUNE_ARGUMENT_WORKSPACE && arguments[2].offset == 0 &&
          arguments[2].bytes == 32);
    CHECK(arguments[3].kind == KTUNE_ARGUMENT_CONSTANT && *(const int32_t *)arguments[3].value == 8);
    CHECK(arguments[4].kind == KTUNE_ARGUMENT_LOCAL && arguments[4].bytes == 32);
    CHECK(source->cleared_count == 1 && strcmp(source->cleared[0].name, "zeros") == 0);
    ktune_source_free(source);
}

static void a_launch_on_opencl(void)
{
    cl_platform_id platform = NULL;
    cl_device_id native = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &native, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &native, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, native, 0, NULL);

    ktune *kt = NULL;
    ktune_device *device = NULL;
    ktune_kernel *scale = NULL;
    ktune_plan plan;
    MUST(ktune_open(NULL, &kt));
    MUST(ktune_device_from_opencl(kt, native, &device));
    MUST(ktune_kernel_open_memory(device, FILES, 2, (const char *[]){"T=int", NULL}, &scale));
    MUST(ktune_best(scale, NULL, 0, &plan));
    describe_launch(&plan);

    int32_t y[8] = {0, 1, 2, 3, 4, 5, 6, 7}, factor = 3;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, NULL);
    cl_mem workspace = clCreateBuffer(context, CL_MEM_READ_WRITE, plan.workspace_bytes, NULL, NULL);
    void *arguments[] = {&buffer, &factor};
    CHECK(ktune_launch(&plan, queue, arguments, workspace) == KTUNE_NOT_READY);
    MUST(ktune_prepare_range(scale, (int64_t[]){2}, (int64_t[]){8}, (int64_t[]){2}, 1, queue));
    MUST(ktune_launch(&plan, queue, arguments, workspace));
    MUST(ktune_prepare(&plan, queue));
    MUST(ktune_launch(&plan, queue, arguments, workspace));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL) == CL_SUCCESS);
    for (int i = 0; i < 8; i++)
        CHECK(y[i] == 3 * (3 * i + 1) + 1);

    ktune_close(kt);
    clReleaseMemObject(buffer);
    clReleaseMemObject(workspace);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(void)
{
    names_and_errors();
    lookups_in_the_database();
    the_id_of_the_snapshot();
    a_launch_on_opencl();
    return 0;
}
