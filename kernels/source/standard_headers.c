#include "kernels/source/standard_headers.h"

#include "kernels/source/tokens.h"

#define ONCE(name, body) "#ifndef KTUNE_" name "\n#define KTUNE_" name "\n" body "#endif\n"
#define MACRO(name, body) "#ifndef " #name "\n#define " #name " " body "\n#endif\n"
/* The types are those of libcu++ under NVRTC, so that a kernel may include both. */
#define INTEGER(name, type) "typedef " type " " #name ";\nnamespace std { using ::" #name "; }\n"

/* clang-format off */
static const struct header {
    const char *names, *body;
} headers[] = {
    {"stdint.h cstdint inttypes.h cinttypes", ONCE("STDINT",
     INTEGER(int8_t, "signed char") INTEGER(uint8_t, "unsigned char")
     INTEGER(int16_t, "short") INTEGER(uint16_t, "unsigned short")
     INTEGER(int32_t, "int") INTEGER(uint32_t, "unsigned int")
     INTEGER(int64_t, "long long") INTEGER(uint64_t, "unsigned long long")
     INTEGER(intptr_t, "long long") INTEGER(uintptr_t, "unsigned long long")
     MACRO(INT8_MAX, "127") MACRO(INT16_MAX, "32767") MACRO(UINT8_MAX, "255") MACRO(UINT16_MAX, "65535")
     MACRO(INT32_MAX, "2147483647") MACRO(INT32_MIN, "(-INT32_MAX - 1)") MACRO(UINT32_MAX, "4294967295U")
     MACRO(INT64_MAX, "9223372036854775807LL") MACRO(INT64_MIN, "(-INT64_MAX - 1)")
     MACRO(UINT64_MAX, "18446744073709551615ULL") MACRO(SIZE_MAX, "UINT64_MAX"))},
    {"limits.h climits", ONCE("LIMITS",
     MACRO(CHAR_BIT, "8") MACRO(UCHAR_MAX, "255") MACRO(SHRT_MAX, "32767") MACRO(USHRT_MAX, "65535")
     MACRO(INT_MAX, "2147483647") MACRO(INT_MIN, "(-INT_MAX - 1)") MACRO(UINT_MAX, "4294967295U")
     MACRO(LONG_MAX, "9223372036854775807L") MACRO(LONG_MIN, "(-LONG_MAX - 1)")
     MACRO(LLONG_MAX, "9223372036854775807LL") MACRO(LLONG_MIN, "(-LLONG_MAX - 1)")
     MACRO(ULLONG_MAX, "18446744073709551615ULL"))},
    {"float.h cfloat", ONCE("FLOAT",
     MACRO(FLT_MAX, "3.402823466e+38f") MACRO(FLT_MIN, "1.175494351e-38f")
     MACRO(FLT_EPSILON, "1.192092896e-07f") MACRO(DBL_MAX, "1.7976931348623157e+308")
     MACRO(DBL_MIN, "2.2250738585072014e-308") MACRO(DBL_EPSILON, "2.2204460492503131e-16"))},
    {"math.h cmath", ONCE("MATH",
     MACRO(INFINITY, "__int_as_float(0x7f800000)") MACRO(NAN, "__int_as_float(0x7fffffff)")
     MACRO(M_PI, "3.14159265358979323846") MACRO(M_PI_2, "1.57079632679489661923")
     MACRO(M_E, "2.7182818284590452354") MACRO(M_LN2, "0.69314718055994530942")
     MACRO(M_SQRT2, "1.41421356237309504880") MACRO(M_SQRT1_2, "0.70710678118654752440")
     "namespace std { using ::abs; using ::fabs; using ::sqrt; using ::exp; using ::log; using ::log2; "
     "using ::pow; using ::sin; using ::cos; using ::tan; using ::tanh; using ::atan2; using ::erf; "
     "using ::floor; using ::ceil; using ::round; using ::fmin; using ::fmax; using ::fma; using ::fmod; }\n")},
    /* What device code may use of these is built into the compiler. */
    {"stddef.h cstddef stdio.h cstdio stdlib.h cstdlib string.h cstring assert.h cassert stdbool.h cuda.h "
     "cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h", ONCE("STDDEF",
     "namespace std { using ::size_t; using ::ptrdiff_t; }\n")},
    {"algorithm", ONCE("ALGORITHM", "namespace std { using ::min; using ::max; }\n")},
    /* These serve host code, which is left out. */
    {"ktune.h iostream iomanip fstream sstream istream ostream string string_view vector array map set list deque queue "
     "stack unordered_map unordered_set memory functional numeric iterator random chrono thread mutex atomic "
     "future condition_variable exception stdexcept optional variant filesystem regex bitset typeinfo utility "
     "tuple limits complex ctime time.h cctype ctype.h cerrno errno.h cstdarg stdarg.h csignal signal.h malloc.h "
     "memory.h unistd.h fcntl.h getopt.h pthread.h sys/* omp.h mpi.h cuda_profiler_api.h cublas_* cublasLt.h cufft.h "
     "cusparse* cusolverDn.h cudnn* curand.h nccl.h nvToolsExt.h nvtx3/* helper_cuda.h helper_functions.h "
     "thrust/host_vector.h thrust/device_vector.h", "namespace std {}\n"},
};

static const struct header amd_headers[] = {
    {"hip/hip_runtime.h hip/hip_runtime_api.h hip/hip_common.h hip/hip_version.h hip/hip_vector_types.h "
     "hip/hip_fp16.h hip/hip_bfloat16.h hip/hip_complex.h hip/hip_cooperative_groups.h hip/device_functions.h "
     "hip/math_functions.h hip/driver_types.h hip/texture_types.h hip/amd_detail/amd_hip_runtime.h "
     "hip/amd_detail/amd_hip_atomic.h hip/amd_detail/amd_hip_unsafe_atomics.h hip_runtime.h type_traits "
     "cuda_fp16.h cuComplex.h cooperative_groups.h vector_types.h vector_functions.h device_functions.h "
     "math_functions.h driver_types.h", "\n"},
    /* Where __HIP__ is defined, ROCm 6.3's includes the atomics, which hipRTC has already. */
    {"hip/hip_bf16.h cuda_bf16.h", "#undef __HIP__\n#include <hip/amd_detail/amd_hip_bf16.h>\n#define __HIP__ 1\n"},
    /* Under hipRTC, it leaves it to its user to include that. */
    {"hip/hip_fp8.h", "#include <hip/hip_bf16.h>\n#include <hip/amd_detail/amd_hip_fp8.h>\n"},
    /* These serve host code. */
    {"hip/hip_ext.h hip/hiprtc.h hip/hip_profile.h hip/hip_gl_interop.h hipblas* rocblas* hipfft* rocfft* hipsparse* "
     "rocsparse* hipsolver* rocsolver* hiprand.h hiprand/hiprand.h miopen/* rccl* roctracer* roctx.h rocm_smi/* "
     "numbers initializer_list ratio span any system_error unordered_* forward_list locale ios iosfwd streambuf new "
     "valarray cfenv fenv.h clocale locale.h strings.h libgen.h dirent.h dlfcn.h sched.h", "\n"},
};
/* clang-format on */

const char *standard_header(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (code_word_in(name, headers[i].names))
            return headers[i].body;
    return NULL;
}

const char *amd_standard_header(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(amd_headers); i++)
        if (code_word_in(name, amd_headers[i].names))
            return amd_headers[i].body;
    return standard_header(name);
}
