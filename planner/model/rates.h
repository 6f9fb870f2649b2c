/* How fast a device does each thing that the cost model counts. */
#ifndef PLANNER_MODEL_RATES_H
#define PLANNER_MODEL_RATES_H

#include "db/store/store.h"
#include "device/device.h"

typedef enum rate_kind {
    RATE_GFLOPS,     /* of the whole device, at full vector width */
    RATE_GLOBAL_GBS, /* gigabytes a second from memory */
    RATE_CACHED_GBS, /* from the nearest cache */
    RATE_SHARED_GBS,
    RATE_LAUNCH_US,
    RATE_BLOCK_NS,   /* for a unit to start one block */
    RATE_THREAD_NS,  /* and one thread of it */
    RATE_BARRIER_NS, /* for one thread to pass a barrier */
    RATE_ATOMIC_NS,  /* on one address */
    RATE_COUNT
} rate_kind;

typedef struct rates {
    double of[RATE_COUNT];
    bool calibrated;
} rates;

extern const char *const rate_names[RATE_COUNT];

/* From the device's description alone. */
rates rates_assumed(const device_properties *device);
/* Replaces them by the device's calibration, where `db` is not NULL and has one. */
ktune_status rates_load(store *db, const device_info *device, rates *result);
void rates_print(const rates *speeds, text *out); /* as the store keeps them */

#endif
