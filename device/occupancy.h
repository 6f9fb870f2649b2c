/* How many blocks one compute unit holds at a time. Exact for NVIDIA. */
#ifndef DEVICE_OCCUPANCY_H
#define DEVICE_OCCUPANCY_H

#include "device/properties.h"

typedef struct occupancy {
    int64_t blocks;         /* 0 if a block cannot run at all */
    double fraction;        /* of the unit's warps */
    const char *limited_by; /* "threads", "blocks", "registers", "shared memory", or on a CPU "cores" */
} occupancy;

/* `registers` is per thread, and `shared_bytes` static plus dynamic; either may be 0. */
occupancy occupancy_of(const device_properties *device, int64_t threads, int64_t registers,
                       int64_t shared_bytes);

#endif
