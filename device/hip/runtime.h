/* The HIP runtime, loaded on first use, and the devices that it reports. */
#ifndef DEVICE_HIP_RUNTIME_H
#define DEVICE_HIP_RUNTIME_H

#include "device/backend.h"
#include "device/hip/declarations.h"

typedef struct hip_api {
    HIP_FUNCTIONS(HIP_MEMBER)
    HIP_NEWER_FUNCTIONS(HIP_MEMBER)
} hip_api;

extern hip_api hip; /* may be used once hip_count has succeeded */

/* Turns a result into a status and a message. */
ktune_status hip_check(hipError_t result, const char *action);

/* All are thread-safe. */
ktune_status hip_count(int *count);
ktune_status hip_require_device(int index);
ktune_status hip_describe(int index, device_properties *device);
void hip_warn_before_tuning(int index, const logger *log);
/* A default stream is on the thread's current device. */
ktune_status hip_device_of_stream(void *stream, int *index);
ktune_status hip_device_of_address(const void *address, void *index);

/* NULL, hipStreamLegacy or hipStreamPerThread. */
bool hip_is_default_stream(const void *stream);
/* Whether the environment makes each launch wait for its kernel. */
bool hip_launches_block(void);
/* While any thread captures a graph, the runtime refuses allocations unless the mode is relaxed. Returns the
 * mode before. */
hipStreamCaptureMode hip_exchange_capture_mode(hipStreamCaptureMode mode);

#endif
