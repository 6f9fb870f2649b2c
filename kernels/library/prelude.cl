/* The portable form, as OpenCL C. prelude.cu defines the same names, and docs/portable.md describes them.
 * Names inside macros end in an underscore, because a template's parameters are macros too. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

/* Vectors never cross a call that is not inlined, and unrolling is only advice. Some drivers would print a
 * count of these warnings to the application's standard error. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define KTUNE_OPENCL 1

typedef int int32;
typedef uint uint32;
typedef long int64;
typedef ulong uint64;

#define KERNEL __kernel
#define FUNCTION static inline __attribute__((always_inline))
#define BLOCK_SHAPE(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define RESTRICT restrict
#define GLOBAL __global
#define SHARED __local __attribute__((aligned(128)))
#define IN_SHARED __local
#define DYNAMIC_SHARED_PARAMETER , __local ulong16 *ktune_dynamic_shared
#define DYNAMIC_SHARED(type) ((__local type *)ktune_dynamic_shared)

#define KTUNE_PRAGMA(text) _Pragma(#text)
#define UNROLL_FULLY KTUNE_PRAGMA(unroll)
#define UNROLL_BY(count) KTUNE_PRAGMA(unroll count)

#define thread_x ((int)get_local_id(0))
#define thread_y ((int)get_local_id(1))
#define thread_z ((int)get_local_id(2))
#define block_x ((int)get_group_id(0))
#define block_y ((int)get_group_id(1))
#define block_z ((int)get_group_id(2))
#define thread_count_x ((int)get_local_size(0))
#define thread_count_y ((int)get_local_size(1))
#define thread_count_z ((int)get_local_size(2))
#define block_count_x ((int)get_num_groups(0))
#define block_count_y ((int)get_num_groups(1))
#define block_count_z ((int)get_num_groups(2))
#define sync_threads() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define atomic_take_number(counter) atomic_inc((volatile __global uint *)(counter))
#define atomic_swap_if_32(at, expected, bits) atomic_cmpxchg((volatile __global uint *)(at), expected, bits)
#define atomic_swap_if_64(at, expected, bits) atom_cmpxchg((volatile __global ulong *)(at), expected, bits)

/* OpenCL C 1.2 has atomics on integers only. The first exchange guesses zero, as a plain read would race. */
#define KTUNE_ATOMIC_ADD(type, word, swap_if)                                                                \
    FUNCTION void atomic_add_##type(__global type *total, type term)                                         \
    {                                                                                                        \
        word expected, found = 0;                                                                            \
        do {                                                                                                 \
            expected = found;                                                                                \
            found = swap_if(total, expected, as_##word(as_##type(expected) + term));                         \
        } while (found != expected);                                                                         \
    }

KTUNE_ATOMIC_ADD(float, uint, atomic_swap_if_32)
#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics)
KTUNE_ATOMIC_ADD(double, ulong, atomic_swap_if_64)
#endif

/* These two are only advice. They need a compiler that makes a CPU's own code, not an intermediate form. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define prefetch_line(at) __builtin_prefetch((const void *)(size_t)(at))
#define ktune_stream(to, item) __builtin_nontemporal_store(item, to)
#else
#define prefetch_line(at) ((void)(at))
#define ktune_stream(to, item) (*(to) = (item))
#endif

#define ktune_int32 int
#define ktune_uint32 uint
#define ktune_int64 long
#define ktune_uint64 ulong
#define ktune_int int
#define ktune_float float
#define ktune_double double

/* A vector of one lane is the scalar itself, which has no suffix, no vload and no vstore. */
#define ktune_suffix1
#define ktune_suffix2 2
#define ktune_suffix4 4
#define ktune_suffix8 8
#define ktune_suffix16 16
#define ktune_vload(offset, from) (from)[offset]
#define ktune_vstore(item, offset, to) ((to)[offset] = (item))
#define ktune_vload2 vload2
#define ktune_vload4 vload4
#define ktune_vload8 vload8
#define ktune_vload16 vload16
#define ktune_vstore2 vstore2
#define ktune_vstore4 vstore4
#define ktune_vstore8 vstore8
#define ktune_vstore16 vstore16
#define KTUNE_PASTE(a, b) a##b
#define KTUNE_JOIN(a, b) KTUNE_PASTE(a, b)

#define KTUNE_VECTOR_ACCESS(name, type, suffix, space, load, store)                                          \
    FUNCTION name load(const space type *from_) { return KTUNE_JOIN(ktune_vload, suffix)(0, from_); }        \
    FUNCTION void store(space type *to_, name v_) { KTUNE_JOIN(ktune_vstore, suffix)(v_, 0, to_); }          \
    FUNCTION name load##_aligned(const space type *from_) { return *(const space name *)from_; }             \
    FUNCTION void store##_aligned(space type *to_, name v_) { *(space name *)to_ = v_; }

#define KTUNE_VECTOR(name, type, width)                                                                      \
    typedef KTUNE_JOIN(ktune_##type, ktune_suffix##width) name;                                              \
    typedef union {                                                                                          \
        name all_;                                                                                           \
        type lanes_[width];                                                                                  \
    } ktune_lanes_##name;                                                                                    \
    KTUNE_VECTOR_ACCESS(name, type, ktune_suffix##width, __global, name##_load, name##_store)                \
    KTUNE_VECTOR_ACCESS(name, type, ktune_suffix##width, __local, name##_load_shared, name##_store_shared)   \
    FUNCTION void name##_store_streaming(__global type *to_, name v_)                                        \
    {                                                                                                        \
        ktune_stream((__global name *)to_, v_);                                                              \
    }                                                                                                        \
    FUNCTION bool name##_is_aligned(const __global type *at_) { return (size_t)at_ % sizeof(name) == 0; }    \
    FUNCTION name name##_splat(type item_) { return (name)(item_); }                                         \
    /* Not fma(), which is emulated, slowly, where the device has no such instruction. */                    \
    FUNCTION name name##_fma(name a_, name b_, name c_) { return a_ * b_ + c_; }                             \
    FUNCTION type name##_lane(name v_, int lane_)                                                            \
    {                                                                                                        \
        ktune_lanes_##name split_ = {v_};                                                                    \
        return split_.lanes_[lane_];                                                                         \
    }                                                                                                        \
    FUNCTION name name##_with_lane(name v_, int lane_, type item_)                                           \
    {                                                                                                        \
        ktune_lanes_##name split_ = {v_};                                                                    \
        split_.lanes_[lane_] = item_;                                                                        \
        return split_.all_;                                                                                  \
    }                                                                                                        \
    FUNCTION type name##_sum(name v_)                                                                        \
    {                                                                                                        \
        type sum_ = name##_lane(v_, 0);                                                                      \
        UNROLL_FULLY for (int i_ = 1; i_ < width; i_++) sum_ += name##_lane(v_, i_);                         \
        return sum_;                                                                                         \
    }                                                                                                        \
    FUNCTION name name##_load_first(const __global type *from_, int count_)                                  \
    {                                                                                                        \
        if (count_ >= width)                                                                                 \
            return name##_load(from_);                                                                       \
        ktune_lanes_##name split_ = {name##_splat(0)};                                                       \
        for (int i_ = 0; i_ < width - 1; i_++)                                                               \
            if (i_ < count_)                                                                                 \
                split_.lanes_[i_] = from_[i_];                                                               \
        return split_.all_;                                                                                  \
    }                                                                                                        \
    FUNCTION void name##_store_first(__global type *to_, name v_, int count_)                                \
    {                                                                                                        \
        if (count_ >= width)                                                                                 \
            name##_store(to_, v_);                                                                           \
        else                                                                                                 \
            for (int i_ = 0; i_ < width - 1; i_++)                                                           \
                if (i_ < count_)                                                                             \
                    to_[i_] = name##_lane(v_, i_);                                                           \
    }

#define DEFINE_VECTOR(name, type, width) KTUNE_VECTOR(name, type, width)
