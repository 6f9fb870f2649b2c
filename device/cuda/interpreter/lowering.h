/* Imitates ptxas: which machine instructions each of a function's becomes. */
#ifndef DEVICE_CUDA_INTERPRETER_LOWERING_H
#define DEVICE_CUDA_INTERPRETER_LOWERING_H

#include "device/cuda/interpreter/study.h"

/* Fills in the code of the function's study, but for `line` and `loop_test`. */
void lower_function(const ptx_module *module, const ptx_function *function);

#endif
