/* An application that launches and tunes the kernels of tests/gpu/indirect.cu. It passes only buffers. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/texture_cache.h"
#include "tests/backend/application_api.h"
#include "tests/tuning/fixture.h"

enum { N = 100, M = 3, WIDTH = 50, HEIGHT = 6, PIXELS = WIDTH * HEIGHT, FLOATS = 1 << 17, MAX_BUFFERS = 32 };

typedef struct job {
    uint64_t y, rows, shifts;
    int n;
    float scale;
} job;

typedef struct node {
    uint64_t next;
    float value, sum;
} node;

static backend_session *session;
static void *queue;
static device_buffer buffers[MAX_BUFFERS];
static size_t buffer_count;
static float host[FLOATS];

static int open_session(void **state)
{
    ASSERT_OK(tested.backend->open(tested.index, &session));
    queue = tested.backend->queue(session);
    return enter_folder(state);
}

static int close_session(void **state)
{
    int failed = leave_folder(state);
    while (buffer_count)
        tested.backend->release(session, buffers[--buffer_count]);
    tested.backend->close(session);
    return failed;
}

/* Floats that count up from `first`. */
static device_buffer ramp(float first)
{
    for (int i = 0; i < FLOATS; i++)
        host[i] = first + (float)i;
    ASSERT_OK(tested.backend->allocate(session, sizeof host, &buffers[buffer_count]));
    ASSERT_OK(tested.backend->write(session, buffers[buffer_count], 0, host, sizeof host));
    return buffers[buffer_count++];
}

static float float_at(device_buffer buffer, size_t index)
{
    float found = NAN;
    ASSERT_OK(tested.backend->read(session, buffer, index * sizeof found, &found, sizeof found));
    return found;
}

static ktune_plan prepared(const char *name, const char *where)
{
    ktune_plan plan;
    ktune_kernel *view = NULL;
    ASSERT_OK(ktune_kernel_restrict(open_shared(name), where, &view));
    ASSERT_OK(ktune_best(view, NULL, 0, &plan));
    ASSERT_OK(ktune_prepare(&plan, queue));
    return plan;
}

static void tables_point_into_the_callers_buffers_and_a_null_buffer_is_not_read(void **state)
{
    (void)state;
    enum { LENGTH = 40, BATCH = 600 };
    device_buffer y = ramp(0), even = ramp(0), odd = ramp(0.5F), bias = ramp(100000), workspace = ramp(0);
    for (int biased = 0; biased < 2; biased++) {
        ktune_plan plan = prepared("batched", biased ? "BIAS == 1" : "BIAS == 0");
        void *arguments[] = {&y, &even, &odd, biased ? &bias : NULL};
        assert_string_equal(ktune_kernel_argument_name(plan.kernel, 0), "y");
        assert_int_equal(plan.workspace_bytes, 2 * 4864);
        assert_status(KTUNE_INVALID_ARGUMENT, ktune_launch(&plan, queue, arguments, NULL));
        ASSERT_OK(ktune_launch(&plan, queue, arguments, workspace.object));
        for (size_t b = 0; b < BATCH; b++) {
            size_t wanted = b / 2 * LENGTH + 7 + (biased ? 100007 : 0);
            assert_true(float_at(y, (BATCH - 1 - b) * LENGTH + 7) == (float)wanted + (b % 2 ? 0.5F : 0));
        }
        arguments[2] = NULL;
        assert_status(KTUNE_INVALID_ARGUMENT, ktune_launch(&plan, queue, arguments, workspace.object));
        assert_message("the address of odd");
    }
}

/* `weighted` with x = ramp(0). */
static void assert_weighted(device_buffer y, float scale, float first_shift)
{
    assert_true(float_at(y, M * N - 1) == scale * M * (M * N - 1) + first_shift + (N - 1));
}

static void a_struct_keeps_the_callers_numbers_and_gets_ktunes_pointers(void **state)
{
    (void)state;
    device_buffer y = ramp(0), x = ramp(0), shift = ramp(7), workspace = ramp(0);
    ktune_plan plan = prepared("weighted", "");
    job given = {.y = 1, .rows = 2, .shifts = 3, .n = N, .scale = 5};
    ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&given, &y, &x, &shift}, workspace.object));
    assert_weighted(y, 5, 7);
    assert_int_equal(given.y, 1);

    shift.address += 4;
    assert_status(KTUNE_INVALID_ARGUMENT,
                  ktune_launch(&plan, queue, (void *[]){&given, &y, &x, &shift}, workspace.object));
    assert_message("arguments.shifts: it needs its buffer at a multiple of");
}

/* A driver usually gives the same address again, and then ktune uses the texture that it has kept. */
static void a_texture_reads_a_buffer_that_was_freed_and_allocated_again(void **state)
{
    (void)state;
    device_buffer y = ramp(0), x = ramp(0), workspace = ramp(0);
    ktune_plan plan = prepared("weighted", "");
    for (int round = 0; round < 3; round++) {
        device_buffer shift = ramp((float)round);
        ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&(job){.n = N, .scale = 2}, &y, &x, &shift},
                               workspace.object));
        assert_weighted(y, 2, (float)round);
        tested.backend->release(session, buffers[--buffer_count]);
    }
}

typedef struct launcher {
    pthread_t thread;
    ktune_plan plan;
    device_buffer y, x, shift, workspace;
    int launches;
    ktune_status status;
} launcher;

/* Each launch reads `shift` from another place, and so needs another texture. */
static void *launch_repeatedly(void *context)
{
    launcher *self = context;
    for (int i = 0; i < self->launches && !self->status; i++) {
        self->status = ktune_launch(&self->plan, queue,
                                    (void *[]){&(job){.n = N, .scale = 2}, &self->y, &self->x, &self->shift},
                                    self->workspace.object);
        self->shift.address += TEXTURE_ALIGNMENT;
    }
    return NULL;
}

static launcher new_launcher(ktune_plan plan, int launches, float first_shift)
{
    return (launcher){.plan = plan,
                      .y = ramp(0),
                      .x = ramp(0),
                      .shift = ramp(first_shift),
                      .workspace = ramp(0),
                      .launches = launches};
}

static void threads_launch_more_textures_than_are_kept_without_waiting(void **state)
{
    (void)state;
    enum { LAUNCHES = TEXTURE_CACHE_COUNT / 2 };
    ktune_plan plan = prepared("weighted", "");
    launcher all[4];
    for (int i = 0; i < 4; i++)
        all[i] = new_launcher(plan, LAUNCHES, (float)i);
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&all[i].thread, NULL, launch_repeatedly, &all[i]), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i].thread, NULL);
    for (int i = 0; i < 4; i++) {
        ASSERT_OK(all[i].status);
        assert_weighted(all[i].y, 2, (float)(i + (LAUNCHES - 1) * (TEXTURE_ALIGNMENT >> 2)));
    }
}

static void old_textures_are_destroyed_but_not_those_of_a_graph(void **state)
{
    (void)state;
    application_api application;
    ASSERT_OK(application_load(&application));
    const void *identity[2];
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    ktune_plan plan = prepared("weighted", "");
    launcher captured = new_launcher(plan, 1, 9), later = new_launcher(plan, 16, 0);
    ASSERT_OK(tested.backend->context_of(queue, identity));
    assert_int_equal(cuda.CtxPushCurrent((CUcontext)identity[0]), 0);
    assert_int_equal(application.StreamBeginCapture(queue, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
    launch_repeatedly(&captured);
    assert_int_equal(application.StreamEndCapture(queue, &graph), 0);
    ASSERT_OK(captured.status);

    setenv("FAKE_CUDA_MAX_TEXTURES", "300", 1);
    for (int round = 0; round < 40; round++) {
        launch_repeatedly(&later);
        ASSERT_OK(later.status);
        ASSERT_OK(tested.backend->finish(session));
    }
    unsetenv("FAKE_CUDA_MAX_TEXTURES");

    assert_int_equal(application.GraphInstantiate(&executable, graph, 0), 0);
    assert_int_equal(application.GraphLaunch(executable, queue), 0);
    assert_weighted(captured.y, 2, 9);
    assert_int_equal(cuda.CtxPopCurrent(&(CUcontext){NULL}), 0);
}

static void an_array_follows_its_buffer_from_launch_to_launch(void **state)
{
    (void)state;
    device_buffer y = ramp(0), x = ramp(0), bytes = ramp(0), newer = ramp(1000);
    ktune_plan plan = prepared("sampled", "");
    for (int launch = 0; launch < 2; launch++) {
        ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&y, &x, &bytes}, NULL));
        ASSERT_OK(tested.backend->copy(session, queue, x, newer, PIXELS * sizeof(float)));
        assert_true(float_at(y, 4 * PIXELS - 1) == (float)(1000 * launch + PIXELS - 1));
    }
}

static int check_sums(void *context, ktune_verification *run)
{
    const node *after = run->arguments[0].after;
    ++*(int *)context;
    return after[0].sum != 1 || after[N - 2].sum != N - 1 || after[N - 1].sum != 23;
}

static void the_callers_pointers_are_launched_as_they_are_and_replaced_for_tuning(void **state)
{
    (void)state;
    device_buffer nodes = ramp(0), x = ramp(20);
    node ring[N], found[N];
    for (int i = 0; i < N; i++)
        ring[i] = (node){nodes.address + sizeof(node) * ((i + 5) % N), (float)i, 0};
    ASSERT_OK(tested.backend->write(session, nodes, 0, ring, sizeof ring));
    for (int in_process = 0; in_process < 2; in_process++) {
        int calls = 0;
        ASSERT_OK(ktune_tune(open_shared("linked"), NULL, 0,
                             OPTIONS(.queue = queue, .arguments = (void *[]){&nodes, &x},
                                     .verify = check_sums, .context = &calls, .in_process = in_process),
                             NULL));
        assert_true(calls >= 2);
    }
    ASSERT_OK(tested.backend->read(session, nodes, 0, found, sizeof found));
    assert_memory_equal(found, ring, sizeof ring);

    ktune_plan plan = prepared("linked", "");
    ASSERT_OK(ktune_launch(&plan, queue, (void *[]){&nodes, &x}, NULL));
    assert_true(float_at(nodes, 3) == 5);
}

static int check_weighted(void *context, ktune_verification *run)
{
    (void)context;
    return ((const float *)run->arguments[1].after)[M * N - 1] != 5 * M * (M * N - 1) + 64 + 7 + N - 1;
}

/* `shift` is aligned as a buffer needs, but not as a texture does. */
static void buffers_behind_pointers_and_textures_are_tuned_on(void **state)
{
    (void)state;
    device_buffer y = ramp(0), x = ramp(0), shift = {ramp(7).address + 256};
    void *arguments[] = {&(job){.y = 1, .n = N, .scale = 5}, &y, &x, &shift};
    for (int in_process = 0; in_process < 2; in_process++)
        ASSERT_OK(ktune_tune(open_shared("weighted"), NULL, 0,
                             OPTIONS(.queue = queue, .arguments = arguments, .verify = check_weighted,
                                     .in_process = in_process),
                             NULL));
    assert_true(float_at(y, 5) == 5);
}

static ktune_source *source_of(const char *name, const char *where)
{
    ktune_plan plan = prepared(name, where);
    ktune_source *source = NULL;
    ASSERT_OK(ktune_plan_source(&plan, 0, &source));
    return source;
}

static void assert_pointer(const ktune_pointer *pointer, const char *holder, uint64_t at, const char *target,
                           uint64_t offset)
{
    assert_string_equal(pointer->holder->name, holder);
    assert_int_equal(pointer->at, at);
    assert_string_equal(pointer->target->name, target);
    assert_int_equal(pointer->offset, offset);
}

static void a_plans_source_lists_every_pointer(void **state)
{
    (void)state;
    ktune_source *source = source_of("weighted", "");
    assert_int_equal(source->arguments[0].kind, KTUNE_ARGUMENT_POINTERS);
    assert_null(source->arguments[0].value);
    assert_null(ktune_source_pointer(source, 3 + M));
    assert_pointer(ktune_source_pointer(source, 0), "job", 0, "y", 0);
    assert_int_equal(ktune_source_pointer(source, 0)->target->index, 1);
    assert_int_equal(ktune_source_pointer(source, 2)->target->kind, KTUNE_ARGUMENT_TEXTURE);
    assert_pointer(ktune_source_pointer(source, 5), "rows", 32, "x", sizeof(float) * 2 * N);
    const ktune_argument *rows = ktune_source_pointer(source, 1)->target;
    assert_int_equal(rows->kind, KTUNE_ARGUMENT_TABLE);
    assert_true(rows->bytes == 48 && ((const float *)rows->value)[10] == 3);
    ktune_source_free(source);

    source = source_of("linked", "");
    assert_null(ktune_source_pointer(source, 1));
    assert_pointer(ktune_source_pointer(source, 0), "end", 0, "x", 12);
    ktune_source_free(source);

    source = source_of("batched", "BIAS == 0");
    assert_int_equal(source->arguments[1].offset, 4864);
    assert_int_equal(source->arguments[2].kind, KTUNE_ARGUMENT_NULL);
    ktune_source_free(source);
}

static void a_plans_source_describes_each_texture(void **state)
{
    (void)state;
    ktune_source *source = source_of("sampled", "");
    const ktune_texture *pairs = source->arguments[1].value, *pitched = source->arguments[2].value,
                        *image = source->arguments[3].value;
    assert_int_equal(source->arguments[1].kind, KTUNE_ARGUMENT_TEXTURE);
    assert_true(pairs->memory == KTUNE_TEXTURE_LINEAR && pairs->extents[0] == PIXELS / 2 &&
                pairs->channel_count == 2);
    assert_true(pitched->memory == KTUNE_TEXTURE_PITCHED && pitched->pitch_bytes == 64 &&
                pitched->normalized_read);
    assert_true(pitched->channel_kind == KTUNE_CHANNEL_UNSIGNED && pitched->buffer->index == 2);
    assert_true(image->memory == KTUNE_TEXTURE_ARRAY && image->extents[1] == HEIGHT && !image->extents[2]);
    assert_true(image->address_modes[0] == KTUNE_ADDRESS_WRAP && image->linear_filter &&
                image->normalized_coordinates);
    ktune_source_free(source);
}

#define IN_SESSION(name) cmocka_unit_test_setup_teardown(name, open_session, close_session)

int run_indirect_tests(void)
{
    const struct CMUnitTest of_pointers[] = {
        IN_SESSION(tables_point_into_the_callers_buffers_and_a_null_buffer_is_not_read),
        IN_SESSION(the_callers_pointers_are_launched_as_they_are_and_replaced_for_tuning),
    };
    const struct CMUnitTest with_textures[] = {
        IN_SESSION(a_struct_keeps_the_callers_numbers_and_gets_ktunes_pointers),
        IN_SESSION(a_texture_reads_a_buffer_that_was_freed_and_allocated_again),
        IN_SESSION(threads_launch_more_textures_than_are_kept_without_waiting),
        IN_SESSION(old_textures_are_destroyed_but_not_those_of_a_graph),
        IN_SESSION(an_array_follows_its_buffer_from_launch_to_launch),
        IN_SESSION(buffers_behind_pointers_and_textures_are_tuned_on),
        IN_SESSION(a_plans_source_lists_every_pointer),
        IN_SESSION(a_plans_source_describes_each_texture),
    };
    int failed = cmocka_run_group_tests(of_pointers, NULL, NULL);
    return failed + (tested.backend->borrow_texture ? cmocka_run_group_tests(with_textures, NULL, NULL) : 0);
}
