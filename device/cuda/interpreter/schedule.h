/* Chooses which lanes run next, and runs them. */
#ifndef DEVICE_CUDA_INTERPRETER_SCHEDULE_H
#define DEVICE_CUDA_INTERPRETER_SCHEDULE_H

#include "device/cuda/interpreter/machine.h"

/* Gives each warp of the cluster a turn of about `steps` instructions, from block and warp `first` on. A
 * deadlock is KTUNE_KERNEL_FAULT. The cluster has finished when it has no `live_blocks`. */
ktune_status cluster_advance(ptx_machine *machine, ptx_cluster *cluster, uint32_t first, uint32_t steps);
/* Runs the whole grid, with many blocks resident at once. */
ktune_status grid_run(ptx_machine *machine);

#endif
