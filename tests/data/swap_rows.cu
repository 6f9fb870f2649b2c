// Swaps the rows of each pair. A block gets the other row through the grid, through its cluster, or by loading it.
struct __align__(64) Map {
    char bytes[128];
};

__device__ void sync_grid()
{
    unsigned high, low;
    asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
    unsigned *arrived = (unsigned *)((unsigned long long)high << 32 | low) + 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        for (atomicAdd(arrived, 1); atomicAdd(arrived, 0) < gridDim.x;) {}
    __syncthreads();
}

extern "C" __global__ void swap_rows(float *y, const __grid_constant__ Map x)
{
    __shared__ __align__(128) float row[32];
    __shared__ long long full;
    unsigned t = threadIdx.x, bar = __cvta_generic_to_shared(&full), next = blockIdx.x ^ 1;
    if (t == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;"
                     "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%1], [%2, {0, %3}], [%0];" ::"r"(bar),
                     "r"((unsigned)__cvta_generic_to_shared(row)), "l"(&x), "r"(CLUSTER > 1 || GRID_SYNC ? blockIdx.x : next)
                     : "memory");
    __syncthreads();
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(bar)
                 : "memory");
    float number = row[t];
    if (GRID_SYNC) {
        y[next * 32 + t] = number / 2;
        sync_grid();
        number = 2 * y[blockIdx.x * 32 + t];
    } else if (CLUSTER > 1) {
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
        number = ((float *)__cluster_map_shared_rank(row, next % CLUSTER))[t];
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    }
    y[blockIdx.x * 32 + t] = number;
}
