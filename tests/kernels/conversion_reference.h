/* NVIDIA's own conversions on the host, which are C++ only, behind C functions. */
#ifndef TESTS_KERNELS_CONVERSION_REFERENCE_H
#define TESTS_KERNELS_CONVERSION_REFERENCE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum narrow_type { NARROW_HALF, NARROW_BFLOAT16, NARROW_E4M3, NARROW_E5M2 } narrow_type;

float reference_widen(narrow_type type, uint32_t code);
/* The fp8 formats saturate. */
uint32_t reference_narrow(narrow_type type, float real);

#ifdef __cplusplus
}
#endif

#endif
