#include "tests/bench/kernels/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"

enum { ROUNDS = 15, MAX_SAMPLES = 4096, MAX_ARGUMENTS = 8 };

static const double WARM_UP_SECONDS = 0.03, PASS_SECONDS = 0.04;
static const double TOTAL_SECONDS = 3; /* after which a slow implementation gets no more passes */

typedef struct implementation {
    const bench_peer *peer; /* NULL for ktune */
    bench_operands data;
    double seconds[MAX_SAMPLES], spent;
    size_t count;
} implementation;

typedef struct comparison {
    const bench_backend *backend;
    void *queue;
    ktune_plan plan;
    void *arguments[MAX_ARGUMENTS];
    bench_buffer workspace;
    implementation implementations[1 + BENCH_MAX_PEERS];
    size_t implementation_count;
} comparison;

void bench_require(int code, const char *what)
{
    if (!code)
        return;
    fprintf(stderr, "cannot %s: error %d\n", what, code);
    exit(1);
}

static void require(ktune_status status)
{
    if (status == KTUNE_OK)
        return;
    fprintf(stderr, "%s\n", ktune_error_message());
    exit(1);
}

static void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    bench_require(!memory, "allocate on the host");
    return memory;
}

static bool is_narrow(const bench_case *benchmark)
{
    return strstr(benchmark->kernel, BENCH_BFLOAT16) != NULL;
}

static const char *type_setting(const bench_case *benchmark)
{
    return is_narrow(benchmark) ? "type=bfloat16" : "type=float";
}

typedef struct kernel_name {
    char text[32];
} kernel_name;

static kernel_name name_of(const bench_case *benchmark)
{
    kernel_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(benchmark->kernel, "/"), benchmark->kernel);
    return name;
}

/* A bfloat16 is the upper half of a float. */
static void set_item(float *items, size_t index, bool narrow, float item)
{
    size_t width = narrow ? 2 : 4;
    memcpy((char *)items + index * width, (char *)&item + 4 - width, width);
}

static float get_item(const float *items, size_t index, bool narrow)
{
    size_t width = narrow ? 2 : 4;
    float item = 0;
    memcpy((char *)&item + 4 - width, (const char *)items + index * width, width);
    return item;
}

static bench_buffer random_buffer(const bench_backend *backend, uint64_t bytes, bool narrow, uint64_t seed)
{
    random_state random = random_seeded(seed);
    bench_buffer buffer = backend->allocate((bytes + 3) / 4);
    float *items = allocate(buffer.count, sizeof *items);
    for (size_t i = 0; i < bytes / (narrow ? 2 : 4); i++)
        set_item(items, i, narrow, (float)(2 * random_unit(&random) - 1));
    backend->write(buffer, items);
    free(items);
    return buffer;
}

/* NaN if either buffer holds a NaN. */
static double largest_difference(const bench_backend *backend, bench_buffer left, bench_buffer right,
                                 bool narrow)
{
    float *items = allocate(2 * left.count, sizeof *items);
    backend->read(items, left);
    backend->read(items + left.count, right);
    double largest = 0;
    for (size_t i = 0; i < left.count * (narrow ? 2 : 1) && !isnan(largest); i++) {
        double difference =
            fabs((double)get_item(items, i, narrow) - get_item(items + left.count, i, narrow));
        largest = difference <= largest ? largest : difference;
    }
    free(items);
    return largest;
}

/* Looks up which layout is fastest and restricts the kernel to it, as an application would. */
static void find_plan(ktune_device *device, const bench_case *benchmark, ktune_plan *plan)
{
    ktune_kernel *kernel = NULL;
    const char *layout = NULL;
    size_t size_count = 0;
    while (size_count < BENCH_MAX_SIZES && benchmark->sizes[size_count])
        size_count++;
    const char *const settings[] = {type_setting(benchmark), NULL};
    require(ktune_kernel_open(device, name_of(benchmark).text, settings, &kernel));
    require(ktune_best(kernel, benchmark->sizes, size_count, plan));
    if (ktune_plan_string(plan, "LAYOUT", &layout) != KTUNE_OK)
        return;
    char where[64];
    snprintf(where, sizeof where, "LAYOUT == '%s'", layout);
    require(ktune_kernel_restrict(kernel, where, &kernel));
    require(ktune_best(kernel, benchmark->sizes, size_count, plan));
}

/* Every built-in takes its inputs, then its output, and then any scalars. */
static void make_operands(comparison *state, const bench_case *benchmark)
{
    static struct {
        const char *name;
        float value;
    } scalars[] = {{"alpha", 1}, {"beta", 0}, {"epsilon", BENCH_EPSILON}, {"softening", BENCH_SOFTENING}};
    bench_operands *ours = &state->implementations[0].data;
    uint64_t bytes[MAX_ARGUMENTS] = {0};
    size_t buffers = 0;
    const char *name = NULL;
    for (size_t i = 0; i < MAX_ARGUMENTS && (name = ktune_kernel_argument_name(state->plan.kernel, i)); i++) {
        for (size_t k = 0; k < sizeof scalars / sizeof *scalars; k++)
            if (strcmp(name, scalars[k].name) == 0)
                state->arguments[i] = &scalars[k].value;
        if (!state->arguments[i] && i == buffers)
            require(ktune_plan_buffer_bytes(&state->plan, name, &bytes[buffers++]));
    }
    bench_require(buffers < 2 || buffers > 3, "tell the kernel's inputs from its output");
    *ours = (bench_operands){.plan = &state->plan, .sizes = benchmark->sizes};
    for (size_t i = 0; i + 1 < buffers; i++) {
        ours->inputs[i] = random_buffer(state->backend, bytes[i], is_narrow(benchmark), i);
        state->arguments[i] = (void *)&ours->inputs[i].handle;
    }
    state->arguments[buffers - 1] = (void *)&ours->output.handle;
    /* The outputs start different, so that two which were never written do not match. */
    for (size_t i = 0; i < state->implementation_count; i++) {
        state->implementations[i].data = *ours;
        state->implementations[i].data.output =
            random_buffer(state->backend, bytes[buffers - 1], is_narrow(benchmark), 10 + i);
    }
    if (state->plan.workspace_bytes)
        state->workspace = random_buffer(state->backend, state->plan.workspace_bytes, false, 9);
}

static void free_operands(comparison *state)
{
    for (size_t i = 0; i < 2; i++)
        if (state->implementations[0].data.inputs[i].count)
            state->backend->release(state->implementations[0].data.inputs[i]);
    for (size_t i = 0; i < state->implementation_count; i++)
        state->backend->release(state->implementations[i].data.output);
    if (state->workspace.count)
        state->backend->release(state->workspace);
}

static double run_batch(comparison *state, implementation *timed)
{
    double start = clock_seconds();
    for (int i = 0; i < state->backend->batch; i++) {
        if (timed->peer)
            timed->peer->run(&timed->data);
        else
            require(ktune_launch(&state->plan, state->queue, state->arguments, state->workspace.handle));
    }
    state->backend->finish();
    return clock_seconds() - start;
}

/* The first runs wake the implementation's threads and fill the caches, so they are not timed. */
static void time_pass(comparison *state, implementation *timed)
{
    usleep((useconds_t)(1e6 * state->backend->pause_seconds));
    double warm = 0, elapsed = 0;
    while (warm < WARM_UP_SECONDS)
        warm += run_batch(state, timed);
    for (size_t i = 0; i < MAX_SAMPLES / ROUNDS && elapsed < PASS_SECONDS; i++) {
        double seconds = run_batch(state, timed);
        timed->seconds[timed->count++] = seconds / state->backend->batch;
        elapsed += seconds;
    }
    timed->spent += elapsed;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Prints the median time with its quartiles, and returns the throughput. */
static double report_speed(implementation *timed, const bench_case *benchmark)
{
    qsort(timed->seconds, timed->count, sizeof *timed->seconds, by_value);
    double median = timed->seconds[timed->count / 2];
    double rate =
        1e-9 * (timed->peer && timed->peer->work > 0 ? timed->peer->work : benchmark->work) / median;
    printf("  %-18s %9.1f %-7s %10.4f ms (%.4f to %.4f, %zu runs)", timed->peer ? timed->peer->name : "ktune",
           rate, benchmark->unit, 1e3 * median, 1e3 * timed->seconds[timed->count / 4],
           1e3 * timed->seconds[timed->count * 3 / 4], timed->count);
    return rate;
}

static bool report(comparison *state, const bench_case *benchmark)
{
    bool agree = true;
    double ours = report_speed(&state->implementations[0], benchmark);
    printf("\n");
    for (size_t i = 1; i < state->implementation_count; i++) {
        const bench_peer *peer = state->implementations[i].peer;
        double ratio = ours / report_speed(&state->implementations[i], benchmark);
        printf("  ratio %.3f", ratio);
        if (peer->target > 0)
            printf(", target %.2f %s", peer->target, ratio >= peer->target ? "met" : "MISSED");
        if (!peer->timing_only) {
            double difference =
                largest_difference(state->backend, state->implementations[0].data.output,
                                   state->implementations[i].data.output, is_narrow(benchmark));
            printf("; outputs %s, %.2g apart", difference <= benchmark->tolerance ? "agree" : "DIFFER",
                   difference);
            agree = agree && difference <= benchmark->tolerance;
        }
        printf("\n");
    }
    return agree;
}

static void print_case(const bench_case *benchmark, const ktune_kernel *kernel)
{
    printf("%s", name_of(benchmark).text);
    for (size_t i = 0; i < BENCH_MAX_SIZES && benchmark->sizes[i]; i++)
        printf("%c%s=%lld", i ? ',' : ' ', ktune_kernel_size_name(kernel, i), (long long)benchmark->sizes[i]);
    printf(" %s\n", type_setting(benchmark));
}

static bool run_case(comparison *state, const bench_case *benchmark)
{
    if (state->plan.origin != KTUNE_ORIGIN_EXACT) {
        printf("  is not tuned on this device\n");
        return false;
    }
    require(ktune_prepare(&state->plan, state->queue));
    for (state->implementation_count = 1; state->implementation_count <= BENCH_MAX_PEERS &&
                                          benchmark->peers[state->implementation_count - 1].name;
         state->implementation_count++)
        state->implementations[state->implementation_count].peer =
            &benchmark->peers[state->implementation_count - 1];
    make_operands(state, benchmark);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < state->implementation_count; i++)
            if (state->implementations[i].spent < TOTAL_SECONDS)
                time_pass(state, &state->implementations[i]);
    bool agree = report(state, benchmark);
    free_operands(state);
    return agree;
}

static bool is_chosen(const char *kernel, int count, char **names)
{
    bool chosen = count == 0;
    for (int i = 0; i < count; i++)
        chosen = chosen || strcmp(names[i], kernel) == 0;
    return chosen;
}

int bench_main(int count, char **words, const bench_backend *backend, const bench_case *cases,
               size_t case_count)
{
    bool list = count > 1 && strcmp(words[1], "--list") == 0, failed = false;
    char *rest = NULL;
    long number = count > 1 && !list ? strtol(words[1], &rest, 10) : 0;
    if (!list && (!rest || *rest || number < 0 || number > INT32_MAX)) {
        fprintf(stderr, "usage: %s --list|DEVICE_NUMBER [KERNEL...]\n", words[0]);
        return 2;
    }
    ktune *kt = NULL;
    ktune_device *device = NULL;
    void *queue = NULL;
    require(ktune_open(NULL, &kt));
    if (list)
        require(ktune_device_open(kt, "profile:h100", &device)); /* any device knows the sizes' names */
    else
        device = backend->open(kt, (int)number, &queue);
    for (size_t i = 0; i < case_count; i++) {
        if (!is_chosen(name_of(&cases[i]).text, count - 2, words + 2))
            continue;
        comparison *state = allocate(1, sizeof *state);
        state->backend = backend;
        state->queue = queue;
        find_plan(device, &cases[i], &state->plan);
        print_case(&cases[i], state->plan.kernel);
        failed |= !list && !run_case(state, &cases[i]);
        fflush(stdout);
        free(state);
    }
    ktune_close(kt);
    return failed;
}
