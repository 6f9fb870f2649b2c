/* Peers in plain C, on all cores: yardsticks of what this CPU can do, and loops that compute in double. */
#ifndef TESTS_BENCH_KERNELS_NATIVE_H
#define TESTS_BENCH_KERNELS_NATIVE_H

#include "tests/bench/kernels/race.h"

/* Which way is fastest depends on the CPU, so there are two of each. The count is a multiple of 2^16. */
void native_read_one_stream(const race_operands *data);
void native_read_four_streams(const race_operands *data);
void native_copy_by_memcpy(const race_operands *data);
void native_copy_by_streaming(const race_operands *data);

#define NATIVE_FMA_FLOPS 3221225472.0
void native_fma_peak(const race_operands *data);

void native_reduce(const race_operands *data);
void native_scan(const race_operands *data);
void native_conv2d(const race_operands *data);
void native_nbody(const race_operands *data);

#endif
