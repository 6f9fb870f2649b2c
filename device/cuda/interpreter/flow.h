/* A function's basic blocks and loops, the order in which its lanes converge, and its registers' rows. */
#ifndef DEVICE_CUDA_INTERPRETER_FLOW_H
#define DEVICE_CUDA_INTERPRETER_FLOW_H

#include "device/cuda/interpreter/module.h"

/* The code must end with an unconditional return. `lasting` is the module's. */
ktune_status ptx_analyse_flow(ptx_function *function, arena *lasting);

#endif
