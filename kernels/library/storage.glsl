/* storage.gpu in GLSL. Memory holds an element as an unsigned `stored`, and a register holds that as `bits`, so
 * a narrow type needs no feature but 8-bit or 16-bit storage. `computed` is what arithmetic uses.
 * A binding has fewer than 2^32 bytes, so an index is a uint. */
#pragma once
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#include "loops.glsl"

#if type_double
#define computed double
#define from_bits packDouble2x32
#define to_bits unpackDouble2x32
#elif type_int64 || type_uint64
#if type_int64
#define computed int64_t
#else
#define computed uint64_t
#endif
#define from_bits(code) computed(packUint2x32(code))
#define to_bits(item) unpackUint2x32(uint64_t(item))
#elif type_int32 || type_uint32
#if type_int32
#define computed int
#else
#define computed uint
#endif
#define from_bits computed
#define to_bits uint
#else
#define computed float
#define from_bits uintBitsToFloat
#define to_bits floatBitsToUint
#endif

#if type_double || type_int64 || type_uint64
#define STORED_BYTES 8
#define stored uvec2
#elif type_half || type_bfloat16
#define STORED_BYTES 2
#define stored uint16_t
#elif type_float8_e4m3 || type_float8_e5m2
#define STORED_BYTES 1
#define stored uint8_t
#else
#define STORED_BYTES 4
#define stored uint
#endif

#if STORED_BYTES == 8
#define bits uvec2
#else
#define bits uint
#endif

#if STORED_BYTES >= 4

#define widen from_bits
#define narrow to_bits

#else

/* A format's bits of fraction, the bias of its exponent, and the code of a number that is too large. */
#if type_half
const uint FRACTION_BITS = 10, BIAS = 15, OVERFLOW = 0x7c00;
#elif type_bfloat16
const uint FRACTION_BITS = 7, BIAS = 127, OVERFLOW = 0x7f80;
#elif type_float8_e4m3
const uint FRACTION_BITS = 3, BIAS = 7, OVERFLOW = 0x7e;
#else
const uint FRACTION_BITS = 2, BIAS = 15, OVERFLOW = 0x7b;
#endif
const uint DROPPED_BITS = 23 - FRACTION_BITS, REBIAS = 127 - BIAS, SIGN_BIT = 1u << (8 * STORED_BYTES - 1);

float widen(uint code)
{
#if type_half
    return unpackHalf2x16(code).x;
#elif type_bfloat16
    return uintBitsToFloat(code << 16);
#elif type_float8_e5m2
    return unpackHalf2x16(code << 8).x;
#else
    uint size = code & 0x7fu;
    uint magnitude = size < 8 ? floatBitsToUint(float(size) * (1.0 / 512)) : (size << DROPPED_BITS) + (REBIAS << 23);
    return uintBitsToFloat((code & SIGN_BIT) << 24 | (size > OVERFLOW ? 0x7fc00000u : magnitude));
#endif
}

/* In integers, since a driver chooses how packHalf2x16 rounds, and may assume that no float is NaN. */
uint narrow(float item)
{
    uint code = floatBitsToUint(item), magnitude = code & 0x7fffffffu, exponent = magnitude >> 23;
    bool is_subnormal = REBIAS > 0 && exponent <= REBIAS;
    uint exact = is_subnormal ? magnitude & 0x7fffffu | 0x800000u : magnitude - (REBIAS << 23);
    uint dropped = is_subnormal ? min(DROPPED_BITS + 1 + REBIAS - exponent, 25u) : DROPPED_BITS;
    uint rounded = (exact + (1u << (dropped - 1)) - 1 + (exact >> dropped & 1u)) >> dropped;
    return magnitude > 0x7f800000u ? SIGN_BIT - 1 : (code >> 31) * SIGN_BIT | min(rounded, OVERFLOW);
}

#endif

/* One element of an array of `stored`. */
#define READ(element) widen(bits(element))
#define WRITE(element, item) element = stored(narrow(item))

/* alpha * sum + beta * element. As in the BLAS, the element may hold anything when beta is 0, even NaN. */
#define UPDATE(element, alpha, sum, beta)                                                                    \
    WRITE(element, beta == 0 ? alpha * (sum) : alpha * (sum) + beta * READ(element))
