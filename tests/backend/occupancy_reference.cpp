// NVIDIA's own occupancy calculator, which is C++ only, behind a C function.
#include <cuda_occupancy.h>

extern "C" int reference_blocks(int capability, int unit_threads, int unit_shared, int reserved, int threads,
                                int registers, int shared_bytes)
{
    cudaOccDeviceProp device;
    device.computeMajor = capability / 10;
    device.computeMinor = capability % 10;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = unit_threads;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = 49152;
    device.sharedMemPerMultiprocessor = unit_shared;
    device.sharedMemPerBlockOptin = unit_shared - reserved;
    device.reservedSharedMemPerBlock = reserved;

    cudaOccFuncAttributes function;
    function.maxThreadsPerBlock = 1024;
    function.numRegs = registers;
    function.numBlockBarriers = 1;
    function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    function.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;

    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads, shared_bytes))
        return -1;
    return result.activeBlocksPerMultiprocessor;
}
