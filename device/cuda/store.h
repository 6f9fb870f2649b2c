/* Writes host data to the device in a kernel's parameters. Unlike a copy from pageable memory, that never
 * waits for the stream, and a captured graph keeps the data. Both functions need a current context. */
#ifndef DEVICE_CUDA_STORE_H
#define DEVICE_CUDA_STORE_H

#include "device/cuda/driver.h"

enum { CUDA_STORE_BYTES = 4080 }; /* in one launch, whose parameters may take 4096 */

/* All zeros is not loaded. The owner unloads the module. */
typedef struct cuda_store {
    CUmodule module;
    CUfunction entry;
} cuda_store;

ktune_status cuda_store_load(cuda_store *store);
ktune_status cuda_store_enqueue(const cuda_store *store, CUstream stream, CUdeviceptr to, const void *data,
                                size_t bytes);

#endif
