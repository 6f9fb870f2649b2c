/* Draws a configuration of a built-in, and checks it at that built-in's awkward sizes. */
#ifndef TESTS_KERNELS_SAMPLES_H
#define TESTS_KERNELS_SAMPLES_H

#include "tests/kernels/host_reference.h"

#define DOUBLE "type=double"
#define HALF "type=half"
#define BFLOAT16 "type=bfloat16"
#define E4M3 "type=float8_e4m3"
#define E5M2 "type=float8_e5m2"
#define TRANSPOSE_A "transpose_a=true"
#define TRANSPOSE_B "transpose_b=true"
#define COMPOSITION "type=uint32", ("operator=" COMPOSE), "identity=65536"
#define LATEST_DOUBLE DOUBLE, "operator=" LAST_NONZERO
#define SWAPPED_SUM "type=int32", "operator=b + a", "commutative=true"
#define LARGEST_INTEGER "type=int32", "operator=max(a, b)", "identity=INT_MIN"
#define LARGEST_REAL "operator=max(a, b)", "identity=-INFINITY"
#define SMALL_FILTER "filter_width=3", "filter_height=4"

typedef struct sample {
    const char *kernel; /* its name; then, after a slash, that of other sizes than its usual ones */
    const char *where;
    const char *settings[5];
} sample;

/* Simulators are thousands of times slower than a CPU. */
typedef enum size_class { SIZES_TINY, SIZES_SMALL, SIZES_AWKWARD } size_class;

/* The first of a built-in's problem sizes in that class. */
const int64_t *sample_sizes(const char *kernel, size_class sizes);
/* Draws a configuration that meets `where` at the first problem size, and runs it at every size where it is
 * valid. The seed is KTUNE_TEST_SEED, or else fixed. The caller closes the result. */
harness sample_check(const device_info *device, const sample *wanted, size_class sizes, stage_role role);
/* The same, among the configurations with the largest VECTOR. */
void sample_check_widest(const device_info *device, const sample *wanted, size_class sizes);
void samples_check(const device_info *device, const sample *samples, size_t count, size_class sizes);

#endif
