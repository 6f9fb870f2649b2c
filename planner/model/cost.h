/* The cost model: the time of one launch, from what it does and how it fills the device. A pure function. */
#ifndef PLANNER_MODEL_COST_H
#define PLANNER_MODEL_COST_H

#include "device/occupancy.h"
#include "kernels/template/resources.h"
#include "planner/model/rates.h"

typedef struct workload {
    double blocks;
    int64_t threads, registers, shared_bytes;
    warp_usage warps;
    int64_t spill_bytes;           /* per thread */
    double terms[COST_TERM_COUNT]; /* see resources.h */
} workload;

typedef struct prediction {
    double time_ms;               /* INFINITY if a block cannot run */
    double parts[RESOURCE_COUNT]; /* in milliseconds, by resource; they add up to `time_ms` */
    occupancy resident;
    double waves;
    double balance; /* the mean utilisation of the compute units, given the last partial wave */
} prediction;

prediction cost_predict(const device_properties *device, const rates *speeds, const workload *load);

/* Only the occupancy, waves and balance; the time is infinite. */
prediction cost_place_blocks(const device_properties *device, const workload *load);

#endif
