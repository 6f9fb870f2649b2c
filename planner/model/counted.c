#include "planner/model/counted.h"

#include <math.h>

#include "base/array.h"

/* These three are fitted to recorded searches; docs/analysis.md says how. */
static const double UNHIDDEN_FRACTION = 0.15; /* of each resource but the busiest */
static const double SATURATION_EXPONENT = 4;  /* how sharply more resident blocks stop helping */
static const double SPILL_FREQUENCY = 2;      /* of spill code, over that of the mean instruction */

/* In cycles. A block starts with a cold instruction cache, and ends when its stores are done. */
enum { L2_LATENCY = 250, MEMORY_LATENCY = 600, BLOCK_LATENCY = 1000, MIN_L1_BYTES = 16 << 10 };

/* The cycles for which the mean block keeps each resource of its compute unit busy. */
typedef struct block_demand {
    double cycles[RESOURCE_COUNT];
    double miss_latency;
    double spill_share; /* of the traffic to L2 */
} block_demand;

/* The sectors that are read again after so much else that L1 has dropped them. */
static double capacity_misses(const launch_counts *counts, double l1_bytes)
{
    double misses = 0;
    for (int i = 0; i < REUSE_BINS; i++)
        misses += counts->reused[i] * fmin(fmax(0.5 + log2(ldexp(1.5, i) / l1_bytes) / 2, 0), 1);
    return misses;
}

static block_demand demand_of(const device_properties *device, const unit_rates *unit, const rates *speeds,
                              const workload *load, const launch_counts *counts, double resident,
                              double gigahertz)
{
    double l1_bytes = fmax(unit->l1_bytes - resident * (double)(load->shared_bytes + device->shared_reserved),
                           MIN_L1_BYTES) /
                      resident;
    /* Each spilled word is stored, through to L2, and loaded again. */
    double spills = SPILL_FREQUENCY * (double)load->spill_bytes / 4 * counts->of[DEMAND_ISSUE] /
                    fmax(counts->code_instructions, 1);
    double spilled_sectors =
        4 * spills * (1 + fmin((double)(load->spill_bytes * load->threads) / l1_bytes, 1));
    double of[DEMAND_COUNT + 1] = {0};
    for (int i = 0; i < DEMAND_COUNT; i++)
        of[i] = fmax(counts->of[i] - counts->asynchronous[i], 0);
    of[DEMAND_L2] += capacity_misses(counts, l1_bytes) + spilled_sectors;
    of[DEMAND_ISSUE] += 2 * spills;
    /* What threads get from L2, or send there, also passes through L1. */
    of[DEMAND_LOAD_STORE] += 2 * spills + of[DEMAND_L2] / unit->cycles[DEMAND_LOAD_STORE];
    of[DEMAND_L1] += 2 * spills + of[DEMAND_L2];

    double sectors = of[DEMAND_L2] + counts->asynchronous[DEMAND_L2];
    block_demand result = {.spill_share = spilled_sectors / fmax(sectors, 1)};
    for (int i = 0; i < RESOURCE_COUNT; i++) {
        demand own = resources[i].counted;
        if (own != DEMAND_COUNT)
            result.cycles[i] =
                (of[own] * unit->cycles[own] + counts->asynchronous[own] * unit->asynchronous_cycles[own]) /
                load->blocks;
    }
    double units = (double)MAXIMUM(device->compute_units, 1), busy_units = fmin(units, load->blocks);
    double from_memory = counts->footprint_bytes > (double)device->cache_bytes / 2 ? counts->memory_bytes : 0;
    result.cycles[RESOURCE_GLOBAL_MEMORY] =
        from_memory / speeds->of[RESOURCE_GLOBAL_MEMORY][0] * gigahertz * busy_units / load->blocks;
    result.cycles[RESOURCE_ATOMICS] =
        fmax(result.cycles[RESOURCE_ATOMICS], counts->serial_atomics * speeds->of[RESOURCE_ATOMICS][0] *
                                                  gigahertz * busy_units / load->blocks);
    result.cycles[RESOURCE_SCHEDULING] = speeds->of[RESOURCE_SCHEDULING][0] * gigahertz;
    result.miss_latency =
        L2_LATENCY + (MEMORY_LATENCY - L2_LATENCY) * fmin(from_memory / fmax(sectors * SECTOR_BYTES, 1), 1);
    return result;
}

/* Shortens all but the busiest, and returns their sum. Shared memory and L1 are one path. */
static double overlap(double *cycles, resource_id *busiest)
{
    double total = 0, path = cycles[RESOURCE_SHARED_MEMORY] + cycles[RESOURCE_CACHED_LOADS];
    *busiest = RESOURCE_ARITHMETIC;
    for (resource_id i = 0; i < RESOURCE_COUNT; i++)
        *busiest = cycles[i] > cycles[*busiest] ? i : *busiest;
    bool is_path = path >= cycles[*busiest];
    if (is_path)
        *busiest = cycles[RESOURCE_SHARED_MEMORY] > path / 2 ? RESOURCE_SHARED_MEMORY : RESOURCE_CACHED_LOADS;
    for (resource_id i = 0; i < RESOURCE_COUNT; i++) {
        bool is_on_path = i == RESOURCE_SHARED_MEMORY || i == RESOURCE_CACHED_LOADS;
        cycles[i] *= i == *busiest || (is_path && is_on_path) ? 1 : UNHIDDEN_FRACTION;
        total += cycles[i];
    }
    return total;
}

static double smooth_maximum(double left, double right)
{
    return pow(pow(left, SATURATION_EXPONENT) + pow(right, SATURATION_EXPONENT), 1 / SATURATION_EXPONENT);
}

/* For `blocks` that run together, each of which keeps the unit `busy` for a part of the time that it takes
 * `alone`. */
static double wave_cycles(double blocks, double busy, double alone)
{
    double power = SATURATION_EXPONENT;
    return blocks < 1 ? 0 : pow(pow(blocks * busy, power) + pow(alone, power) - pow(busy, power), 1 / power);
}

prediction counted_predict(const device_properties *device, const unit_rates *unit, const rates *speeds,
                           const workload *load, const launch_counts *counts, resource_id *bound)
{
    prediction result = cost_place_blocks(device, load);
    *bound = RESOURCE_LAUNCH;
    if (!result.resident.blocks)
        return result;
    double units = (double)MAXIMUM(device->compute_units, 1), per_unit = ceil(load->blocks / units);
    double resident = fmin((double)result.resident.blocks, per_unit), waves = floor(per_unit / resident);
    /* By way of the arithmetic's rate, so that a calibration corrects the clock. */
    double gigahertz = speeds->of[RESOURCE_ARITHMETIC][0] / (2 * unit->float_lanes * units);

    block_demand block = demand_of(device, unit, speeds, load, counts, resident, gigahertz);
    const dependency_chain *chain = &counts->chain;
    double busy = overlap(block.cycles, bound);
    double alone = smooth_maximum(busy, BLOCK_LATENCY + chain->cycles + chain->issued +
                                            (chain->misses - chain->joint_misses) * block.miss_latency) +
                   chain->joint_misses * block.miss_latency;
    double wave = wave_cycles(resident, busy, alone),
           all = waves * wave + wave_cycles(per_unit - waves * resident, busy, alone);
    /* Over several waves the units drift apart, and end half of the slowest block's time from one another. */
    double tail = per_unit > resident ? wave * counts->slowest_block / 2 : 0, to_ms = 1e-6 / gigahertz;

    for (int i = 0; i < RESOURCE_COUNT; i++)
        result.parts[i] = per_unit * block.cycles[i] * to_ms;
    result.parts[RESOURCE_SPILLS] = result.parts[RESOURCE_L2_CACHE] * block.spill_share;
    result.parts[RESOURCE_L2_CACHE] -= result.parts[RESOURCE_SPILLS];
    result.parts[RESOURCE_LATENCY] = fmax(all - per_unit * busy, 0) * to_ms;
    result.parts[RESOURCE_SCHEDULING] += tail * to_ms;
    result.parts[RESOURCE_LAUNCH] = load->terms[RESOURCE_LAUNCH] * speeds->of[RESOURCE_LAUNCH][0] / 1000;
    result.time_ms = 0;
    for (resource_id i = 0; i < RESOURCE_COUNT; i++) {
        result.time_ms += result.parts[i];
        *bound = result.parts[i] > result.parts[*bound] && resources[i].counted == DEMAND_COUNT ? i : *bound;
    }
    return result;
}
