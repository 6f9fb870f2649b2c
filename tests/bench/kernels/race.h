/* Runs tuned built-ins beside their peers: on the same data, in turns, and by wall clock. All data is float.
 */
#ifndef TESTS_BENCH_KERNELS_RACE_H
#define TESTS_BENCH_KERNELS_RACE_H

#include <stdbool.h>

#include "ktune.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RACE_MAX_PEERS = 5, RACE_MAX_SIZES = 3 };

typedef struct race_buffer {
    void *handle; /* what ktune_launch takes the address of */
    float *items; /* where the peers find the same memory */
    size_t count;
} race_buffer;

/* Where the race is run. Its functions exit on failure. */
typedef struct race_track {
    ktune_device *(*open)(ktune *kt, int number, void **queue);
    race_buffer (*allocate)(size_t count);
    void (*release)(race_buffer buffer);
    void (*write)(race_buffer to, const float *from);
    void (*read)(float *to, race_buffer from);
    void (*finish)(void);
    double pause_seconds; /* before each turn, for the last one's threads to stop spinning */
    int batch;            /* launches between two readings of the clock */
} race_track;

/* Where a kernel has them, alpha is 1 and beta is 0. */
typedef struct race_operands {
    const ktune_plan *plan;
    const int64_t *sizes;
    race_buffer inputs[2], output;
} race_operands;

#define RACE_SOFTENING 0.01F

typedef struct race_peer {
    const char *name;
    void (*run)(const race_operands *data);
    double target;  /* of its speed, that ktune should reach; 0 for none */
    bool yardstick; /* it does not compute the result */
    double work;    /* of one run, where that is not the contest's */
} race_peer;

typedef struct race_contest {
    const char *kernel;
    int64_t sizes[RACE_MAX_SIZES]; /* up to the first 0 */
    double work;                   /* of one run, in flops or bytes */
    const char *unit;
    double tolerance;
    race_peer peers[RACE_MAX_PEERS];
} race_contest;

/* A program's main. With --list it prints each contest's kernel and --problem, which must be tuned first.
 * Else it runs them all, or those of the kernels named. The result is 1 if outputs differ or a kernel is not
 * tuned; a missed target is only printed. */
int race_main(int count, char **words, const race_track *track, const race_contest *contests,
              size_t contest_count);

/* Exits unless `code` is 0. */
void race_require(int code, const char *what);

#ifdef __cplusplus
}
#endif

#endif
