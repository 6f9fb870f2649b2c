/* Watches the warps of a sample, and adds up what they do. */
#ifndef DEVICE_CUDA_INTERPRETER_COUNTER_H
#define DEVICE_CUDA_INTERPRETER_COUNTER_H

#include "device/cuda/interpreter/chain.h"
#include "device/cuda/interpreter/traffic.h"

typedef struct line_counts {
    ptx_place place;
    double of[DEMAND_COUNT];
    double wastes[WASTE_KIND_COUNT], degrees[WASTE_KIND_COUNT], ideal_sectors;
} line_counts;

typedef struct region_counts {
    ptx_region region;
    double read_bytes, written_bytes, atomics;
} region_counts;

enum { RECENT_LOADS = 1024 };

typedef struct warp_counter {
    double weight;      /* how many of its block's warps it stands for */
    double miss_weight; /* likewise, for what it reads before any other warp of the sample */
    uint64_t steps;
    warp_chain chain;
    uint32_t era; /* of `loads`; a store or a branch starts another */
    uint64_t loads[RECENT_LOADS];
} warp_counter;

/* Of one block. It is too large for the stack. */
typedef struct ptx_counter {
    ARRAY(line_counts) lines; /* as the functions' studies number them */
    ARRAY(region_counts) regions;
    double asynchronous[DEMAND_COUNT], reused[REUSE_BINS], l2_requests; /* as in launch_counts */
    bool is_cut_short;
    warp_counter warps[MAX_WARPS];
    sector_memory sectors;
    /* Of the present instruction: */
    double loop_weight;
    load_time loaded;
    bool is_repeated; /* ptxas has kept the value of an earlier load */
} ptx_counter;

/* The machine's context is a ptx_counter. */
extern const ptx_observer ptx_counting;

#endif
