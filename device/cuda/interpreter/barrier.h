/* A block's barriers. */
#ifndef DEVICE_CUDA_INTERPRETER_BARRIER_H
#define DEVICE_CUDA_INTERPRETER_BARRIER_H

#include "device/cuda/interpreter/machine.h"

/* Lets threads go on from each barrier that is complete. With `is_forced`, every barrier counts as that. */
void barriers_release(ptx_machine *machine, ptx_block *block, bool is_forced);

#endif
