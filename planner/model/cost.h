/* The cost model: the time of one launch, from what it does and how it fills the device. A pure function. */
#ifndef PLANNER_MODEL_COST_H
#define PLANNER_MODEL_COST_H

#include "device/occupancy.h"
#include "kernels/template/resources.h"
#include "planner/model/rates.h"

typedef struct workload {
    double blocks;
    int64_t threads, registers, shared_bytes;
    int64_t spill_bytes; /* per thread */
    double terms[COST_TERM_COUNT];
} workload;

typedef enum time_part {
    /* These overlap: the longest counts in full. */
    PART_ARITHMETIC,
    PART_GLOBAL,
    PART_CACHED,
    PART_SHARED,
    /* These add. */
    PART_BARRIERS,
    PART_ATOMICS,
    PART_SPILLS,
    PART_SCHEDULING,
    PART_LAUNCH,
    PART_COUNT
} time_part;

extern const char *const time_part_names[PART_COUNT];

typedef struct prediction {
    double time_ms;           /* INFINITY if a block cannot run */
    double parts[PART_COUNT]; /* their shares of it, which add up to it */
    occupancy resident;
    double waves;
    double balance; /* how busy the units are on average, given the last partial wave */
} prediction;

prediction cost_predict(const device_properties *device, const rates *speeds, const workload *load);

#endif
