#include "planner/model/cost.h"

#include <math.h>

static const double CPU_PIPELINE = 8;        /* vector operations in flight that keep a core busy */
static const double GPU_PIPELINE = 16;       /* warp instructions in flight that keep a compute unit busy */
static const double GPU_SCHEDULERS = 4;      /* each needs a warp of its own */
static const double UNHIDDEN_FRACTION = 0.3; /* of a resource that overlaps with a longer one */

/* The fraction of a peak that is reached with `supply` of something, where `demand` would just fill it. */
static double saturation(double supply, double needed)
{
    double ratio = supply / needed;
    return ratio / sqrt(1 + ratio * ratio);
}

/* How well a launch uses the device. */
typedef struct utilisation {
    bool is_cpu;
    double blocks_per_unit, resident_blocks; /* on the busiest compute unit */
    double balance;
    double arithmetic, unit_memory; /* the fractions of their peaks that they reach */
    double tensor_gflops;           /* that they reach */
    double cpu_memory;              /* likewise, for device memory on a CPU */
    double gpu_bytes_in_flight;
} utilisation;

static void utilise_cpu(const device_properties *device, const workload *load, utilisation *use)
{
    double width = (double)device->vector_width, lanes = fmax(load->terms[COST_LANES], 1);
    double filled = fmin(lanes / width, 1),
           in_flight = fmax(load->terms[COST_CHAINS], 1) * fmax(lanes / width, 1);
    use->arithmetic = filled * fmin(in_flight / CPU_PIPELINE, 1);
    use->unit_memory = filled;
    use->cpu_memory = saturation(filled * in_flight, 0.5);
}

static void utilise_gpu(const device_properties *device, const workload *load, double units, utilisation *use)
{
    double mean_resident = use->blocks_per_unit / ceil(use->blocks_per_unit / use->resident_blocks);
    double warp = (double)MAXIMUM(device->warp_size, 1), warps = ceil((double)load->threads / warp);
    double filled = (double)load->threads / (warps * warp), active = warps * mean_resident;
    double lanes = fmax(load->terms[COST_LANES], 1), chains = fmax(load->terms[COST_CHAINS], 1);
    use->arithmetic =
        filled * saturation(active, GPU_SCHEDULERS) * saturation(active * chains * lanes, GPU_PIPELINE);
    use->unit_memory = use->arithmetic * saturation(fmin(lanes, 4), 1);
    use->tensor_gflops = (double)device->peak_tensor_gflops * saturation(active, GPU_SCHEDULERS);
    use->gpu_bytes_in_flight =
        units * use->balance * mean_resident * (double)load->threads * 4 * fmin(lanes, 4) * fmin(chains, 8);
}

static double device_memory_bandwidth(const resource *row, double peak, const utilisation *use)
{
    if (use->is_cpu)
        return peak * use->cpu_memory * use->balance;
    /* Little's law: bandwidth times latency must be in flight. */
    return peak * saturation(use->gpu_bytes_in_flight, peak * row->gpu_latency_ns);
}

/* The time of one resource by itself, in nanoseconds. Spills depend on the others, and are added later. */
static double resource_time(int id, const rates *speeds, const workload *load, const utilisation *use)
{
    const double *rate = speeds->of[id];
    double amount = load->terms[id], threads = (double)load->threads;
    switch (resources[id].timing) {
    case TIMING_ARITHMETIC:
        return amount / (rate[0] * use->arithmetic * use->balance);
    case TIMING_TENSOR_CORES:
        return amount / ((use->tensor_gflops > 0 ? use->tensor_gflops
                                                 : speeds->of[RESOURCE_ARITHMETIC][0] * use->arithmetic) *
                         use->balance);
    case TIMING_DEVICE_MEMORY:
        return amount / device_memory_bandwidth(&resources[id], rate[0], use);
    case TIMING_UNIT_MEMORY:
        return amount / (rate[0] * use->unit_memory * use->balance);
    case TIMING_LAUNCH:
        return amount * rate[0] * 1000;
    case TIMING_SCHEDULING:
        return use->blocks_per_unit * (rate[0] + threads * rate[1]) / sqrt(use->resident_blocks);
    case TIMING_BARRIER: /* while one resident block waits at a barrier, the others run */
        return amount * use->blocks_per_unit * threads * rate[0] / use->resident_blocks;
    case TIMING_SERIAL:
        return amount * rate[0];
    default:
        return 0;
    }
}

/* Shortens all but the longest part of the group, and returns the longest. */
static double overlap_parts(overlap_group group, double *parts)
{
    int longest = -1;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (resources[i].overlap == group && (longest < 0 || parts[i] > parts[longest]))
            longest = i;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (resources[i].overlap == group && i != longest)
            parts[i] *= UNHIDDEN_FRACTION;
    return longest < 0 ? 0 : parts[longest];
}

/* How often a spilled word is accessed is unknown. Assume that it costs twice as much as a register. */
static double spill_time(const workload *load, double longest_part)
{
    return longest_part * 2 * (double)load->spill_bytes / (4 * (double)MAXIMUM(load->registers, 16));
}

prediction cost_place_blocks(const device_properties *device, const workload *load)
{
    prediction result = {.time_ms = INFINITY,
                         .resident = occupancy_of_compiled(device, load->threads, load->registers,
                                                           load->shared_bytes, load->warps)};
    if (!result.resident.blocks)
        return result;
    double units = (double)MAXIMUM(device->compute_units, 1), per_unit = ceil(load->blocks / units);
    result.waves = load->blocks / (units * (double)result.resident.blocks);
    result.balance = load->blocks / (per_unit * units);
    return result;
}

prediction cost_predict(const device_properties *device, const rates *speeds, const workload *load)
{
    prediction result = cost_place_blocks(device, load);
    if (!result.resident.blocks)
        return result;
    double units = (double)MAXIMUM(device->compute_units, 1), per_unit = ceil(load->blocks / units);
    utilisation use = {.is_cpu = device->is_cpu,
                       .blocks_per_unit = per_unit,
                       .resident_blocks = fmin((double)result.resident.blocks, per_unit),
                       .balance = result.balance};
    if (use.is_cpu)
        utilise_cpu(device, load, &use);
    else
        utilise_gpu(device, load, units, &use);

    double nanoseconds[RESOURCE_COUNT], longest = 0;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        nanoseconds[i] = resource_time(i, speeds, load, &use);
    for (overlap_group group = OVERLAP_NONE + 1; group < OVERLAP_GROUP_COUNT; group++)
        longest = fmax(longest, overlap_parts(group, nanoseconds));
    nanoseconds[RESOURCE_SPILLS] = spill_time(load, longest);
    result.time_ms = 0;
    for (int i = 0; i < RESOURCE_COUNT; i++) {
        result.parts[i] = nanoseconds[i] * 1e-6;
        result.time_ms += result.parts[i];
    }
    return result;
}
