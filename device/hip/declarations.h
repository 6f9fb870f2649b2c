/* The parts of the HIP runtime, hipRTC and the code object manager (comgr) that ktune uses, declared here so
 * that it builds without ROCm. A test compiles these lists against the real headers, which then supply the
 * types. */
#ifndef DEVICE_HIP_DECLARATIONS_H
#define DEVICE_HIP_DECLARATIONS_H

#include <stddef.h>
#include <stdint.h>

#ifndef HIP_VERSION_MAJOR
typedef unsigned hipError_t, hipDeviceAttribute_t, hipPointer_attribute, hipMemcpyKind;
typedef unsigned hipStreamCaptureMode, hipStreamCaptureStatus;
typedef struct hip_module *hipModule_t;
typedef struct hip_function *hipFunction_t;
typedef struct hip_stream *hipStream_t;
typedef struct hip_event *hipEvent_t;
typedef union hip_properties hipDeviceProp_t;
typedef void (*hipStreamCallback_t)(hipStream_t, hipError_t, void *);
#endif

#ifndef HIPRTC_FROM_HEADER
typedef unsigned hiprtcResult;
typedef struct hiprtc_program *hiprtcProgram;
#endif

#ifndef AMD_COMGR_INTERFACE_VERSION_MAJOR
typedef unsigned amd_comgr_status_t, amd_comgr_data_kind_t;
typedef struct {
    uint64_t handle;
} amd_comgr_data_t;
typedef struct {
    uint64_t handle;
} amd_comgr_metadata_node_t;
#endif

/* Only the architecture's name is read from it. ROCm 6 changed the layout, and with it the function's name.
 */
enum { ARCHITECTURE_AT_IN_ROCM_5 = 396, ARCHITECTURE_AT = 1160, ARCHITECTURE_BYTES = 256 };
union hip_properties {
    char bytes[1472];
    uint64_t alignment;
};

/* clang-format off */
/* Our name, theirs, and the value. None has changed from ROCm 5 to 7. */
#define HIP_CONSTANTS(X) \
    X(HIP_INVALID_VALUE, hipErrorInvalidValue, 1) \
    X(HIP_INVALID_CONFIGURATION, hipErrorInvalidConfiguration, 9) \
    X(HIP_NO_DEVICE, hipErrorNoDevice, 100) \
    X(HIP_INVALID_IMAGE, hipErrorInvalidImage, 200) \
    X(HIP_NO_BINARY, hipErrorNoBinaryForGpu, 209) \
    X(HIP_ILLEGAL_ADDRESS, hipErrorIllegalAddress, 700) \
    X(HIP_LAUNCH_TOO_LARGE, hipErrorLaunchOutOfResources, 701) \
    X(HIP_WATCHDOG, hipErrorLaunchTimeOut, 702) \
    X(HIP_ASSERTION, hipErrorAssert, 710) \
    X(HIP_LAUNCH_FAILURE, hipErrorLaunchFailure, 719) \
    X(HIP_NOT_RESIDENT, hipErrorCooperativeLaunchTooLarge, 720) \
    X(HIP_CLOCK, hipDeviceAttributeClockRate, 5) \
    X(HIP_COOPERATIVE_LAUNCH, hipDeviceAttributeCooperativeLaunch, 10) \
    X(HIP_CACHE, hipDeviceAttributeL2CacheSize, 19) \
    X(HIP_MAX_BLOCK_X, hipDeviceAttributeMaxBlockDimX, 26) \
    X(HIP_MAX_BLOCK_Y, hipDeviceAttributeMaxBlockDimY, 27) \
    X(HIP_MAX_BLOCK_Z, hipDeviceAttributeMaxBlockDimZ, 28) \
    X(HIP_MAX_THREADS, hipDeviceAttributeMaxThreadsPerBlock, 56) \
    X(HIP_UNITS, hipDeviceAttributeMultiprocessorCount, 63) \
    X(HIP_SHARED, hipDeviceAttributeMaxSharedMemoryPerBlock, 74) \
    X(HIP_WARP, hipDeviceAttributeWarpSize, 87) \
    X(HIP_POINTER_DEVICE, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
    X(HIP_TO_DEVICE, hipMemcpyHostToDevice, 1) \
    X(HIP_TO_HOST, hipMemcpyDeviceToHost, 2) \
    X(HIP_ON_DEVICE, hipMemcpyDeviceToDevice, 3) \
    X(HIP_NON_BLOCKING, hipStreamNonBlocking, 1) \
    X(HIP_CAPTURE_RELAXED, hipStreamCaptureModeRelaxed, 2) \
    X(HIP_CAPTURE_NONE, hipStreamCaptureStatusNone, 0)

#define HIPRTC_CONSTANTS(X) \
    X(HIPRTC_NO_MEMORY, HIPRTC_ERROR_OUT_OF_MEMORY, 1) \
    X(HIPRTC_BAD_OPTION, HIPRTC_ERROR_INVALID_OPTION, 5) \
    X(HIPRTC_BAD_SOURCE, HIPRTC_ERROR_COMPILATION, 6)

#define COMGR_CONSTANTS(X) X(COMGR_EXECUTABLE, AMD_COMGR_DATA_KIND_EXECUTABLE, 8)

/* The result, our member, the symbol, whether it may be absent, and the parameters. */
#define HIP_FUNCTIONS(X) \
    X(hipError_t, RuntimeGetVersion, hipRuntimeGetVersion, 0, (int *)) \
    X(const char *, GetErrorName, hipGetErrorName, 0, (hipError_t)) \
    X(hipError_t, GetLastError, hipGetLastError, 0, (void)) \
    X(hipError_t, GetDeviceCount, hipGetDeviceCount, 0, (int *)) \
    X(hipError_t, GetDevice, hipGetDevice, 0, (int *)) \
    X(hipError_t, SetDevice, hipSetDevice, 0, (int)) \
    X(hipError_t, DeviceGetName, hipDeviceGetName, 0, (char *, int, int)) \
    X(hipError_t, DeviceTotalMem, hipDeviceTotalMem, 0, (size_t *, int)) \
    X(hipError_t, DeviceGetAttribute, hipDeviceGetAttribute, 0, (int *, hipDeviceAttribute_t, int)) \
    X(hipError_t, PropertiesInRocm5, hipGetDeviceProperties, 1, (hipDeviceProp_t *, int)) \
    X(hipError_t, PointerGetAttribute, hipPointerGetAttribute, 0, (void *, hipPointer_attribute, void *)) \
    X(hipError_t, Malloc, hipMalloc, 0, (void **, size_t)) \
    X(hipError_t, Free, hipFree, 0, (void *)) \
    X(hipError_t, MemcpyAsync, hipMemcpyAsync, 0, (void *, const void *, size_t, hipMemcpyKind, hipStream_t)) \
    X(hipError_t, MemsetAsync, hipMemsetAsync, 0, (void *, int, size_t, hipStream_t)) \
    X(hipError_t, StreamCreate, hipStreamCreateWithFlags, 0, (hipStream_t *, unsigned)) \
    X(hipError_t, StreamDestroy, hipStreamDestroy, 0, (hipStream_t)) \
    X(hipError_t, StreamSynchronize, hipStreamSynchronize, 0, (hipStream_t)) \
    X(hipError_t, StreamAddCallback, hipStreamAddCallback, 0, (hipStream_t, hipStreamCallback_t, void *, unsigned)) \
    X(hipError_t, StreamIsCapturing, hipStreamIsCapturing, 0, (hipStream_t, hipStreamCaptureStatus *)) \
    X(int, GetStreamDeviceId, hipGetStreamDeviceId, 0, (hipStream_t)) \
    X(hipError_t, ExchangeCaptureMode, hipThreadExchangeStreamCaptureMode, 1, (hipStreamCaptureMode *)) \
    X(hipError_t, EventCreate, hipEventCreate, 0, (hipEvent_t *)) \
    X(hipError_t, EventDestroy, hipEventDestroy, 0, (hipEvent_t)) \
    X(hipError_t, EventRecord, hipEventRecord, 0, (hipEvent_t, hipStream_t)) \
    X(hipError_t, EventElapsedTime, hipEventElapsedTime, 0, (float *, hipEvent_t, hipEvent_t)) \
    X(hipError_t, ModuleLoadData, hipModuleLoadData, 0, (hipModule_t *, const void *)) \
    X(hipError_t, ModuleUnload, hipModuleUnload, 0, (hipModule_t)) \
    X(hipError_t, ModuleGetFunction, hipModuleGetFunction, 0, (hipFunction_t *, hipModule_t, const char *)) \
    X(hipError_t, ModuleGetGlobal, hipModuleGetGlobal, 0, (void **, size_t *, hipModule_t, const char *)) \
    X(hipError_t, LaunchKernel, hipModuleLaunchKernel, 0, (hipFunction_t, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, unsigned, hipStream_t, void **, void **))

/* ROCm 5.2 has neither. */
#define HIP_NEWER_FUNCTIONS(X) \
    X(hipError_t, Properties, hipGetDevicePropertiesR0600, 1, (hipDeviceProp_t *, int)) \
    X(hipError_t, LaunchCooperativeKernel, hipModuleLaunchCooperativeKernel, 1, (hipFunction_t, unsigned, unsigned, \
      unsigned, unsigned, unsigned, unsigned, unsigned, hipStream_t, void **))

#define HIPRTC_FUNCTIONS(X) \
    X(hiprtcResult, CreateProgram, hiprtcCreateProgram, 0, (hiprtcProgram *, const char *, const char *, int, \
      const char **, const char **)) \
    X(hiprtcResult, DestroyProgram, hiprtcDestroyProgram, 0, (hiprtcProgram *)) \
    X(hiprtcResult, AddNameExpression, hiprtcAddNameExpression, 0, (hiprtcProgram, const char *)) \
    X(hiprtcResult, CompileProgram, hiprtcCompileProgram, 0, (hiprtcProgram, int, const char **)) \
    X(hiprtcResult, GetLoweredName, hiprtcGetLoweredName, 0, (hiprtcProgram, const char *, const char **)) \
    X(hiprtcResult, GetProgramLogSize, hiprtcGetProgramLogSize, 0, (hiprtcProgram, size_t *)) \
    X(hiprtcResult, GetProgramLog, hiprtcGetProgramLog, 0, (hiprtcProgram, char *)) \
    X(hiprtcResult, GetCodeSize, hiprtcGetCodeSize, 0, (hiprtcProgram, size_t *)) \
    X(hiprtcResult, GetCode, hiprtcGetCode, 0, (hiprtcProgram, char *))

#define COMGR_FUNCTIONS(X) \
    X(amd_comgr_status_t, get_isa_metadata, amd_comgr_get_isa_metadata, 0, (const char *, amd_comgr_metadata_node_t *)) \
    X(amd_comgr_status_t, create_data, amd_comgr_create_data, 0, (amd_comgr_data_kind_t, amd_comgr_data_t *)) \
    X(amd_comgr_status_t, release_data, amd_comgr_release_data, 0, (amd_comgr_data_t)) \
    X(amd_comgr_status_t, set_data, amd_comgr_set_data, 0, (amd_comgr_data_t, size_t, const char *)) \
    X(amd_comgr_status_t, get_data_metadata, amd_comgr_get_data_metadata, 0, (amd_comgr_data_t, \
      amd_comgr_metadata_node_t *)) \
    X(amd_comgr_status_t, destroy_metadata, amd_comgr_destroy_metadata, 0, (amd_comgr_metadata_node_t)) \
    X(amd_comgr_status_t, lookup, amd_comgr_metadata_lookup, 0, (amd_comgr_metadata_node_t, const char *, \
      amd_comgr_metadata_node_t *)) \
    X(amd_comgr_status_t, get_string, amd_comgr_get_metadata_string, 0, (amd_comgr_metadata_node_t, size_t *, char *)) \
    X(amd_comgr_status_t, get_list_size, amd_comgr_get_metadata_list_size, 0, (amd_comgr_metadata_node_t, size_t *)) \
    X(amd_comgr_status_t, index_list, amd_comgr_index_list_metadata, 0, (amd_comgr_metadata_node_t, size_t, \
      amd_comgr_metadata_node_t *))
/* clang-format on */

#define HIP_ENUMERATOR(ours, theirs, number) ours = (number),
enum { HIP_CONSTANTS(HIP_ENUMERATOR) HIPRTC_CONSTANTS(HIP_ENUMERATOR) COMGR_CONSTANTS(HIP_ENUMERATOR) };

/* For a struct of pointers to such functions. */
#define HIP_MEMBER(result, member, name, optional, parameters)                                               \
    result(*member) parameters; /* NOLINT(bugprone-macro-parentheses) */

#endif
