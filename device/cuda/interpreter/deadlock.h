/* Tells when a cluster's threads will wait forever, whether they are blocked or they poll an mbarrier. */
#ifndef DEVICE_CUDA_INTERPRETER_DEADLOCK_H
#define DEVICE_CUDA_INTERPRETER_DEADLOCK_H

#include "device/cuda/interpreter/machine.h"

/* `has_stalled` if all that the warp could still do was to repeat a wait. */
void deadlock_note_turn(ptx_warp *warp, uint64_t steps, bool has_stalled);
/* After each of its warps has had a turn, which took `steps` in all. A deadlock is KTUNE_KERNEL_FAULT. */
ktune_status deadlock_check(const ptx_machine *machine, ptx_cluster *cluster, uint64_t steps);

#endif
