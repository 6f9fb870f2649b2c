/* The tuner's own kernels, which fill, sum and compare buffers on the device. Each is compiled when it is
 * first needed, and used only if it then agrees with the host on a test. */
#ifndef TUNER_MEASURE_DATA_KERNELS_H
#define TUNER_MEASURE_DATA_KERNELS_H

#include "base/log.h"
#include "planner/instance/kernel.h"
#include "tuner/measure/comparison.h"

enum { DATA_KERNEL_MAX_BLOCKS = 1024 };

/* Set the first three members, and leave the rest zero. */
typedef struct data_kernels {
    const bound_kernel *kernel;
    backend_session *session;
    const logger *log;
    device_buffer results; /* a number from each block */
    ARRAY(struct data_kernel) loaded;
    double busy_seconds; /* of the device, so far */
} data_kernels;

void data_kernels_free(data_kernels *set);

/* Puts those that the selected configuration's buffers may need into the cache. It needs a session only if
 * the compiler does.
 */
ktune_status data_kernels_compile(data_kernels *set, const kernel_instance *instance);

/* These three set `done`, or leave the work to the host, having logged why. */

/* As host_fill does for a buffer of random numbers. */
ktune_status data_kernels_fill(data_kernels *set, const number_format *format, uint64_t seed,
                               device_buffer buffer, size_t count, bool *done);
/* As checksum_of_words, over the buffer's words from number `first` on. */
ktune_status data_kernels_checksum(data_kernels *set, device_buffer buffer, size_t first, size_t count,
                                   uint32_t *sum, bool *done);

/* How many scalars differ in each of a row of equal spans. It may count some that comparison_run accepts. */
typedef struct suspect_spans {
    size_t count, length;
    uint32_t differing[DATA_KERNEL_MAX_BLOCKS];
} suspect_spans;

ktune_status data_kernels_compare(data_kernels *set, const field_rule *rule, device_buffer actual,
                                  device_buffer expected, size_t count, suspect_spans *result, bool *done);

#endif
