#include "device/nvidia.h"

#include "base/array.h"

#include <stdio.h>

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

void nvidia_describe_architecture(int64_t capability, device_properties *device)
{
    const struct architecture *known = find(capability);
    snprintf(device->arch, sizeof device->arch, "sm_%lld", (long long)capability);
    property_set_text(device->vendor, "NVIDIA");
    device->compute_capability = capability;
    device->has_double = device->has_shuffle = true;
    device->has_forward_progress = capability >= 70;
    device->has_async_copy = capability >= 80;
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
