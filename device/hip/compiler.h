/* hipRTC, a library that compiles for AMD's GPUs. It needs no driver or GPU, and is found on first use.
 * binary.h has the layout of what it makes. */
#ifndef DEVICE_HIP_COMPILER_H
#define DEVICE_HIP_COMPILER_H

#include "device/compiler.h"

extern const kernel_compiler compiler_hiprtc;

#endif
