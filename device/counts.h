/* What a launch does, as an interpreter counts it on a sample of its warps and extrapolates it to all. */
#ifndef DEVICE_COUNTS_H
#define DEVICE_COUNTS_H

#include <stdbool.h>

#include "device/source_place.h"

/* What keeps one part of a compute unit busy. Each counts whole warps, however few of their lanes are active.
 */
typedef enum demand {
    DEMAND_ISSUE, /* machine instructions of any kind */
    DEMAND_FLOAT, /* those on the pipe for floats, which also multiplies integers */
    DEMAND_INTEGER,
    DEMAND_DOUBLE,
    DEMAND_SPECIAL,    /* functions such as rsqrt, and conversions */
    DEMAND_TENSOR,     /* multiply-adds, as of halves, in units of 32 */
    DEMAND_LOAD_STORE, /* instructions that access memory, and shuffles */
    DEMAND_CONSTANT,   /* addresses that are read from constant memory through a register */
    DEMAND_SHARED,     /* passes over the banks */
    DEMAND_L1,         /* likewise, for global and local memory */
    DEMAND_L2,         /* sectors of 32 bytes that cannot come from L1, whatever its size */
    DEMAND_BARRIER,
    DEMAND_ATOMIC, /* updates of one sector in L2 */
    DEMAND_COUNT
} demand;

enum { SECTOR_BYTES = 32, REUSE_BINS = 32 };

typedef enum waste_kind {
    WASTE_BANK_CONFLICT, /* `degree` is the number of ways */
    WASTE_UNCOALESCED,   /* `degree` is the sectors of one request, and `ideal` what would hold its bytes */
    WASTE_LOCAL_MEMORY,
    WASTE_DIVERGENCE, /* `degree` is the mean number of active lanes */
    WASTE_WAITING,    /* for loads; the amount is in cycles */
    WASTE_KIND_COUNT
} waste_kind;

/* The source line with the most of something, and how much it has. */
typedef struct hot_spot {
    source_place place;
    double amount, degree, ideal;
} hot_spot;

/* The longest chain of dependent instructions in a block. */
typedef struct dependency_chain {
    double cycles;       /* without its misses */
    double misses;       /* loads on it that go beyond L1 */
    double joint_misses; /* of those, the ones before a barrier, for which the whole block waits */
    double issued;       /* instructions of the warp that has it */
} dependency_chain;

typedef struct launch_counts {
    double of[DEMAND_COUNT];
    double
        asynchronous[DEMAND_COUNT]; /* of those, what `wgmma` and the copy engine do, at rates of their own */
    /* Sectors that a block reads again, by the logarithm of the bytes that it has read since. */
    double reused[REUSE_BINS];
    double l2_requests;  /* each for up to four sectors of one line */
    double memory_bytes; /* that are read or written at all; a byte that is both counts twice */
    double footprint_bytes;
    double serial_atomics;  /* that go to one sector */
    dependency_chain chain; /* the mean over the blocks */
    double slowest_block;   /* its instructions over the mean block's */
    double code_instructions;
    bool is_cut_short; /* a loop whose end could not be foreseen was left early */
    hot_spot busiest[DEMAND_COUNT], wastes[WASTE_KIND_COUNT];
} launch_counts;

/* What one compute unit of a device can do. */
typedef struct unit_rates {
    double cycles[DEMAND_COUNT];              /* that each of a demand keeps its part busy */
    double asynchronous_cycles[DEMAND_COUNT]; /* as in launch_counts */
    double float_lanes;
    double l1_bytes; /* with the shared memory */
} unit_rates;

#endif
