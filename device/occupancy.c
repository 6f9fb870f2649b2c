#include "device/occupancy.h"

#include "base/array.h"

enum { USUAL_THREADS_PER_UNIT = 2048 }; /* where the driver does not say */

static int64_t round_up(int64_t number, int64_t unit)
{
    return unit > 1 ? (number + unit - 1) / unit * unit : number;
}

static void tighten(occupancy *result, int64_t blocks, const char *cause)
{
    if (blocks < result->blocks) {
        result->blocks = blocks;
        result->limited_by = cause;
    }
}

occupancy occupancy_of(const device_properties *device, int64_t threads, int64_t registers,
                       int64_t shared_bytes)
{
    return occupancy_of_compiled(device, threads, registers, shared_bytes, (warp_usage){0});
}

occupancy occupancy_of_compiled(const device_properties *device, int64_t threads, int64_t registers,
                                int64_t shared_bytes, warp_usage compiled)
{
    int64_t usual = MAXIMUM(device->warp_size, 1), warp = compiled.size ? compiled.size : usual;
    int64_t warps = MAXIMUM(round_up(threads, warp) / warp, 1);
    /* A slot holds one warp of any size. */
    int64_t warp_slots = (device->threads_per_unit ? device->threads_per_unit
                                                   : MAXIMUM(USUAL_THREADS_PER_UNIT, device->max_threads)) /
                         usual;
    occupancy result =
        device->is_cpu ? (occupancy){1, 1, "cores"} : (occupancy){warp_slots / warps, 0, "threads"};
    if (device->max_threads && threads > device->max_threads)
        tighten(&result, 0, "threads");
    if (device->shared_bytes && shared_bytes > device->shared_bytes)
        tighten(&result, 0, "shared memory");
    if (device->is_cpu)
        return result;

    if (device->blocks_per_unit)
        tighten(&result, device->blocks_per_unit, "blocks");
    if (registers && device->registers_per_unit) {
        int64_t partitions = MAXIMUM(device->register_partitions, 1),
                per_warp = round_up(registers * warp, device->register_granularity);
        bool too_many = device->max_registers && registers > device->max_registers;
        tighten(&result,
                too_many ? 0 : device->registers_per_unit / partitions / per_warp * partitions / warps,
                "registers");
    }
    if (compiled.most)
        tighten(&result, compiled.most / warps, "scalar registers");
    int64_t per_block = round_up(shared_bytes + device->shared_reserved, device->shared_granularity);
    int64_t per_unit = device->shared_per_unit ? device->shared_per_unit : device->shared_bytes;
    if (per_block && per_unit)
        tighten(&result, per_unit / per_block, "shared memory");
    result.fraction = (double)(result.blocks * warps) / (double)MAXIMUM(warp_slots, 1);
    return result;
}
