#include "kernels/template/resources.h"

#include "device/properties.h"

#define PEAK(fraction, property)                                                                             \
    .peak_fraction = (fraction), .peak_offset = offsetof(device_properties, property)

#define COUNTED(name, demand, phrase)                                                                        \
    {                                                                                                        \
        name, NULL, TIMING_COUNTED, .counted = (demand), .words = (phrase)                                   \
    }

/* The estimates take a CPU core to have two FMA pipes and two load ports, and a GPU's compute unit to have 64
 * FMA lanes and to move 128 bytes per cycle through its L1. */
/* clang-format off */
const resource resources[RESOURCE_COUNT] = {
    [RESOURCE_ARITHMETIC] = {"arithmetic", "flops", TIMING_ARITHMETIC, OVERLAP_PIPELINES,
        .rates = {{"gflops", .cpu = {4, RATE_PER_LANE_CYCLE}, .gpu = {128, RATE_PER_UNIT_CYCLE},
                   PEAK(1, peak_gflops)}},
        .counted = DEMAND_FLOAT, .words = "float arithmetic"},
    [RESOURCE_GLOBAL_MEMORY] = {"global_memory", "global_bytes", TIMING_DEVICE_MEMORY, OVERLAP_PIPELINES,
        .rates = {{"global_gbs", .cpu = {12, RATE_PER_SQRT_UNITS}, .gpu = {12, RATE_PER_UNIT},
                   PEAK(0.9, peak_gigabytes_per_second)}},
        .gpu_latency_ns = 500,
        .counted = DEMAND_COUNT, .words = "memory bandwidth"},
    [RESOURCE_CACHED_LOADS] = {"cached_loads", "cached_bytes", TIMING_UNIT_MEMORY, OVERLAP_PIPELINES,
        .rates = {{"cached_gbs", .cpu = {8, RATE_PER_LANE_CYCLE}, .gpu = {64, RATE_PER_UNIT_CYCLE}}},
        .counted = DEMAND_L1, .words = "L1 bandwidth"},
    [RESOURCE_SHARED_MEMORY] = {"shared_memory", "shared_bytes", TIMING_UNIT_MEMORY, OVERLAP_PIPELINES,
        .rates = {{"shared_gbs", .cpu = {8, RATE_PER_LANE_CYCLE}, .gpu = {128, RATE_PER_UNIT_CYCLE}}},
        .counted = DEMAND_SHARED, .words = "shared memory bandwidth"},
    [RESOURCE_BARRIERS] = {"barriers", "barriers", TIMING_BARRIER, OVERLAP_NONE,
        .rates = {{"barrier_ns", .cpu = {1, RATE_FIXED}, .gpu = {0.1, RATE_FIXED}}},
        .counted = DEMAND_BARRIER, .words = "barriers"},
    [RESOURCE_ATOMICS] = {"atomics", "atomics", TIMING_SERIAL, OVERLAP_NONE,
        .rates = {{"atomic_ns", .cpu = {20, RATE_FIXED}, .gpu = {1.5, RATE_FIXED}}},
        .counted = DEMAND_ATOMIC, .words = "atomics"},
    [RESOURCE_SPILLS] = {"spills", NULL, TIMING_SPILLS, .overlap = OVERLAP_NONE,
        .counted = DEMAND_COUNT, .words = "register spills"},
    [RESOURCE_SCHEDULING] = {"scheduling", NULL, TIMING_SCHEDULING, OVERLAP_NONE,
        .rates = {{"block_ns", .cpu = {40, RATE_FIXED}, .gpu = {40, RATE_FIXED}},
                  {"thread_ns", .cpu = {1, RATE_FIXED}, .gpu = {0.03, RATE_FIXED}}},
        .counted = DEMAND_COUNT, .words = "starting and finishing blocks"},
    [RESOURCE_LAUNCH] = {"launch", "launches", TIMING_LAUNCH, OVERLAP_NONE,
        .rates = {{"launch_us", .cpu = {10, RATE_FIXED}, .gpu = {3, RATE_FIXED}}},
        .counted = DEMAND_COUNT, .words = "launch overhead"},
    [RESOURCE_ISSUE] = COUNTED("instruction_issue", DEMAND_ISSUE, "instruction issue"),
    [RESOURCE_INTEGERS] = COUNTED("integer_arithmetic", DEMAND_INTEGER, "integer and logic instructions"),
    [RESOURCE_DOUBLES] = COUNTED("double_precision", DEMAND_DOUBLE, "double-precision arithmetic"),
    [RESOURCE_FUNCTIONS] = COUNTED("special_functions", DEMAND_SPECIAL, "special functions and conversions"),
    [RESOURCE_TENSOR_CORES] = {"tensor_cores", "tensor_flops", TIMING_TENSOR_CORES, OVERLAP_PIPELINES,
        .counted = DEMAND_TENSOR, .words = "the tensor cores"},
    [RESOURCE_LOAD_STORE] = COUNTED("load_store", DEMAND_LOAD_STORE, "load and store instructions"),
    [RESOURCE_CONSTANT_CACHE] = COUNTED("constant_cache", DEMAND_CONSTANT, "indexed reads of constant memory"),
    [RESOURCE_L2_CACHE] = COUNTED("l2_cache", DEMAND_L2, "L2 bandwidth"),
    [RESOURCE_LATENCY] = COUNTED("latency", DEMAND_COUNT, "latency"),
};
/* clang-format on */

const char *cost_term_name(int index)
{
    if (index < RESOURCE_COUNT)
        return resources[index].term;
    return index == COST_LANES ? "lanes" : "chains";
}

void cost_term_keys(const char *keys[COST_TERM_COUNT + 1])
{
    size_t count = 0;
    for (int i = 0; i < COST_TERM_COUNT; i++)
        if (cost_term_name(i))
            keys[count++] = cost_term_name(i);
    keys[count] = NULL;
}
