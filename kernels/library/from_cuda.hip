/* Precedes a CUDA source that is compiled as HIP. It is no part of a kernel's version.
 *
 * CUDA code relies on warps of 32 threads and on masks of 32 bits, so a wave of 64 acts as two such warps. */
#define KTUNE_RENAMES_CUDA 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
/* The first with atomicAdd of doubles. Code for later ones tends to use instructions that only NVIDIA has. */
#define __CUDA_ARCH__ 600

#define cudaStream_t hipStream_t
#define cudaEvent_t hipEvent_t
#define cuComplex hipFloatComplex
#define cuFloatComplex hipFloatComplex
#define cuDoubleComplex hipDoubleComplex
#define make_cuComplex make_hipFloatComplex
#define make_cuFloatComplex make_hipFloatComplex
#define make_cuDoubleComplex make_hipDoubleComplex
#define cuCrealf hipCrealf
#define cuCimagf hipCimagf
#define cuConjf hipConjf
#define cuCaddf hipCaddf
#define cuCsubf hipCsubf
#define cuCmulf hipCmulf
#define cuCdivf hipCdivf
#define cuCabsf hipCabsf
#define cuCfmaf hipCfmaf
#define cuCreal hipCreal
#define cuCimag hipCimag
#define cuConj hipConj
#define cuCadd hipCadd
#define cuCsub hipCsub
#define cuCmul hipCmul
#define cuCdiv hipCdiv
#define cuCabs hipCabs
#define cuCfma hipCfma
#define __nv_bfloat16 __hip_bfloat16
#define __nv_bfloat162 __hip_bfloat162
#define nv_bfloat16 __hip_bfloat16
#define nv_bfloat162 __hip_bfloat162
#define __grid_constant__
#undef HIP_ENABLE_WARP_SYNC_BUILTINS /* those want masks of 64 bits */

#ifndef KTUNE_READS_DECLARATIONS

#define KTUNE_DEVICE __device__ __forceinline__

/* The bits of this thread's half of the wave. */
KTUNE_DEVICE unsigned ktune_ballot(int holds) { return unsigned(__ballot(holds) >> (__lane_id() & 32)); }

/* The threads of a wave run in lockstep, so only the order of their accesses is left to keep. */
KTUNE_DEVICE void ktune_sync_warp(unsigned = 0)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#define KTUNE_SHUFFLE(ours, theirs)                                                                          \
    template <class T> KTUNE_DEVICE T ours(T item, int which, int width = 32)                                \
    {                                                                                                        \
        return theirs(item, which, width);                                                                   \
    }                                                                                                        \
    template <class T> KTUNE_DEVICE T ours##_sync(unsigned, T item, int which, int width = 32)               \
    {                                                                                                        \
        return theirs(item, which, width);                                                                   \
    }
KTUNE_SHUFFLE(ktune_shuffle, __shfl)
KTUNE_SHUFFLE(ktune_shuffle_up, __shfl_up)
KTUNE_SHUFFLE(ktune_shuffle_down, __shfl_down)
KTUNE_SHUFFLE(ktune_shuffle_xor, __shfl_xor)

/* These differ from a plain access only in a hint to NVIDIA's caches, but for the two that skip its L1. */
template <class T> KTUNE_DEVICE T ktune_load(const T *from) { return *from; }
template <class T> KTUNE_DEVICE T ktune_load_anew(const T *from)
{
    constexpr int WIDTH = sizeof(T) < 4 ? sizeof(T) : 4;
    typedef std::conditional_t<WIDTH == 4, int, typename ktune_words<WIDTH>::type> word;
    word words[sizeof(T) / WIDTH];
    for (unsigned i = 0; i < sizeof(T) / WIDTH; i++)
        words[i] = ((const volatile word *)from)[i];
    T item;
    __builtin_memcpy(&item, words, sizeof item);
    return item;
}

/* Renames without parameters also suit the overloads that ROCm's headers declare. */
#define __ldg ktune_load
#define __ldca ktune_load
#define __ldcs ktune_load
#define __ldlu ktune_load
#define __ldcg ktune_load_anew
#define __ldcv ktune_load_anew
#define __stwb(to, ...) ((void)(*(to) = (__VA_ARGS__)))
#define __stcg(to, ...) __stwb(to, __VA_ARGS__)
#define __stwt(to, ...) __stwb(to, __VA_ARGS__)
#define __trap() __builtin_trap()

#define warpSize 32
#define __syncwarp(...) ktune_sync_warp(__VA_ARGS__)
#define __activemask() ktune_ballot(1)
#define __ballot(...) ktune_ballot(__VA_ARGS__)
#define __any(...) (ktune_ballot(__VA_ARGS__) != 0)
#define __all(...) (ktune_ballot(!(__VA_ARGS__)) == 0)
#define __ballot_sync(mask, ...) (ktune_ballot(__VA_ARGS__) & unsigned(mask))
#define __any_sync(mask, ...) (__ballot_sync(mask, __VA_ARGS__) != 0)
#define __all_sync(mask, ...) (__ballot_sync(mask, !(__VA_ARGS__)) == 0)
#define __shfl ktune_shuffle
#define __shfl_up ktune_shuffle_up
#define __shfl_down ktune_shuffle_down
#define __shfl_xor ktune_shuffle_xor
#define __shfl_sync ktune_shuffle_sync
#define __shfl_up_sync ktune_shuffle_up_sync
#define __shfl_down_sync ktune_shuffle_down_sync
#define __shfl_xor_sync ktune_shuffle_xor_sync

/* CUDA's second bound counts blocks for each SM, and HIP's waves for each SIMD. It is only a hint. */
#undef launch_bounds_impl1
#define launch_bounds_impl1(threads, blocks) launch_bounds_impl0(threads)

#endif
