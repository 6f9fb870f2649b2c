/* The languages. `ktune init` reads a portable source as the first. */
#include "kernels/data/file_set.h"
#include "kernels/source/language.h"
#include "kernels/source/standard_headers.h"

static const dropped_option opencl_dropped[] = {
    {"-std=", "it is not an OpenCL option"},
    {NULL, NULL},
};

static const char OWN_ARCHITECTURE[] = "ktune compiles for the device at hand";

static const dropped_option cuda_dropped[] = {
    {"-O", "NVRTC always optimises"},
    {"-Xcompiler", "there is no host compiler"},
    {"-arch", OWN_ARCHITECTURE},
    {"--gpu-architecture", OWN_ARCHITECTURE},
    {"-code", OWN_ARCHITECTURE},
    {"--gpu-code", OWN_ARCHITECTURE},
    {"-gencode", OWN_ARCHITECTURE},
    {"--generate-code", OWN_ARCHITECTURE},
    {"-Xptxas=-arch", OWN_ARCHITECTURE},
    {"-Xptxas=--gpu-name", OWN_ARCHITECTURE},
    {"--ptxas-options=-arch", OWN_ARCHITECTURE},
    {"--ptxas-options=--gpu-name", OWN_ARCHITECTURE},
    {NULL, NULL},
};

static const dropped_option hip_dropped[] = {
    {"--offload-arch", OWN_ARCHITECTURE},
    {"--amdgpu-target", OWN_ARCHITECTURE},
    {"--gpu-architecture", OWN_ARCHITECTURE},
    {NULL, NULL},
};

static const char GLOBAL_PROBE[] = "extern \"C\" __global__ void ktune_probe(int *cell, int token)\n"
                                   "{ *cell = token == TOKEN ? token : 0; }\n";

static const dropped_option none_dropped[] = {{NULL, NULL}};

static const char PORTABLE_DATA_KERNELS[] = BUILTIN_FOLDER "data_kernels.gpu";

const kernel_language language_table[] = {
    {
        .name = "opencl",
        .title = "OpenCL",
        .extensions = {".cl", ".opencl"},
        .prelude = BUILTIN_FOLDER "prelude.cl",
        .data_kernels = PORTABLE_DATA_KERNELS,
        .probe = "__kernel void ktune_probe(__global int *cell, int token)\n"
                 "{ *cell = token == TOKEN ? token : 0; }\n",
        .kernel_keywords = "__kernel kernel",
        .qualifiers = "kernel global local constant private read_only write_only read_write",
        .predefined = "__OPENCL_VERSION__ 120 __OPENCL_C_VERSION__ 120 cl_khr_fp64 1",
        .vector_widths = "2 3 4 8 16",
        .usual_warp_size = 32,
        .aligns_vectors = true,
        .shared_is_parameter = true,
        .system_macros = "",
        .toolkit_headers = "",
        .t1 = {.dropped = opencl_dropped},
    },
    {
        .name = "cuda",
        .title = "CUDA",
        .extensions = {".cu", ".cuh"},
        .prelude = BUILTIN_FOLDER "prelude.cu",
        .data_kernels = PORTABLE_DATA_KERNELS,
        .probe = GLOBAL_PROBE,
        .kernel_keywords = "__global__",
        .qualifiers = "",
        .predefined = "__CUDACC__ 1 __CUDACC_RTC__ 1 __CUDA_ARCH__ 800 __cplusplus 201703",
        .vector_widths = "2 3 4",
        .usual_warp_size = 32,
        .has_dim3 = true,
        .has_symbols = true,
        .has_host_code = true,
        .standard_header = standard_header,
        .system_macros =
            "CUDA_VERSION CUDART_VERSION __CUDART_API_VERSION __NVCC__ __GNUC__ __GLIBC* __linux* __unix* "
            "__x86_64* __aarch64__ __LP64__ __WORDSIZE __BYTE_ORDER* INTPTR_MAX UINTPTR_MAX __has_include "
            "pop_macro",
        .toolkit_headers = "cuda_* cuda/* cooperative_groups* mma.h cub/* thrust/* curand* cuComplex.h",
        .toolkit_marker = "cuda_runtime.h",
        .t1 = {.counts_blocks = true, .joins_option_value = true, .dropped = cuda_dropped},
    },
    {
        .name = "hip",
        .title = "HIP",
        .extensions = {".hip"},
        .weak_extension = ".cpp",
        .prelude = BUILTIN_FOLDER "prelude.hip",
        .data_kernels = PORTABLE_DATA_KERNELS,
        .preamble = {BUILTIN_FOLDER "runtime.hip", BUILTIN_FOLDER "standard.hip"},
        .implied_headers = {"stdint.h", "limits.h", "float.h", "math.h"},
        .base = {"cuda", BUILTIN_FOLDER "from_cuda.hip"},
        .probe = GLOBAL_PROBE,
        .kernel_keywords = "__global__",
        .qualifiers = "",
        .predefined = "__HIP__ 1 __HIPCC__ 1 __HIPCC_RTC__ 1 __HIP_DEVICE_COMPILE__ 1 __HIP_PLATFORM_AMD__ 1 "
                      "__cplusplus 201703 KTUNE_READS_DECLARATIONS 1",
        .vector_widths = "2 3 4",
        .usual_warp_size = 64,
        .has_dim3 = true,
        .has_symbols = true,
        .has_host_code = true,
        .standard_header = amd_standard_header,
        .system_macros = "",
        .toolkit_headers = "hip/* rocwmma/* rocprim/* hipcub/* hiprand* rocrand* thrust/*",
        .toolkit_marker = "hip/hip_runtime.h",
        .t1 = {.counts_blocks = true, .dropped = hip_dropped},
    },
    {
        .name = "vulkan",
        .title = "Vulkan",
        .extensions = {".comp", ".glsl", ".spv"},
        .module_extension = ".spv",
        .data_kernels = BUILTIN_FOLDER "data_kernels.comp",
        .version = {"version",
                    "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types_int64 : enable\n",
                    "#extension GL_GOOGLE_cpp_style_line_directive : require\n"},
        .probe = "layout(binding = 0) buffer Cell { int cell; };\n"
                 "layout(push_constant) uniform Arguments { int token; };\n"
                 "void ktune_probe() { cell = token == TOKEN ? token : 0; }\n",
        .kernel_keywords = "",
        .qualifiers = "",
        .predefined = "VULKAN 100",
        .vector_widths = "2 3 4",
        .usual_warp_size = 32,
        .sure_max_grid = 65535,
        .constant_marker = "constant_id",
        .block_is_code = true,
        .aligns_vectors = true,
        .system_macros = "",
        .toolkit_headers = "",
        .t1 = {.counts_blocks = true,
               .passes_scalars_last = true,
               .block_macros = {"LOCAL_SIZE_X", "LOCAL_SIZE_Y", "LOCAL_SIZE_Z"},
               .dropped = none_dropped},
    },
};
