/* How the CUDA backend meets a driver's errors and quirks. It needs the test-only libcuda and NVRTC. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/cuda/driver.h"
#include "tests/backend/fixture.h"

static int restore(void **state)
{
    unsetenv("FAKE_CUDA_FAIL");
    unsetenv("FAKE_CUDA_CAPABILITY");
    unsetenv("FAKE_CUDA_OVERHEAD_US");
    return fixture_close(state);
}

static void inject(const char *function, int code)
{
    char setting[64];
    snprintf(setting, sizeof setting, "%s=%d", function, code);
    setenv("FAKE_CUDA_FAIL", setting, 1);
}

static CUcontext current_context(void)
{
    CUresult (*get_current)(CUcontext *) = NULL;
    CUcontext context = NULL;
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent");
    memcpy(&get_current, &address, sizeof address);
    assert_int_equal(get_current(&context), 0);
    return context;
}

static void attributes_become_limits_and_peaks(void **state)
{
    (void)state;
    const device_properties *properties = &tested.properties;
    assert_string_equal(properties->arch, "sm_80");
    assert_string_equal(properties->driver, "13.0");
    assert_int_equal(properties->compute_units, 108);
    assert_int_equal(properties->shared_bytes, 166912);
    assert_int_equal(properties->static_shared_bytes, 49152);
    assert_int_equal(properties->max_block[2], 64);
    assert_int_equal(properties->peak_gigabytes_per_second, 1555); /* both as in the A100's data sheet */
    assert_int_equal((properties->peak_gflops + 50) / 100, 195);
}

static void only_a_kernels_own_errors_are_blamed_on_it(void **state)
{
    (void)state;
    static const int outcomes[][2] = {
        {700, KTUNE_KERNEL_FAULT},     {702, KTUNE_KERNEL_FAULT},     {710, KTUNE_KERNEL_FAULT},
        {714, KTUNE_KERNEL_FAULT},     {716, KTUNE_KERNEL_FAULT},     {719, KTUNE_KERNEL_FAULT},
        {1, KTUNE_OUT_OF_RESOURCES},   {701, KTUNE_OUT_OF_RESOURCES}, {2, KTUNE_DEVICE_FAILED},
        {46, KTUNE_DEVICE_FAILED},     {214, KTUNE_DEVICE_FAILED},    {999, KTUNE_DEVICE_FAILED},
        {912, KTUNE_OUT_OF_RESOURCES},
    };
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer y = fixture_ramp(1);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        inject("cuLaunchKernel", outcomes[i][0]);
        assert_status(fixture_launch(spin, 1, 1, (launch_argument[]){BUFFER(y), SCALAR(int, 1)}, 2),
                      (ktune_status)outcomes[i][1]);
    }
}

static void a_failure_at_any_step_of_opening_is_the_devices(void **state)
{
    (void)state;
    static const char *const steps[] = {"cuDeviceGetCount",    "cuDeviceGet",    "cuDevicePrimaryCtxRetain",
                                        "cuCtxPushCurrent_v2", "cuStreamCreate", "cuEventCreate"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        backend_session *other = NULL;
        inject(steps[i], 46);
        assert_status(api->open(0, &other), KTUNE_DEVICE_FAILED);
        assert_message("CUDA_ERROR_DEVICE_UNAVAILABLE");
        assert_null(other);
    }
    assert_true(*(const float *)fixture_read(fixture_ramp(1), 1) == 0); /* our own reference is intact */
}

static void a_failure_at_any_step_of_loading_leaves_no_context_behind(void **state)
{
    (void)state;
    static const char *const steps[] = {"cuCtxPushCurrent_v2",  "cuModuleLoadDataEx", "cuModuleGetFunction",
                                        "cuModuleGetGlobal_v2", "cuFuncGetAttribute", "cuFuncSetAttribute"};
    compile_request request = fixture_request("read_table");
    request.symbols = (const char *[]){"table"};
    request.symbol_count = 1;
    request.dynamic_shared = true;
    assert_int_equal(cuda.CtxSetCurrent(NULL), 0);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        kernel_usage used = {0};
        backend_function *function = NULL;
        inject(steps[i], 2);
        assert_status(api->load(session, &tested.properties, &request, NULL, &function, &used),
                      KTUNE_DEVICE_FAILED);
        assert_null(function);
        assert_null(current_context());
    }
}

static void a_session_works_where_no_context_is_current(void **state)
{
    (void)state;
    size_t culprit = 0;
    assert_int_equal(cuda.CtxSetCurrent(NULL), 0);
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer y = fixture_ramp(4);
    assert_ok(api->check_arguments(spin, (launch_argument[]){BUFFER(y), SCALAR(int, 1)}, 2, &culprit));
    assert_true(fixture_time(spin, y, 1000, 1) > 0);
    assert_true(((const float *)fixture_read(y, 4))[3] == 3);
    assert_null(current_context());
}

static void the_default_stream_needs_a_current_context(void **state)
{
    (void)state;
    const void *own[2], *implied[2];
    assert_ok(api->context_of(queue, own));
    assert_ok(api->context_of(NULL, implied));
    assert_ptr_equal(own[0], implied[0]);
    assert_int_equal(cuda.CtxSetCurrent(NULL), 0);
    assert_status(api->context_of(NULL, implied), KTUNE_INVALID_ARGUMENT);
    assert_message("default stream");
}

static void shared_memory_above_48_kib_needs_the_opt_in(void **state)
{
    (void)state;
    device_buffer y = fixture_ramp(4);
    const launch_argument arguments[] = {BUFFER(y), SCALAR(int, 4), {ARGUMENT_SHARED, NULL, 49156}};
    compile_request request = fixture_request("reverse_dynamic");
    assert_status(fixture_launch(fixture_load(request, NULL), 1, 4, arguments, 3), KTUNE_OUT_OF_RESOURCES);
    request.dynamic_shared = true;
    assert_ok(fixture_launch(fixture_load(request, NULL), 1, 4, arguments, 3));
}

static void the_opt_in_leaves_room_for_static_shared_memory(void **state)
{
    (void)state;
    device_buffer y = fixture_ramp(256);
    compile_request request = fixture_request("reverse_static");
    request.dynamic_shared = true;
    launch_argument arguments[] = {BUFFER(y), {ARGUMENT_SHARED, NULL, 166912 - 1024}};
    assert_ok(fixture_launch(fixture_load(request, NULL), 1, 64, arguments, 2));
}

static void launch_overhead_shows_only_without_the_gate(void **state)
{
    (void)state;
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer y = fixture_ramp(1);
    setenv("FAKE_CUDA_OVERHEAD_US", "100", 1);
    double gated = 1e9;
    for (int i = 0; i < 3; i++) /* a busy host may let the gate time out */
        gated = MINIMUM(gated, fixture_time(spin, y, 1000, 10));
    assert_float_equal(gated, 0.04, 1e-4);

    CUevent start = NULL, stop = NULL;
    float ungated = 0;
    assert_false(cuda.EventCreate(&start, 0) || cuda.EventCreate(&stop, 0) || cuda.EventRecord(start, queue));
    for (int i = 0; i < 10; i++)
        assert_ok(fixture_launch(spin, 1, 1, (launch_argument[]){BUFFER(y), SCALAR(int, 1000)}, 2));
    assert_false(cuda.EventRecord(stop, queue) || cuda.StreamSynchronize(queue) ||
                 cuda.EventElapsedTime(&ungated, start, stop));
    assert_true(ungated > 0.5);
}

static ktune_status load_for(const char *capability, kernel_usage *compiled)
{
    device_properties properties;
    text binary = {0};
    kernel_usage loaded = {0};
    backend_function *function = NULL;
    compile_request request = fixture_request("scale");
    setenv("FAKE_CUDA_CAPABILITY", capability, 1);
    assert_ok(api->describe(0, &properties));
    ktune_status status = request.compiler->compile(NULL, &properties, &request, &binary, compiled);
    if (status)
        goto done;
    if ((status = api->load(session, &properties, &request, &binary, &function, &loaded)))
        goto done;
    assert_int_equal(loaded.registers, 16);
    api->unload(session, function);
done:
    text_free(&binary);
    return status;
}

static void the_compiler_is_kept_from_answering_from_its_cache(void **state)
{
    (void)state;
    kernel_usage compiled = {0};
    assert_ok(load_for("90", &compiled));
    assert_int_equal(compiled.registers, 16);
}

static void a_gpu_newer_than_the_compiler_gets_ptx(void **state)
{
    (void)state;
    kernel_usage compiled = {0};
    assert_ok(load_for("130", &compiled));
    assert_int_equal(compiled.registers, 0);
}

static void a_gpu_older_than_the_compiler_is_explained(void **state)
{
    (void)state;
    kernel_usage compiled = {0};
    assert_status(load_for("70", &compiled), KTUNE_NO_DEVICE);
    assert_message("no longer compiles for sm_70");
}

static void misuse(int which, device_buffer buffer)
{
    CUcontext popped = NULL;
    CUdeviceptr address = 0;
    if (which == 0)
        cuda.MemsetD8Async(buffer.address, 0, 5, queue);
    else if (which == 1)
        cuda.CtxPopCurrent(&popped);
    else if (which == 2 && !cuda.CtxSetCurrent(NULL))
        cuda.MemAlloc(&address, 4);
    else if (which == 3 && !cuda.StreamDestroy(queue))
        cuda.StreamSynchronize(queue);
}

/* Every other test here relies on this. */
static void the_test_driver_aborts_on_a_broken_contract(void **state)
{
    (void)state;
    device_buffer buffer = fixture_ramp(1);
    for (int which = 0; which < 4; which++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            setenv("FAKE_CUDA_LOG", "/dev/null", 1);
            misuse(which, buffer);
            _exit(0);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    }
}

static void opening_and_closing_leave_the_current_context_alone(void **state)
{
    (void)state;
    backend_session *other = NULL;
    assert_int_equal(cuda.CtxSetCurrent(NULL), 0);
    assert_ok(api->open(0, &other));
    assert_null(current_context());
    api->close(other);
    assert_ok(api->open_beside(queue, 0, &other));
    assert_null(current_context());
    api->close(other);
    assert_null(current_context());
}

/* As an application has it, so that a test can call the driver itself. */
static int open_with_current_context(void **state)
{
    const void *identity[2];
    fixture_open(state);
    assert_ok(api->context_of(queue, identity));
    return (int)cuda.CtxSetCurrent((CUcontext)identity[0]);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_with_current_context, restore)
    const struct CMUnitTest tests[] = {
        TEST(attributes_become_limits_and_peaks),
        TEST(only_a_kernels_own_errors_are_blamed_on_it),
        TEST(a_failure_at_any_step_of_opening_is_the_devices),
        TEST(a_failure_at_any_step_of_loading_leaves_no_context_behind),
        TEST(a_session_works_where_no_context_is_current),
        TEST(opening_and_closing_leave_the_current_context_alone),
        TEST(the_default_stream_needs_a_current_context),
        TEST(shared_memory_above_48_kib_needs_the_opt_in),
        TEST(the_opt_in_leaves_room_for_static_shared_memory),
        TEST(launch_overhead_shows_only_without_the_gate),
        TEST(the_compiler_is_kept_from_answering_from_its_cache),
        TEST(a_gpu_newer_than_the_compiler_gets_ptx),
        TEST(a_gpu_older_than_the_compiler_is_explained),
        TEST(the_test_driver_aborts_on_a_broken_contract),
    };
    if (fixture_choose("cuda:0") || strcmp(tested.properties.name, "Fake GPU") != 0) {
        fprintf(stderr, "the test-only libcuda is not on LD_LIBRARY_PATH\n");
        return 1;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
