/* Extrapolates long loops. Once a loop's counters and exit tests have moved by constant steps for three
 * iterations, it jumps ahead, and the few iterations that it then runs count for those that it has skipped.
 */
#ifndef DEVICE_CUDA_INTERPRETER_LOOPS_H
#define DEVICE_CUDA_INTERPRETER_LOOPS_H

#include "device/cuda/interpreter/machine.h"

/* Fills in the loops of the function's study, and the `loop_test` of its code. */
ktune_status loops_study(const ptx_function *function);

/* What a frame must keep for them. */
size_t loops_frame_bytes(const ptx_function *function);
/* Before each instruction. `notes` is that part of its frame's, and `steps` counts its warp's instructions.
 * It returns whether it has made a branch leave a loop that would have gone on. */
bool loops_advance(ptx_step *step, void *notes, uint64_t steps);
/* How many runs of the basic block the present one stands for. */
double loops_weight(const ptx_function *function, const void *notes, uint32_t block);
/* Equal for runs of basic blocks, by any warp, with no skipped iterations between them. */
uint32_t loops_window(const ptx_function *function, const void *notes);

#endif
