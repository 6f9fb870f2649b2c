// Separable Gaussian blur, row pass.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>
#include "common.cuh"

#ifndef BLOCK_X
#define BLOCK_X 32
#endif
#ifndef BLOCK_Y
#define BLOCK_Y 8
#endif

using std::vector;
using namespace std;

__constant__ float c_weights[2 * RADIUS + 1];

static const std::string kName = "blur";

template <typename T, int ITEMS>
__global__ void __launch_bounds__(BLOCK_X * BLOCK_Y)
blur_rows(const T* __restrict__ in, T* __restrict__ out, int width, int height, float2 gain)
{
    __shared__ float tile[BLOCK_Y][BLOCK_X * ITEMS + 2 * RADIUS];
    const int x0 = blockIdx.x * BLOCK_X * ITEMS;
    const int y = blockIdx.y * BLOCK_Y + threadIdx.y;
    for (int i = threadIdx.x; i < BLOCK_X * ITEMS + 2 * RADIUS; i += BLOCK_X)
        tile[threadIdx.y][i] = y < height ? float(in[(size_t)y * width + clampi(x0 + i - RADIUS, 0, width - 1)]) : 0.f;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const uint32_t lx = threadIdx.x + k * BLOCK_X;
        float s = 0;
        for (int r = 0; r <= 2 * RADIUS; r++) s += c_weights[r] * tile[threadIdx.y][lx + r];
        if (x0 + lx < width && y < height) out[(size_t)y * width + x0 + lx] = T(s * gain.x + gain.y);
    }
}

static vector<float> gaussian(float sigma)
{
    vector<float> w(2 * RADIUS + 1);
    for (int i = 0; i < (int)w.size(); i++) w[i] = std::exp(-(i - RADIUS) * (i - RADIUS) / (2 * sigma * sigma));
    return w;
}

template <typename T>
void launch_blur(const T* in, T* out, int w, int h, cudaStream_t stream = 0)
{
    dim3 block(BLOCK_X, BLOCK_Y), grid(div_up(w, BLOCK_X * 4), div_up(h, BLOCK_Y));
    blur_rows<T, 4><<<grid, block, 0, stream>>>(in, out, w, h, make_float2(1, 0));
}
template void launch_blur<__half>(const __half*, __half*, int, int, cudaStream_t);

int main(int argc, char** argv)
{
    const int w = 4096, h = 4096;
    __half *in, *out;
    CUDA_CHECK(cudaMalloc(&in, w * h * sizeof(__half)));
    CUDA_CHECK(cudaMalloc(&out, w * h * sizeof(__half)));
    auto weights = gaussian(1.5f);
    CUDA_CHECK(cudaMemcpyToSymbol(c_weights, weights.data(), sizeof(float) * weights.size()));
    GpuTimer t; t.start();
    launch_blur(in, out, w, h);
    std::cout << kName << ": " << t.stop() << " ms" << std::endl;
    return 0;
}
