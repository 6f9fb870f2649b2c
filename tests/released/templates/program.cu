/* A whole program. Its version is a hash of the tokens that are left without the host code. */
#include <stdio.h>
#include <vector>

#define CHECK(call) check((call), __LINE__)

__constant__ float weights[4];
static const int WIDTH = 4;

struct Range {
    int first, last;
    void print() const { printf("%d to %d\n", first, last); }
    __host__ __device__ int length() const { return last - first; }
};

static void check(cudaError_t status, int line)
{
    if (status)
        printf("failed at line %d\n", line);
}

namespace filters {
template <class T, int BLOCK> __global__ void weigh(T *y, const T *x)
{
    Range all = {0, WIDTH};
    int i = blockIdx.x * BLOCK + threadIdx.x;
    y[i] = x[i] * weights[i % all.length()];
}
}

int main()
{
    std::vector<float> host(64);
    float *x, *y;
    CHECK(cudaMalloc(&x, 256));
    CHECK(cudaMalloc(&y, 256));
    filters::weigh<float, 32><<<2, 32>>>(y, x);
}
