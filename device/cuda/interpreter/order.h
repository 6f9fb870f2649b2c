/* Which accesses are ordered before which. Within a cluster, barriers of all kinds order them by vector
 * clocks, in which a warp arrives and waits as one. Flags and locks are judged leniently: an access is
 * ordered before another if a fence or a release followed it, and the other's side has since read anything
 * with an atomic or a volatile load. */
#ifndef DEVICE_CUDA_INTERPRETER_ORDER_H
#define DEVICE_CUDA_INTERPRETER_ORDER_H

#include "device/cuda/interpreter/machine.h"

/* When an access was made, and by whom. */
typedef struct order_stamp {
    const ptx_instruction *instruction; /* NULL for none */
    uint32_t time;
    uint32_t block; /* counted cluster by cluster */
    uint16_t thread;
    uint16_t clock; /* the entry of its cluster's vectors that tells whether it is over */
    uint8_t bytes;  /* a bit for each of the word */
    uint8_t kind;
    uint8_t agent;
    bool is_repeated; /* unordered threads have written this same value, so a reader cannot tell them apart */
} order_stamp;

/* Start it as zeros. It takes the start of each block's notes. */
typedef struct order_tracker {
    uint32_t now;
    ARRAY(uint32_t) released; /* by block: when one of its threads last made its writes public */
} order_tracker;

size_t order_block_bytes(const ptx_machine *machine);
void order_close(order_tracker *self);

/* Before each instruction. */
ktune_status order_note_step(order_tracker *self, const ptx_step *step);
/* After the stamps of an access by threads. */
void order_note_access(order_tracker *self, const ptx_step *step, bool acquires);
void order_note_event(order_tracker *self, const ptx_step *step, ptx_event event, ptx_shared_place place);
void order_pass_barrier(order_tracker *self, const ptx_machine *machine, ptx_block *block,
                        const ptx_barrier *barrier);

/* Of the step's first lane, now. `mbarrier` is that of AGENT_MBARRIER. */
order_stamp order_stamp_now(order_tracker *self, const ptx_step *step, ptx_access_kind kind, ptx_agent agent,
                            ptx_shared_place mbarrier);
/* In the grid. */
uint64_t order_block_number(const ptx_machine *machine, const order_stamp *stamp);

/* What one warp knows to be over, until the next step. */
typedef struct order_view {
    const order_tracker *tracker;
    const uint32_t *vector;
    const struct order_warp *warps, *warp;
    uint32_t block, first_block, cluster_blocks, warp_count, acquired;
} order_view;

order_view order_view_of(const order_tracker *self, const ptx_machine *machine, const ptx_warp *warp);
bool order_follows_otherwise(const order_view *view, const order_stamp *old, uint32_t thread);
/* Whether a fence.proxy.async lies between a thread's access in this cluster and the view. */
bool order_is_fenced(const order_view *view, const order_stamp *old);

/* Whether what a thread of the view's warp does now follows the access. */
static inline bool order_follows(const order_view *view, const order_stamp *old, uint32_t thread)
{
    return (old->block - view->first_block < view->cluster_blocks && view->vector[old->clock] > old->time) ||
           (old->thread == thread && old->block == view->block && old->agent == AGENT_THREAD) ||
           order_follows_otherwise(view, old, thread);
}

#endif
