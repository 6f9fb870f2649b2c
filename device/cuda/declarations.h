/* The parts of the CUDA driver API and of NVRTC that ktune uses, declared here so that it builds without a
 * toolkit. A test compiles these lists against the real headers, which then supply the types. */
#ifndef DEVICE_CUDA_DECLARATIONS_H
#define DEVICE_CUDA_DECLARATIONS_H

#include <stddef.h>
#include <stdint.h>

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
typedef unsigned CUarray_format, CUresourcetype, CUaddress_mode, CUfilter_mode, CUmemorytype;
typedef unsigned CUstreamCaptureMode, CUstreamCaptureStatus, CUpointer_attribute;
typedef unsigned long long CUtexObject;
typedef struct cuda_array *CUarray;
typedef struct cuda_resource CUDA_RESOURCE_DESC;
typedef struct cuda_sampling CUDA_TEXTURE_DESC;
typedef struct cuda_resource_view CUDA_RESOURCE_VIEW_DESC;
typedef struct cuda_array_shape CUDA_ARRAY3D_DESCRIPTOR;
typedef struct cuda_copy CUDA_MEMCPY3D;
typedef unsigned CUlaunchAttributeID, CUtensorMapDataType, CUtensorMapInterleave, CUtensorMapSwizzle;
typedef unsigned CUtensorMapL2promotion, CUtensorMapFloatOOBfill;
typedef struct cuda_launch_attribute CUlaunchAttribute;
typedef struct cuda_launch CUlaunchConfig;
typedef struct cuda_tensor_map CUtensorMap;
#endif

/* The members have the driver's names. */
struct cuda_resource {
    CUresourcetype resType;
    union {
        struct {
            CUarray hArray;
        } array;
        struct {
            CUdeviceptr devPtr;
            CUarray_format format;
            unsigned numChannels;
            size_t sizeInBytes;
        } linear;
        struct {
            CUdeviceptr devPtr;
            CUarray_format format;
            unsigned numChannels;
            size_t width, height, pitchInBytes;
        } pitch2D;
        int reserved[32];
    } res;
    unsigned flags;
};

struct cuda_sampling {
    CUaddress_mode addressMode[3];
    CUfilter_mode filterMode;
    unsigned flags;
    unsigned unused[21]; /* anisotropy, mipmaps and the border's colour */
};

struct cuda_array_shape {
    size_t Width, Height, Depth;
    CUarray_format Format;
    unsigned NumChannels, Flags;
};

struct cuda_copy {
    size_t source_origin[4];
    CUmemorytype srcMemoryType;
    const void *srcHost;
    CUdeviceptr srcDevice;
    void *source_unused[2];
    size_t srcPitch, srcHeight;
    size_t destination_origin[4];
    CUmemorytype dstMemoryType;
    void *dstHost;
    CUdeviceptr dstDevice;
    CUarray dstArray;
    size_t destination_unused[3];
    size_t WidthInBytes, Height, Depth;
};

struct cuda_launch_attribute {
    CUlaunchAttributeID id;
    union {
        int cooperative;
        struct {
            unsigned x, y, z;
        } clusterDim;
        uint64_t pad[8];
    } value;
};

struct cuda_launch {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream hStream;
    CUlaunchAttribute *attrs;
    unsigned numAttrs;
};

struct cuda_tensor_map {
    _Alignas(128) uint64_t opaque[16];
};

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
    X(StreamIsCapturing, cuStreamIsCapturing, 0, (CUstream, CUstreamCaptureStatus *)) \
    X(ExchangeCaptureMode, cuThreadExchangeStreamCaptureMode, 0, (CUstreamCaptureMode *)) \
    X(StreamDestroy, cuStreamDestroy_v2, 0, (CUstream)) \
    X(ModuleLoadDataEx, cuModuleLoadDataEx, 0, (CUmodule *, const void *, unsigned, CUjit_option *, void **)) \
    X(ModuleGetFunction, cuModuleGetFunction, 0, (CUfunction *, CUmodule, const char *)) \
    X(ModuleGetGlobal, cuModuleGetGlobal_v2, 0, (CUdeviceptr *, size_t *, CUmodule, const char *)) \
    X(ModuleUnload, cuModuleUnload, 0, (CUmodule)) \
    X(FuncGetAttribute, cuFuncGetAttribute, 0, (int *, CUfunction_attribute, CUfunction)) \
    X(FuncSetAttribute, cuFuncSetAttribute, 0, (CUfunction, CUfunction_attribute, int)) \
    X(FuncGetParamInfo, cuFuncGetParamInfo, 1, (CUfunction, size_t, size_t *, size_t *)) \
    X(PointerGetAttribute, cuPointerGetAttribute, 0, (void *, CUpointer_attribute, CUdeviceptr)) \
    X(MemAlloc, cuMemAlloc_v2, 0, (CUdeviceptr *, size_t)) \
    X(MemFree, cuMemFree_v2, 0, (CUdeviceptr)) \
    X(MemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, 0, (CUdeviceptr, const void *, size_t, CUstream)) \
    X(MemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, 0, (void *, CUdeviceptr, size_t, CUstream)) \
    X(MemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, 0, (CUdeviceptr, CUdeviceptr, size_t, CUstream)) \
    X(MemsetD8Async, cuMemsetD8Async, 0, (CUdeviceptr, unsigned char, size_t, CUstream)) \
    X(Memcpy3DAsync, cuMemcpy3DAsync_v2, 0, (const CUDA_MEMCPY3D *, CUstream)) \
    X(ArrayCreate, cuArray3DCreate_v2, 0, (CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *)) \
    X(ArrayDestroy, cuArrayDestroy, 0, (CUarray)) \
    X(LinearTextureMaxWidth, cuDeviceGetTexture1DLinearMaxWidth, 1, (size_t *, CUarray_format, unsigned, CUdevice)) \
    X(TexObjectCreate, cuTexObjectCreate, 0, (CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *, \
                                              const CUDA_RESOURCE_VIEW_DESC *)) \
    X(TexObjectDestroy, cuTexObjectDestroy, 0, (CUtexObject)) \
    X(LaunchKernel, cuLaunchKernel, 0, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                        unsigned, CUstream, void **, void **)) \
    X(LaunchCooperativeKernel, cuLaunchCooperativeKernel, 0, (CUfunction, unsigned, unsigned, unsigned, unsigned, \
                                                              unsigned, unsigned, unsigned, CUstream, void **)) \
    X(LaunchKernelEx, cuLaunchKernelEx, 1, (const CUlaunchConfig *, CUfunction, void **, void **)) \
    X(TensorMapEncodeTiled, cuTensorMapEncodeTiled, 1, (CUtensorMap *, CUtensorMapDataType, uint32_t, void *, \
        const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *, CUtensorMapInterleave, \
        CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill)) \
    X(LaunchHostFunc, cuLaunchHostFunc, 0, (CUstream, CUhostFn, void *)) \
    X(EventCreate, cuEventCreate, 0, (CUevent *, unsigned)) \
    X(EventRecord, cuEventRecord, 0, (CUevent, CUstream)) \
    X(EventQuery, cuEventQuery, 0, (CUevent)) \
    X(EventSynchronize, cuEventSynchronize, 0, (CUevent)) \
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
    X(CUDA_NOT_RESIDENT, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720) \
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
    X(DEVICE_COOPERATIVE_LAUNCH, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 95) \
    X(DEVICE_CLUSTER_LAUNCH, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 120) \
    X(DEVICE_TENSOR_MAPS, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 127) \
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
    X(FUNCTION_ALLOWS_LARGE_CLUSTERS, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14) \
    X(LAUNCH_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2) \
    X(LAUNCH_CLUSTER, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4) \
    X(MAP_OF_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT8, 0) \
    X(MAP_OF_UINT16, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1) \
    X(MAP_OF_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2) \
    X(MAP_OF_INT32, CU_TENSOR_MAP_DATA_TYPE_INT32, 3) \
    X(MAP_OF_UINT64, CU_TENSOR_MAP_DATA_TYPE_UINT64, 4) \
    X(MAP_OF_INT64, CU_TENSOR_MAP_DATA_TYPE_INT64, 5) \
    X(MAP_OF_FLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 6) \
    X(MAP_OF_FLOAT32, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 7) \
    X(MAP_OF_FLOAT64, CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8) \
    X(MAP_OF_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 9) \
    X(MAP_NOT_INTERLEAVED, CU_TENSOR_MAP_INTERLEAVE_NONE, 0) \
    X(MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, 0) \
    X(MAP_SWIZZLE_32, CU_TENSOR_MAP_SWIZZLE_32B, 1) \
    X(MAP_SWIZZLE_64, CU_TENSOR_MAP_SWIZZLE_64B, 2) \
    X(MAP_SWIZZLE_128, CU_TENSOR_MAP_SWIZZLE_128B, 3) \
    X(MAP_PROMOTION_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, 0) \
    X(MAP_PROMOTION_64, CU_TENSOR_MAP_L2_PROMOTION_L2_64B, 1) \
    X(MAP_PROMOTION_128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2) \
    X(MAP_PROMOTION_256, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, 3) \
    X(MAP_FILL_ZERO, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0) \
    X(MAP_FILL_NAN, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA, 1) \
    X(STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1) \
    X(DEVICE_TEXTURE_ALIGNMENT, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 14) \
    X(DEVICE_PITCH_ALIGNMENT, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 51) \
    X(DEVICE_ARRAY_1D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 21) \
    X(DEVICE_ARRAY_2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 22) \
    X(DEVICE_ARRAY_2D_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, 23) \
    X(DEVICE_ARRAY_3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, 24) \
    X(DEVICE_ARRAY_3D_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, 25) \
    X(DEVICE_ARRAY_3D_DEPTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, 26) \
    X(DEVICE_PITCHED_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, 70) \
    X(DEVICE_PITCHED_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, 71) \
    X(DEVICE_MAX_PITCH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, 72) \
    X(FORMAT_UINT8, CU_AD_FORMAT_UNSIGNED_INT8, 0x01) \
    X(FORMAT_UINT16, CU_AD_FORMAT_UNSIGNED_INT16, 0x02) \
    X(FORMAT_UINT32, CU_AD_FORMAT_UNSIGNED_INT32, 0x03) \
    X(FORMAT_INT8, CU_AD_FORMAT_SIGNED_INT8, 0x08) \
    X(FORMAT_INT16, CU_AD_FORMAT_SIGNED_INT16, 0x09) \
    X(FORMAT_INT32, CU_AD_FORMAT_SIGNED_INT32, 0x0a) \
    X(FORMAT_HALF, CU_AD_FORMAT_HALF, 0x10) \
    X(FORMAT_FLOAT, CU_AD_FORMAT_FLOAT, 0x20) \
    X(TEXTURE_OF_ARRAY, CU_RESOURCE_TYPE_ARRAY, 0) \
    X(TEXTURE_OF_LINEAR, CU_RESOURCE_TYPE_LINEAR, 2) \
    X(TEXTURE_OF_PITCHED, CU_RESOURCE_TYPE_PITCH2D, 3) \
    X(TEXTURE_WRAP, CU_TR_ADDRESS_MODE_WRAP, 0) \
    X(TEXTURE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, 1) \
    X(TEXTURE_MIRROR, CU_TR_ADDRESS_MODE_MIRROR, 2) \
    X(TEXTURE_BORDER, CU_TR_ADDRESS_MODE_BORDER, 3) \
    X(TEXTURE_POINT, CU_TR_FILTER_MODE_POINT, 0) \
    X(TEXTURE_INTERPOLATE, CU_TR_FILTER_MODE_LINEAR, 1) \
    X(TEXTURE_READ_AS_INTEGER, CU_TRSF_READ_AS_INTEGER, 1) \
    X(TEXTURE_NORMALIZED_COORDINATES, CU_TRSF_NORMALIZED_COORDINATES, 2) \
    X(MEMORY_OF_DEVICE, CU_MEMORYTYPE_DEVICE, 2) \
    X(MEMORY_OF_ARRAY, CU_MEMORYTYPE_ARRAY, 3) \
    X(POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
    X(CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
    X(CAPTURE_NONE, CU_STREAM_CAPTURE_STATUS_NONE, 0) \
    X(EVENT_WITHOUT_TIMING, CU_EVENT_DISABLE_TIMING, 2) \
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
