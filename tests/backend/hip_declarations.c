/* Our declarations of ROCm's libraries, against its headers. It compiles only if they agree.
 * tests/e2e/test_hip_headers.py compiles it for each version, with CHECK_RUNTIME, CHECK_HIPRTC or
 * CHECK_COMGR. */
#include <stdbool.h>

#if defined(CHECK_RUNTIME)
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#elif defined(CHECK_HIPRTC)
#define __HIP_PLATFORM_AMD__
#define HIPRTC_FROM_HEADER
#define const /* ROCm 7 has added some, which changes no call */
#include <hip/hiprtc.h>
#elif defined(CHECK_COMGR)
#include <amd_comgr/amd_comgr.h>
#endif

#include "device/hip/declarations.h"

#define SAME(a, b) _Static_assert(__builtin_types_compatible_p(a, b), #a " differs");
#define SIGNATURE(result, member, name, optional, parameters) SAME(__typeof__(name), result parameters)
#define VALUE(ours, theirs, number) _Static_assert((int)(ours) == (int)(theirs), #theirs " differs");

#if defined(CHECK_RUNTIME)
HIP_FUNCTIONS(SIGNATURE)
HIP_CONSTANTS(VALUE)
SAME(hipError_t, unsigned)
SAME(hipDeviceAttribute_t, unsigned)
SAME(hipPointer_attribute, unsigned)
SAME(hipMemcpyKind, unsigned)
SAME(hipStreamCaptureMode, unsigned)
SAME(hipStreamCaptureStatus, unsigned)
SAME(hipStreamCallback_t, void (*)(hipStream_t, hipError_t, void *))
SAME(__typeof__(((hipDeviceProp_t *)0)->gcnArchName), char[ARCHITECTURE_BYTES])
_Static_assert(sizeof(hipDeviceProp_t) <= sizeof(union hip_properties), "hipDeviceProp_t has grown");
#if HIP_VERSION_MAJOR > 5
HIP_NEWER_FUNCTIONS(SIGNATURE)
VALUE(ARCHITECTURE_AT, offsetof(hipDeviceProp_t, gcnArchName), )
#else
VALUE(ARCHITECTURE_AT_IN_ROCM_5, offsetof(hipDeviceProp_t, gcnArchName), )
#endif
#elif defined(CHECK_HIPRTC)
HIPRTC_FUNCTIONS(SIGNATURE)
HIPRTC_CONSTANTS(VALUE)
SAME(hiprtcResult, unsigned)
#elif defined(CHECK_COMGR)
COMGR_FUNCTIONS(SIGNATURE)
COMGR_CONSTANTS(VALUE)
SAME(amd_comgr_status_t, unsigned)
SAME(amd_comgr_data_kind_t, unsigned)
SAME(__typeof__(((amd_comgr_data_t *)0)->handle), uint64_t)
SAME(__typeof__(((amd_comgr_metadata_node_t *)0)->handle), uint64_t)
#endif
