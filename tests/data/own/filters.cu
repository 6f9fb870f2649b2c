#include <cooperative_groups.h>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

#ifndef RADIUS
#define RADIUS 2
#endif
#define DECLARE(name) extern "C" __global__ void name##_kernel

namespace cg = cooperative_groups;
using index_t = std::int64_t;
enum class Edge { CLAMP, WRAP };

struct __align__(16) Pixel {
    float3 colour;
    uint8_t alpha;
    __device__ float grey() const { return colour.x + colour.y + colour.z; }
};

__constant__ float weights[2 * RADIUS + 1];

namespace image {
template <typename T, int BLOCK, bool NEGATE = false>
__global__ void __launch_bounds__(BLOCK) scale(T *__restrict__ y, const T *__restrict__ x, T factor, size_t n)
{
    const index_t i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n)
        y[i] = (NEGATE ? -factor : factor) * x[i];
}
} // namespace image

extern "C" {
__global__ void blur(__half2 *out, const Pixel *in, int width, unsigned int height, bool clamp)
{
    extern __shared__ float row[];
    int x = blockIdx.x * block_size_x + threadIdx.x, y = blockIdx.y * block_size_y + threadIdx.y;
    float sum = 0, *own = &row[threadIdx.y * block_size_x + threadIdx.x];
    cg::this_thread_block().sync();
    if (x >= width || y >= height)
        return;
#pragma unroll loop_unroll_factor
    for (int k = -RADIUS; k <= RADIUS; k++)
        sum += weights[k + RADIUS] * in[y * width + min(max(x + k, 0), width - 1)].grey();
#if VARIANT == 0
    *own = sum;
#elif VARIANT == 2
    *own = fminf(sum * GAIN, FLT_MAX);
#else
#error "no such variant"
#endif
    out[y * width + x] = __float2half2_rn(clamp ? __saturatef(*own) : std::sqrt(*own * (float)M_PI));
}
}

DECLARE(count)(unsigned long long *total, const __nv_bfloat16 *values, const int32_t length)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < length; i += gridDim.x * blockDim.x)
        if (__bfloat162float(values[i]) > 0)
            atomicAdd(total, 1ULL);
}
