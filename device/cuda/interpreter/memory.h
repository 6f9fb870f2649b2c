/* What other instructions share with the atomics and with `cp.async`. */
#ifndef DEVICE_CUDA_INTERPRETER_MEMORY_H
#define DEVICE_CUDA_INTERPRETER_MEMORY_H

#include "device/cuda/interpreter/machine.h"

/* Updates each number at `to` with the one at `from`, by the form's operation. */
void memory_reduce(const ptx_form *form, const ptx_type *type, char *to, const char *from, size_t bytes);
/* Ends the copies of the step's lanes, but for each lane's latest `pending_groups`. NULL ends them all. */
ktune_status memory_land_copies(ptx_step *step, const uint64_t *pending_groups);

#endif
