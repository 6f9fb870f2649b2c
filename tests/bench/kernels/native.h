/* Peers in plain C, on all cores: loops that measure this CPU's limits, and references in double. */
#ifndef TESTS_BENCH_KERNELS_NATIVE_H
#define TESTS_BENCH_KERNELS_NATIVE_H

#include "tests/bench/kernels/harness.h"

/* Which way is fastest depends on the CPU, so there are two of each. The count is a multiple of 2^16. */
void native_read_one_stream(const bench_operands *data);
void native_read_four_streams(const bench_operands *data);
void native_copy_by_memcpy(const bench_operands *data);
void native_copy_by_streaming(const bench_operands *data);

#define NATIVE_FMA_FLOPS 3221225472.0
void native_fma_peak(const bench_operands *data);

void native_reduce(const bench_operands *data);
void native_scan(const bench_operands *data);
void native_conv2d(const bench_operands *data);
void native_nbody(const bench_operands *data);

#endif
