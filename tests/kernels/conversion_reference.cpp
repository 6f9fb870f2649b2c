#include "tests/kernels/conversion_reference.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

static __nv_fp8_interpretation_t fp8_format(narrow_type type)
{
    return type == NARROW_E4M3 ? __NV_E4M3 : __NV_E5M2;
}

float reference_widen(narrow_type type, uint32_t code)
{
    if (type == NARROW_HALF)
        return __half2float(__half_raw{static_cast<uint16_t>(code)});
    if (type == NARROW_BFLOAT16)
        return __bfloat162float(__nv_bfloat16_raw{static_cast<uint16_t>(code)});
    return __half2float(__nv_cvt_fp8_to_halfraw(static_cast<uint8_t>(code), fp8_format(type)));
}

uint32_t reference_narrow(narrow_type type, float real)
{
    if (type == NARROW_HALF)
        return __half_raw(__float2half_rn(real)).x;
    if (type == NARROW_BFLOAT16)
        return __nv_bfloat16_raw(__float2bfloat16_rn(real)).x;
    return __nv_cvt_float_to_fp8(real, __NV_SATFINITE, fp8_format(type));
}
