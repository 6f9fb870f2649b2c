/* Writes host data to the device in a kernel's parameters. A copy from pageable memory may wait for the
 * stream, and a captured graph would not keep its data. Both functions need the device to be current. */
#ifndef DEVICE_HIP_STORE_H
#define DEVICE_HIP_STORE_H

#include "device/hip/module.h"

enum { HIP_STORE_BYTES = 2048 }; /* in one launch */

/* Does nothing if it is loaded. The owner unloads it. */
ktune_status hip_store_load(int index, hip_module_kernel *store);
ktune_status hip_store_enqueue(const hip_module_kernel *store, hipStream_t stream, device_buffer to,
                               const void *data, size_t bytes);

#endif
