/* The CUDA compilers. None needs a driver or a GPU, and each is found on first use.
 *
 * Their binary is a `kernel_usage`; then the lowered names of the entry and of each symbol, each ending in a
 * zero byte; then a cubin, or PTX for a GPU that is newer than the compiler. */
#ifndef DEVICE_CUDA_COMPILER_H
#define DEVICE_CUDA_COMPILER_H

#include "device/compiler.h"

extern const kernel_compiler compiler_nvrtc, compiler_nvcc;
/* NVRTC where that compiles the source, since it is quicker, and otherwise nvcc. */
extern const kernel_compiler compiler_cuda_auto;

#endif
