/* A cluster's barrier, and the addresses of its blocks. */
#ifndef DEVICE_CUDA_INTERPRETER_CLUSTER_H
#define DEVICE_CUDA_INTERPRETER_CLUSTER_H

#include "device/cuda/interpreter/machine.h"

/* After threads of the step's warp have exited. They are no longer waited for. */
void cluster_note_exit(const ptx_step *step);

#endif
