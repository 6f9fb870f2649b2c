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
#define atomic_add_double(total, term) ((void)atomicAdd(total, (double)(term)))
#define atomic_take_number(counter) atomicAdd((uint32 *)(counter), 1u)
#define atomic_swap_if_32(at, expected, bits) atomicCAS((uint32 *)(at), expected, bits)
#define atomic_swap_if_64(at, expected, bits) atomicCAS((uint64 *)(at), expected, bits)

#define load_read_only(from) __ldg(from)
#define prefetch_line(at) ((void)(at))

/* OpenCL C has these, and NVRTC has no header for them. */
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e+38f
#define DBL_MAX 1.7976931348623157e+308
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807ll
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615ull
#endif

/* Not FUNCTION, which is static: every one that a source left unused would draw a warning. */
#define KTUNE_INLINE __device__ __forceinline__

/* Where there is no such instruction, a copy is simply done at once. */
template <typename Piece> KTUNE_INLINE void ktune_copy_async(Piece *to, const Piece *from)
{
#if __CUDA_ARCH__ >= 800
    uint32 place = (uint32)__cvta_generic_to_shared(to);
    if (sizeof(Piece) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(place), "l"(from), "n"(sizeof(Piece))
                     : "memory");
#else
    *to = *from;
#endif
}

KTUNE_INLINE void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* What one instruction moves. */
template <int BYTES> struct ktune_piece {
    typedef int4 bits;
};
template <> struct ktune_piece<8> {
    typedef int2 bits;
};
template <> struct ktune_piece<4> {
    typedef int bits;
};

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

    typedef typename ktune_piece<sizeof(T) * N>::bits piece_;
    enum { PIECES_ = sizeof(T) * N / sizeof(piece_) };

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
    __device__ void stream_(T *to) const
    {
        piece_ pieces[PIECES_];
        memcpy(pieces, lanes_, sizeof pieces);
        KTUNE_EACH_LANE(PIECES_) __stcs((piece_ *)to + i_, pieces[i_]);
    }
    static __device__ void copy_async_(T *to, const T *from)
    {
        KTUNE_EACH_LANE(PIECES_) ktune_copy_async((piece_ *)to + i_, (const piece_ *)from + i_);
    }
    __device__ ktune_vector operator-() const { return *this * T(-1); }
    KTUNE_OPERATOR(+)
    KTUNE_OPERATOR(-)
    KTUNE_OPERATOR(*)
    KTUNE_OPERATOR(/)
};

#define KTUNE_FUNCTION(name)                                                                                 \
    template <typename T, int N> KTUNE_INLINE ktune_vector<T, N> name(ktune_vector<T, N> v)                  \
    {                                                                                                        \
        KTUNE_EACH_LANE(N) v.lanes_[i_] = name(v.lanes_[i_]);                                                \
        return v;                                                                                            \
    }

KTUNE_FUNCTION(sqrt)
KTUNE_FUNCTION(rsqrt)

#define KTUNE_VECTOR_ACCESS(name, type, width, load, store)                                                  \
    KTUNE_INLINE name load(const type *from_) { return name::load_(from_, width); }                          \
    KTUNE_INLINE void store(type *to_, name v_) { v_.store_(to_, width); }                                   \
    KTUNE_INLINE name load##_aligned(const type *from_) { return *(const name *)from_; }                     \
    KTUNE_INLINE void store##_aligned(type *to_, name v_) { *(name *)to_ = v_; }

#define KTUNE_VECTOR(name, type, width)                                                                      \
    typedef ktune_vector<type, width> name;                                                                  \
    KTUNE_VECTOR_ACCESS(name, type, width, name##_load, name##_store)                                        \
    KTUNE_VECTOR_ACCESS(name, type, width, name##_load_shared, name##_store_shared)                          \
    KTUNE_INLINE void name##_store_streaming(type *to_, name v_) { v_.stream_(to_); }                        \
    KTUNE_INLINE void name##_copy_async(type *to_, const type *from_) { name::copy_async_(to_, from_); }     \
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
