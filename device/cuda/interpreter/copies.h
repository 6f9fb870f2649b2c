/* A warp's asynchronous copies. Each arrives as late as it may, when its thread waits for it. */
#ifndef DEVICE_CUDA_INTERPRETER_COPIES_H
#define DEVICE_CUDA_INTERPRETER_COPIES_H

#include "device/cuda/interpreter/module.h"

typedef struct ptx_copy {
    const ptx_instruction *instruction;
    uint32_t lanes, bytes;
    uint32_t groups[WARP_SIZE]; /* how many its thread had committed before */
    uint32_t addresses[WARP_SIZE];
    char data[WARP_SIZE][16];
} ptx_copy;

typedef struct ptx_copies {
    size_t count, capacity;
    uint32_t committed[WARP_SIZE];
    ptx_copy items[];
} ptx_copies;

static inline size_t ptx_copies_bytes(size_t capacity)
{
    return sizeof(ptx_copies) + capacity * sizeof(ptx_copy);
}

#endif
