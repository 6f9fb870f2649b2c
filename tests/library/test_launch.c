/* Preparing and launching, on the device that the argument names. A backend session acts as the application.
 */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "device/device.h"
#include "device/opencl/api.h"
#include "tests/library/fixture.h"

enum { COUNT = 300 };

/* y = a * (3 * x), through the workspace. The test-only libcuda imitates `scale`. */
static const ktune_file files[] = {
    {"twice.json",
     "{\"ktune\": 1, \"name\": \"twice\", \"problem\": {\"n\": 300},"
     " \"parameters\": {\"BLOCK\": {\"values\": [32, 64, 128], \"default\": 128},"
     "  \"ORDER\": {\"values\": [\"rows\", \"columns\"], \"layout\": true}},"
     " \"constraints\": {\"by_size\": \"BLOCK == 128 or BLOCK == (32 if n < 100 else 64)\"},"
     " \"arguments\": {\"y\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"out\"},"
     "  \"x\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"in\", \"align\": 16},"
     "  \"t\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"scratch\"},"
     "  \"three\": {\"type\": \"float\", \"value\": 3}, \"a\": {\"type\": \"float\", \"value\": 1, "
     "\"runtime\": true},"
     "  \"length\": {\"type\": \"int32\", \"value\": \"n\"}},"
     " \"stages\": ["
     "  {\"source\": {\"cuda\": \"scale.cu\", \"opencl\": \"scale.cl\"}, \"entry\": \"scale\","
     "   \"arguments\": [\"t\", \"x\", \"three\", \"length\"], \"block\": [\"BLOCK\"], \"grid\": "
     "[\"ceil_div(n, BLOCK)\"]},"
     "  {\"source\": {\"cuda\": \"scale.cu\", \"opencl\": \"scale.cl\"}, \"entry\": \"scale\","
     "   \"arguments\": [\"y\", \"t\", \"a\", \"length\"], \"block\": [\"BLOCK\"], \"grid\": [\"ceil_div(n, "
     "BLOCK)\"]}]}"},
    {"scale.cu", "#if BLOCK == 128\n#error too wide\n#endif\n"
                 "extern \"C\" __global__ void scale(float *y, const float *x, float a, int n) {\n"
                 "    int i = blockIdx.x * BLOCK + threadIdx.x;\n    if (i < n) y[i] = a * x[i];\n}\n"},
    {"scale.cl", "#if BLOCK == 128\n#error too wide\n#endif\n"
                 "__kernel void scale(__global float *y, __global const float *x, float a, int n) {\n"
                 "    int i = get_global_id(0);\n    if (i < n) y[i] = a * x[i];\n}\n"}};

static device_info tested;
static backend_session *session;
static void *queue;
static device_buffer x, y, workspace;

static int open_session(void **state)
{
    (void)state;
    ASSERT_OK(tested.backend->open(tested.index, &session));
    queue = tested.backend->queue(session);
    float numbers[COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (float)i;
    ASSERT_OK(tested.backend->allocate(session, sizeof numbers, &x));
    ASSERT_OK(tested.backend->allocate(session, sizeof numbers, &y));
    ASSERT_OK(tested.backend->allocate(session, 1 << 16, &workspace));
    ASSERT_OK(tested.backend->write(session, x, 0, numbers, sizeof numbers));
    return 0;
}

static int close_session(void **state)
{
    (void)state;
    tested.backend->release(session, x);
    tested.backend->release(session, y);
    tested.backend->release(session, workspace);
    tested.backend->close(session);
    return 0;
}

static ktune_device *open_device(void)
{
    ktune_options options = logging_options();
    ktune_device *device = NULL;
    cl_device_id id = NULL;
    close_library();
    ASSERT_OK(ktune_open(&options, &library));
    if (tested.backend == &backend_opencl)
        ASSERT_OK(opencl_device(tested.index, &id));
    ASSERT_OK(id ? ktune_device_from_opencl(library, id, &device)
                 : ktune_device_from_cuda(library, 0, &device));
    assert_string_equal(ktune_device_name(device), tested.properties.name);
    return device;
}

static ktune_kernel *open_twice(const char *where)
{
    ktune_device *device = open_device();
    ktune_kernel *twice = NULL;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_file(files[i].name, files[i].text, strlen(files[i].text));
    ASSERT_OK(ktune_kernel_open(device, files[0].name, NULL, &twice));
    return view_of(twice, (ktune_view){.where = where});
}

static const char BUILDS[] = "ORDER == 'rows' and BLOCK < 128";

static ktune_plan plan_for(ktune_kernel *twice, int64_t n)
{
    ktune_plan plan;
    ASSERT_OK(ktune_best(twice, &n, 1, &plan));
    return plan;
}

static ktune_status launch(const ktune_plan *plan, float a)
{
    return ktune_launch(plan, queue, (void *[]){&y, &x, &a}, workspace.object);
}

static void assert_computes(const ktune_plan *plan, float a)
{
    float numbers[COUNT];
    ASSERT_OK(tested.backend->fill(session, queue, y, 0, sizeof numbers));
    ASSERT_OK(launch(plan, a));
    ASSERT_OK(tested.backend->read(session, y, 0, numbers, sizeof numbers));
    for (int i = 0; i < COUNT; i++)
        assert_true(numbers[i] == (i < plan->sizes[0] ? 3 * a * (float)i : 0));
}

static void a_prepared_plan_runs_every_stage_on_the_callers_buffers(void **state)
{
    (void)state;
    ktune_kernel *twice = open_twice(BUILDS);
    ktune_plan plan = plan_for(twice, COUNT), other = plan_for(twice, 201);
    assert_status(KTUNE_NOT_READY, launch(&plan, 2));
    assert_int_not_equal(access("cache", F_OK), 0);
    ASSERT_OK(ktune_prepare(&plan, queue));
    assert_computes(&plan, 2);
    assert_computes(&other, 5);
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_launch(&plan, queue, (void *[]){&y, &x, &(float){1}}, NULL));
    assert_status(KTUNE_INVALID_ARGUMENT,
                  ktune_launch(&plan, queue, (void *[]){&y, NULL, NULL}, workspace.object));
}

static void a_pointer_that_breaks_the_templates_alignment_is_refused(void **state)
{
    (void)state;
    ktune_plan plan = plan_for(open_twice(BUILDS), 100);
    device_buffer odd = {x.address + 4}, even = {x.address + 16};
    ASSERT_OK(ktune_prepare(&plan, queue));
    assert_status(KTUNE_INVALID_ARGUMENT,
                  ktune_launch(&plan, queue, (void *[]){&y, &odd, &(float){1}}, workspace.object));
    assert_non_null(strstr(ktune_error_message(), "x at a multiple of 16"));
    ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&y, &even, &(float){1}}, workspace.object));
    ASSERT_OK(tested.backend->finish(session));
}

static void a_layout_must_be_pinned_before_a_launch(void **state)
{
    (void)state;
    ktune_plan plan = plan_for(open_twice("BLOCK < 128"), COUNT);
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_prepare(&plan, queue));
    assert_non_null(strstr(ktune_error_message(), "ORDER"));
    const char *order = NULL;
    plan = plan_for(open_twice("ORDER != 'rows'"), COUNT);
    ASSERT_OK(ktune_plan_string(&plan, "ORDER", &order));
    assert_string_equal(order, "columns");
    assert_status(KTUNE_NOT_READY, launch(&plan, 1));
}

static void after_a_failed_build_the_next_candidate_runs(void **state)
{
    (void)state;
    ktune_plan plan = plan_for(open_twice("ORDER == 'rows'"), 128);
    assert_status(KTUNE_COMPILE_FAILED, ktune_prepare(&plan, queue));
    assert_non_null(strstr(ktune_error_message(), "too wide"));
    ASSERT_OK(ktune_next(&plan, &plan));
    ASSERT_OK(ktune_prepare(&plan, queue));
    assert_computes(&plan, 2);
}

static void a_prepared_range_launches_at_every_size_and_logs_no_miss(void **state)
{
    (void)state;
    setenv("KTUNE_MISS_LOG", "misses", 1);
    ktune_kernel *twice = open_twice(BUILDS);
    /* More sizes than there is room for among the misses. */
    ASSERT_OK(ktune_prepare_range(twice, (int64_t[]){1}, (int64_t[]){17000}, NULL, 1, queue));
    ASSERT_OK(ktune_write_misses(library));
    assert_false(file_exists("misses"));
    for (int64_t n = 1; n <= COUNT; n += 23) {
        ktune_plan plan = plan_for(twice, n);
        assert_computes(&plan, 2);
    }
    plan_for(twice, 20000);
    ASSERT_OK(ktune_write_misses(library));
    assert_true(file_exists("misses"));
    assert_null(strstr(text_string(&warnings), "only the first"));
}

/* From a new handle. Gives the cache entry's inode, which changes whenever it is written. */
static ino_t run_through_cache(char *path, size_t room)
{
    ktune_plan plan = plan_for(open_twice(BUILDS), COUNT);
    ASSERT_OK(ktune_prepare(&plan, queue));
    assert_computes(&plan, 2);
    glob_t found;
    struct stat facts;
    assert_int_equal(glob("cache/*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, room, "%s", found.gl_pathv[0]);
    globfree(&found);
    assert_int_equal(stat(path, &facts), 0);
    return facts.st_ino;
}

static void a_cached_binary_is_reused_and_a_damaged_one_replaced(void **state)
{
    (void)state;
    char path[128];
    ino_t written = run_through_cache(path, sizeof path);
    assert_int_equal(run_through_cache(path, sizeof path), written);
    assert_int_equal(truncate(path, 100), 0);
    assert_int_not_equal(run_through_cache(path, sizeof path), written);
}

static void a_cache_that_cannot_be_written_costs_only_a_warning(void **state)
{
    (void)state;
    write_file("cache", "", 0);
    ktune_plan plan = plan_for(open_twice(BUILDS), COUNT);
    ASSERT_OK(ktune_prepare(&plan, queue));
    assert_computes(&plan, 2);
    assert_non_null(strstr(text_string(&warnings), "not cached"));
}

static void a_forked_child_is_refused_a_launch_and_can_close(void **state)
{
    (void)state;
    ktune_plan plan = plan_for(open_twice(BUILDS), COUNT);
    ASSERT_OK(ktune_prepare(&plan, queue));
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        ktune_status status = launch(&plan, 1);
        ktune_close(library);
        _exit(status != KTUNE_NO_DEVICE);
    }
    int outcome = -1;
    assert_true(waitpid(child, &outcome, 0) == child && outcome == 0);
    assert_computes(&plan, 2);
}

static void a_plans_source_compiles_as_it_is(void **state)
{
    (void)state;
    ktune_plan plan = plan_for(open_twice(BUILDS), COUNT);
    ktune_source *source = NULL;
    backend_function *function = NULL;
    float numbers[COUNT];
    ASSERT_OK(ktune_plan_source(&plan, 0, &source));
    compile_request request = {.source = source->text,
                               .entry = source->entry,
                               .options = source->options,
                               .option_count = source->option_count,
                               .compiler = backend_compiler(tested.backend)};
    ASSERT_OK(
        tested.backend->load(session, &tested.properties, &request, NULL, &function, &(kernel_usage){0}));
    const ktune_argument *given = source->arguments;
    const launch_argument arguments[] = {{ARGUMENT_BUFFER, &y, sizeof y},
                                         {ARGUMENT_BUFFER, &x, sizeof x},
                                         {ARGUMENT_SCALAR, given[2].value, given[2].bytes},
                                         {ARGUMENT_SCALAR, given[3].value, given[3].bytes}};
    ASSERT_OK(tested.backend->launch(
        session, queue, function,
        &(launch_description){.grid = plan.stages[0].grid, plan.stages[0].block, arguments, 4}));
    ASSERT_OK(tested.backend->read(session, y, 0, numbers, sizeof numbers));
    assert_true(numbers[COUNT - 1] == 3 * (COUNT - 1));
    tested.backend->unload(session, function);
    ktune_source_free(source);
}

static ktune_kernel *open_built_in(const char *name)
{
    ktune_kernel *opened = NULL;
    ASSERT_OK(ktune_kernel_open(open_device(), name, NULL, &opened));
    return opened;
}

static void nbody_launches_without_its_lists_once_its_layout_is_pinned(void **state)
{
    (void)state;
    ktune_kernel *nbody = open_built_in("nbody");
    ktune_plan plan = plan_for(nbody, 2);
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_prepare(&plan, queue));
    const char *layout = NULL;
    char where[32];
    ASSERT_OK(ktune_plan_string(&plan, "LAYOUT", &layout));
    snprintf(where, sizeof where, "LAYOUT == '%s'", layout);
    ASSERT_OK(ktune_kernel_restrict(nbody, where, &nbody));
    plan = plan_for(nbody, 2);
    ASSERT_OK(ktune_prepare(&plan, queue));

    /* Masses of 8 and 16, one unit apart along z, which the softening makes a distance of 2. */
    int64_t group = value_of(&plan, "group");
    float numbers[4 * 16] = {0}, *second = numbers + (group > 1 ? 1 : 4), softening = 3;
    numbers[3 * group] = 8;
    second[3 * group] = 16;
    second[2 * group] = 1;
    ASSERT_OK(tested.backend->write(session, workspace, 0, numbers, sizeof numbers));
    ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&workspace, &y, &softening}, NULL));
    ASSERT_OK(tested.backend->read(session, y, 0, numbers, sizeof numbers));
    assert_true(fabsf(numbers[2 * group] - 2) < 1e-3F);
    assert_true(fabsf(numbers[2 * group + (group > 1 ? 1 : 3)] + 1) < 1e-3F);
}

static void scan_runs_in_place_again_and_again_within_its_workspace(void **state)
{
    (void)state;
    enum { LENGTH = 50001, DIRT = 0xab };
    static float numbers[LENGTH];
    unsigned char beyond[64], untouched[sizeof beyond];
    ktune_view in_chunks = {.where = "blocks > 2 and (single_pass or not device.is_cpu)"};
    ktune_plan plan = plan_for(view_of(open_built_in("scan"), in_chunks), LENGTH);
    device_buffer data;
    ASSERT_OK(ktune_prepare(&plan, queue));
    ASSERT_OK(tested.backend->allocate(session, sizeof numbers, &data));
    ASSERT_OK(tested.backend->fill(session, queue, workspace, DIRT, plan.workspace_bytes + sizeof beyond));
    for (int item = 1; item <= 2; item++) {
        for (int i = 0; i < LENGTH; i++)
            numbers[i] = (float)item;
        ASSERT_OK(tested.backend->write(session, data, 0, numbers, sizeof numbers));
        ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&data, &data}, workspace.object));
        ASSERT_OK(tested.backend->read(session, data, 0, numbers, sizeof numbers));
        for (int i = 0; i < LENGTH; i++)
            assert_true(numbers[i] == (float)(item * (i + 1)));
    }
    ASSERT_OK(tested.backend->read(session, workspace, plan.workspace_bytes, beyond, sizeof beyond));
    assert_memory_equal(beyond, memset(untouched, DIRT, sizeof untouched), sizeof beyond);
    tested.backend->release(session, data);
}

int main(int count, char **arguments)
{
    if (count != 2 || device_open(arguments[1], &tested)) {
        fprintf(stderr, "usage: test_launch DEVICE\n%s\n", error_message());
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(a_prepared_plan_runs_every_stage_on_the_callers_buffers),
        TEST(a_layout_must_be_pinned_before_a_launch),
        TEST(after_a_failed_build_the_next_candidate_runs),
        TEST(a_prepared_range_launches_at_every_size_and_logs_no_miss),
        TEST(a_cached_binary_is_reused_and_a_damaged_one_replaced),
        TEST(a_cache_that_cannot_be_written_costs_only_a_warning),
        TEST(a_forked_child_is_refused_a_launch_and_can_close),
        TEST(a_plans_source_compiles_as_it_is),
    };
    /* A driver whose buffers are not addresses aligns each one itself. */
    const struct CMUnitTest with_addresses[] = {
        TEST(a_pointer_that_breaks_the_templates_alignment_is_refused)};
    /* The test-only libcuda cannot run the built-ins. */
    const struct CMUnitTest built_ins[] = {
        TEST(nbody_launches_without_its_lists_once_its_layout_is_pinned),
        TEST(scan_runs_in_place_again_and_again_within_its_workspace),
    };
    int failed = cmocka_run_group_tests(tests, open_session, close_session);
    if (tested.backend->has_addresses)
        failed += cmocka_run_group_tests(with_addresses, open_session, close_session);
    if (tested.backend == &backend_opencl)
        failed += cmocka_run_group_tests(built_ins, open_session, close_session);
    return failed != 0;
}
