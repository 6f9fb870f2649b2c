/* The CUDA compilers. None needs a driver or a GPU, and each is found on first use. binary.h has the layout
 * of what they make. */
#ifndef DEVICE_CUDA_COMPILER_H
#define DEVICE_CUDA_COMPILER_H

#include "device/compiler.h"

extern const kernel_compiler compiler_nvrtc, compiler_nvcc;
/* NVRTC where that compiles the source, since it is quicker, and otherwise nvcc. */
extern const kernel_compiler compiler_cuda_auto;

#endif
