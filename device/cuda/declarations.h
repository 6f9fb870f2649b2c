/* The parts of the CUDA driver API and of NVRTC that ktune uses, declared here so that it builds without a
 * toolkit. A test compiles these lists against the real headers, which then supply the types. */
#ifndef DEVICE_CUDA_DECLARATIONS_H
#define DEVICE_CUDA_DECLARATIONS_H

#include <stddef.h>

#ifndef CUDA_VERSION
typedef unsigned CUresult, CUdevice_attribute, CUfunction_attribute, CUjit_option, nvrtcResult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct cuda_context *CUcontext;
typedef struct cuda_module *CUmodule;
typedef struct cuda_function *CUfunction;
typedef struct cuda_stream *CUstream;
typedef struct cuda_event *CUevent;
typedef struct nvrtc_program *nvrtcProgram;
typedef void (*CUhostFn)(void *);
#endif

/* Each entry: the member, the exported name, whether it may be missing, and the parameters. Many bare names
 * are still exported with an older signature, so the suffixes matter. */
/* clang-format off */
#define CUDA_FUNCTIONS(X) \
    X(Init, cuInit, 0, (unsigned)) \
    X(DriverGetVersion, cuDriverGetVersion, 0, (int *)) \
    X(GetErrorName, cuGetErrorName, 0, (CUresult, const char **)) \
    X(DeviceGetCount, cuDeviceGetCount, 0, (int *)) \
    X(DeviceGet, cuDeviceGet, 0, (CUdevice *, int)) \
    X(DeviceGetName, cuDeviceGetName, 0, (char *, int, CUdevice)) \
    X(DeviceGetAttribute, cuDeviceGetAttribute, 0, (int *, CUdevice_attribute, CUdevice)) \
    X(DeviceTotalMem, cuDeviceTotalMem_v2, 0, (size_t *, CUdevice)) \
    X(PrimaryCtxRetain, cuDevicePrimaryCtxRetain, 0, (CUcontext *, CUdevice)) \
    X(PrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, 0, (CUdevice)) \
    X(CtxSetCurrent, cuCtxSetCurrent, 0, (CUcontext)) \
    X(CtxGetDevice, cuCtxGetDevice, 1, (CUdevice *)) \
    X(CtxGetId, cuCtxGetId, 1, (CUcontext, unsigned long long *)) \
    X(CtxPushCurrent, cuCtxPushCurrent_v2, 0, (CUcontext)) \
    X(CtxPopCurrent, cuCtxPopCurrent_v2, 0, (CUcontext *)) \
    X(StreamCreate, cuStreamCreate, 0, (CUstream *, unsigned)) \
    X(StreamGetCtx, cuStreamGetCtx, 0, (CUstream, CUcontext *)) \
    X(StreamSynchronize, cuStreamSynchronize, 0, (CUstream)) \
    X(StreamDestroy, cuStreamDestroy_v2, 0, (CUstream)) \
    X(ModuleLoadDataEx, cuModuleLoadDataEx, 0, (CUmodule *, const void *, unsigned, CUjit_option *, void **)) \
    X(ModuleGetFunction, cuModuleGetFunction, 0, (CUfunction *, CUmodule, const char *)) \
    X(ModuleGetGlobal, cuModuleGetGlobal_v2, 0, (CUdeviceptr *, size_t *, CUmodule, const char *)) \
    X(ModuleUnload, cuModuleUnload, 0, (CUmodule)) \
    X(FuncGetAttribute, cuFuncGetAttribute, 0, (int *, CUfunction_attribute, CUfunction)) \
    X(FuncSetAttribute, cuFuncSetAttribute, 0, (CUfunction, CUfunction_attribute, int)) \
    X(FuncGetParamInfo, cuFuncGetParamInfo, 1, (CUfunction, size_t, size_t *, size_t *)) \
    X(MemAlloc, cuMemAlloc_v2, 0, (CUdeviceptr *, size_t)) \
    X(MemFree, cuMemFree_v2, 0, (CUdeviceptr)) \
    X(MemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, 0, (CUdeviceptr, const void *, size_t, CUstream)) \
    X(MemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, 0, (void *, CUdeviceptr, size_t, CUstream)) \
    X(MemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, 0, (CUdeviceptr, CUdeviceptr, size_t, CUstream)) \
    X(MemsetD8Async, cuMemsetD8Async, 0, (CUdeviceptr, unsigned char, size_t, CUstream)) \
    X(LaunchKernel, cuLaunchKernel, 0, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                        unsigned, CUstream, void **, void **)) \
    X(LaunchHostFunc, cuLaunchHostFunc, 0, (CUstream, CUhostFn, void *)) \
    X(EventCreate, cuEventCreate, 0, (CUevent *, unsigned)) \
    X(EventRecord, cuEventRecord, 0, (CUevent, CUstream)) \
    X(EventElapsedTime, cuEventElapsedTime_v2, 1, (float *, CUevent, CUevent)) \
    X(EventElapsedTimeBefore128, cuEventElapsedTime, 0, (float *, CUevent, CUevent)) \
    X(EventDestroy, cuEventDestroy_v2, 0, (CUevent))

#define NVRTC_FUNCTIONS(X) \
    X(Version, nvrtcVersion, 0, (int *, int *)) \
    X(GetNumSupportedArchs, nvrtcGetNumSupportedArchs, 0, (int *)) \
    X(GetSupportedArchs, nvrtcGetSupportedArchs, 0, (int *)) \
    X(CreateProgram, nvrtcCreateProgram, 0, (nvrtcProgram *, const char *, const char *, int, const char *const *, \
                                             const char *const *)) \
    X(AddNameExpression, nvrtcAddNameExpression, 0, (nvrtcProgram, const char *)) \
    X(CompileProgram, nvrtcCompileProgram, 0, (nvrtcProgram, int, const char *const *)) \
    X(GetProgramLogSize, nvrtcGetProgramLogSize, 0, (nvrtcProgram, size_t *)) \
    X(GetProgramLog, nvrtcGetProgramLog, 0, (nvrtcProgram, char *)) \
    X(GetLoweredName, nvrtcGetLoweredName, 0, (nvrtcProgram, const char *, const char **)) \
    X(GetCUBINSize, nvrtcGetCUBINSize, 0, (nvrtcProgram, size_t *)) \
    X(GetCUBIN, nvrtcGetCUBIN, 0, (nvrtcProgram, char *)) \
    X(GetPTXSize, nvrtcGetPTXSize, 0, (nvrtcProgram, size_t *)) \
    X(GetPTX, nvrtcGetPTX, 0, (nvrtcProgram, char *)) \
    X(DestroyProgram, nvrtcDestroyProgram, 0, (nvrtcProgram *))

/* Each entry: our name, the header's, and the value. */
#define CUDA_CONSTANTS(X) \
    X(CUDA_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE, 1) \
    X(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, 34) \
    X(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100) \
    X(CUDA_INVALID_IMAGE, CUDA_ERROR_INVALID_IMAGE, 200) \
    X(CUDA_INVALID_PTX, CUDA_ERROR_INVALID_PTX, 218) \
    X(CUDA_PTX_TOO_NEW, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222) \
    X(CUDA_CONTAINED, CUDA_ERROR_CONTAINED, 226) \
    X(CUDA_ILLEGAL_ADDRESS, CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
    X(CUDA_LAUNCH_TOO_LARGE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701) \
    X(CUDA_WATCHDOG, CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
    X(CUDA_ASSERTION, CUDA_ERROR_ASSERT, 710) \
    X(CUDA_FIRST_EXCEPTION, CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
    X(CUDA_LAST_EXCEPTION, CUDA_ERROR_LAUNCH_FAILED, 719) \
    X(CUDA_TENSOR_MEMORY_LEAK, CUDA_ERROR_TENSOR_MEMORY_LEAK, 721) \
    X(CUDA_DRIVER_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803) \
    X(CUDA_COMPAT_MISMATCH, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804) \
    X(CUDA_INVALID_CLUSTER, CUDA_ERROR_INVALID_CLUSTER_SIZE, 912) \
    X(DEVICE_MAX_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
    X(DEVICE_MAX_BLOCK_X, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2) \
    X(DEVICE_MAX_GRID_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5) \
    X(DEVICE_SHARED, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8) \
    X(DEVICE_CONSTANT, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 9) \
    X(DEVICE_WARP, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10) \
    X(DEVICE_CLOCK, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) \
    X(DEVICE_UNITS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(DEVICE_COMPUTE_MODE, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20) \
    X(DEVICE_MEMORY_CLOCK, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
    X(DEVICE_BUS_WIDTH, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
    X(DEVICE_CACHE, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38) \
    X(DEVICE_UNIT_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
    X(DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(DEVICE_UNIT_SHARED, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
    X(DEVICE_UNIT_REGISTERS, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82) \
    X(DEVICE_SHARED_OPT_IN, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(DEVICE_UNIT_BLOCKS, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 106) \
    X(DEVICE_SHARED_RESERVED, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 111) \
    X(DEVICE_MPS_ENABLED, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, 133) \
    X(MODE_PROHIBITED, CU_COMPUTEMODE_PROHIBITED, 2) \
    X(MODE_EXCLUSIVE_PROCESS, CU_COMPUTEMODE_EXCLUSIVE_PROCESS, 3) \
    X(JIT_MAX_REGISTERS, CU_JIT_MAX_REGISTERS, 0) \
    X(JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER, 5) \
    X(JIT_ERROR_LOG_BYTES, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
    X(FUNCTION_MAX_THREADS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
    X(FUNCTION_SHARED, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
    X(FUNCTION_LOCAL, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3) \
    X(FUNCTION_REGISTERS, CU_FUNC_ATTRIBUTE_NUM_REGS, 4) \
    X(FUNCTION_MAX_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1) \
    X(COMPILER_NO_MEMORY, NVRTC_ERROR_OUT_OF_MEMORY, 1) \
    X(COMPILER_BAD_OPTION, NVRTC_ERROR_INVALID_OPTION, 5) \
    X(COMPILER_BAD_SOURCE, NVRTC_ERROR_COMPILATION, 6)
/* clang-format on */

enum {
#define CONSTANT(ours, theirs, number) ours = (number),
    CUDA_CONSTANTS(CONSTANT)
#undef CONSTANT
};

#endif
