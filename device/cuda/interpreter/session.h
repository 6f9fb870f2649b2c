/* The PTX interpreter as a backend. */
#ifndef DEVICE_CUDA_INTERPRETER_SESSION_H
#define DEVICE_CUDA_INTERPRETER_SESSION_H

#include "device/interpreter.h"

extern const interpreter ptx_interpreter;

#endif
