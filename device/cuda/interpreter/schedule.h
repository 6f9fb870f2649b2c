/* Chooses which lanes run next, and runs them. */
#ifndef DEVICE_CUDA_INTERPRETER_SCHEDULE_H
#define DEVICE_CUDA_INTERPRETER_SCHEDULE_H

#include "device/cuda/interpreter/machine.h"

/* Gives each warp of the block a turn of about `steps` instructions, from warp `first` on. A deadlock is
 * KTUNE_KERNEL_FAULT. The block has finished when it has no `live_warps`. */
ktune_status block_advance(ptx_machine *machine, ptx_block *block, uint32_t first, uint32_t steps);
/* Runs the whole grid, with many blocks resident at once. */
ktune_status grid_run(ptx_machine *machine);

#endif
