/* Finds uses of a `wgmma`'s results before it is waited for. The compiler moves them between registers
 * meanwhile, which is no use. */
#ifndef DEVICE_CUDA_INTERPRETER_ACCUMULATORS_H
#define DEVICE_CUDA_INTERPRETER_ACCUMULATORS_H

#include "device/cuda/interpreter/machine.h"

/* `groups` has a number, at first zero, for each row of the step's frame. Before each instruction. */
void accumulators_check(const ptx_step *step, uint32_t *groups);

#endif
