/* A backend that runs the CUDA side of the portable form on the host, with just the functions that the
 * harness calls. A kernel is compiled as C++, and each of its threads is a coroutine. Many blocks are
 * resident at once, and are scheduled in a seeded random order, so a run can be repeated. */
#ifndef TESTS_KERNELS_SIMULATOR_H
#define TESTS_KERNELS_SIMULATOR_H

#include <stddef.h>
#include <stdint.h>

/* What a compiled kernel knows of the simulator. */
typedef struct simulated_machine {
    struct {
        unsigned x, y, z;
    } thread, block, block_shape, grid_shape;
    void (*pause)(void); /* lets every other thread run */
    void (*barrier)(void);
    /* A shuffle: returns the `bits` of lane `lane` of this warp, or the caller's own if there is none. */
    uint64_t (*exchange)(uint64_t bits, int lane);
    /* An asynchronous copy. The destination holds garbage until the thread waits for its copies. */
    void (*start_copy)(void *to, const void *from, size_t bytes);
    void (*await_copies)(void);
    int lane;
} simulated_machine;

#ifndef __cplusplus
#include "device/backend.h"

enum { SIMULATOR_MAX_THREADS = 256 }; /* in a block */

/* From now on, its buffers start `offset` bytes after an aligned address. */
const backend *simulator_backend(size_t offset);
#endif

#endif
