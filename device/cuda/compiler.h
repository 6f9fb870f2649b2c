/* NVRTC, loaded on first use. It needs neither a driver nor a GPU. */
#ifndef DEVICE_CUDA_COMPILER_H
#define DEVICE_CUDA_COMPILER_H

#include "device/compiler.h"

/* Its binary is a `kernel_usage`; then the lowered names of the entry and of each symbol, each ending in a
 * zero byte; then a cubin, or PTX for a GPU that is newer than NVRTC. */
extern const kernel_compiler compiler_nvrtc;

/* Reads one kernel's resource use from the report of `ptxas -v`. */
void ptxas_read_report(const char *log, const char *lowered_name, kernel_usage *used);

#endif
