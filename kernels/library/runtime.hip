/* Precedes every HIP source. It has what device code gets from <hip/hip_runtime.h> and the standard library
 * under hipcc, and hipRTC's own header lacks. It is no part of a kernel's version. */
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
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
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()

/* Structs and declarations that are left of the host code may name these. */
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;

#define KTUNE_CONSTANT __host__ __device__ constexpr

/* `std` finds these through a directive, so that a header which declares its own takes precedence. */
namespace ktune_std {
using ::abs; using ::fabs; using ::fabsf; using ::sqrt; using ::sqrtf; using ::cbrt; using ::hypot; using ::exp;
using ::expf; using ::exp2; using ::expm1; using ::log; using ::logf; using ::log2; using ::log10; using ::log1p;
using ::pow; using ::powf; using ::sin; using ::cos; using ::tan; using ::asin; using ::acos; using ::atan;
using ::atan2; using ::sinh; using ::cosh; using ::tanh; using ::erf; using ::erfc; using ::lgamma; using ::tgamma;
using ::floor; using ::ceil; using ::trunc; using ::round; using ::rint; using ::nearbyint; using ::fmin;
using ::fmax; using ::fma; using ::fmod; using ::copysign; using ::ldexp; using ::frexp; using ::isnan;
using ::isinf; using ::isfinite; using ::signbit; using ::memcpy; using ::memset; using ::size_t;
typedef decltype(nullptr) nullptr_t;

template <class T> KTUNE_CONSTANT const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> KTUNE_CONSTANT const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> KTUNE_CONSTANT const T &clamp(const T &x, const T &low, const T &high)
{
    return x < low ? low : high < x ? high : x;
}

template <class T> struct numeric_limits {
    static constexpr bool is_signed = T(-1) < T(0), is_integer = true;
    static KTUNE_CONSTANT T max() { return T(~0ull >> (64 - 8 * sizeof(T) + is_signed)); }
    static KTUNE_CONSTANT T min() { return is_signed ? T(-max() - 1) : T(0); }
    static KTUNE_CONSTANT T lowest() { return min(); }
    static KTUNE_CONSTANT T epsilon() { return 0; }
    static_assert(__is_integral(T), "ktune's <limits> for hipRTC has only the built-in numbers");
};
#define KTUNE_LIMITS_OF(T, prefix)                                                                           \
    template <> struct numeric_limits<T> {                                                                   \
        static constexpr bool is_signed = true, is_integer = false;                                          \
        static KTUNE_CONSTANT T max() { return prefix##MAX__; }                                              \
        static KTUNE_CONSTANT T min() { return prefix##MIN__; }                                              \
        static KTUNE_CONSTANT T lowest() { return -prefix##MAX__; }                                          \
        static KTUNE_CONSTANT T epsilon() { return prefix##EPSILON__; }                                      \
        static KTUNE_CONSTANT T infinity() { return INFINITY; }                                              \
        static KTUNE_CONSTANT T quiet_NaN() { return NAN; }                                                  \
    };
KTUNE_LIMITS_OF(float, __FLT_)
KTUNE_LIMITS_OF(double, __DBL_)

template <bool, class A, class B> struct ktune_choice { typedef A type; };
template <class A, class B> struct ktune_choice<false, A, B> { typedef B type; };
template <bool, class T> struct ktune_only_if {};
template <class T> struct ktune_only_if<true, T> { typedef T type; };
template <bool IS_FIRST, class A, class B> using conditional_t = typename ktune_choice<IS_FIRST, A, B>::type;
template <bool HOLDS, class T = void> using enable_if_t = typename ktune_only_if<HOLDS, T>::type;
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <class T> constexpr bool is_integral_v = __is_integral(T);
template <class T> constexpr bool is_floating_point_v = __is_floating_point(T);
#if HIP_VERSION_MAJOR >= 7 /* whose header no longer puts these in `std` */
using __hip_internal::integral_constant; using __hip_internal::true_type; using __hip_internal::false_type;
using __hip_internal::enable_if; using __hip_internal::is_same; using __hip_internal::is_integral;
using __hip_internal::is_floating_point;
#endif
}
namespace std { using namespace ktune_std; }
#define KTUNE_ALGORITHM /* in place of the stand-in for <algorithm> */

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
