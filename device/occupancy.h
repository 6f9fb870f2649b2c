/* How many blocks one compute unit holds at a time. It follows NVIDIA's rule and AMD's. */
#ifndef DEVICE_OCCUPANCY_H
#define DEVICE_OCCUPANCY_H

#include "device/properties.h"

typedef struct occupancy {
    int64_t blocks;         /* 0 if a block cannot run at all */
    double fraction;        /* of the unit's warps */
    const char *limited_by; /* "threads", "blocks", "registers", "scalar registers", "shared memory", or on a
                               CPU "cores" */
} occupancy;

/* What only some compilers tell of a kernel. All zeros for one that does not. */
typedef struct warp_usage {
    int64_t size; /* in threads; 0 for the device's own */
    int64_t most; /* that a unit's scalar registers hold; 0 where they set no limit */
} warp_usage;

/* `registers` is per thread, and `shared_bytes` static plus dynamic; either may be 0. */
occupancy occupancy_of(const device_properties *device, int64_t threads, int64_t registers,
                       int64_t shared_bytes);
occupancy occupancy_of_compiled(const device_properties *device, int64_t threads, int64_t registers,
                                int64_t shared_bytes, warp_usage compiled);

#endif
