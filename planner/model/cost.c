#include "planner/model/cost.h"

#include <math.h>

const char *const time_part_names[PART_COUNT] = {"arithmetic",    "global_memory", "cached_loads",
                                                 "shared_memory", "barriers",      "atomics",
                                                 "spills",        "scheduling",    "launch"};

static const double CPU_PIPELINE = 8;        /* vector operations in flight that keep a core busy */
static const double GPU_PIPELINE = 16;       /* warp instructions in flight that keep a unit busy */
static const double GPU_SCHEDULERS = 4;      /* each needs a warp of its own */
static const double MEMORY_LATENCY_NS = 500; /* of a GPU */
static const double OVERLAP_LEAK = 0.3;      /* of the shorter activities, which the longest does not hide */

/* The share of a peak that is reached with `supply` of something where `demand` would just fill it. */
static double saturation(double supply, double demand)
{
    double ratio = supply / demand;
    return ratio / sqrt(1 + ratio * ratio);
}

/* The shares of their peaks that arithmetic, memory, and loads from nearby reach. */
typedef struct efficiency {
    double arithmetic, memory, nearby;
} efficiency;

static efficiency on_cpu(const device_properties *device, const workload *load)
{
    double width = (double)device->vector_width, lanes = fmax(load->terms[COST_LANES], 1);
    double filled = fmin(lanes / width, 1),
           in_flight = fmax(load->terms[COST_CHAINS], 1) * fmax(lanes / width, 1);
    return (efficiency){filled * fmin(in_flight / CPU_PIPELINE, 1), saturation(filled * in_flight, 0.5),
                        filled};
}

static efficiency on_gpu(const device_properties *device, const rates *speeds, const workload *load,
                         double resident_blocks, double busy_units)
{
    double warp = (double)MAXIMUM(device->warp_size, 1), warps = ceil((double)load->threads / warp);
    double filled = (double)load->threads / (warps * warp), active = warps * resident_blocks;
    double lanes = fmax(load->terms[COST_LANES], 1), chains = fmax(load->terms[COST_CHAINS], 1);
    double issue =
        filled * saturation(active, GPU_SCHEDULERS) * saturation(active * chains * lanes, GPU_PIPELINE);
    /* Little's law: bandwidth times latency must be in flight. */
    double bytes_in_flight =
        busy_units * resident_blocks * (double)load->threads * 4 * fmin(lanes, 4) * fmin(chains, 8);
    return (efficiency){issue, saturation(bytes_in_flight, speeds->of[RATE_GLOBAL_GBS] * MEMORY_LATENCY_NS),
                        issue * saturation(fmin(lanes, 4), 1)};
}

prediction cost_predict(const device_properties *device, const rates *speeds, const workload *load)
{
    prediction result = {.time_ms = INFINITY,
                         .resident =
                             occupancy_of(device, load->threads, load->registers, load->shared_bytes)};
    if (!result.resident.blocks)
        return result;
    const double *terms = load->terms, *rate = speeds->of;
    double units = (double)MAXIMUM(device->compute_units, 1), threads = (double)load->threads;
    double per_unit = ceil(load->blocks / units), resident = fmin((double)result.resident.blocks, per_unit);
    result.waves = load->blocks / (units * (double)result.resident.blocks);
    result.balance = load->blocks / (per_unit * units);
    efficiency reach = device->is_cpu ? on_cpu(device, load)
                                      : on_gpu(device, speeds, load, per_unit / ceil(per_unit / resident),
                                               units * result.balance);

    double *part = result.parts; /* in nanoseconds until the end */
    part[PART_ARITHMETIC] = terms[COST_FLOPS] / (rate[RATE_GFLOPS] * reach.arithmetic * result.balance);
    part[PART_GLOBAL] = terms[COST_GLOBAL_BYTES] /
                        (rate[RATE_GLOBAL_GBS] * reach.memory * (device->is_cpu ? result.balance : 1));
    part[PART_CACHED] = terms[COST_CACHED_BYTES] / (rate[RATE_CACHED_GBS] * reach.nearby * result.balance);
    part[PART_SHARED] = terms[COST_SHARED_BYTES] / (rate[RATE_SHARED_GBS] * reach.nearby * result.balance);
    int longest = PART_ARITHMETIC;
    for (int i = PART_GLOBAL; i <= PART_SHARED; i++)
        longest = part[i] > part[longest] ? i : longest;
    for (int i = PART_ARITHMETIC; i <= PART_SHARED; i++)
        part[i] *= i == longest ? 1 : OVERLAP_LEAK;

    /* While one resident block waits at a barrier, the others run. */
    part[PART_BARRIERS] = terms[COST_BARRIERS] * per_unit * threads * rate[RATE_BARRIER_NS] / resident;
    part[PART_ATOMICS] = terms[COST_ATOMICS] * rate[RATE_ATOMIC_NS];
    /* How often a spilled word is touched is unknown; take it that it costs its share of the live ones twice.
     */
    part[PART_SPILLS] =
        part[longest] * 2 * (double)load->spill_bytes / (4 * (double)MAXIMUM(load->registers, 16));
    part[PART_SCHEDULING] =
        per_unit * (rate[RATE_BLOCK_NS] + threads * rate[RATE_THREAD_NS]) / sqrt(resident);
    part[PART_LAUNCH] = terms[COST_LAUNCHES] * rate[RATE_LAUNCH_US] * 1000;
    result.time_ms = 0;
    for (int i = 0; i < PART_COUNT; i++)
        result.time_ms += part[i] *= 1e-6;
    return result;
}
