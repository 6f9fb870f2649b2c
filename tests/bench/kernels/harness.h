/* Times tuned built-ins alternately with their peers (other implementations of the same operation), on the
 * same data and by the wall clock. */
#ifndef TESTS_BENCH_KERNELS_HARNESS_H
#define TESTS_BENCH_KERNELS_HARNESS_H

#include <stdbool.h>

#include "ktune.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BENCH_MAX_PEERS = 5, BENCH_MAX_SIZES = 3 };

typedef struct bench_buffer {
    void *handle; /* what ktune_launch takes the address of */
    float *items; /* where the peers find the same memory */
    size_t count; /* of floats, or of pairs of bfloat16 */
} bench_buffer;

/* The device API that the benchmark runs on. Its functions exit on failure. */
typedef struct bench_backend {
    ktune_device *(*open)(ktune *kt, int number, void **queue);
    bench_buffer (*allocate)(size_t count);
    void (*release)(bench_buffer buffer);
    void (*write)(bench_buffer to, const float *from);
    void (*read)(float *to, bench_buffer from);
    void (*finish)(void);
    double pause_seconds; /* before each pass, so that the previous one's threads stop spinning */
    int batch;            /* launches between two readings of the clock */
} bench_backend;

/* Where a kernel has them, alpha is 1 and beta is 0. */
typedef struct bench_operands {
    const ktune_plan *plan;
    const int64_t *sizes;
    bench_buffer inputs[2], output;
} bench_operands;

#define BENCH_SOFTENING 0.01F
#define BENCH_EPSILON 1e-5F

typedef struct bench_peer {
    const char *name;
    void (*run)(const bench_operands *data);
    double target;    /* the fraction of its speed that ktune should reach; 0 for none */
    bool timing_only; /* it measures a hardware limit, and does not compute the result */
    double work;      /* of one run, if that differs from the case's */
} bench_peer;

#define BENCH_BFLOAT16 "/bfloat16"

typedef struct bench_case {
    const char *kernel;             /* its name, with BENCH_BFLOAT16 after it for that type */
    int64_t sizes[BENCH_MAX_SIZES]; /* up to the first 0 */
    double work;                    /* of one run, in flops or bytes */
    const char *unit;
    double tolerance;
    bench_peer peers[BENCH_MAX_PEERS];
} bench_case;

/* A program's main. With --list it prints each case's kernel, --problem and --set, which must be
 * tuned first. Otherwise it runs them all, or those of the kernels named. The result is 1 if outputs differ
 * or a kernel is not tuned; a missed target is only printed. */
int bench_main(int count, char **words, const bench_backend *backend, const bench_case *cases,
               size_t case_count);

/* Exits unless `code` is 0. */
void bench_require(int code, const char *what);

#ifdef __cplusplus
}
#endif

#endif
