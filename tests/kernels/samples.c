#include "tests/kernels/samples.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CASES = 8, MAX_SIZES = 6 };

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

runner sample_check(const device_info *device, const sample *wanted, size_class sizes, stage_role role)
{
    const int64_t(*cases)[MAX_SIZES] = table_of(wanted->kernel)->cases[sizes];
    const char *seed = getenv("KTUNE_TEST_SEED");
    runner self = rig_open(device, wanted->kernel, wanted->settings);
    rig_draw(&self, cases[0], wanted->where, seed ? strtoull(seed, NULL, 10) : 0);
    for (size_t i = 0; i < MAX_CASES && cases[i][0]; i++)
        if (i == 0 || rig_accepts(&self, cases[i]))
            check_built_in(&self, cases[i], role);
    return self;
}

void samples_check(const device_info *device, const sample *samples, size_t count, size_class sizes)
{
    for (size_t i = 0; i < count; i++) {
        runner self = sample_check(device, &samples[i], sizes, ROLE_RUN);
        rig_close(&self);
    }
}
