/* The portable form, as OpenCL C. prelude.cu defines the same names, and docs/portable.md describes them. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef int int32;
typedef uint uint32;
typedef long int64;
typedef ulong uint64;

#define KERNEL __kernel
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local

#define thread_x ((int)get_local_id(0))
#define thread_y ((int)get_local_id(1))
#define block_x ((int)get_group_id(0))
#define block_y ((int)get_group_id(1))
#define sync_threads() barrier(CLK_LOCAL_MEM_FENCE)
