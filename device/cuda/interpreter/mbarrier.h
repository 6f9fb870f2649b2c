/* Barriers in shared memory, as copies signal them. */
#ifndef DEVICE_CUDA_INTERPRETER_MBARRIER_H
#define DEVICE_CUDA_INTERPRETER_MBARRIER_H

#include "device/cuda/interpreter/machine.h"

/* The one that an operand names. With a `block`, it is the one at the same offset there. */
ktune_status mbarrier_find(ptx_step *step, int operand, uint32_t lane, ptx_block *block,
                           ptx_shared_place *result);
/* After a copy has written that many bytes. */
ktune_status mbarrier_complete(ptx_step *step, uint32_t lane, ptx_shared_place place, uint64_t bytes);

#endif
