#include "tests/kernels/simulator.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/kernels/harness.h"

enum {
    WARP = 32,
    MAX_THREADS = SIMULATOR_MAX_THREADS,
    RESIDENT_BLOCKS = 64,
    STACK_BYTES = 64 << 10,
    MAX_TURNS = 1000000
};
enum { MAX_COPIES = 64, ALIGNMENT = 256 };

struct backend_function {
    void *library;
    void (*call)(const void *const *arguments);
    char *shared;
    size_t shared_bytes;
};

typedef struct barrier_state {
    uint32_t arrived, generation; /* threads now waiting, and times that it has opened */
} barrier_state;

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes;
} copy;

typedef struct block {
    uint32_t number, running; /* threads that have not returned */
    ucontext_t threads[MAX_THREADS];
    bool returned[MAX_THREADS];
    uint64_t shuffled[MAX_THREADS];
    copy copies[MAX_THREADS][MAX_COPIES]; /* in flight */
    uint32_t copy_counts[MAX_THREADS];
    barrier_state block_barrier, warp_barriers[MAX_THREADS / WARP];
    char *shared, *stacks;
} block;

static struct {
    simulated_machine machine;
    ucontext_t scheduler;
    const backend_function *function;
    const void *arguments[TEMPLATE_MAX_ARGUMENTS];
    uint32_t thread_count, thread;
    block *block;
    size_t offset; /* of buffers */
} now;

static void pause_thread(void)
{
    swapcontext(&now.block->threads[now.thread], &now.scheduler);
}

static void wait_at(barrier_state *place, uint32_t count)
{
    uint32_t number = place->generation;
    if (++place->arrived == count)
        *place = (barrier_state){0, number + 1};
    while (place->generation == number)
        pause_thread();
}

static void barrier(void)
{
    wait_at(&now.block->block_barrier, now.thread_count);
}

static uint64_t exchange(uint64_t bits, int lane)
{
    barrier_state *warp = &now.block->warp_barriers[now.thread / WARP];
    now.block->shuffled[now.thread] = bits;
    wait_at(warp, WARP);
    if (lane >= 0 && lane < WARP)
        bits = now.block->shuffled[now.thread / WARP * WARP + lane];
    wait_at(warp, WARP);
    return bits;
}

static void start_copy(void *to, const void *from, size_t bytes)
{
    uint32_t *count = &now.block->copy_counts[now.thread];
    assert_true(*count < MAX_COPIES && (uintptr_t)to % bytes == 0 && (uintptr_t)from % bytes == 0);
    now.block->copies[now.thread][(*count)++] = (copy){to, from, bytes};
    memset(to, 0xff, bytes);
}

static void await_copies(void)
{
    const copy *copies = now.block->copies[now.thread];
    for (uint32_t i = 0; i < now.block->copy_counts[now.thread]; i++)
        memcpy(copies[i].to, copies[i].from, copies[i].bytes);
    now.block->copy_counts[now.thread] = 0;
}

static void run_thread(void)
{
    now.function->call(now.arguments);
    now.block->returned[now.thread] = true;
    now.block->running--;
}

static void start_thread(block *slot, uint32_t number)
{
    ucontext_t *thread = &slot->threads[number];
    slot->returned[number] = false;
    getcontext(thread);
    thread->uc_stack =
        (stack_t){.ss_sp = slot->stacks + (size_t)number * STACK_BYTES, .ss_size = STACK_BYTES};
    thread->uc_link = &now.scheduler;
    makecontext(thread, run_thread, 0);
}

static void start_block(block *slot, uint32_t number)
{
    slot->number = number;
    slot->running = now.thread_count;
    memset(slot->shared, 0xff, now.function->shared_bytes);
    for (uint32_t i = 0; i < now.thread_count; i++)
        start_thread(slot, i);
}

/* Each thread runs until it has to wait. They start at a random one, so that a missing barrier shows. */
static void take_turn(block *slot, const launch_description *request, uint32_t first)
{
    const uint32_t *shape = request->block, *grid = request->grid;
    now.block = slot;
    now.machine.block.x = slot->number % grid[0];
    now.machine.block.y = slot->number / grid[0] % grid[1];
    now.machine.block.z = slot->number / grid[0] / grid[1];
    memcpy(now.function->shared, slot->shared, now.function->shared_bytes);
    for (uint32_t i = 0; i < now.thread_count; i++) {
        now.thread = (first + i) % now.thread_count;
        now.machine.thread.x = now.thread % shape[0];
        now.machine.thread.y = now.thread / shape[0] % shape[1];
        now.machine.thread.z = now.thread / shape[0] / shape[1];
        now.machine.lane = (int)(now.thread % WARP);
        if (!slot->returned[now.thread])
            swapcontext(&now.scheduler, &slot->threads[now.thread]);
    }
    memcpy(slot->shared, now.function->shared, now.function->shared_bytes);
}

static ktune_status launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request)
{
    (void)session, (void)queue;
    uint32_t total = request->grid[0] * request->grid[1] * request->grid[2], started = 0, ended = 0;
    uint32_t resident = MINIMUM(total, RESIDENT_BLOCKS);
    now.function = function;
    now.thread_count = request->block[0] * request->block[1] * request->block[2];
    assert_in_range(now.thread_count, 1, MAX_THREADS);
    memcpy(&now.machine.block_shape, request->block, sizeof now.machine.block_shape);
    memcpy(&now.machine.grid_shape, request->grid, sizeof now.machine.grid_shape);
    for (size_t i = 0; i < request->argument_count; i++)
        now.arguments[i] = request->arguments[i].data;

    size_t stack_bytes = (size_t)now.thread_count * STACK_BYTES,
           slot_bytes = stack_bytes + function->shared_bytes;
    slot_bytes += 16 - slot_bytes % 16;
    block *slots = calloc(resident, sizeof *slots);
    char *memory = mmap(NULL, resident * slot_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!slots || memory == MAP_FAILED)
        abort();
    for (; started < resident; started++) {
        slots[started].stacks = memory + started * slot_bytes;
        slots[started].shared = slots[started].stacks + stack_bytes;
        start_block(&slots[started], started);
    }
    random_state random = random_seeded(total);
    for (int turns = 0; ended < total && turns < MAX_TURNS; turns++) {
        block *slot = &slots[random_below(&random, resident)];
        if (!slot->running)
            continue;
        take_turn(slot, request, (uint32_t)random_below(&random, now.thread_count));
        ended += !slot->running;
        if (!slot->running && started < total)
            start_block(slot, started++);
    }
    munmap(memory, resident * slot_bytes);
    free(slots);
    return ended == total ? KTUNE_OK : FAIL(KTUNE_KERNEL_FAULT, "the kernel does not finish");
}

/* Misaligned vectors are a fault on a GPU, so they are one here. */
static ktune_status compile_library(const char *source, const char *library)
{
    const char *words[] = {"g++",
                           "-std=c++20",
                           "-w",
                           "-shared",
                           "-fPIC",
                           "-fsanitize=alignment",
                           "-fsanitize-undefined-trap-on-error",
                           "-include",
                           SIMULATOR_HEADER,
                           "-o",
                           library,
                           source,
                           NULL};
    pid_t child = 0;
    int outcome = 0;
    if (posix_spawnp(&child, words[0], NULL, NULL, (char *const *)words, environ) ||
        waitpid(child, &outcome, 0) != child || outcome)
        return FAIL(KTUNE_COMPILE_FAILED, "g++ failed");
    return KTUNE_OK;
}

static ktune_status load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    (void)session, (void)device, (void)binary, (void)used;
    static const char keyword[] = "#define SHARED __shared__";
    char folder[] = "./simulated-XXXXXX", source[64], library[64];
    const char *declaration = strstr(request->source, keyword);
    assert_true(declaration && mkdtemp(folder));
    snprintf(source, sizeof source, "%s/kernel.cpp", folder);
    snprintf(library, sizeof library, "%s/kernel.so", folder);
    FILE *out = fopen(source, "w");
    assert_non_null(out);
    fprintf(out, "%.*s#define SHARED SIMULATED_SHARED%s\n", (int)(declaration - request->source),
            request->source, declaration + strlen(keyword));
    fprintf(out, "extern \"C\" void simulated_call(const void *const *all) { call_kernel(%s, all); }\n",
            request->entry);
    fclose(out);

    ktune_status status = compile_library(source, library);
    void *loaded = status ? NULL : dlopen(library, RTLD_NOW | RTLD_LOCAL);
    unlink(source);
    unlink(library);
    rmdir(folder);
    if (!loaded)
        return status ? status : FAIL(KTUNE_COMPILE_FAILED, "%s", dlerror());
    backend_function *function = *result = calloc(1, sizeof *function);
    if (!function)
        abort();
    char **ends = (char **)dlsym(loaded, "simulated_shared_ends");
    void *call = dlsym(loaded, "simulated_call");
    *function =
        (backend_function){.library = loaded, .shared = ends[0], .shared_bytes = (size_t)(ends[1] - ends[0])};
    memcpy((void *)&function->call, (void *)&call, sizeof call);
    now.machine = (simulated_machine){.pause = pause_thread,
                                      .barrier = barrier,
                                      .exchange = exchange,
                                      .start_copy = start_copy,
                                      .await_copies = await_copies};
    *(simulated_machine **)dlsym(loaded, "simulated") = &now.machine;
    return KTUNE_OK;
}

static void unload(backend_session *session, backend_function *function)
{
    (void)session;
    dlclose(function->library);
    free(function);
}

static ktune_status open_session(int index, backend_session **session)
{
    (void)index;
    *session = (backend_session *)(void *)&now;
    return KTUNE_OK;
}

static void close_session(backend_session *session)
{
    (void)session;
}

static void *queue_of(backend_session *session)
{
    return session;
}

static ktune_status finish(backend_session *session)
{
    (void)session;
    return KTUNE_OK;
}

static ktune_status allocate(backend_session *session, size_t bytes, device_buffer *buffer)
{
    (void)session;
    if (posix_memalign(&buffer->object, ALIGNMENT, now.offset + bytes))
        return FAIL_MEMORY();
    buffer->object = (char *)buffer->object + now.offset;
    return KTUNE_OK;
}

static void release(backend_session *session, device_buffer buffer)
{
    (void)session;
    free((char *)buffer.object - now.offset);
}

static ktune_status write_buffer(backend_session *session, device_buffer buffer, size_t offset,
                                 const void *data, size_t bytes)
{
    memcpy((char *)buffer.object + offset, data, bytes);
    return finish(session);
}

static ktune_status read_buffer(backend_session *session, device_buffer buffer, size_t offset, void *data,
                                size_t bytes)
{
    memcpy(data, (char *)buffer.object + offset, bytes);
    return finish(session);
}

static ktune_status fill(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes)
{
    (void)queue;
    memset(buffer.object, byte, bytes);
    return finish(session);
}

const backend *simulator_backend(size_t offset)
{
    static const backend table = {.name = "cuda",
                                  .language = "cuda",
                                  .open = open_session,
                                  .close = close_session,
                                  .queue = queue_of,
                                  .load = load,
                                  .unload = unload,
                                  .allocate = allocate,
                                  .release = release,
                                  .write = write_buffer,
                                  .read = read_buffer,
                                  .fill = fill,
                                  .launch = launch,
                                  .finish = finish};
    now.offset = offset;
    return &table;
}
