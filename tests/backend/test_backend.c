/* What every backend must do, on the device that the argument names, else the default one. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "db/store/metrics.h"
#include "device/meter.h"
#include "kernels/source/language.h"
#include "tests/backend/fixture.h"

static bool is_cuda(void)
{
    return api == &backend_cuda;
}

/* HIP has CUDA's symbols, dynamic shared memory and registers. */
static bool is_like_cuda(void)
{
    return is_cuda() || api == &backend_hip;
}

static void assert_floats(device_buffer buffer, size_t count, float first, float step)
{
    const float *found = fixture_read(buffer, count);
    for (size_t i = 0; i < count; i++)
        if (found[i] != first + step * (float)i)
            fail_msg("element %zu is %g, not %g", i, found[i], first + step * (float)i);
}

static ktune_status launch_scale(backend_function *scale, device_buffer y, device_buffer x, float a, int n)
{
    return fixture_launch(scale, ((uint32_t)n + 63) / 64, 64,
                          (launch_argument[]){BUFFER(y), BUFFER(x), SCALAR(float, a), SCALAR(int, n)}, 4);
}

static void probe_reports_usable_limits(void **state)
{
    (void)state;
    const device_properties *properties = &tested.properties;
    assert_string_equal(properties->backend, api->name);
    assert_true(*properties->name && *properties->arch && *properties->driver);
    assert_true(properties->compute_units >= 1 && properties->warp_size >= 1);
    assert_true(properties->max_threads >= 64 && properties->max_block[0] >= 64 &&
                properties->max_grid[2] >= 65535);
    assert_in_range(properties->static_shared_bytes, 16384, properties->shared_bytes);
    assert_in_range(properties->max_buffer_bytes, 1 << 20, properties->memory_bytes);
    assert_int_equal(properties->buffer_alignment & (properties->buffer_alignment - 1), 0);
}

static void an_index_past_the_last_device_is_refused(void **state)
{
    (void)state;
    int count = 0;
    device_properties properties;
    backend_session *other = NULL;
    assert_ok(api->count(&count));
    assert_status(api->describe(count, &properties), KTUNE_NO_DEVICE);
    assert_message("the last is");
    assert_status(api->open(count, &other), KTUNE_NO_DEVICE);
}

static void a_kernel_gets_its_buffers_and_scalars(void **state)
{
    (void)state;
    device_buffer y = fixture_ramp(1024), x = fixture_ramp(1024);
    assert_ok(launch_scale(fixture_load(fixture_request("scale"), NULL), y, x, 3, 1000));
    assert_ok(api->await_start(session));
    assert_ok(api->finish(session));
    assert_floats(y, 1000, 0, 3);
    assert_true(((const float *)fixture_read(y, 1024))[1000] == 1000);
}

static void the_grid_counts_blocks_on_three_axes(void **state)
{
    (void)state;
    enum { WIDTH = 3 * 4, HEIGHT = 5 * 2, DEPTH = 2 * 3, COUNT = WIDTH * HEIGHT * DEPTH };
    device_buffer out = fixture_ramp(COUNT);
    launch_description request = {
        .grid = (uint32_t[]){3, 5, 2}, (uint32_t[]){4, 2, 3}, (launch_argument[]){BUFFER(out)}, 1};
    assert_ok(api->launch(session, queue, fixture_load(fixture_request("coordinates"), NULL), &request));
    const int *found = fixture_read(out, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(found[i], i % WIDTH + 100 * (i / WIDTH % HEIGHT) + 10000 * (i / WIDTH / HEIGHT));
}

static void a_binary_loads_in_another_session_without_its_source(void **state)
{
    (void)state;
    text binary = {0};
    kernel_usage used = {0};
    backend_session *compiler = NULL;
    backend_function *scale = NULL;
    compile_request request = fixture_request("scale");
    if (request.compiler->needs_device)
        assert_ok(api->open(tested.index, &compiler));
    assert_ok(request.compiler->compile(compiler, &tested.properties, &request, &binary, &used));
    api->close(compiler);
    request.source = "#error the source was compiled again\n";
    assert_ok(api->load(session, &tested.properties, &request, &binary, &scale, &used));
    device_buffer y = fixture_ramp(100);
    assert_ok(launch_scale(scale, y, fixture_ramp(100), -2, 100));
    assert_floats(y, 100, 0, -2);
    api->unload(session, scale);
    text_free(&binary);
}

static ktune_status try_to_load(compile_request request)
{
    kernel_usage used = {0};
    backend_function *function = NULL;
    TRY(api->load(session, &tested.properties, &request, NULL, &function, &used));
    api->unload(session, function);
    return KTUNE_OK;
}

static void a_compile_error_carries_the_log(void **state)
{
    (void)state;
    assert_status(try_to_load((compile_request){.source = "#error out of marmalade\n",
                                                .entry = "scale",
                                                .compiler = backend_compiler(api)}),
                  KTUNE_COMPILE_FAILED);
    assert_message("out of marmalade");
}

static void a_missing_entry_is_named(void **state)
{
    (void)state;
    assert_status(try_to_load(fixture_request("absent")), KTUNE_COMPILE_FAILED);
    assert_message("absent");
}

static void static_shared_memory_is_reported_and_works(void **state)
{
    (void)state;
    kernel_usage used = {0};
    backend_function *reverse = fixture_load(fixture_request("reverse_static"), &used);
    /* NVIDIA's OpenCL adds a word, and rusticl 22 counts it all twice. */
    assert_in_range(used.shared_bytes, 1024, strstr(tested.properties.vendor, "Mesa") ? 2048 : 1024 + 16);
    assert_in_range(used.max_threads, 64, tested.properties.max_threads);
    if (is_like_cuda())
        assert_in_range(used.registers, 1, 255);
    device_buffer y = fixture_ramp(256);
    assert_ok(fixture_launch(reverse, 1, 64, (launch_argument[]){BUFFER(y)}, 1));
    assert_floats(y, 256, 255, -1);
}

static ktune_status reverse_through_shared(device_buffer y, int count, size_t bytes)
{
    compile_request request = fixture_request("reverse_dynamic");
    request.dynamic_shared = true;
    return fixture_launch(fixture_load(request, NULL), 1, 64,
                          (launch_argument[]){BUFFER(y), SCALAR(int, count), {ARGUMENT_SHARED, NULL, bytes}},
                          3);
}

static bool refuses_dynamic_shared_memory(void)
{
    if (api != &backend_vulkan)
        return false;
    assert_status(try_to_load((compile_request){.source = "", .entry = "main", .dynamic_shared = true}),
                  KTUNE_INVALID_INPUT);
    assert_message("no dynamic shared memory");
    return true;
}

static void dynamic_shared_memory_reaches_the_device_limit(void **state)
{
    (void)state;
    if (refuses_dynamic_shared_memory())
        return;
    /* OpenCL drivers may keep a little for themselves. */
    size_t bytes = (size_t)tested.properties.shared_bytes - (is_like_cuda() ? 0 : 1024),
           count = bytes / sizeof(float);
    device_buffer y = fixture_ramp(count);
    assert_ok(reverse_through_shared(y, (int)count, bytes));
    assert_floats(y, count, (float)(count - 1), -1);
}

static void too_much_dynamic_shared_memory_is_out_of_resources(void **state)
{
    (void)state;
    if (refuses_dynamic_shared_memory())
        return;
    assert_status(reverse_through_shared(fixture_ramp(64), 64, (size_t)tested.properties.shared_bytes + 1024),
                  KTUNE_OUT_OF_RESOURCES);
    assert_ok(api->finish(session));
}

static void a_block_that_is_too_large_is_out_of_resources_and_harmless(void **state)
{
    (void)state;
    backend_function *bounded = fixture_load(fixture_request("bounded"), NULL);
    device_buffer y = fixture_ramp(1);
    const launch_argument arguments[] = {BUFFER(y)};
    assert_status(fixture_launch(bounded, 1, 128, arguments, 1), KTUNE_OUT_OF_RESOURCES);
    assert_status(fixture_launch(bounded, 1, 2 * (uint32_t)tested.properties.max_threads, arguments, 1),
                  KTUNE_OUT_OF_RESOURCES);
    assert_ok(fixture_launch(bounded, 1, 64, arguments, 1));
    assert_ok(api->finish(session));
}

static void symbols_are_set_where_the_language_has_them(void **state)
{
    (void)state;
    compile_request request = fixture_request("read_table");
    request.symbols = (const char *[]){"table"};
    request.symbol_count = 1;
    if (!is_like_cuda()) {
        assert_status(try_to_load(request), KTUNE_INVALID_INPUT);
        assert_message("cannot set a symbol");
        return;
    }
    backend_function *reader = fixture_load(request, NULL);
    device_buffer y = fixture_ramp(4), table = fixture_ramp(8);
    assert_ok(api->fill(session, queue, y, 0xff, 16));
    assert_status(api->set_symbol(session, queue, reader, 0, table, 32), KTUNE_INVALID_INPUT);
    assert_ok(api->set_symbol(session, queue, reader, 0, table, 16));
    assert_ok(fixture_launch(reader, 1, 4, (launch_argument[]){BUFFER(y)}, 1));
    assert_floats(y, 4, 0, 1);
}

static void mismatched_arguments_name_the_culprit(void **state)
{
    (void)state;
    backend_function *scale = fixture_load(fixture_request("scale"), NULL);
    device_buffer y = fixture_ramp(1);
    size_t culprit = 0;
    const launch_argument right[] = {BUFFER(y), BUFFER(y), SCALAR(float, 1), SCALAR(int, 1)},
                          wide[] = {BUFFER(y), BUFFER(y), SCALAR(double, 1), SCALAR(int, 1)},
                          scalar[] = {BUFFER(y), SCALAR(int, 1), SCALAR(float, 1), SCALAR(int, 1)};
    assert_ok(api->check_arguments(scale, right, 4, &culprit));
    if (is_cuda() && strverscmp(tested.properties.driver, "12.4") < 0) {
        /* Such a driver does not report a kernel's parameters, so it must accept any. */
        assert_ok(api->check_arguments(scale, wide, 4, &culprit));
        return;
    }
    assert_status(api->check_arguments(scale, right, 3, &culprit), KTUNE_INVALID_INPUT);
    assert_message("takes 4 arguments");
    assert_status(api->check_arguments(scale, wide, 4, &culprit), KTUNE_INVALID_INPUT);
    assert_int_equal(culprit, 2);
    assert_status(api->check_arguments(scale, scalar, 4, &culprit), KTUNE_INVALID_INPUT);
    assert_int_equal(culprit, 1);
}

static void reads_and_writes_honour_their_offsets(void **state)
{
    (void)state;
    device_buffer buffer = fixture_ramp(16);
    float found[4] = {0};
    assert_ok(api->write(session, buffer, 20, (float[]){-1, -2}, 8));
    assert_ok(api->read(session, buffer, 16, found, sizeof found));
    assert_memory_equal(found, ((float[]){4, -1, -2, 7}), sizeof found);
}

static void fill_and_copy_touch_exactly_their_bytes(void **state)
{
    (void)state;
    static const size_t lengths[] = {0, 1, 7, 12, 128, 384, 1001};
    device_buffer from = fixture_ramp(256), to = fixture_ramp(256);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_ok(api->fill(session, queue, from, 0x11, 1024));
        assert_ok(api->fill(session, queue, to, 0x22, 1024));
        assert_ok(api->fill(session, queue, from, 0x33, lengths[i]));
        assert_ok(api->copy(session, queue, to, from, lengths[i]));
        const unsigned char *filled = fixture_read(from, 256), *copied = fixture_read(to, 256);
        for (size_t at = 0; at < 1024; at++) {
            assert_int_equal(filled[at], at < lengths[i] ? 0x33 : 0x11);
            assert_int_equal(copied[at], at < lengths[i] ? 0x33 : 0x22);
        }
    }
}

static void a_view_of_a_view_shares_the_memory_of_the_whole(void **state)
{
    (void)state;
    size_t step = (size_t)tested.properties.buffer_alignment, words = step / sizeof(float);
    device_buffer whole = fixture_ramp(4 * words), outer = {0}, inner = {0};
    assert_ok(api->view(whole, step, 3 * step, &outer));
    assert_ok(api->view(outer, step, step, &inner));
    assert_floats(inner, words, (float)(2 * words), 1);
    assert_ok(launch_scale(fixture_load(fixture_request("scale"), NULL), inner, inner, -1, (int)words));
    const float *found = fixture_read(whole, 4 * words);
    for (size_t i = 0; i < 4 * words; i++)
        assert_true(found[i] == (i / words == 2 ? -(float)i : (float)i));
    assert_ok(api->fill(session, queue, inner, 0, step));
    found = fixture_read(whole, 4 * words);
    for (size_t i = 0; i < 4 * words; i++)
        assert_true(found[i] == (i / words == 2 ? 0 : (float)i));
    api->release_view(inner);
    api->release_view(outer);
}

static void an_impossible_allocation_is_not_the_kernels_fault(void **state)
{
    (void)state;
    device_buffer buffer = {0};
    assert_status(api->allocate(session, (size_t)1 << 50, &buffer), KTUNE_DEVICE_FAILED);
    assert_floats(fixture_ramp(4), 4, 0, 1);
}

typedef struct visitor {
    pthread_t thread;
    backend_session *attached;
    backend_function *scale;
    device_buffer y;
    float factor;
    ktune_status status;
} visitor;

static void *visit(void *context)
{
    visitor *self = context;
    const launch_argument arguments[] = {BUFFER(self->y), BUFFER(self->y), SCALAR(float, self->factor),
                                         SCALAR(int, 64)};
    launch_description request = {.grid = (uint32_t[]){1, 1, 1}, (uint32_t[]){64, 1, 1}, arguments, 4};
    for (int i = 0; i < 8 && !self->status; i++)
        self->status = api->launch(self->attached, queue, self->scale, &request);
    return NULL;
}

static void threads_share_a_kernel_on_the_callers_queue(void **state)
{
    (void)state;
    backend_session *attached = NULL;
    backend_function *scale = NULL;
    kernel_usage used = {0};
    compile_request request = fixture_request("scale");
    assert_ok(api->attach(queue, &attached));
    assert_ptr_equal(api->queue(attached), queue);
    assert_ok(api->load(attached, &tested.properties, &request, NULL, &scale, &used));
    visitor visitors[3];
    for (int i = 0; i < 3; i++)
        visitors[i] =
            (visitor){.attached = attached, .scale = scale, .y = fixture_ramp(64), .factor = (float)i + 2};
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&visitors[i].thread, NULL, visit, &visitors[i]), 0);
    for (int i = 0; i < 3; i++)
        pthread_join(visitors[i].thread, NULL);
    for (int i = 0; i < 3; i++) {
        assert_ok(visitors[i].status);
        assert_floats(visitors[i].y, 64, 0, powf(visitors[i].factor, 8));
    }
    api->unload(attached, scale);
    api->close(attached);
    assert_floats(fixture_ramp(4), 4, 0, 1); /* the caller's queue and context live on */
}

static double fastest(backend_function *spin, device_buffer out, int rounds, int launches)
{
    double best = INFINITY;
    for (int i = 0; i < 9; i++)
        best = fmin(best, fixture_time(spin, out, rounds, launches));
    return best;
}

static void time_grows_with_the_work_and_covers_every_launch(void **state)
{
    (void)state;
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer out = fixture_ramp(1);
    double once = fastest(spin, out, 100000, 1);
    assert_true(once > 0.01 && once < 100);
    double idle = fastest(spin, out, 1, 1); /* much of `once`, where the host's clock must serve */
    assert_true(fastest(spin, out, 800000, 1) - idle > 3 * (once - idle));
    assert_true(fastest(spin, out, 100000, 8) > 3 * once);
}

static void time_leaves_out_what_the_host_does_between_launches(void **state)
{
    (void)state;
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer out = fixture_ramp(1);
    const launch_argument arguments[] = {BUFFER(out), SCALAR(int, 1)};
    double best = INFINITY, milliseconds = 0;
    for (int i = 0; i < 9; i++) {
        assert_ok(api->timer_start(session));
        assert_ok(fixture_launch(spin, 1, 1, arguments, 2));
        clock_sleep(0.01);
        assert_ok(fixture_launch(spin, 1, 1, arguments, 2));
        assert_ok(api->timer_stop(session, &milliseconds));
        best = fmin(best, milliseconds);
    }
    assert_true(best > 0 && best < 5 + fastest(spin, out, 1, 2));
}

static void a_timer_that_is_never_stopped_blocks_nothing(void **state)
{
    (void)state;
    backend_session *other = NULL;
    device_buffer y = fixture_ramp(4);
    assert_ok(api->timer_start(session));
    assert_ok(api->fill(session, queue, y, 0, 16));
    assert_ok(api->finish(session));
    assert_floats(y, 4, 0, 0);
    assert_ok(api->timer_start(session));
    assert_ok(api->fill(session, queue, y, 0, 16));
    assert_true(fixture_time(fixture_load(fixture_request("spin"), NULL), y, 1000, 1) > 0);
    assert_ok(api->open(tested.index, &other));
    assert_ok(api->timer_start(other));
    api->close(other);
}

/* On a CPU the fault would end this process, and on CUDA it invalidates the context, so this test is last. */
static void an_illegal_address_is_a_kernel_fault_that_stays(void **state)
{
    (void)state;
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer nowhere = {.address = 256}, later = {0};
    double milliseconds = 0;
    assert_ok(api->timer_start(session));
    ktune_status launched =
        fixture_launch(spin, 1, 1, (launch_argument[]){BUFFER(nowhere), SCALAR(int, 1)}, 2);
    assert_true(launched == KTUNE_OK || launched == KTUNE_KERNEL_FAULT);
    assert_status(api->timer_stop(session, &milliseconds), KTUNE_KERNEL_FAULT);
    assert_message(is_cuda() ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "hipErrorIllegalAddress");
    assert_status(api->allocate(session, 16, &later), KTUNE_KERNEL_FAULT);
}

static void a_session_beside_a_queue_has_its_own_and_sees_the_same_memory(void **state)
{
    (void)state;
    backend_session *beside = NULL;
    device_buffer y = fixture_ramp(4);
    float last = 0;
    assert_status(api->open_beside(queue, tested.index + 1, &beside), KTUNE_INVALID_ARGUMENT);
    assert_message("another device");
    assert_ok(api->open_beside(queue, tested.index, &beside));
    assert_ptr_not_equal(api->queue(beside), queue);
    assert_ok(api->read(beside, y, 3 * sizeof last, &last, sizeof last));
    assert_true(last == 3);
    api->close(beside);
    assert_floats(y, 4, 0, 1); /* the caller's queue and context live on */
}

static void the_probe_kernel_of_its_language_stores_the_token(void **state)
{
    (void)state;
    const kernel_language *language = language_named(api->language);
    assert_non_null(language);
    text source = {0};
    language_write_probe(language, 1234, &source);
    compile_request request = fixture_request("ktune_probe");
    request.source = text_string(&source);
    backend_function *probe = fixture_load(request, NULL);
    text_free(&source);
    device_buffer cell = fixture_ramp(1);
    assert_ok(fixture_launch(probe, 1, 1, (launch_argument[]){BUFFER(cell), SCALAR(int, 1234)}, 2));
    assert_int_equal(*(const int *)fixture_read(cell, 1), 1234);
}

static void every_meter_measures_a_named_metric(void **state)
{
    (void)state;
    backend_function *spin = fixture_load(fixture_request("spin"), NULL);
    device_buffer out = fixture_ramp(1);
    metrics measured = {0};
    for (const meter *row = meter_table; row < meter_table + METER_COUNT; row++) {
        metric_id which = METRIC_COUNT;
        double reading = 0;
        assert_ok(metric_find(row->metric, &which));
        assert_ok(row->start(&tested, session, &reading));
        assert_ok(fixture_launch(spin, 1, 1, (launch_argument[]){BUFFER(out), SCALAR(int, 100000)}, 2));
        assert_ok(row->stop(&tested, session, &reading));
        metrics_set(&measured, which, reading);
    }
    assert_true(measured.time.time_ms > 0);
}

int main(int count, char **arguments)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, fixture_open, fixture_close)
    const struct CMUnitTest everywhere[] = {
        TEST(probe_reports_usable_limits),
        TEST(an_index_past_the_last_device_is_refused),
        TEST(a_kernel_gets_its_buffers_and_scalars),
        TEST(the_probe_kernel_of_its_language_stores_the_token),
        TEST(every_meter_measures_a_named_metric),
        TEST(the_grid_counts_blocks_on_three_axes),
        TEST(a_binary_loads_in_another_session_without_its_source),
        TEST(a_compile_error_carries_the_log),
        TEST(a_missing_entry_is_named),
        TEST(static_shared_memory_is_reported_and_works),
        TEST(dynamic_shared_memory_reaches_the_device_limit),
        TEST(too_much_dynamic_shared_memory_is_out_of_resources),
        TEST(a_block_that_is_too_large_is_out_of_resources_and_harmless),
        TEST(symbols_are_set_where_the_language_has_them),
        TEST(mismatched_arguments_name_the_culprit),
        TEST(reads_and_writes_honour_their_offsets),
        TEST(fill_and_copy_touch_exactly_their_bytes),
        TEST(a_view_of_a_view_shares_the_memory_of_the_whole),
        TEST(an_impossible_allocation_is_not_the_kernels_fault),
        TEST(threads_share_a_kernel_on_the_callers_queue),
        TEST(a_session_beside_a_queue_has_its_own_and_sees_the_same_memory),
        TEST(time_grows_with_the_work_and_covers_every_launch),
        TEST(time_leaves_out_what_the_host_does_between_launches),
        TEST(a_timer_that_is_never_stopped_blocks_nothing),
    };
    const struct CMUnitTest on_cuda[] = {TEST(an_illegal_address_is_a_kernel_fault_that_stays)};
    text compiler = {0};
    if (fixture_choose(count > 1 ? arguments[1] : NULL)) {
        fprintf(stderr, "%s\n", error_message());
        return 1;
    }
    if (backend_compiler(api)->version(NULL, &compiler)) {
        fprintf(stderr, "%s\n", error_message());
        return 1;
    }
    printf("%s: %s, driver %s %s\n", tested.name, tested.properties.name, tested.properties.driver,
           text_string(&compiler));
    text_free(&compiler);
    int failed = cmocka_run_group_tests(everywhere, NULL, NULL);
    /* Before ROCm 7, a kernel's fault aborts the process. */
    bool reports_faults = is_cuda() || (api == &backend_hip && strverscmp(tested.properties.driver, "7") > 0);
    return failed + (reports_faults ? cmocka_run_group_tests(on_cuda, NULL, NULL) : 0) != 0;
}
