#include "device/nvidia.h"

#include "base/array.h"

#include <stdio.h>
#include <string.h>

static const struct architecture {
    int capability, threads, blocks, shared, reserved, granularity, lanes;
} architectures[] = {
    {50, 2048, 32, 65536, 0, 256, 128},      {60, 2048, 32, 65536, 0, 256, 64},
    {61, 2048, 32, 98304, 0, 256, 128},      {70, 2048, 32, 98304, 0, 256, 64},
    {75, 1024, 16, 65536, 0, 256, 64},       {80, 2048, 32, 167936, 1024, 128, 64},
    {86, 1536, 16, 102400, 1024, 128, 128},  {89, 1536, 24, 102400, 1024, 128, 128},
    {90, 2048, 32, 233472, 1024, 128, 128},  {100, 2048, 32, 233472, 1024, 128, 128},
    {120, 1536, 24, 102400, 1024, 128, 128},
};

static const struct architecture *find(int64_t capability)
{
    size_t i = COUNT_OF(architectures) - 1;
    while (i > 0 && architectures[i].capability > capability)
        i--;
    return &architectures[i];
}

int64_t nvidia_lanes_per_unit(int64_t capability)
{
    return find(capability)->lanes;
}

/* Results per cycle and SM, from the CUDA programming guide and the architectures' white papers. `products`
 * are the multiply-adds of halves that `mma` reaches, and `l2_bytes` is an SM's share of what benchmarks get
 * from L2. */
static const struct throughput {
    int capability, doubles, products, load_store, l2_bytes, l1_kibibytes;
} throughputs[] = {
    {70, 32, 512, 32, 32, 128}, {75, 2, 512, 16, 32, 96},    {80, 32, 1024, 32, 32, 192},
    {86, 2, 512, 16, 32, 128},  {90, 64, 1280, 32, 24, 256}, {120, 2, 512, 16, 32, 128},
};

int64_t nvidia_peak_tensor_gflops(const device_properties *device)
{
    /* Multiply-adds of halves per cycle and SM, from the white papers. A GeForce adds floats at half rate. */
    int64_t capability = device->compute_capability;
    int64_t products = capability < 70    ? 0
                       : capability == 80 ? 1024
                       : capability < 90  ? 512
                       : capability < 100 ? 2048
                       : capability < 120 ? 4096
                                          : 512;
    double flops = (strstr(device->name, "GeForce") ? 1.0 : 2.0) * (double)products;
    return (int64_t)MINIMUM(flops * (double)device->compute_units * (double)device->clock_mhz / 1000,
                            INT32_MAX);
}

unit_rates nvidia_unit_rates(const device_properties *device)
{
    enum { WARP = 32, SCHEDULERS = 4, INTEGERS = 64, FUNCTIONS = 16 };
    /* `wgmma` reaches the tensor cores' peak, and the copy engine the width of an SM's port to L2. */
    enum { WARPGROUP_PRODUCTS = 2048, COPIED_BYTES = 64 };
    const struct throughput *known = &throughputs[COUNT_OF(throughputs) - 1];
    while (known > throughputs && known->capability > device->compute_capability)
        known--;
    double floats = (double)nvidia_lanes_per_unit(device->compute_capability);
    return (unit_rates){.cycles = {[DEMAND_ISSUE] = 1.0 / SCHEDULERS,
                                   [DEMAND_FLOAT] = WARP / floats,
                                   [DEMAND_INTEGER] = (double)WARP / INTEGERS,
                                   [DEMAND_DOUBLE] = (double)WARP / known->doubles,
                                   [DEMAND_SPECIAL] = (double)WARP / FUNCTIONS,
                                   [DEMAND_TENSOR] = (double)WARP / known->products,
                                   [DEMAND_LOAD_STORE] = (double)WARP / known->load_store,
                                   [DEMAND_CONSTANT] = 1,
                                   [DEMAND_SHARED] = 1,
                                   [DEMAND_L1] = 1,
                                   [DEMAND_L2] = (double)SECTOR_BYTES / known->l2_bytes,
                                   [DEMAND_BARRIER] = 2,
                                   [DEMAND_ATOMIC] = 4},
                        .asynchronous_cycles = {[DEMAND_TENSOR] = (double)WARP / WARPGROUP_PRODUCTS,
                                                [DEMAND_L2] = (double)SECTOR_BYTES / COPIED_BYTES},
                        .float_lanes = floats,
                        .l1_bytes = known->l1_kibibytes << 10};
}

void nvidia_describe_architecture(int64_t capability, device_properties *device)
{
    const struct architecture *known = find(capability);
    snprintf(device->arch, sizeof device->arch, "sm_%lld", (long long)capability);
    property_set_text(device->vendor, "NVIDIA");
    device->compute_capability = capability;
    device->has_double = device->has_shuffle = true;
    device->has_forward_progress = capability >= 70;
    device->has_async_copy = capability >= 80;
    device->has_cooperative_launch = capability >= 60;
    device->has_tensor_maps = capability >= 90;
    /* Every device with clusters takes 8 blocks. Those for data centres take 16, if the kernel opts in. */
    device->max_cluster_blocks = capability < 90 ? 0 : capability < 110 ? 16 : 8;
    device->warp_size = 32;
    device->vector_width = 1;
    device->max_threads = device->max_block[0] = device->max_block[1] = 1024;
    device->max_block[2] = 64;
    device->max_grid[0] = INT32_MAX;
    device->max_grid[1] = device->max_grid[2] = 65535;
    device->static_shared_bytes = 49152;
    device->shared_bytes = capability >= 70 ? known->shared - known->reserved : 49152;
    device->constant_bytes = 65536;
    device->max_registers = 255;
    device->threads_per_unit = known->threads;
    device->blocks_per_unit = known->blocks;
    device->shared_per_unit = known->shared;
    device->shared_reserved = known->reserved;
    device->shared_granularity = known->granularity;
    device->registers_per_unit = 65536;
    device->register_granularity = 256;
    device->register_partitions = capability == 60 ? 2 : 4;
    device->buffer_alignment = 256;
}
