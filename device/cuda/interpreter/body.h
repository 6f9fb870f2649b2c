/* Reads a function's parameters and statements. */
#ifndef DEVICE_CUDA_INTERPRETER_BODY_H
#define DEVICE_CUDA_INTERPRETER_BODY_H

#include "device/cuda/interpreter/module.h"

/* An instruction that the interpreter does not know is no error here, but only when a thread reaches it. */
ktune_status ptx_read_body(ptx_module *module, ptx_function *function);

#endif
