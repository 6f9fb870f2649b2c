/* The portable form, as CUDA. prelude.cl defines the same names, and docs/portable.md describes them.
 * Names inside macros end in an underscore, because a template's parameters are macros too. */
#define KTUNE_CUDA 1

typedef int int32;
typedef unsigned uint32;
typedef long long int64;
typedef unsigned long long uint64;

#define KERNEL extern "C" __global__
#define FUNCTION static __device__ __forceinline__
#define BLOCK_SHAPE(x, y, z) __launch_bounds__((x) * (y) * (z))
#define RESTRICT __restrict__
#define GLOBAL
#define SHARED __shared__ __align__(16)
#define IN_SHARED
#define DYNAMIC_SHARED_PARAMETER
#define DYNAMIC_SHARED(type) ((type *)ktune_dynamic_shared)
extern __shared__ __align__(16) unsigned char ktune_dynamic_shared[];

#define KTUNE_PRAGMA(text) _Pragma(#text)
#define UNROLL_FULLY KTUNE_PRAGMA(unroll)
#define UNROLL_BY(count) KTUNE_PRAGMA(unroll(count))

#define thread_x ((int)threadIdx.x)
#define thread_y ((int)threadIdx.y)
#define thread_z ((int)threadIdx.z)
#define block_x ((int)blockIdx.x)
#define block_y ((int)blockIdx.y)
#define block_z ((int)blockIdx.z)
#define thread_count_x ((int)blockDim.x)
#define thread_count_y ((int)blockDim.y)
#define thread_count_z ((int)blockDim.z)
#define block_count_x ((int)gridDim.x)
#define block_count_y ((int)gridDim.y)
#define block_count_z ((int)gridDim.z)
#define sync_threads() __syncthreads()

#define shuffle_from(item, lane) __shfl_sync(0xffffffffu, item, lane)
#define shuffle_up(item, distance) __shfl_up_sync(0xffffffffu, item, distance)
#define shuffle_down(item, distance) __shfl_down_sync(0xffffffffu, item, distance)
#define shuffle_xor(item, mask) __shfl_xor_sync(0xffffffffu, item, mask)
#define atomic_add_float(total, term) ((void)atomicAdd(total, (float)(term)))

#define KTUNE_EACH_LANE(width) UNROLL_FULLY for (int i_ = 0; i_ < width; i_++)
#define KTUNE_OPERATOR(op)                                                                                   \
    friend __device__ ktune_vector operator op(ktune_vector a, ktune_vector b)                               \
    {                                                                                                        \
        KTUNE_EACH_LANE(N) a.lanes_[i_] = a.lanes_[i_] op b.lanes_[i_];                                      \
        return a;                                                                                            \
    }                                                                                                        \
    friend __device__ ktune_vector operator op(ktune_vector a, T b) { return a op splat_(b); }               \
    friend __device__ ktune_vector operator op(T a, ktune_vector b) { return splat_(a) op b; }               \
    __device__ ktune_vector &operator op##=(ktune_vector b) { return *this = *this op b; }                   \
    __device__ ktune_vector &operator op##=(T b) { return *this = *this op b; }

/* The alignment lets a copy become the widest loads and stores that there are, of 16 bytes. */
template <typename T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) ktune_vector {
    T lanes_[N];

    static __device__ ktune_vector splat_(T item)
    {
        ktune_vector result;
        KTUNE_EACH_LANE(N) result.lanes_[i_] = item;
        return result;
    }
    static __device__ bool is_aligned_(const T *at)
    {
        return N == 1 || (size_t)at % alignof(ktune_vector) == 0;
    }
    static __device__ ktune_vector load_(const T *from, int count)
    {
        if (count >= N && is_aligned_(from))
            return *(const ktune_vector *)from;
        ktune_vector result;
        KTUNE_EACH_LANE(N) result.lanes_[i_] = i_ < count ? from[i_] : T(0);
        return result;
    }
    __device__ void store_(T *to, int count) const
    {
        if (count >= N && is_aligned_(to))
            *(ktune_vector *)to = *this;
        else
            KTUNE_EACH_LANE(N) if (i_ < count) to[i_] = lanes_[i_];
    }
    __device__ ktune_vector operator-() const { return *this * T(-1); }
    KTUNE_OPERATOR(+)
    KTUNE_OPERATOR(-)
    KTUNE_OPERATOR(*)
    KTUNE_OPERATOR(/)
};

/* Not FUNCTION, which is static: every one that a source left unused would draw a warning. */
#define KTUNE_INLINE __device__ __forceinline__

#define KTUNE_VECTOR_ACCESS(name, type, width, load, store)                                                  \
    KTUNE_INLINE name load(const type *from_) { return name::load_(from_, width); }                          \
    KTUNE_INLINE void store(type *to_, name v_) { v_.store_(to_, width); }                                   \
    KTUNE_INLINE name load##_aligned(const type *from_) { return *(const name *)from_; }                     \
    KTUNE_INLINE void store##_aligned(type *to_, name v_) { *(name *)to_ = v_; }

#define KTUNE_VECTOR(name, type, width)                                                                      \
    typedef ktune_vector<type, width> name;                                                                  \
    KTUNE_VECTOR_ACCESS(name, type, width, name##_load, name##_store)                                        \
    KTUNE_VECTOR_ACCESS(name, type, width, name##_load_shared, name##_store_shared)                          \
    KTUNE_INLINE bool name##_is_aligned(const type *at_) { return name::is_aligned_(at_); }                  \
    KTUNE_INLINE name name##_splat(type item_) { return name::splat_(item_); }                               \
    KTUNE_INLINE name name##_fma(name a_, name b_, name c_)                                                  \
    {                                                                                                        \
        KTUNE_EACH_LANE(width) c_.lanes_[i_] += a_.lanes_[i_] * b_.lanes_[i_];                               \
        return c_;                                                                                           \
    }                                                                                                        \
    KTUNE_INLINE type name##_lane(name v_, int lane_) { return v_.lanes_[lane_]; }                           \
    KTUNE_INLINE name name##_with_lane(name v_, int lane_, type item_)                                       \
    {                                                                                                        \
        v_.lanes_[lane_] = item_;                                                                            \
        return v_;                                                                                           \
    }                                                                                                        \
    KTUNE_INLINE type name##_sum(name v_)                                                                    \
    {                                                                                                        \
        type sum_ = v_.lanes_[0];                                                                            \
        KTUNE_EACH_LANE(width) if (i_ > 0) sum_ += v_.lanes_[i_];                                            \
        return sum_;                                                                                         \
    }                                                                                                        \
    KTUNE_INLINE name name##_load_first(const type *from_, int count_)                                       \
    {                                                                                                        \
        return name::load_(from_, count_);                                                                   \
    }                                                                                                        \
    KTUNE_INLINE void name##_store_first(type *to_, name v_, int count_) { v_.store_(to_, count_); }

#define DEFINE_VECTOR(name, type, width) KTUNE_VECTOR(name, type, width)
