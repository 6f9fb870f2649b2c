/* monoid.gpu in GLSL: `operator` is an expression of a and b, where `a` stands for the earlier elements. */
#pragma once
#include "storage.glsl"

/* The names from C that an operator or an identity is likely to use. */
#define INFINITY uintBitsToFloat(0x7f800000u)
#define FLT_MAX 3.402823466e+38
#define DBL_MAX 1.7976931348623157e+308lf
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615ul
#define fabs abs
#define fmax max
#define fmin min

/* A plain number comes as a specialization constant, because a literal without a suffix has only 32 bits. */
#ifndef identity
#if type_int32 || type_uint32 || type_int64 || type_uint64
layout(constant_id = 20) const int64_t identity = 0l;
#else
layout(constant_id = 20) const computed identity = computed(0);
#endif
#endif

#define IDENTITY computed(identity)

computed combine(computed a, computed b)
{
    return computed(operator);
}
