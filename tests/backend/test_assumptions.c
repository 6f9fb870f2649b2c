/* usage: test_assumptions DEVICE FOLDER NAME
 *
 * What ktune assumes of NVIDIA's drivers and no document promises. Each check needs a process of its own, and
 * NAME chooses one. FOLDER has faults.json. The exit status is 77 if there is no device to check it on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/cuda/driver.h"
#include "device/opencl/compiler.h"
#include "tests/backend/application_api.h"
#include "tests/backend/fixture.h"

/* For the library's own functions, which keep their message apart from the backends that are linked here. */
#define assert_call(call) check_call(call, __FILE__, __LINE__)

enum { COUNT = 256, SKIPPED = 77 };

static const char *device_name, *folder;

static application_api application;

static void check_call(ktune_status status, const char *file, int line)
{
    if (!status)
        return;
    print_error("%s\n", ktune_error_message());
    _fail(file, line);
}

static void open_session(void)
{
    assert_ok(fixture_choose(device_name));
    assert_ok(application_load(&application));
    fixture_open(NULL);
}

/* The plan computes y = 2 * x. */
static ktune *look_up(ktune_plan *plan)
{
    ktune *library = NULL;
    ktune_device *device = NULL;
    ktune_kernel *kernel = NULL, *correct = NULL;
    char path[4096];
    snprintf(path, sizeof path, "%s/faults.json", folder);
    ktune_options options = {
        .struct_size = sizeof options, .database = "/nonexistent/ktune.db", .cache = "", .miss_log = ""};
    assert_call(ktune_open(&options, &library));
    assert_call(ktune_device_open(library, device_name, &device));
    assert_call(ktune_kernel_open(device, path, NULL, &kernel));
    assert_call(ktune_kernel_restrict(kernel, "MODE == 0", &correct));
    assert_call(ktune_best(correct, (int64_t[]){COUNT}, 1, plan));
    return library;
}

static void assert_last_element(device_buffer y, float wanted)
{
    assert_float_equal(((const float *)fixture_read(y, COUNT))[COUNT - 1], wanted, 0);
}

static void prepare_and_launch(const ktune_plan *plan, void *stream)
{
    device_buffer y = fixture_ramp(COUNT), x = fixture_ramp(COUNT);
    assert_call(ktune_prepare(plan, stream));
    assert_call(ktune_launch(plan, stream, (void *[]){&y, &x}, NULL));
    assert_last_element(y, 2 * (COUNT - 1));
}

/* As cudaDeviceReset does, it leaves the context destroyed. */
static void reset_device(void)
{
    CUdevice id = 0;
    assert_ok(cuda_device(tested.index, &id));
    fixture_close(NULL);
    assert_int_equal(application.PrimaryCtxReset(id), 0);
}

/* The reference that the CUDA runtime would hold. */
static void retain_context(void)
{
    CUdevice id = 0;
    CUcontext context = NULL;
    assert_ok(cuda_device(tested.index, &id));
    assert_ok(cuda_retain_context(id, &context));
}

static bool child_can_use_cuda(void)
{
    int status = 0;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        bool works = !fixture_choose(device_name) && !api->open(tested.index, &session);
        if (!works)
            fprintf(stderr, "in the child: %s\n", error_message());
        _exit(!works);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return status == 0;
}

static void a_child_forked_after_a_lookup_can_use_cuda(void **state)
{
    (void)state;
    ktune_plan plan;
    assert_true(child_can_use_cuda());
    ktune *library = look_up(&plan);
    bool works_after_lookup = child_can_use_cuda();
    ktune_close(library);
    assert_true(works_after_lookup);
}

static void the_library_survives_a_device_reset(void **state)
{
    ktune_plan plan;
    open_session();
    retain_context();
    ktune *library = look_up(&plan);
    prepare_and_launch(&plan, queue);
    reset_device();

    fixture_open(state);
    device_buffer y = fixture_ramp(COUNT);
    assert_int_equal(ktune_launch(&plan, queue, (void *[]){&y, &y}, NULL), KTUNE_NOT_READY);
    prepare_and_launch(&plan, queue);
    reset_device();
    ktune_close(library);
}

static void the_first_launch_can_be_captured_in_a_graph(void **state)
{
    ktune_plan plan;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    const void *identity[2];
    open_session();
    assert_ok(api->context_of(queue, identity));
    assert_int_equal(cuda.CtxSetCurrent((CUcontext)identity[0]), 0);
    ktune *library = look_up(&plan);
    device_buffer y = fixture_ramp(COUNT), x = fixture_ramp(COUNT);
    assert_call(ktune_prepare(&plan, queue));
    assert_int_equal(application.StreamBeginCapture(queue, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
    assert_call(ktune_launch(&plan, queue, (void *[]){&y, &x}, NULL));
    assert_int_equal(application.StreamEndCapture(queue, &graph), 0);
    assert_last_element(y, COUNT - 1);

    assert_int_equal(application.GraphInstantiate(&executable, graph, 0), 0);
    assert_int_equal(application.GraphLaunch(executable, queue), 0);
    assert_last_element(y, 2 * (COUNT - 1));
    ktune_close(library);
    fixture_close(state);
}

static void blocking_launches_do_not_wait_for_the_timers_gate(void **state)
{
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    open_session();
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer y = fixture_ramp(1);
    double reported = 1e9, waited = 1e9;
    for (int i = 0; i < 10; i++) {
        double start = clock_seconds(), sample = fixture_time(spin, y, 1000, 1);
        double elapsed = 1000 * (clock_seconds() - start);
        reported = MINIMUM(reported, sample);
        waited = MINIMUM(waited, elapsed);
    }
    print_message("note: a sample reads %.3f ms, and takes %.3f ms\n", reported, waited);
    assert_true(reported > 0 && waited < 25);
    fixture_close(state);
}

static void a_small_kernel_gets_the_devices_largest_work_group(void **state)
{
    fixture_open(state);
    compile_request request = fixture_request("scale");
    kernel_usage used = {0};
    cl_kernel kernel = NULL;
    size_t reported = 0;
    assert_ok(opencl_create_kernel(session, &request, NULL, &kernel, &used));
    opencl.GetKernelWorkGroupInfo(kernel, session->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof reported,
                                  &reported, NULL);
    opencl.ReleaseKernel(kernel);
    uint32_t threads = (uint32_t)tested.properties.max_threads;
    print_message("note: CL_KERNEL_WORK_GROUP_SIZE is %zu, and the device allows %u\n", reported, threads);

    device_buffer y = fixture_ramp(threads), x = fixture_ramp(threads);
    const launch_argument arguments[] = {BUFFER(y), BUFFER(x), SCALAR(float, 2), SCALAR(int, (int)threads)};
    assert_ok(fixture_launch(fixture_load(request, NULL), 1, threads, arguments, COUNT_OF(arguments)));
    assert_float_equal(((const float *)fixture_read(y, threads))[threads - 1], 2 * (float)(threads - 1), 0);
    assert_int_equal(used.max_threads, threads);
    fixture_close(state);
}

static bool is_cuda(void)
{
    return strncmp(device_name, "cuda", strlen("cuda")) == 0;
}

/* Beside a CUDA device, NVIDIA's OpenCL is a device of its own. */
static bool choose_opencl(void)
{
    if (!is_cuda())
        return fixture_choose(device_name) == KTUNE_OK;
    for (int index = 0;; index++) {
        char name[32];
        snprintf(name, sizeof name, "opencl:%d", index);
        if (fixture_choose(name))
            return false;
        if (strstr(tested.properties.vendor, "NVIDIA"))
            return true;
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        bool (*applies)(void);
        struct CMUnitTest test;
    } checks[] = {
        {"work-group", choose_opencl, cmocka_unit_test(a_small_kernel_gets_the_devices_largest_work_group)},
        {"fork", is_cuda, cmocka_unit_test(a_child_forked_after_a_lookup_can_use_cuda)},
        {"reset", is_cuda, cmocka_unit_test(the_library_survives_a_device_reset)},
        {"capture", is_cuda, cmocka_unit_test(the_first_launch_can_be_captured_in_a_graph)},
        {"blocking", is_cuda, cmocka_unit_test(blocking_launches_do_not_wait_for_the_timers_gate)},
    };
    for (size_t i = 0; count == 4 && i < COUNT_OF(checks); i++) {
        if (strcmp(arguments[3], checks[i].name) != 0)
            continue;
        device_name = arguments[1];
        folder = arguments[2];
        const struct CMUnitTest tests[] = {checks[i].test};
        return checks[i].applies() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
    }
    fprintf(stderr, "usage: test_assumptions DEVICE FOLDER work-group|fork|reset|capture|blocking\n");
    return 2;
}
