#include "device/cuda/interpreter/launch.h"
ktune_status ptx_count(const ptx_launch *launch, launch_counts *counts, uint64_t *steps)
{
    (void)launch;
    (void)counts;
    (void)steps;
    return KTUNE_OK;
}
