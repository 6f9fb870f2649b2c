/* Draws a configuration of a built-in, and checks it at that built-in's awkward sizes. */
#ifndef TESTS_KERNELS_SAMPLES_H
#define TESTS_KERNELS_SAMPLES_H

#include "tests/kernels/host_reference.h"

#define DOUBLE "type=double"
#define COMPOSITION "type=uint32", "operator=" COMPOSE, "identity=65536"
#define LATEST_DOUBLE DOUBLE, "operator=" LAST_NONZERO
#define LARGEST_INTEGER "type=int32", "operator=max(a, b)", "identity=INT_MIN"
#define LARGEST_REAL "operator=max(a, b)", "identity=-INFINITY"
#define SMALL_FILTER "filter_width=3", "filter_height=4"

typedef struct sample {
    const char *kernel, *where;
    const char *settings[5];
} sample;

/* Simulators are thousands of times slower than a CPU. */
typedef enum size_class { SIZES_TINY, SIZES_SMALL, SIZES_AWKWARD } size_class;

/* The configuration meets `where` at the first of the sizes, and is run at all for which it is valid. The
 * seed is KTUNE_TEST_SEED, else fixed. The caller closes the result. */
runner sample_check(const device_info *device, const sample *wanted, size_class sizes, stage_role role);
void samples_check(const device_info *device, const sample *samples, size_t count, size_class sizes);

#endif
