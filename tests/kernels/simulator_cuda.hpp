/* As much of CUDA C++ as the portable form needs. simulator.c puts this before a kernel. */
#include <stddef.h>
#include <string.h>

#include "simulator.h"

extern "C" simulated_machine *simulated;
simulated_machine *simulated;

#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
/* The simulator keeps a copy of this section for each block. */
#define SIMULATED_SHARED static __attribute__((section("simulated_shared")))
SIMULATED_SHARED __attribute__((used)) char never_empty;
extern "C" char __start_simulated_shared[], __stop_simulated_shared[];
char *simulated_shared_ends[] = {__start_simulated_shared, __stop_simulated_shared};

#define threadIdx (simulated->thread)
#define blockIdx (simulated->block)
#define blockDim (simulated->block_shape)
#define gridDim (simulated->grid_shape)
#define __syncthreads() simulated->barrier()
#define __int_as_float(bits) __builtin_bit_cast(float, bits)
#define __ldg(from) (*(from))
#define __stcs(to, item) (*(to) = (item))

struct alignas(8) int2 {
    int x, y;
};
struct alignas(16) int4 {
    int x, y, z, w;
};

template <typename T> T min(T a, T b)
{
    return b < a ? b : a;
}
template <typename T> T max(T a, T b)
{
    return b > a ? b : a;
}
inline float sqrt(float x)
{
    return __builtin_sqrtf(x);
}
inline double sqrt(double x)
{
    return __builtin_sqrt(x);
}
inline float rsqrt(float x)
{
    return 1 / sqrt(x);
}
inline double rsqrt(double x)
{
    return 1 / sqrt(x);
}

template <typename T> T atomicAdd(T *at, T term)
{
    T before = *at;
    *at += term;
    return before;
}

template <typename T> T atomicCAS(T *at, T expected, T wanted)
{
    T before = *at;
    *at = before == expected ? wanted : before;
    return before;
}

template <typename T> T __shfl_sync(unsigned, T item, int lane)
{
    uint64_t bits = 0;
    memcpy(&bits, &item, sizeof item);
    bits = simulated->exchange(bits, lane);
    memcpy(&item, &bits, sizeof item);
    return item;
}

#define __shfl_up_sync(mask, item, distance) __shfl_sync(mask, item, simulated->lane - (distance))
#define __shfl_down_sync(mask, item, distance) __shfl_sync(mask, item, simulated->lane + (distance))
#define __shfl_xor_sync(mask, item, bits) __shfl_sync(mask, item, simulated->lane ^ (bits))

/* These are chosen over the prelude's template, so the only assembly that runs is the wait for the copies. */
#define SIMULATED_COPY(piece)                                                                                \
    inline void ktune_copy_async(piece *to, const piece *from)                                               \
    {                                                                                                        \
        simulated->start_copy(to, from, sizeof *to);                                                         \
    }
SIMULATED_COPY(int)
SIMULATED_COPY(int2)
SIMULATED_COPY(int4)
size_t __cvta_generic_to_shared(const void *at);
#define __CUDA_ARCH__ 900
#define asm
#define volatile(...) simulated->await_copies()

template <size_t...> struct indices {
};

template <typename... Parameters, size_t... I>
void call_with(void (*kernel)(Parameters...), const void *const *arguments, indices<I...>)
{
    kernel(*(const Parameters *)arguments[I]...);
}

/* Calls a kernel with the arguments that these point to. */
template <typename... Parameters>
void call_kernel(void (*kernel)(Parameters...), const void *const *arguments)
{
    call_with(kernel, arguments, indices<__integer_pack(sizeof...(Parameters))...>());
}

/* A loop may be waiting for another block. */
/* clang-format off */
#define while(...) while (simulated->pause(), (__VA_ARGS__))
/* clang-format on */
