/* How long a warp would take if it had its SM to itself and could issue any number of instructions at once.
 * Between two branches, ptxas moves each instruction up as far as its operands, earlier stores and the
 * registers allow. */
#ifndef DEVICE_CUDA_INTERPRETER_CHAIN_H
#define DEVICE_CUDA_INTERPRETER_CHAIN_H

#include "device/cuda/interpreter/machine.h"

/* In `cycles`, each of the `misses` counts with a typical latency. */
typedef struct moment {
    double cycles;
    uint32_t misses;
    uint32_t line; /* of the last of those */
} moment;

typedef struct load_time {
    float cycles;
    bool misses;
    unsigned words; /* that it loads into each lane */
} load_time;

enum { MAX_WORDS_IN_FLIGHT = 64, MISS_CYCLES = 400 };

/* Set `words_in_flight`, and leave the rest zero. */
typedef struct warp_chain {
    unsigned words_in_flight;
    dependency_chain total;
    moment floor;   /* the last branch; nothing starts before it */
    moment horizon; /* the latest start so far */
    moment stored[SPACE_COUNT];
    moment arrivals[MAX_WORDS_IN_FLIGHT];
    unsigned next_word;
} warp_chain;

/* `ready` has a moment for each row of the frame. It returns the misses for which the instruction has waited.
 */
unsigned chain_add(warp_chain *self, const ptx_step *step, moment *ready, load_time loaded, double weight);

#endif
