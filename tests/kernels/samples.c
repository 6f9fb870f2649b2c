#include "tests/kernels/samples.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { MAX_CASES = 8, MAX_SIZES = 10, HANG_SECONDS = 90 };

/* Primes, ones, whole tiles, and rows that are aligned or not, with and without gaps. */
/* clang-format off */
static const struct size_table {
    const char *kernels;
    int64_t cases[SIZES_AWKWARD + 1][MAX_CASES][MAX_SIZES];
} tables[] = {
    {"dot reduce scan",
     {{{2503}, {1}},
      {{20011}, {1}, {31}, {4096}},
      {{1000003}, {1}, {2}, {31}, {257}, {4096}, {16385}, {65537}}}},
    {"gemm",
     {{{35, 37, 19, 21, 38, 39}, {33, 33, 16, 20, 36, 36}},
      {{67, 69, 259, 260, 70, 71}, {65, 65, 256, 260, 68, 68}, {1, 1, 1, 1, 1, 1}},
      {{97, 101, 263, 263, 101, 101}, {1, 1, 1, 1, 1, 1}, {1, 67, 5, 5, 67, 67}, {67, 1, 3, 3, 1, 1},
       {7, 9, 1, 4, 10, 11}, {13, 263, 1031, 1033, 265, 269}, {128, 96, 256, 260, 96, 100},
       {521, 37, 19, 21, 37, 41}}}},
    {"gemv",
     {{{19, 67, 69}, {5, 70, 80}, {1, 1, 1}},
      {{19, 1031, 1033}, {5, 1026, 1040}, {1, 1, 1}},
      {{263, 4099, 4101}, {1, 1, 1}, {1, 67, 67}, {67, 1, 3}, {64, 512, 512}, {131, 1030, 1040}}}},
    /* The leading dimensions suit both layouts of an operand. One batch shares a, and one interleaves c. */
    {"gemm/batched",
     {{{19, 21, 17, 23, 25, 22, 2, 541, 0, 421}, {16, 16, 16, 0, 0, 0, 2, SIZE_ZERO}},
      {{67, 35, 69, 71, 73, 37, 2, 5003, 5101, 2501}, {64, 64, 80, 0, 0, 0, 2, SIZE_ZERO},
       {3, 8, 16, 16, 16, 24, 3, 0, SIZE_ZERO, 8}},
      {{97, 101, 263, 265, 267, 103, 3, 70001, 70309, 10007}, {64, 96, 128, 0, 0, 0, 2, SIZE_ZERO},
       {1, 1, 1, 0, 0, 0, 5}, {3, 8, 16, 16, 16, 24, 3, 0, SIZE_ZERO, 8}}}},
    {"gemv/long",
     {{{2, 16411, 16413}},
      {{3, 16411, 16413}, {1, 16384}},
      {{3, 262147, 262149}, {1, 262144}, {5, 300000, 300016}}}},
    {"softmax rmsnorm",
     {{{5, 261, 263, 266}, {2, 256}},
      {{5, 1031, 1033, 1038}, {3, 1024}, {4, 1029, 1040, 1040}},
      {{37, 4099, 4101, 4106}, {5, 4096}, {1, 4097}, {6, 4001, 4112, 4112}, {2, 70001}}}},
    {"softmax/short rmsnorm/short",
     {{{9, 29, 31, 34}, {5, 32}},
      {{37, 29, 31, 34}, {5, 32}, {1, 25}},
      {{1031, 29, 31, 34}, {67, 32}, {1, 25}}}},
    {"softmax/least rmsnorm/least",
     {{{5, 1}, {1, 1}, {3, 1, 2, 3}}}},
    {"softmax/long rmsnorm/long",
     {{{1, 16411, 16413, 16418}},
      {{4, 16411, 16413, 16418}, {1, 16384}},
      {{4, 262147, 262149, 262154}, {1, 262144}}}},
    {"transpose",
     {{{37, 67}, {64, 48}, {1, 1}},
      {{67, 131}, {128, 80}, {1, 1}},
      {{263, 1031}, {1, 1}, {1, 67}, {67, 1}, {256, 512}, {272, 48}, {18, 20}}}},
    {"conv2d",
     {{{37, 13}, {1, 1}},
      {{67, 19}, {1, 1}},
      {{263, 67}, {1, 1}, {1, 67}, {67, 1}, {16, 12}, {17, 13}, {256, 128}}}},
    {"nbody",
     {{{37}, {1}},
      {{131}, {1}},
      {{1031}, {1}, {2}, {17}, {256}}}},
};
/* clang-format on */

static const struct size_table *table_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (strstr(tables[i].kernels, name))
            return &tables[i];
    fail_msg("%s has no sizes to be tested at", name);
    abort();
}

const int64_t *sample_sizes(const char *kernel, size_class sizes)
{
    return table_of(kernel)->cases[sizes][0];
}

static uint64_t seed(void)
{
    const char *given = getenv("KTUNE_TEST_SEED");
    return given ? strtoull(given, NULL, 10) : 0;
}

static char hang_report[512];

static void report_hang(int signal_number)
{
    (void)signal_number;
    _exit(write(STDERR_FILENO, hang_report, strlen(hang_report)) < 0 ? 2 : 1);
}

/* No call interrupts a driver, so a compiler or a kernel that hangs ends the program. The limit is on CPU
 * time, which a busy machine does not use up. */
static void check_selected(harness *self, const sample *wanted, size_class sizes, stage_role role)
{
    const int64_t(*cases)[MAX_SIZES] = table_of(wanted->kernel)->cases[sizes];
    text config = {0};
    kernel_print_config(self->kernel, self->config, &config);
    snprintf(hang_report, sizeof hang_report, "%s (%s) with %s has not finished after %d s of CPU time\n",
             wanted->kernel, self->kernel->key.settings, text_string(&config), HANG_SECONDS);
    text_free(&config);
    signal(SIGPROF, report_hang);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = HANG_SECONDS}, NULL);
    for (size_t i = 0; i < MAX_CASES && cases[i][0]; i++)
        if (i == 0 || harness_accepts(self, cases[i]))
            check_built_in(self, cases[i], role);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

static harness open_sample(const device_info *device, const sample *wanted)
{
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(wanted->kernel, "/"), wanted->kernel);
    return harness_open(device, name, wanted->settings);
}

harness sample_check(const device_info *device, const sample *wanted, size_class sizes, stage_role role)
{
    harness self = open_sample(device, wanted);
    harness_draw(&self, sample_sizes(wanted->kernel, sizes), wanted->where, seed());
    check_selected(&self, wanted, sizes, role);
    return self;
}

void sample_check_widest(const device_info *device, const sample *wanted, size_class sizes)
{
    harness self = open_sample(device, wanted);
    bool found = false;
    for (int width = 16; width && !found; width /= 2) {
        char where[256];
        snprintf(where, sizeof where, "(%s) and VECTOR == %d", wanted->where, width);
        found = harness_try_draw(&self, sample_sizes(wanted->kernel, sizes), where, seed());
    }
    assert_true(found);
    check_selected(&self, wanted, sizes, ROLE_RUN);
    harness_close(&self);
}

void samples_check(const device_info *device, const sample *samples, size_t count, size_class sizes)
{
    for (size_t i = 0; i < count; i++) {
        harness self = sample_check(device, &samples[i], sizes, ROLE_RUN);
        harness_close(&self);
    }
}
