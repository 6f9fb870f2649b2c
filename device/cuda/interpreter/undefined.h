/* Follows what is read from uninitialised shared memory through the registers, and reports it when it is
 * used: when it reaches other memory, an address or a branch. Kernels often load a whole tile, and discard
 * part of it. */
#ifndef DEVICE_CUDA_INTERPRETER_UNDEFINED_H
#define DEVICE_CUDA_INTERPRETER_UNDEFINED_H

#include "device/cuda/interpreter/machine.h"

/* Of one row of registers. A frame's notes have one for each. */
typedef struct undefined_lanes {
    uint32_t lanes;
    bool is_early;                 /* an asynchronous copy was still under way */
    const ptx_instruction *origin; /* the load */
} undefined_lanes;

enum { MAX_UNDEFINED_ORIGINS = 64 };

/* Start it as zeros. */
typedef struct undefined_tracker {
    bool has_any;                                   /* so far in this launch */
    undefined_lanes origins[MAX_UNDEFINED_ORIGINS]; /* of what has been stored to shared memory again */
    uint8_t origin_count;
    /* Of the present instruction: */
    undefined_lanes sources;
    uint32_t loaded[WARP_SIZE]; /* by lane, a bit for each byte */
} undefined_tracker;

void undefined_before(undefined_tracker *self, const ptx_step *step);
/* `states` has a byte, at first zero, for each of the block's shared memory. */
void undefined_access(undefined_tracker *self, const ptx_step *step, const ptx_access *access,
                      uint8_t *states);
/* Likewise, of a span in shared memory. */
void undefined_span(undefined_tracker *self, const ptx_step *step, const ptx_span *span, uint8_t *states);
void undefined_after(undefined_tracker *self, const ptx_step *step);

#endif
