#include "tests/bench/kernels/race.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"

enum { ROUNDS = 15, MAX_SAMPLES = 4096, MAX_ARGUMENTS = 8 };

static const double WARM_UP_SECONDS = 0.03, TURN_SECONDS = 0.04;
static const double SIDE_SECONDS = 3; /* of timed runs, after which a slow side takes no more turns */

typedef struct side {
    const race_peer *peer; /* NULL for ktune */
    race_operands data;
    double seconds[MAX_SAMPLES], spent;
    size_t count;
} side;

typedef struct race {
    const race_track *track;
    void *queue;
    ktune_plan plan;
    void *arguments[MAX_ARGUMENTS];
    race_buffer workspace;
    side sides[1 + RACE_MAX_PEERS];
    size_t side_count;
} race;

void race_require(int code, const char *what)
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
    race_require(!memory, "allocate on the host");
    return memory;
}

static race_buffer random_buffer(const race_track *track, uint64_t bytes, uint64_t seed)
{
    random_state random = random_seeded(seed);
    race_buffer buffer = track->allocate((bytes + 3) / 4);
    float *items = allocate(buffer.count, sizeof *items);
    for (size_t i = 0; i < buffer.count; i++)
        items[i] = (float)(2 * random_unit(&random) - 1);
    track->write(buffer, items);
    free(items);
    return buffer;
}

/* NaN if either has one. */
static double largest_difference(const race_track *track, race_buffer left, race_buffer right)
{
    float *items = allocate(2 * left.count, sizeof *items);
    track->read(items, left);
    track->read(items + left.count, right);
    double largest = 0;
    for (size_t i = 0; i < left.count && !isnan(largest); i++) {
        double difference = fabs((double)items[i] - items[left.count + i]);
        largest = difference <= largest ? largest : difference;
    }
    free(items);
    return largest;
}

/* As an application would: it learns which layout won, and pins it. */
static void find_plan(ktune_device *device, const race_contest *contest, ktune_plan *plan)
{
    ktune_kernel *kernel = NULL;
    const char *layout = NULL;
    size_t size_count = 0;
    while (size_count < RACE_MAX_SIZES && contest->sizes[size_count])
        size_count++;
    require(ktune_kernel_open(device, contest->kernel, NULL, &kernel));
    require(ktune_best(kernel, contest->sizes, size_count, plan));
    if (ktune_plan_string(plan, "LAYOUT", &layout) != KTUNE_OK)
        return;
    char where[64];
    snprintf(where, sizeof where, "LAYOUT == '%s'", layout);
    require(ktune_kernel_restrict(kernel, where, &kernel));
    require(ktune_best(kernel, contest->sizes, size_count, plan));
}

/* Every built-in takes its inputs, then its output, and then any scalars. */
static void make_operands(race *state, const race_contest *contest)
{
    static struct {
        const char *name;
        float value;
    } scalars[] = {{"alpha", 1}, {"beta", 0}, {"softening", RACE_SOFTENING}};
    race_operands *ours = &state->sides[0].data;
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
    race_require(buffers < 2 || buffers > 3, "tell the kernel's inputs from its output");
    *ours = (race_operands){.plan = &state->plan, .sizes = contest->sizes};
    for (size_t i = 0; i + 1 < buffers; i++) {
        ours->inputs[i] = random_buffer(state->track, bytes[i], i);
        state->arguments[i] = (void *)&ours->inputs[i].handle;
    }
    state->arguments[buffers - 1] = (void *)&ours->output.handle;
    /* The outputs start different, so that they cannot agree by being left alone. */
    for (size_t i = 0; i < state->side_count; i++) {
        state->sides[i].data = *ours;
        state->sides[i].data.output = random_buffer(state->track, bytes[buffers - 1], 10 + i);
    }
    if (state->plan.workspace_bytes)
        state->workspace = random_buffer(state->track, state->plan.workspace_bytes, 9);
}

static void free_operands(race *state)
{
    for (size_t i = 0; i < 2; i++)
        if (state->sides[0].data.inputs[i].count)
            state->track->release(state->sides[0].data.inputs[i]);
    for (size_t i = 0; i < state->side_count; i++)
        state->track->release(state->sides[i].data.output);
    if (state->workspace.count)
        state->track->release(state->workspace);
}

static double run_batch(race *state, side *runner)
{
    double start = clock_seconds();
    for (int i = 0; i < state->track->batch; i++) {
        if (runner->peer)
            runner->peer->run(&runner->data);
        else
            require(ktune_launch(&state->plan, state->queue, state->arguments, state->workspace.handle));
    }
    state->track->finish();
    return clock_seconds() - start;
}

/* A side's first runs wake its threads and fill the caches, so they do not count. */
static void take_turn(race *state, side *runner)
{
    usleep((useconds_t)(1e6 * state->track->pause_seconds));
    double warm = 0, timed = 0;
    while (warm < WARM_UP_SECONDS)
        warm += run_batch(state, runner);
    for (size_t i = 0; i < MAX_SAMPLES / ROUNDS && timed < TURN_SECONDS; i++) {
        double seconds = run_batch(state, runner);
        runner->seconds[runner->count++] = seconds / state->track->batch;
        timed += seconds;
    }
    runner->spent += timed;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Prints the side's median with its quartiles, and returns its rate. */
static double report_speed(side *runner, const race_contest *contest)
{
    qsort(runner->seconds, runner->count, sizeof *runner->seconds, by_value);
    double median = runner->seconds[runner->count / 2];
    double rate =
        1e-9 * (runner->peer && runner->peer->work > 0 ? runner->peer->work : contest->work) / median;
    printf("  %-18s %9.1f %-7s %10.4f ms (%.4f to %.4f, %zu runs)",
           runner->peer ? runner->peer->name : "ktune", rate, contest->unit, 1e3 * median,
           1e3 * runner->seconds[runner->count / 4], 1e3 * runner->seconds[runner->count * 3 / 4],
           runner->count);
    return rate;
}

static bool report(race *state, const race_contest *contest)
{
    bool agree = true;
    double ours = report_speed(&state->sides[0], contest);
    printf("\n");
    for (size_t i = 1; i < state->side_count; i++) {
        const race_peer *peer = state->sides[i].peer;
        double ratio = ours / report_speed(&state->sides[i], contest);
        printf("  ratio %.3f", ratio);
        if (peer->target > 0)
            printf(", target %.2f %s", peer->target, ratio >= peer->target ? "met" : "MISSED");
        if (!peer->yardstick) {
            double apart =
                largest_difference(state->track, state->sides[0].data.output, state->sides[i].data.output);
            printf("; outputs %s, %.2g apart", apart <= contest->tolerance ? "agree" : "DIFFER", apart);
            agree = agree && apart <= contest->tolerance;
        }
        printf("\n");
    }
    return agree;
}

static void print_contest(const race_contest *contest, const ktune_kernel *kernel)
{
    printf("%s", contest->kernel);
    for (size_t i = 0; i < RACE_MAX_SIZES && contest->sizes[i]; i++)
        printf("%c%s=%lld", i ? ',' : ' ', ktune_kernel_size_name(kernel, i), (long long)contest->sizes[i]);
    printf("\n");
}

static bool run_contest(race *state, const race_contest *contest)
{
    if (state->plan.origin != KTUNE_ORIGIN_EXACT) {
        printf("  is not tuned on this device\n");
        return false;
    }
    require(ktune_prepare(&state->plan, state->queue));
    for (state->side_count = 1;
         state->side_count <= RACE_MAX_PEERS && contest->peers[state->side_count - 1].name;
         state->side_count++)
        state->sides[state->side_count].peer = &contest->peers[state->side_count - 1];
    make_operands(state, contest);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < state->side_count; i++)
            if (state->sides[i].spent < SIDE_SECONDS)
                take_turn(state, &state->sides[i]);
    bool agree = report(state, contest);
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

int race_main(int count, char **words, const race_track *track, const race_contest *contests,
              size_t contest_count)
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
        device = track->open(kt, (int)number, &queue);
    for (size_t i = 0; i < contest_count; i++) {
        if (!is_chosen(contests[i].kernel, count - 2, words + 2))
            continue;
        race *state = allocate(1, sizeof *state);
        state->track = track;
        state->queue = queue;
        find_plan(device, &contests[i], &state->plan);
        print_contest(&contests[i], state->plan.kernel);
        failed |= !list && !run_contest(state, &contests[i]);
        fflush(stdout);
        free(state);
    }
    ktune_close(kt);
    return failed;
}
