/* What the CUDA compilers make: a `kernel_usage`; the lowered names of the entry and of each symbol, each
 * ending in a zero byte; a cubin, unless the GPU is newer than the compiler; the PTX with a zero byte; and
 * the length of that. */
#ifndef DEVICE_CUDA_BINARY_H
#define DEVICE_CUDA_BINARY_H

#include "device/compiler.h"

/* It points into the binary. */
typedef struct cuda_binary {
    kernel_usage used;
    const char *names;
    const char *image; /* for the driver: the cubin with the PTX behind it, or the PTX alone */
    size_t image_bytes;
    const char *ptx;
} cuda_binary;

/* Completes a binary that has all that comes before the PTX. */
ktune_status cuda_binary_finish(text *binary, const char *ptx);
cuda_binary cuda_binary_read(const text *binary, size_t symbol_count);
/* How many of its first bytes decide what a GPU runs. */
size_t cuda_binary_code_bytes(const text *binary, size_t symbol_count);

#endif
