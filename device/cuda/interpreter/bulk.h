/* What the copy engine's instructions have in common. A copy is made as it is issued, which is one of the
 * orders that a GPU may take. The checks take it to last until it is waited for. */
#ifndef DEVICE_CUDA_INTERPRETER_BULK_H
#define DEVICE_CUDA_INTERPRETER_BULK_H

#include "device/cuda/interpreter/machine.h"

enum { BULK_GRAIN = 16 /* bytes */, BULK_BYTES_PER_STEP = 32 };

#define BULK_SIGNAL "mbarrier::complete_tx::bytes"
#define BULK_SPACES "global shared shared::cta shared::cluster L2::cache_hint"
#define BULK_OPERATIONS "and or xor add inc dec min max"

/* Where one lane's copy goes in shared memory, and what it signals there. */
typedef struct bulk_targets {
    uint32_t count;
    ptx_span spans[MAX_CLUSTER_BLOCKS]; /* resolved. The issuing block's, if it has one, is the first */
} bulk_targets;

/* Operand 0 is the destination. `mbarrier` is the number of that operand, and a multicast's mask follows it.
 */
ktune_status bulk_find_targets(ptx_step *step, uint32_t lane, int mbarrier, uint64_t bytes,
                               uint32_t alignment, bulk_targets *result);
ktune_status bulk_signal_targets(ptx_step *step, const bulk_targets *targets);
/* Tells the observer of the destination, and copies to it, or reduces with the form's operation. */
ktune_status bulk_write(ptx_step *step, const ptx_span *to, const char *from, const ptx_type *type);

/* The 16 bytes at `address` trade places within a `span` of 16 to 128 bytes, by the row of 128 that they are
 * in. The pattern starts at row `first_row`. */
static inline uint64_t bulk_swizzle(uint64_t address, uint32_t span, uint32_t first_row)
{
    return address ^ (((address >> 7) - first_row) & (span / BULK_GRAIN - 1)) << 4;
}

#endif
