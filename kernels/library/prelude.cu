/* The portable form, as CUDA. prelude.cl defines the same names, and docs/portable.md describes them. */
typedef int int32;
typedef unsigned uint32;
typedef long long int64;
typedef unsigned long long uint64;

#define KERNEL extern "C" __global__
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__

#define thread_x ((int)threadIdx.x)
#define thread_y ((int)threadIdx.y)
#define block_x ((int)blockIdx.x)
#define block_y ((int)blockIdx.y)
#define sync_threads() __syncthreads()
