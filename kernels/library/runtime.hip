/* Precedes every HIP source. It has what device code gets from <hip/hip_runtime.h> under hipcc, and
 * hipRTC's own header lacks. It is no part of a kernel's version. */
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#undef HIP_DYNAMIC_SHARED
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

/* ktune's own reader of declarations needs none of the rest. */
#ifndef KTUNE_READS_DECLARATIONS

/* hipRTC's header has these without their guards, and ROCm's other headers include them. */
#define HIP_INCLUDE_HIP_AMD_DETAIL_HOST_DEFINES_H
#define HIP_INCLUDE_HIP_AMD_DETAIL_HIP_VECTOR_TYPES_H

#ifndef HIP_VERSION
#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)
#endif
#ifndef NULL
#define NULL __null
#endif
#ifndef offsetof
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
#ifndef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __builtin_trap())
#endif
#endif
#ifndef __managed__
#define __managed__ __attribute__((managed))
#endif
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define CHAR_MAX __SCHAR_MAX__
#define CHAR_MIN (-CHAR_MAX - 1)
#define SCHAR_MAX __SCHAR_MAX__
#define SCHAR_MIN (-SCHAR_MAX - 1)
#define SHRT_MIN (-__SHRT_MAX__ - 1)
#define ULONG_MAX (__LONG_MAX__ * 2UL + 1)
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()

typedef long ssize_t;

/* Structs and declarations that are left of the host code may name these. */
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;

template <int BYTES> struct ktune_words { typedef int type __attribute__((ext_vector_type(BYTES / 4))); };
template <> struct ktune_words<2> { typedef short type; };
template <> struct ktune_words<1> { typedef char type; };

/* A non-temporal store, by its name in CUDA. */
template <class T, class U> __device__ __forceinline__ void __stcs(T *to, U given)
{
    T item = given;
    typename ktune_words<sizeof(T)>::type bits;
    __builtin_memcpy(&bits, &item, sizeof item);
    __builtin_nontemporal_store(bits, (decltype(bits) *)to);
}

#endif
