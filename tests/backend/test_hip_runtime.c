/* What the HIP backend does beyond the suite for all backends, on the test-only runtime. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/hip/store.h"
#include "tests/backend/application_calls.h"
#include "tests/backend/fixture.h"

static int current_device(void)
{
    int device = -1;
    assert_int_equal(hip.GetDevice(&device), 0);
    return device;
}

static void the_architecture_is_read_from_this_versions_layout(void **state)
{
    (void)state;
    const device_properties *found = &tested.properties;
    assert_string_equal(found->arch, "gfx90a");
    assert_string_equal(found->driver, hip.Properties ? "7.2" : "5.2");
    assert_true(found->warp_size == 64 && found->compute_units == 104 && found->clock_mhz == 1700);
    assert_int_equal(found->peak_gflops, 22630); /* as on an MI210's data sheet */
    assert_int_equal(found->has_cooperative_launch, hip.LaunchCooperativeKernel != NULL);
}

/* The tested device is the second, and the runtime aborts if a module is launched on the other. */
static void the_threads_current_device_is_left_as_it_was(void **state)
{
    (void)state;
    backend_session *adopted = NULL;
    device_buffer y = fixture_ramp(1);
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    assert_true(fixture_time(spin, y, 1000, 1) > 0);
    assert_int_equal(current_device(), 0);

    assert_ok(api->adopt(NULL, 1, &adopted));
    assert_ok(api->launch(adopted, NULL, spin,
                          &(launch_description){.grid = (uint32_t[]){1, 1, 1},
                                                (uint32_t[]){1, 1, 1},
                                                (launch_argument[]){BUFFER(y), SCALAR(int, 1)},
                                                2}));
    assert_ok(api->enter(adopted));
    assert_int_equal(current_device(), 1);
    api->leave(adopted);
    api->close(adopted);
    assert_int_equal(current_device(), 0);
}

static void a_stream_tells_its_device(void **state)
{
    (void)state;
    const void *own[2], *usual[2];
    backend_session *other = NULL;
    assert_ok(api->context_of(queue, own));
    assert_ok(api->context_of(NULL, usual));
    assert_memory_not_equal(own, usual, sizeof own);
    assert_status(api->adopt(queue, 0, &other), KTUNE_INVALID_ARGUMENT);
    assert_message("another device");
    assert_status(api->attach(own, &other), KTUNE_INVALID_ARGUMENT);
    assert_message("is not a stream");
}

static void a_failure_is_not_left_for_the_applications_next_check(void **state)
{
    (void)state;
    int device = -1;
    assert_status(api->allocate(session, (size_t)1 << 50, &(device_buffer){0}), KTUNE_DEVICE_FAILED);
    assert_message("hipErrorOutOfMemory");
    assert_status(ktune_hip_device_of(&device, &device), KTUNE_INVALID_ARGUMENT);
    assert_int_equal(hip.GetLastError(), 0);
    assert_ok(ktune_hip_device_of(fixture_ramp(1).object, &device));
    assert_int_equal(device, 0);
}

static void a_launch_that_the_runtime_would_mistake_is_out_of_resources(void **state)
{
    (void)state;
    device_buffer y = fixture_ramp(256);
    backend_function *reverse = fixture_load(fixture_request("reverse_static"), NULL);
    const launch_argument arguments[] = {BUFFER(y), {ARGUMENT_SHARED, NULL, 65536 - 1020}};
    assert_status(fixture_launch(reverse, 1, 64, arguments, 2), KTUNE_OUT_OF_RESOURCES);
    assert_message("64512 are left");
    assert_status(fixture_launch(reverse, 1 << 22, 1024, arguments, 1), KTUNE_OUT_OF_RESOURCES);
    assert_message("2**32");
    assert_ok(fixture_launch(reverse, (1 << 22) - 1, 1024, arguments, 1));
}

static void a_cooperative_launch_must_be_resident(void **state)
{
    (void)state;
    device_buffer y = fixture_ramp(1);
    backend_function *bounded = fixture_load(fixture_request("bounded"), NULL);
    uint32_t grid[] = {104, 1, 1};
    launch_description request = {grid, (uint32_t[]){64, 1, 1}, (launch_argument[]){BUFFER(y)}, 1,
                                  .cooperative = true};
    assert_status(api->launch(session, queue, bounded, &request),
                  tested.properties.has_cooperative_launch ? KTUNE_OK : KTUNE_OUT_OF_RESOURCES);
    grid[0] = 100000;
    assert_status(api->launch(session, queue, bounded, &request), KTUNE_OUT_OF_RESOURCES);
}

/* The test-only runtime exports the driver that it is built on, and the test captures through that. */
static void a_captured_graph_keeps_stored_data_and_survives_loading(void **state)
{
    (void)state;
    enum { COUNT = HIP_STORE_BYTES / 4 + 7 };
    void *library = dlopen(getenv("KTUNE_HIP"), RTLD_NOW | RTLD_NOLOAD);
    CUresult (*begin)(void *, unsigned) = NULL, (*end)(void *, CUgraph *) = NULL,
                              (*run)(CUgraph, void *) = NULL;
    *(void **)&begin = dlsym(library, "cuStreamBeginCapture_v2");
    *(void **)&end = dlsym(library, "cuStreamEndCapture");
    *(void **)&run = dlsym(library, "cuGraphLaunch");
    device_buffer y = fixture_ramp(COUNT + 1);
    float data[COUNT];
    CUgraph graph = NULL;
    for (int i = 0; i < COUNT; i++)
        data[i] = (float)-i;
    assert_false(api->is_capturing(session));
    assert_int_equal(begin(queue, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
    assert_true(api->is_capturing(session));
    assert_ok(api->prepare_store(session));
    assert_ok(api->store(session, queue, y, data, sizeof data));
    assert_int_equal(end(queue, &graph), 0);
    memset(data, 0, sizeof data);
    assert_true(((const float *)fixture_read(y, COUNT))[1] == 1);
    assert_int_equal(run(graph, queue), 0);
    const float *found = fixture_read(y, COUNT + 1);
    for (int i = 0; i <= COUNT; i++)
        assert_true(found[i] == (float)(i < COUNT ? -i : i));
}

static void a_binary_for_another_architecture_is_not_the_kernels_fault(void **state)
{
    (void)state;
    device_info other;
    backend_function *function = NULL;
    compile_request request = fixture_request("scale");
    assert_ok(device_open("profile:w7800", &other));
    assert_status(api->load(session, &other.properties, &request, NULL, &function, &(kernel_usage){0}),
                  KTUNE_DEVICE_FAILED);
    assert_message("KTUNE_HIPRTC");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, fixture_open, fixture_close)
    const struct CMUnitTest tests[] = {
        TEST(the_architecture_is_read_from_this_versions_layout),
        TEST(the_threads_current_device_is_left_as_it_was),
        TEST(a_stream_tells_its_device),
        TEST(a_failure_is_not_left_for_the_applications_next_check),
        TEST(a_launch_that_the_runtime_would_mistake_is_out_of_resources),
        TEST(a_cooperative_launch_must_be_resident),
        TEST(a_captured_graph_keeps_stored_data_and_survives_loading),
        TEST(a_binary_for_another_architecture_is_not_the_kernels_fault),
    };
    if (fixture_choose("hip:1")) {
        fprintf(stderr, "%s\n", error_message());
        return 1;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
