/* The driver's three ways to launch a kernel, and its tensor maps. All work in the current context. */
#ifndef DEVICE_CUDA_LAUNCH_H
#define DEVICE_CUDA_LAUNCH_H

#include "device/cuda/driver.h"

/* `stack_bytes` is what the kernel needs for each thread. */
ktune_status cuda_launch(CUfunction entry, int64_t stack_bytes, CUstream stream,
                         const launch_description *request);
/* As a backend's `make_tensor_map`. */
ktune_status cuda_make_tensor_map(const ktune_tensor_map *description, uint64_t address, void *map);

#endif
