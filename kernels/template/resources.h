/* What a launch spends its time on, as one table. A row ties together a term of a stage's "cost", the device
 * rates that turn the term into time, and the part of the predicted time that results. */
#ifndef KERNELS_TEMPLATE_RESOURCES_H
#define KERNELS_TEMPLATE_RESOURCES_H

#include <stddef.h>

#include "device/counts.h"

/* The rows, in the order in which a prediction lists its parts. */
typedef enum resource_id {
    RESOURCE_ARITHMETIC,
    RESOURCE_GLOBAL_MEMORY,
    RESOURCE_CACHED_LOADS,
    RESOURCE_SHARED_MEMORY,
    RESOURCE_BARRIERS,
    RESOURCE_ATOMICS,
    RESOURCE_SPILLS,
    RESOURCE_SCHEDULING,
    RESOURCE_LAUNCH,
    /* Only an analysis of the compiled code fills these. */
    RESOURCE_ISSUE,
    RESOURCE_INTEGERS,
    RESOURCE_DOUBLES,
    RESOURCE_FUNCTIONS,
    RESOURCE_TENSOR_CORES, /* but for this one, which has a term too */
    RESOURCE_LOAD_STORE,
    RESOURCE_CONSTANT_CACHE,
    RESOURCE_L2_CACHE,
    RESOURCE_LATENCY,
    RESOURCE_COUNT
} resource_id;

/* Which formula of the cost model gives a resource's time. */
typedef enum resource_timing {
    /* Throughputs: the term is divided by the rate. */
    TIMING_ARITHMETIC,
    TIMING_TENSOR_CORES,  /* at the device's own peak, which calibration does not measure */
    TIMING_DEVICE_MEMORY, /* shared by all compute units; enough bytes must be in flight to hide its latency
                           */
    TIMING_UNIT_MEMORY,   /* private to each compute unit */
    /* Overheads: the rates are durations. */
    TIMING_LAUNCH,     /* microseconds for each of the term */
    TIMING_SCHEDULING, /* nanoseconds to start a block; a second rate, to start each of its threads */
    TIMING_BARRIER,    /* nanoseconds for each thread; the term is per block */
    TIMING_SERIAL,     /* nanoseconds for each of the term, with no parallelism */
    TIMING_SPILLS,     /* no rate: a multiple of the longest overlapped resource */
    TIMING_COUNTED,    /* no term and no rate of its own: see `counted` */
    TIMING_COUNT
} resource_timing;

/* Resources in one group are used concurrently, so the longest mostly hides the others. */
typedef enum overlap_group { OVERLAP_NONE, OVERLAP_PIPELINES, OVERLAP_GROUP_COUNT } overlap_group;

/* What an estimated rate is proportional to. */
typedef enum rate_basis {
    RATE_FIXED,
    RATE_PER_UNIT,       /* compute units */
    RATE_PER_SQRT_UNITS, /* their square root */
    RATE_PER_UNIT_CYCLE, /* compute units x GHz */
    RATE_PER_LANE_CYCLE  /* compute units x GHz x vector width */
} rate_basis;

typedef struct rate_estimate {
    double factor;
    rate_basis basis;
} rate_estimate;

typedef struct resource_rate {
    /* As it is stored, and also the PROBE of calibration.template that measures it. NULL: no such rate. */
    const char *name;
    rate_estimate cpu, gpu; /* for a device that is not calibrated */
    /* Where the device reports a peak, this fraction of it replaces the estimate. 0: no device does. */
    double peak_fraction;
    size_t peak_offset; /* of an int64_t in device_properties */
} resource_rate;

enum { RESOURCE_MAX_RATES = 2 };

typedef struct resource {
    const char *name; /* of its part of a prediction */
    const char *term; /* its key in "cost"; NULL if the launch shape alone decides the time */
    resource_timing timing;
    overlap_group overlap;
    resource_rate rates[RESOURCE_MAX_RATES];
    double gpu_latency_ns; /* for TIMING_DEVICE_MEMORY */
    demand counted;    /* what an analysis counts for it; DEMAND_COUNT if it derives the time from others */
    const char *words; /* for it, where it bounds a kernel */
} resource;

extern const resource resources[RESOURCE_COUNT];

/* A stage's cost terms are indexed by resource_id, followed by these two, which affect efficiency. */
enum {
    COST_LANES = RESOURCE_COUNT, /* elements per arithmetic instruction or load */
    COST_CHAINS,                 /* independent accumulators per thread */
    COST_TERM_COUNT
};

const char *cost_term_name(int index); /* NULL for a resource that has no term */
/* Every key that "cost" may have, followed by NULL. */
void cost_term_keys(const char *keys[COST_TERM_COUNT + 1]);

#endif
